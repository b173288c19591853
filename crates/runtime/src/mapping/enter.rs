//! The start of a region, and `enter data`.
//!
//! All data is mapped before any pointer is translated, so the order of clauses does not matter.

use smallvec::SmallVec;

use super::datum::{Action, Datum, Items, Motion};
use super::item::{Clauses, Item, Kind};
use super::shape::Shape;
use super::table::{MappingId, Tenure};
use super::{Direction, Model};
use crate::error::Result;
use crate::host::{self, HostRange, POINTER_BYTES};
use crate::memory::{Lifetime, Word};
use crate::session::Session;
use crate::unified;

/// What takes references.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Construct {
    Compute,
    Data,
    /// `enter data`, or a routine.
    Dynamic,
}

/// One item's hold on a mapping.
pub(super) struct Reference {
    pub mapping: MappingId,
    pub name: usize,
    pub host: HostRange,
    pub motion: Motion,
    /// The elements, if `host` has others between them.
    pub gaps: Option<Box<Shape>>,
}

impl Reference {
    pub fn new(mapping: MappingId, name: usize, host: HostRange) -> Reference {
        Reference { mapping, name, host, motion: Motion::NONE, gaps: None }
    }

    pub fn to_part(mapping: MappingId, datum: &Datum, host: HostRange, motion: Motion) -> Reference {
        let gaps = (motion.from && datum.shape.has_gaps()).then(|| Box::new(datum.shape.clone()));
        Reference { mapping, name: datum.name, host, motion, gaps }
    }
}

/// What a construct has mapped, and must undo at its end.
pub struct Mapped {
    /// For each of GCC's slots, what a kernel gets.
    pub slots: Vec<Word>,
    /// From `async` on a `data` construct.
    pub queue: Option<i32>,
    pub(super) model: Model,
    pub(super) construct: Construct,
    pub(super) references: Vec<Reference>,
    /// The slots that GCC attached, and the addresses of their pointers.
    pub(super) attached: Vec<(usize, usize)>,
    /// The holders that were attached for described items.
    pub(super) holders: Vec<usize>,
    /// The holders of the allocatables that it declares.
    pub(super) declared: Vec<usize>,
    /// With unified memory, the items that a `data` construct holds.
    pub(super) in_place: Vec<(usize, HostRange, Motion)>,
    pub(super) private: Vec<Word>,
    /// The accessories that are not present: a compute construct copies them for itself, and spares the table.
    pub(super) cells: Vec<(HostRange, Word)>,
}

/// For each item, the mapping that it lies in.
pub(super) type Found = SmallVec<[Option<MappingId>; 16]>;

