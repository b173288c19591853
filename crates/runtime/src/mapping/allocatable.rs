//! Allocatables that are declared to be on the device, which they are from their `allocate` to their `deallocate`.
//!
//! An assignment, `move_alloc` or a procedure that knows nothing of the declaration may allocate one too. So rather
//! than hear of each, the runtime looks at the descriptors whenever the program next uses the device.

use std::ffi::CStr;

use super::datum::{Datum, Items};
use super::form::Form;
use super::item::Kind;
use super::table::{MappingId, Tenure};
use crate::error::Result;
use crate::host::{self, HostRange};
use crate::memory::{Lifetime, Word};
use crate::session::Session;
use crate::source::Origin;

#[derive(Default)]
pub struct Allocatables(Vec<Allocatable>);

struct Allocatable {
    holder: HostRange,
    form: Form,
    origin: Origin,
    /// The holder's bytes when the device last caught up with it. Empty while it is not allocated.
    seen: Box<[u8]>,
    /// `None` if the array was present already.
    mapping: Option<MappingId>,
    scope: Scope,
    /// A region has called a procedure since it was allocated.
    may_be_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Module,
    Procedure,
    /// It may be a pointer, so only its present target is meant.
    Target,
}

impl Allocatable {
    fn has_changed(&self) -> bool {
        if self.seen.is_empty() {
            host::load_pointer(self.holder.start) != 0
        } else {
            *self.seen != *self.holder.bytes()
        }
    }

    fn array(&self) -> HostRange {
        self.form.target(self.holder.start).span
    }
}

impl Allocatables {
    pub(super) fn owns(&self, id: MappingId) -> bool {
        self.0.iter().any(|it| it.mapping == Some(id))
    }

    pub(super) fn note_call(&mut self) {
        self.0.iter_mut().for_each(|it| it.may_be_written = true);
    }

    /// For one that no directive has used: whether the device is sure to have no values for it.
    pub(super) fn is_unwritten(&self, id: MappingId) -> bool {
        self.0.iter().any(|it| it.mapping == Some(id) && !it.may_be_written)
    }

    fn add(&mut self, holder: usize, form: Form, origin: Origin, scope: Scope) {
        self.0.push(Allocatable {
            holder: form.holder(holder),
            form,
            origin,
            seen: Box::default(),
            mapping: None,
            scope,
            may_be_written: false,
        });
    }

    /// The memory of a holder is no longer on the device, and may be gone with its shared library.
    pub(super) fn forget_holders(&mut self, within: HostRange) -> Vec<MappingId> {
        self.0.extract_if(.., |it| within.contains(it.holder)).filter_map(|it| it.mapping).collect()
    }
}

