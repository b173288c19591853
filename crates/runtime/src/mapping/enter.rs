//! The start of a region, and `enter data`.
//!
//! All data is mapped before any pointer is translated, so the order of clauses does not matter.

use super::item::{Clauses, Item, Kind, Motion};
use super::table::{MappingId, Tenure};
use super::{Direction, Model};
use crate::error::{Result, error};
use crate::host::{self, HostRange};
use crate::memory::{Lifetime, Word};
use crate::session::Session;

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
    pub slot: usize,
    pub host: HostRange,
    pub motion: Motion,
}

/// What a construct has mapped, and must undo at its end.
pub struct Mapped {
    /// For each item, what a kernel gets.
    pub slots: Vec<Word>,
    pub(super) model: Model,
    construct: Construct,
    pub(super) references: Vec<Reference>,
    /// Slots, and the addresses of their pointers.
    pub(super) attached: Vec<(usize, usize)>,
    pub(super) private: Vec<Word>,
    /// The accessories that are not present: a compute construct copies them for itself, and spares the table.
    pub(super) cells: Vec<(HostRange, Word)>,
}

impl Session<'_> {
    pub fn map(&mut self, items: &[Item], model: Model, construct: Construct) -> Result<Mapped> {
        if model == Model::OpenAcc {
            self.create_declared_arrays(items, false)?;
        }
        let slots = items.iter().map(|item| Word::plain(item.address as u64)).collect();
        let references = Vec::with_capacity(items.len());
        let mut mapped =
            Mapped { slots, model, construct, references, attached: vec![], private: vec![], cells: vec![] };
        // A null address is an absent optional argument, or an array that is not allocated.
        let given = || items.iter().enumerate().filter(|(_, item)| item.address != 0);
        for (slot, item) in given() {
            match item.kind {
                Kind::Data(motion) => self.map_data(&mut mapped, slot, item, motion)?,
                Kind::Members => self.place_members(&mut mapped, items, slot)?,
                Kind::Firstprivate => self.copy_privately(&mut mapped, slot, item)?,
                _ => {}
            }
        }
        let is_accessory =
            |item: &Item| matches!(item.kind, Kind::Descriptor | Kind::Pointer { .. } | Kind::DevicePointer);
        let mut descriptor = (HostRange::default(), Word::default());
        for (slot, item) in given().filter(|(_, item)| is_accessory(item)) {
            if descriptor.0.contains(item.range()) && item.kind != Kind::Descriptor {
                mapped.slots[slot] = descriptor.1.plus(item.address - descriptor.0.start);
            } else {
                self.map_accessory(&mut mapped, slot, item)?;
                descriptor = (item.range(), mapped.slots[slot]);
            }
        }
        for (slot, item) in given() {
            match item.kind {
                Kind::EmptySection | Kind::IfPresent => self.map_if_present(&mut mapped, slot, item),
                _ => self.resolve_pointer(&mut mapped, items, slot)?,
            }
        }
        Ok(mapped)
    }

    pub fn begin_data_region(&mut self, clauses: Clauses, items: &[Item], model: Model) -> Result<Mapped> {
        let mapped = self.map(items, model, Construct::Data)?;
        for (slot, _) in items.iter().enumerate().filter(|(_, item)| matches!(item.kind, Kind::UseDevice { .. })) {
            clauses.answer(slot, self.disclose(mapped.slots[slot])?);
        }
        Ok(mapped)
    }

    fn map_data(&mut self, mapped: &mut Mapped, slot: usize, item: &Item, motion: Motion) -> Result<()> {
        let wanted = item.range();
        let id = match self.find_current(wanted, false)? {
            Some(id) => id,
            None if motion.present && wanted.is_empty() => return Ok(()),
            None if motion.present => return Err(self.not_present(&self.source.slot(slot), wanted)),
            None => self.create_mapping(mapped, slot, item, Tenure::Counted)?,
        };
        let mapping = &self.state.table[id];
        let host = if motion.implicit && wanted.contains(mapping.host) { mapping.host } else { wanted };
        if !mapping.host.contains(host) {
            return Err(self.not_present(&self.source.slot(slot), wanted));
        }
        let is_new = mapping.created_by == self.traffic.directive;
        let sent_already =
            |earlier: &Reference| earlier.mapping == id && earlier.motion.to && earlier.host.contains(host);
        if motion.to && (motion.always || is_new && !mapped.references.iter().any(sent_already)) {
            self.copy(id, host, Direction::ToDevice, slot)?;
        }
        self.refer(mapped, item, Reference { mapping: id, slot, host, motion });
        Ok(())
    }

    fn map_if_present(&mut self, mapped: &mut Mapped, slot: usize, item: &Item) {
        let table = &self.state.table;
        match table.find(item.range()) {
            Some(mapping) => {
                self.refer(mapped, item, Reference { mapping, slot, host: item.range(), motion: Motion::NONE })
            }
            None if item.kind == Kind::EmptySection => {
                let pointer = self.unmapped_pointer(item.address);
                if let Some(checker) = self.gpu.checker().filter(|_| pointer.value == 0) {
                    checker.describe(pointer.value, item.range(), &self.source.slot(slot));
                }
                mapped.slots[slot] = pointer;
            }
            None => {}
        }
    }

    /// The device's copy of a descriptor or pointer follows the host's. Mapping it once would leave it stale after a
    /// `move_alloc`, or when another call puts another array's descriptor at the same place on the stack.
    fn map_accessory(&mut self, mapped: &mut Mapped, slot: usize, item: &Item) -> Result<()> {
        let host = item.range();
        let id = match self.find_current(host, true)? {
            Some(id) if self.state.table[id].host.contains(host) => id,
            Some(_) => return Err(self.not_present(&self.source.slot(slot), host)),
            None if mapped.construct == Construct::Compute => return self.create_cell(mapped, slot, item),
            None => self.create_mapping(mapped, slot, item, Tenure::Accessory)?,
        };
        let mapping = &mut self.state.table[id];
        let has_changed = match mapping.snapshots.get(&host.start) {
            Some(snapshot) => **snapshot != *host.bytes(),
            // Device code may have allocated a `declare target` array that the host has not.
            None => mapping.tenure != Tenure::Declared || host::load_pointer(host.start) != 0,
        };
        if has_changed {
            mapping.snapshots.insert(host.start, host.bytes().into());
            self.copy_around_pointers(id, host, Direction::ToDevice)?;
        }
        self.refer(mapped, item, Reference { mapping: id, slot, host, motion: Motion::NONE });
        Ok(())
    }

    /// Like [`find`](super::table::Table::find), but first removes accessories that `enter data` left behind in
    /// the frame of a procedure that has returned.
    fn find_current(&mut self, range: HostRange, is_accessory: bool) -> Result<Option<MappingId>> {
        loop {
            let Some(id) = self.state.table.find(range) else { return Ok(None) };
            let mapping = &self.state.table[id];
            let is_unchanged = || mapping.snapshots.get(&range.start).is_some_and(|held| **held == *range.bytes());
            if mapping.tenure != Tenure::Accessory
                || mapping.references > mapping.dynamic_references
                || mapping.counted_by == self.traffic.directive
                || !host::is_on_stack(mapping.host.start)
                || range == mapping.host && (is_accessory || is_unchanged())
            {
                return Ok(Some(id));
            }
            self.remove_mapping(id)?;
        }
    }

    fn create_mapping(&mut self, mapped: &Mapped, slot: usize, item: &Item, tenure: Tenure) -> Result<MappingId> {
        let (host, origin) = (item.range(), self.source.slot(slot));
        let device = self.create_block(host.len(), item.alignment, mapped.lifetime(), slot)?;
        self.add_mapping(host, device, origin, tenure)
    }

    /// Gives the members of a structure one block, in which they keep their distances.
    fn place_members(&mut self, mapped: &mut Mapped, items: &[Item], slot: usize) -> Result<()> {
        let base = &items[slot];
        let members = || items.iter().enumerate().skip(slot + 1).take(base.size).filter(|(_, item)| item.address != 0);
        let Some(start) = members().map(|(_, item)| item.address).min() else { return Ok(()) };
        let end = members().map(|(_, item)| item.range().end).max().unwrap_or(start);
        let extent = HostRange { start: base.address.min(start), end };
        if let Some(id) = self.find_current(extent, false)? {
            let table = &self.state.table;
            let device_base = table[id].translate(base.address);
            let is_in_place = |item: &Item| {
                let found = table.find(item.range());
                item.size == 0 || found.is_some_and(|member| table[member].translate(base.address) == device_base)
            };
            if let Some((slot, member)) = members().find(|(_, item)| !is_in_place(item)) {
                let member = self.source.slot(slot).describe(member.range());
                let error = error!("{member} cannot be mapped while other members of its structure are present");
                return Err(self.with_overlaps(error, extent).help("map the members in one directive"));
            }
            mapped.slots[slot] = device_base;
            return Ok(());
        }
        let padding = start.wrapping_sub(base.address) % base.alignment;
        let block = self.create_block(padding + end - start, base.alignment, mapped.lifetime(), slot)?;
        let device_base = block.plus(padding).minus(start.wrapping_sub(base.address));
        let mut family = vec![];
        for (slot, member) in members() {
            if self.state.table.find(member.range()).is_none() {
                let device = device_base.plus(member.address.wrapping_sub(base.address));
                self.retain_block(block);
                family.push(self.add_mapping(member.range(), device, self.source.slot(slot), Tenure::Counted)?);
            }
        }
        if mapped.model == Model::OpenMp && family.len() > 1 {
            family.iter().for_each(|&member| self.state.table[member].family = family.clone());
        }
        mapped.slots[slot] = device_base;
        self.release_block(block)
    }

    fn create_private_block(&mut self, mapped: &mut Mapped, slot: usize, item: &Item) -> Result<Word> {
        let (bytes, source) = (item.range().len(), self.source);
        let block = self.create_block(bytes, item.alignment, Lifetime::Region, slot)?;
        self.gpu
            .checker()
            .inspect(|checker| checker.describe(block.value, HostRange::new(0, bytes), &source.slot(slot)));
        mapped.slots[slot] = block;
        mapped.private.push(block);
        Ok(block)
    }

    fn copy_privately(&mut self, mapped: &mut Mapped, slot: usize, item: &Item) -> Result<()> {
        let block = self.create_private_block(mapped, slot, item)?;
        self.observe_copy(slot, item.range(), Direction::ToDevice, false, |session| session.write(block, item.range()))
    }

    fn create_cell(&mut self, mapped: &mut Mapped, slot: usize, item: &Item) -> Result<()> {
        if let Some(cell) = mapped.cell(item.range()) {
            mapped.slots[slot] = cell;
            return Ok(());
        }
        let block = self.create_private_block(mapped, slot, item)?;
        mapped.cells.push((item.range(), block));
        self.write(block, item.range())
    }

    /// OpenMP counts a mapping once for each directive, and OpenACC once for each item.
    fn refer(&mut self, mapped: &mut Mapped, item: &Item, reference: Reference) {
        let (table, directive) = (&mut self.state.table, self.traffic.directive);
        if mapped.model == Model::OpenAcc || table[reference.mapping].counted_by != directive {
            table.count(reference.mapping, |mapping| {
                mapping.references += 1;
                mapping.dynamic_references += usize::from(mapped.construct == Construct::Dynamic);
                mapping.counted_by = directive;
            });
        }
        mapped.slots[reference.slot] = table[reference.mapping].translate(item.address);
        mapped.references.push(reference);
    }
}

impl Mapped {
    /// Where this memory is, if it is in a cell.
    pub(super) fn cell(&self, host: HostRange) -> Option<Word> {
        let (cell, block) = self.cells.iter().find(|(cell, _)| cell.contains(host))?;
        Some(block.plus(host.start - cell.start))
    }

    fn lifetime(&self) -> Lifetime {
        if self.construct == Construct::Compute { Lifetime::Region } else { Lifetime::Longer }
    }
}
