//! Deep copy: a walk over the compiler's table of a type's components, above the table of mappings.

use super::datum::{Action, Datum, Motion};
use super::enter::{Construct, Mapped};
use super::form::{Form, Policy};
use super::item::{Item, Kind};
use super::table::{MappingId, Table};
use crate::error::Result;
use crate::host::{self, HostRange, POINTER_BYTES};
use crate::memory::Word;
use crate::session::Session;

/// What the pointer at `address` in a structure points into. It may point just past the end, as in `std::vector`, if
/// one of the two words before it points inside: other data that merely lies next to a mapping has no such neighbour.
fn target_of_member(table: &Table, address: usize, structure: HostRange) -> Option<MappingId> {
    let value = host::load_pointer(address);
    let neighbours = [1, 2].map(|words| address - words * POINTER_BYTES).into_iter();
    let mut targets =
        neighbours.filter(|&at| at >= structure.start).filter_map(|at| table.holding(host::load_pointer(at)));
    table.target_of(value).or_else(|| targets.find(|&id| table[id].host.end == value))
}

impl Session<'_> {
    /// Maps and attaches the components of an item that lies in this mapping. `all` are the directive's items.
    pub(super) fn map_components(
        &mut self,
        mapped: &mut Mapped,
        root: &Datum,
        id: MappingId,
        all: &[Datum],
    ) -> Result<()> {
        let is_region = mapped.construct == Construct::Compute;
        // A list, since a recursive type may nest to any depth.
        let (mut first, mut pending) = (Some((root.clone(), id)), vec![]);
        while let Some((parent, id)) = first.take().or_else(|| pending.pop()) {
            let is_new = self.state.table[id].created_by == self.traffic.directive;
            // Looking at each element of an array that is present would make every launch slow.
            let is_due = |form: &&Form| {
                form.policy() == Policy::Inherit
                    || is_region && (is_new || form.is_followed() && !parent.shape.is_array())
            };
            let components = parent.components();
            if !components.iter().any(|form| is_due(&form)) {
                continue;
            }
            for element in parent.shape.elements() {
                for form in components.iter().filter(is_due) {
                    let found = self.map_component(mapped, &parent, id, element, form, all)?;
                    pending.extend(found.filter(|_| form.may_have_components()));
                }
            }
        }
        Ok(())
    }

    /// Returns what the component leads to, and its mapping, if it is present.
    fn map_component(
        &mut self,
        mapped: &mut Mapped,
        parent: &Datum,
        id: MappingId,
        element: usize,
        form: &'static Form,
        all: &[Datum],
    ) -> Result<Option<(Datum, MappingId)>> {
        if form.is_inline() {
            return Ok(Some((parent.component(element, form), id)));
        }
        let (table, holder) = (&self.state.table, form.holder(form.position(element)));
        let in_parent = table[id].host.contains(holder).then_some(id);
        let Some(owner) = in_parent.or_else(|| table.containing(holder)).map(|id| &table[id]) else { return Ok(None) };
        let is_new = owner.created_by == self.traffic.directive;
        let is_attached = owner.is_attached(holder);
        if is_attached && form.policy() != Policy::Inherit && !form.may_have_components() {
            return Ok(None);
        }
        let mut datum = parent.component(element, form);
        datum.action = Action::Map;
        let maps = match form.policy() {
            Policy::Inherit => true,
            Policy::Map => !is_attached,
            Policy::MapWithParent => is_new && !is_attached,
            Policy::Attach => false,
        };
        if form.policy() == Policy::Inherit {
            datum.motion = Motion { present: false, partial: true, ..datum.motion };
        } else {
            datum.motion = Motion { from: form.is_written(), implicit: true, partial: true, ..Motion::TO };
        }
        let (span, mut found) = (datum.span(), None);
        if datum.exists() && maps && !datum.is_open && !crate::unified::is_on() {
            let present = self.find_current(span, false)?;
            if present.is_none() && form.policy() == Policy::MapWithParent && self.is_device_address(span.start) {
                return Ok(None);
            }
            let id = present.map_or_else(|| self.create(mapped, &datum, span, &[]), Ok)?;
            found = self.hold(mapped, &datum, Some(id), all)?;
        } else if datum.exists() {
            found = if datum.is_open { target_of_member(table, holder.start, owner.host) } else { table.find(span) };
            if found.is_none() && form.is_null_if_absent() {
                self.replace_unmapped(&datum, self.unmapped_pointer(datum.base))?;
            }
        }
        if !is_attached || form.policy() == Policy::Inherit {
            self.attach_holder(mapped, &datum, found)?;
        }
        Ok(found.map(|id| (datum, id)))
    }

    /// Adds the components to which the clauses of these items apply too, if their parents are present.
    pub(super) fn inherited_components(&self, data: &[Datum]) -> Vec<Datum> {
        let (mut components, mut next) = (Vec::<Datum>::new(), 0);
        while let Some(parent) = data.get(next).or_else(|| components.get(next - data.len())) {
            next += 1;
            if parent.components().is_empty() || !parent.exists() || self.state.table.find(parent.span()).is_none() {
                continue;
            }
            let parent = Datum { motion: Motion { present: false, ..parent.motion }, ..parent.clone() };
            for element in parent.shape.elements() {
                let inherited = parent.components().iter().filter(|form| form.policy() == Policy::Inherit);
                components.extend(inherited.map(|form| parent.component(element, form)));
            }
        }
        // An array within an element has been dealt with as a part of it.
        components.retain(|datum| datum.holder != 0);
        components
    }

    /// Makes a region's own copy of an item and of its allocatable components. Returns the address for its base.
    pub(super) fn copy_deeply(&mut self, mapped: &mut Mapped, root: &Datum) -> Result<Word> {
        let mut copy = |session: &mut Self, datum: &Datum| {
            let item = Item { alignment: datum.alignment, ..Item::new(Kind::Firstprivate, datum.span()) };
            session.copy_privately(mapped, datum.name, &item).map(|block| block.minus(datum.span().start))
        };
        // Each word is the device's address for the host's address 0.
        let origin = copy(self, root)?;
        let mut pending = vec![(root.clone(), origin)];
        while let Some((parent, origin)) = pending.pop() {
            for element in parent.shape.elements().take_while(|_| !parent.components().is_empty()) {
                let inherited = parent.components().iter().filter(|form| form.policy() == Policy::Inherit);
                for datum in inherited.map(|form| parent.component(element, form)) {
                    if datum.holder == 0 {
                        pending.push((datum, origin));
                    } else if datum.exists() {
                        let own = copy(self, &datum)?;
                        self.write_pointer(origin.plus(datum.holder), own.plus(datum.base))?;
                        pending.push((datum, own));
                    }
                }
            }
        }
        Ok(origin.plus(root.base))
    }
}
