//! What a directive asks for its data, in the one description that serves both models and every GCC.

use super::form::Form;
use super::item::{Item, Kind};
use super::shape::Shape;
use super::table::Mapping;
use crate::host::{self, HostRange};

/// What the clauses of a data item ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Motion {
    pub to: bool,
    pub from: bool,
    pub always: bool,
    pub present: bool,
    /// OpenACC's `finalize`, OpenMP's `delete`, or an `update` without `if_present`.
    pub forced: bool,
    /// No clause names it. One that names some of the same memory takes precedence there.
    pub implicit: bool,
    /// A part of it that is present will do.
    pub partial: bool,
    pub zero: bool,
}

impl Motion {
    pub const NONE: Motion = Motion {
        to: false,
        from: false,
        always: false,
        present: false,
        forced: false,
        implicit: false,
        partial: false,
        zero: false,
    };
    pub const TO: Motion = Motion { to: true, ..Motion::NONE };
    pub const FROM: Motion = Motion { from: true, ..Motion::NONE };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// Enters, leaves or updates, as the directive says.
    #[default]
    Map,
    /// The same, but an allocatable that is not allocated is mapped while it is: a procedure's `declare create`.
    Declare,
    /// Uses the device's copy if there is one, and else the host's address.
    IfPresent,
    /// The same, but a pointer to nothing mapped becomes null.
    Pointer,
    /// The address is the device's already.
    OnDevice,
    /// Only attaches or detaches the holder.
    Attach,
    /// Tells the program the device's address.
    UseDevice,
    /// The region gets a copy of its own.
    Private,
}

/// One item of a directive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Datum {
    pub action: Action,
    pub motion: Motion,
    /// It starts at 0 for an absent optional argument, or an array that is not allocated.
    pub shape: Shape,
    /// Only its start is known: an assumed-size array, or the target of a pointer in C.
    pub is_open: bool,
    /// The address from which the program reaches it, which lies outside a section.
    pub base: usize,
    /// The address of the pointer that holds `base`; 0 if there is none. For `UseDevice`, where the answer goes.
    pub holder: usize,
    pub form: Option<&'static Form>,
    /// The structure that it is a member of, or nothing.
    pub parent: HostRange,
    pub alignment: usize,
    /// An index of the directive's names.
    pub name: usize,
    /// A region may associate or allocate it, so the holder needs a place that outlasts that region.
    pub keeps_holder: bool,
    /// A member that is counted only where it is mapped apart from the rest of its structure.
    pub is_only_apart: bool,
    /// It comes from one of GCC's kinds, or from a routine.
    pub is_decoded: bool,
}

impl Datum {
    pub fn span(&self) -> HostRange {
        self.shape.span
    }

    pub fn exists(&self) -> bool {
        self.shape.span.start != 0
    }

    /// Whether the directive makes it present, or demands that it be.
    pub fn is_mapped(&self) -> bool {
        self.exists() && matches!(self.action, Action::Map | Action::Declare)
    }

    /// Whether the directive leaves the counts of this mapping, which it lies in, alone.
    pub fn spares(&self, mapping: &Mapping) -> bool {
        self.is_only_apart && (mapping.host != self.span() || mapping.room == mapping.host)
    }

    pub fn holder(&self) -> Option<HostRange> {
        let whole = |form: &Form| form.holder(self.holder);
        (self.holder != 0).then(|| self.form.map_or(HostRange::pointer(self.holder), whole))
    }

    /// An array that the host has allocated keeps its bounds, so regions are better off with copies of the holder.
    pub fn kept_holder(&self) -> Option<HostRange> {
        self.holder().filter(|_| self.keeps_holder && (self.base == 0 || self.form.is_some_and(Form::is_pointer)))
    }

    pub fn components(&self) -> &'static [Form] {
        self.form.map_or(&[], |form| form.components(self.holder))
    }

    /// What the component of this form leads to in one of the elements.
    pub fn component(&self, element: usize, form: &'static Form) -> Datum {
        let at = form.position(element);
        let (holder, base) = if form.is_inline() { (0, at) } else { (at, host::load_pointer(at)) };
        let (shape, is_open, parent) = (form.target(at), form.is_open(), HostRange::default());
        Datum { shape, is_open, base, holder, form: Some(form), parent, alignment: 1, keeps_holder: false, ..*self }
    }

    /// `None` for the kinds that name no data.
    pub fn of_item(name: usize, item: &Item) -> Option<Datum> {
        let (action, motion) = match item.kind {
            Kind::Data(motion) => (Action::Map, motion),
            Kind::Release => (Action::Map, Motion::NONE),
            Kind::Delete => (Action::Map, Motion { forced: true, ..Motion::NONE }),
            Kind::IfPresent => (Action::IfPresent, Motion::NONE),
            Kind::EmptySection => (Action::Pointer, Motion::NONE),
            _ => return None,
        };
        let (shape, base, alignment) = (Shape::single(item.range()), item.address, item.alignment);
        Some(Datum { action, motion, shape, base, alignment, name, is_decoded: true, ..Datum::default() })
    }
}

/// All that a directive passes.
#[derive(Clone, Default)]
pub struct Items {
    /// One for each element of GCC's arrays, and so for each of a region's parameters.
    pub slots: Vec<Item>,
    /// Those that the plugin described, and then those decoded from GCC's kinds, which are named by their slots.
    pub data: Vec<Datum>,
    /// From `async` on a `data` construct.
    pub queue: Option<i32>,
    /// The region calls a procedure, which may write any declared allocatable.
    pub calls: bool,
}

impl Items {
    /// For a routine.
    pub fn of(kind: Kind, host: HostRange) -> Items {
        Items { data: Datum::of_item(0, &Item::new(kind, host)).into_iter().collect(), ..Items::default() }
    }
}