impl Session<'_> {
    pub fn map(&mut self, items: &Items, model: Model, construct: Construct) -> Result<Mapped> {
        let mut mapped = Mapped {
            slots: items.slots.iter().map(|item| Word::plain(item.address as u64)).collect(),
            queue: items.queue,
            model,
            construct,
            references: Vec::with_capacity(items.data.len()),
            attached: vec![],
            holders: vec![],
            declared: vec![],
            in_place: vec![],
            private: vec![],
            cells: vec![],
        };
        let (slots, data) = (&items.slots[..], &items.data[..]);
        if model == Model::OpenAcc {
            self.create_declared_pointers(items, false)?;
        }
        // A null address is an absent optional argument, or an array that is not allocated.
        let given = || slots.iter().enumerate().filter(|(_, item)| item.address != 0);
        for (slot, item) in given() {
            match item.kind {
                Kind::Members if !unified::is_on() => self.place_members(&mut mapped, slots, slot)?,
                Kind::Firstprivate => mapped.slots[slot] = self.copy_privately(&mut mapped, slot, item)?,
                _ => {}
            }
        }
        let mut found = self.find_or_create(&mapped, data)?;
        for (datum, found) in data.iter().zip(&mut found).filter(|(datum, _)| datum.is_mapped()) {
            *found = self.hold(&mut mapped, datum, *found, data)?;
        }
        self.map_accessories(&mut mapped, slots)?;
        for (datum, holder) in data.iter().filter_map(|datum| Some((datum, datum.kept_holder()?))) {
            let item = Item { alignment: POINTER_BYTES, ..Item::new(Kind::Descriptor, holder) };
            self.map_accessory(&mut mapped, datum.name, &item)?;
        }
        for (datum, found) in data.iter().zip(&mut found) {
            if !datum.is_mapped() {
                *found = self.look_up(&mut mapped, datum)?;
            }
            if let Some(id) = found.filter(|_| !datum.components().is_empty()) {
                self.map_components(&mut mapped, datum, id, data)?;
            }
        }
        let mut bases = SmallVec::<[Word; 16]>::new();
        for (datum, &found) in data.iter().zip(&found) {
            bases.push(self.resolve(&mut mapped, datum, found)?);
            mapped.slots.get_mut(datum.name).into_iter().for_each(|slot| *slot = bases[bases.len() - 1]);
        }
        for (slot, item) in given() {
            match item.kind {
                Kind::Base(datum) => mapped.slots[slot] = bases[datum],
                Kind::Holder(datum) => {
                    mapped.slots[slot] = self.copy_holder(&mut mapped, &data[datum], item, bases[datum])?
                }
                _ => self.resolve_pointer(&mut mapped, slots, slot)?,
            }
        }
        if items.calls {
            self.state.allocatables.note_call();
        }
        Ok(mapped)
    }

    pub fn begin_data_region(&mut self, clauses: Clauses, items: &Items, model: Model) -> Result<Mapped> {
        let mapped = self.map(items, model, Construct::Data)?;
        for (slot, _) in items.slots.iter().enumerate().filter(|(_, item)| matches!(item.kind, Kind::UseDevice { .. }))
        {
            clauses.answer(slot, self.disclose(mapped.slots[slot])?);
        }
        Ok(mapped)
    }

    /// Takes references for an item, and copies it in if that is due. `found` overlaps it, and `all` are the
    /// directive's items. Returns the mapping by which its addresses are translated.
    pub(super) fn hold(
        &mut self,
        mapped: &mut Mapped,
        datum: &Datum,
        found: Option<MappingId>,
        all: &[Datum],
    ) -> Result<Option<MappingId>> {
        let (span, motion) = (datum.span(), datum.motion);
        let absent = |session: &Session| Err(session.not_present(&session.source.slot(datum.name), span));
        let Some(id) = found else {
            if unified::is_on() {
                return self.hold_in_place(mapped, datum).map(|()| None);
            }
            let is_needless = span.is_empty() && !datum.is_open || self.is_device_address(span.start);
            return match datum.is_open {
                _ if is_needless => Ok(None),
                true => Err(self.size_unknown(datum)),
                false => absent(self),
            };
        };
        let mapping = &self.state.table[id];
        if datum.spares(mapping) {
            return Ok(found);
        }
        if mapping.host.contains(span) {
            self.hold_part(mapped, datum, id, span, all)?;
        } else if mapping.room.contains(span) && (motion.implicit || !motion.present) {
            for id in self.complete_structure(datum, id)? {
                let part = self.state.table[id].host.intersection(span);
                self.hold_part(mapped, datum, id, part, all)?;
            }
        } else if motion.partial && (span.contains(mapping.host) || mapping.host.start <= span.start) {
            self.hold_part(mapped, datum, id, mapping.host.intersection(span), all)?;
        } else {
            return absent(self);
        }
        Ok(found)
    }

    fn hold_part(
        &mut self,
        mapped: &mut Mapped,
        datum: &Datum,
        id: MappingId,
        host: HostRange,
        all: &[Datum],
    ) -> Result<()> {
        let (motion, directive) = (datum.motion, self.traffic.directive);
        if self.state.table[id].tenure == Tenure::Allocated {
            let transfers = match (motion.implicit, mapped.model) {
                (false, Model::OpenAcc) => motion.to || motion.from,
                (false, Model::OpenMp) => true,
                (true, Model::OpenAcc) => false,
                (true, Model::OpenMp) => self.state.allocatables.is_unwritten(id),
            };
            self.claim(id, transfers);
        }
        let is_new = self.state.table[id].created_by == directive;
        let is_named = |other: &&Datum| !other.motion.implicit && other.is_mapped() && other.span().overlaps(host);
        if !(is_new && motion.implicit && all.iter().any(|other| is_named(&other))) {
            return self.move_in(mapped, datum, id, host);
        }
        self.refer(mapped, Reference::new(id, datum.name, host));
        let mut named: Vec<_> = all.iter().filter(is_named).map(Datum::span).collect();
        named.sort_by_key(|range| range.start);
        host.without(named.into_iter()).try_for_each(|part| self.move_in(mapped, datum, id, part))
    }

    fn move_in(&mut self, mapped: &mut Mapped, datum: &Datum, id: MappingId, host: HostRange) -> Result<()> {
        let (motion, directive) = (datum.motion, self.traffic.directive);
        let mapping = &mut self.state.table[id];
        if mapping.created_by == directive && mapping.filled_by != directive && (motion.to || motion.zero) {
            if host == mapping.host && motion.to {
                mapping.filled_by = directive;
            }
            // The gaps of a section are present too from now on, so they get their values.
            if motion.to { self.copy(id, host, Direction::ToDevice, datum.name)? } else { self.clear(id, host)? }
        } else if motion.to && motion.always {
            self.copy_elements(id, &datum.shape, host, Direction::ToDevice, datum.name)?;
        }
        self.refer(mapped, Reference::to_part(id, datum, host, motion));
        Ok(())
    }

    /// For an item that makes no mapping.
    fn look_up(&mut self, mapped: &mut Mapped, datum: &Datum) -> Result<Option<MappingId>> {
        if datum.action == Action::Declare && datum.holder != 0 && !unified::is_on() {
            mapped.declared.push(datum.holder);
            self.declare_allocatable(datum, self.source.slot(datum.name));
        }
        if !datum.exists() || matches!(datum.action, Action::OnDevice | Action::Private) {
            return Ok(None);
        }
        let table = &self.state.table;
        let mut found = table.find(datum.span());
        if datum.action == Action::UseDevice && datum.span().is_empty() {
            found = found.or_else(|| table.target_or_end(datum.span().start));
        }
        if let Some(id) = found.filter(|&id| !datum.spares(&table[id])) {
            self.claim(id, false);
            if matches!(datum.action, Action::IfPresent | Action::Pointer) {
                self.refer(mapped, Reference::new(id, datum.name, datum.span()));
            }
        } else if unified::is_on() && datum.action != Action::Attach {
            self.use_in_place(datum.span(), Motion::NONE, datum.name)?;
        }
        Ok(found)
    }

    /// Attaches the item's holder. Returns the device's address for its base.
    fn resolve(&mut self, mapped: &mut Mapped, datum: &Datum, found: Option<MappingId>) -> Result<Word> {
        let (span, unchanged) = (datum.span(), Word::plain(datum.base as u64));
        let base = found.map(|id| self.state.table[id].translate(datum.base));
        match (datum.action, base) {
            (Action::UseDevice, Some(base)) => {
                let address = self.disclose(base)?;
                HostRange::pointer(datum.holder).store(&address.to_ne_bytes());
            }
            (Action::UseDevice, None) => {
                let is_empty = span.is_empty() && !datum.is_open;
                if datum.motion.present && !is_empty && !self.is_device_address(span.start) {
                    return Err(self.not_present(&self.source.slot(datum.name), span));
                }
            }
            (Action::Pointer, None) if datum.exists() => {
                let pointer = self.unmapped_pointer(datum.base);
                if let Some(checker) = self.gpu.checker().filter(|_| pointer.value == 0) {
                    checker.describe(pointer.value, span, &self.source.slot(datum.name));
                }
                return self.replace_unmapped(datum, pointer).map(|()| pointer);
            }
            (Action::Private, _) if datum.exists() => return self.copy_deeply(mapped, datum),
            (Action::OnDevice | Action::Private, _) => {}
            _ => self.attach_holder(mapped, datum, found)?,
        }
        Ok(base.unwrap_or(unchanged))
    }

    pub(super) fn create_private_block(&mut self, mapped: &mut Mapped, name: usize, item: &Item) -> Result<Word> {
        let (bytes, source) = (item.range().len(), self.source);
        let block = self.create_block(bytes, item.alignment, Lifetime::Region, name)?;
        self.gpu
            .checker()
            .inspect(|checker| checker.describe(block.value, HostRange::new(0, bytes), &source.slot(name)));
        mapped.private.push(block);
        Ok(block)
    }

    pub(super) fn copy_privately(&mut self, mapped: &mut Mapped, name: usize, item: &Item) -> Result<Word> {
        let block = self.create_private_block(mapped, name, item)?;
        self.observe_copy(name, item.range(), Direction::ToDevice, false, |session| {
            session.write(block, item.range())
        })?;
        Ok(block)
    }

    /// A region's own descriptor stays in a shadow, where the launch reads the bounds without waiting. It has one
    /// unless a data directive keeps the holder on the device.
    fn copy_holder(&mut self, mapped: &mut Mapped, datum: &Datum, holder: &Item, base: Word) -> Result<Word> {
        if unified::is_on() && datum.action == Action::Map && self.state.presence.overlaps(holder.range()) {
            return Ok(Word::plain(holder.address as u64));
        }
        let table = &self.state.table;
        let is_kept = |&id: &MappingId| table[id].tenure == Tenure::Accessory && table[id].host == holder.range();
        if let Some(id) = table.holding(holder.address).filter(is_kept).filter(|_| datum.action == Action::Map)
            && table[id].matches_snapshot(holder.range()) == Some(true)
        {
            self.refer(mapped, Reference::new(id, datum.name, holder.range()));
            return Ok(self.state.table[id].device);
        }
        let block = self.create_private_block(mapped, datum.name, holder)?;
        self.write(block, holder.range())?;
        if base != Word::plain(host::load_pointer(holder.address) as u64) {
            self.write_pointer(block, base)?;
        }
        Ok(block)
    }

    /// OpenMP counts a mapping once for each directive, and OpenACC once for each item.
    pub(super) fn refer(&mut self, mapped: &mut Mapped, reference: Reference) {
        let (table, directive) = (&mut self.state.table, self.traffic.directive);
        if mapped.model == Model::OpenAcc || table[reference.mapping].counted_by != directive {
            table.count(reference.mapping, |mapping| {
                mapping.references += 1;
                mapping.dynamic_references += usize::from(mapped.construct == Construct::Dynamic);
                mapping.counted_by = directive;
            });
        }
        mapped.references.push(reference);
    }

    /// The first use of a declared allocatable. Programs for compilers that do not create it with its `allocate` map
    /// it themselves, so a clause that `transfers` it does what it would for data that is absent.
    pub(super) fn claim(&mut self, id: MappingId, transfers: bool) {
        let mapping = &mut self.state.table[id];
        match mapping.tenure {
            Tenure::Allocated if mapping.references > 0 => {}
            Tenure::Allocated if transfers => mapping.created_by = self.traffic.directive,
            Tenure::Allocated => mapping.tenure = Tenure::Declared,
            _ => {}
        }
    }
}

impl Mapped {
    pub(super) fn lifetime(&self) -> Lifetime {
        if self.construct == Construct::Compute { Lifetime::Region } else { Lifetime::Longer }
    }
}