impl Session<'_> {
    /// For an entry of a module that has been loaded.
    pub fn declare_module_allocatable(&mut self, holder: usize, text: usize) {
        // SAFETY: this is what such an entry's text consists of.
        let (form, name) = unsafe { (Form::at(text), CStr::from_ptr((text + size_of::<Form>()) as *const _)) };
        let state = &mut *self.state;
        let is_new = state.allocatables.0.iter().all(|it| it.holder.start != holder);
        if let Some(&form) = form.filter(|_| is_new && state.table.holding(holder).is_some()) {
            state.allocatables.add(holder, form, Origin::declared(&name.to_string_lossy()), Scope::Module);
        }
    }

    /// For a procedure's variable that is not allocated yet.
    pub(super) fn declare_allocatable(&mut self, datum: &Datum, origin: Origin) {
        if let Some(&form) = datum.form {
            self.state.allocatables.add(datum.holder, form, origin, Scope::Procedure);
        }
    }

    pub(super) fn forget_allocatable(&mut self, holder: usize) -> Result<()> {
        let all = &mut self.state.allocatables.0;
        let position = all.iter().rposition(|it| it.holder.start == holder && it.scope == Scope::Procedure);
        position.and_then(|position| all.remove(position).mapping).map_or(Ok(()), |id| self.remove_mapping(id))
    }

    /// Nothing says that a declared pointer has been allocated, nor that an allocatable which the first release
    /// compiled has. Its target is created when a directive first demands that it be present.
    pub(super) fn create_declared_pointers(&mut self, items: &Items, is_update: bool) -> Result<()> {
        let is_demanded =
            |datum: &&Datum| datum.is_mapped() && (datum.motion.present || is_update && datum.motion.forced);
        for datum in items.data.iter().filter(is_demanded) {
            let descriptor = items.slots.get(datum.name + 1).filter(|next| next.kind == Kind::Descriptor);
            let (holder, form) = match descriptor {
                Some(descriptor) => (descriptor.address, Form::of_descriptor(descriptor.size)),
                None => (datum.holder, datum.form.copied()),
            };
            let table = &self.state.table;
            if let Some(form) = form.filter(|form| descriptor.is_some() || holder != 0 && form.is_declared())
                && table.containing(form.holder(holder)).is_some_and(|id| table[id].tenure == Tenure::Declared)
                && let array = form.target(holder)
                && !array.has_gaps()
                && array.span.contains(datum.span())
                && table.find(array.span).is_none()
            {
                self.state.allocatables.add(holder, form, self.source.slot(datum.name), Scope::Target);
                self.follow_allocation(self.state.allocatables.0.len() - 1, &mut vec![])?;
            }
        }
        Ok(())
    }

    /// Brings the device up to date with what the host has allocated and deallocated.
    pub fn follow_allocations(&mut self) -> Result<()> {
        if !self.state.allocatables.0.iter().any(Allocatable::has_changed) {
            return Ok(());
        }
        let all = &mut self.state.allocatables.0;
        let is_left = |it: &mut Allocatable| it.scope == Scope::Target && it.has_changed();
        let mut former: Vec<_> = all.extract_if(.., is_left).filter_map(|it| it.mapping).collect();
        let changed: Vec<_> = (0..all.len()).filter(|&index| all[index].has_changed()).collect();
        former.extend(changed.iter().filter_map(|&index| all[index].mapping.take()));
        // `move_alloc` hands an array from one variable to another, with its values on the device.
        let arrays: Vec<_> = changed.iter().map(|&index| all[index].array()).collect();
        let table = &self.state.table;
        let (mut moved, gone): (Vec<_>, Vec<_>) =
            former.into_iter().partition(|&id| table.get(id).is_some_and(|mapping| arrays.contains(&mapping.host)));
        if !gone.is_empty() {
            self.wait_for_async_queues()?;
        }
        gone.into_iter().try_for_each(|id| self.remove_mapping(id))?;
        changed.into_iter().try_for_each(|index| self.follow_allocation(index, &mut moved))?;
        // Any queue may use them next.
        if self.is_asynchronous() { self.wait() } else { Ok(()) }
    }

    fn follow_allocation(&mut self, index: usize, moved: &mut Vec<MappingId>) -> Result<()> {
        let it = &mut self.state.allocatables.0[index];
        let (holder, array, origin, scope) = (it.holder, it.array(), it.origin.clone(), it.scope);
        it.seen = if array.start == 0 { Box::default() } else { holder.bytes().into() };
        let mut found = self.state.table.find(array).filter(|_| array.start != 0);
        let mut owned = moved.extract_if(.., |id| Some(*id) == found).next();
        let is_moved = owned.is_some();
        if found.is_none() && array.start != 0 {
            let device = self.create_block(array.len(), 1, Lifetime::Longer, usize::MAX)?;
            let tenure = if scope == Scope::Target { Tenure::Declared } else { Tenure::Allocated };
            let id = self.add_mapping(array, device, origin, tenure)?;
            self.state.table[id].created_by = 0;
            (found, owned) = (Some(id), Some(id));
        }
        let it = &mut self.state.allocatables.0[index];
        (it.mapping, it.may_be_written) = (owned, is_moved);
        let table = &self.state.table;
        let value = found.map_or(Word::default(), |id| table[id].translate(host::load_pointer(holder.start)));
        table.containing(holder).map_or(Ok(()), |id| self.point_holder(id, holder, value, false))
    }
}
