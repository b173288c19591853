//! What GCC's own map kinds add to an item: descriptors, pointers, and the bases of structures.

use super::datum::Motion;
use super::enter::{Construct, Mapped, Reference};
use super::item::{Item, Kind};
use super::table::{MappingId, Tenure};
use super::{Direction, Model};
use crate::error::{Result, error};
use crate::host::{self, HostRange};
use crate::memory::Word;
use crate::session::Session;
use crate::unified;

impl Session<'_> {
    pub(super) fn map_accessories(&mut self, mapped: &mut Mapped, items: &[Item]) -> Result<()> {
        let is_accessory = |item: &Item| {
            item.address != 0 && matches!(item.kind, Kind::Descriptor | Kind::Pointer { .. } | Kind::DevicePointer)
        };
        let mut descriptor = (HostRange::default(), Word::default());
        for (slot, item) in items.iter().enumerate().filter(|(_, item)| is_accessory(item)) {
            if descriptor.0.contains(item.range()) && item.kind != Kind::Descriptor {
                mapped.slots[slot] = descriptor.1.plus(item.address - descriptor.0.start);
            } else {
                mapped.slots[slot] = self.map_accessory(mapped, slot, item)?;
                descriptor = (item.range(), mapped.slots[slot]);
            }
        }
        Ok(())
    }

    /// The device's copy of a descriptor or pointer follows the host's. Mapping it once would leave it stale after a
    /// `move_alloc`, or when another call puts another array's descriptor at the same place on the stack.
    pub(super) fn map_accessory(&mut self, mapped: &mut Mapped, slot: usize, item: &Item) -> Result<Word> {
        let host = item.range();
        let id = match self.find_current(host, true)? {
            Some(id) if self.state.table[id].host.contains(host) => id,
            Some(_) => return Err(self.not_present(&self.source.slot(slot), host)),
            None if mapped.construct == Construct::Compute => return self.create_cell(mapped, slot, item),
            None if unified::is_on() => {
                self.count_in_place(mapped, host, Motion::NONE, slot);
                return Ok(Word::plain(item.address as u64));
            }
            None => {
                let device = self.create_block(host.len(), item.alignment, mapped.lifetime(), slot)?;
                self.add_mapping(host, device, self.source.slot(slot), Tenure::Accessory)?
            }
        };
        let mapping = &mut self.state.table[id];
        let has_changed = match mapping.matches_snapshot(host) {
            Some(matches) => !matches,
            // Device code may have allocated a `declare target` array that the host has not.
            None => mapping.tenure != Tenure::Declared || host::load_pointer(host.start) != 0,
        };
        if has_changed {
            mapping.snapshots.insert(host.start, host.bytes().into());
            self.copy_around_pointers(id, host, Direction::ToDevice)?;
        }
        self.refer(mapped, Reference::new(id, slot, host));
        Ok(self.state.table[id].translate(item.address))
    }

    /// Like [`find`](super::table::Table::find), but first removes accessories that `enter data` left behind in
    /// the frame of a procedure that has returned.
    pub(super) fn find_current(&mut self, range: HostRange, is_accessory: bool) -> Result<Option<MappingId>> {
        loop {
            let Some(id) = self.state.table.find(range) else { return Ok(None) };
            let mapping = &self.state.table[id];
            let is_unchanged = || mapping.matches_snapshot(range) == Some(true);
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

    /// Gives the members of a structure one block, in which they keep their distances.
    pub(super) fn place_members(&mut self, mapped: &mut Mapped, items: &[Item], slot: usize) -> Result<()> {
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

    fn create_cell(&mut self, mapped: &mut Mapped, slot: usize, item: &Item) -> Result<Word> {
        if let Some(cell) = mapped.cell(item.range()) {
            return Ok(cell);
        }
        let block = self.create_private_block(mapped, slot, item)?;
        mapped.cells.push((item.range(), block));
        self.write(block, item.range()).map(|()| block)
    }

    pub(super) fn resolve_pointer(&mut self, mapped: &mut Mapped, items: &[Item], slot: usize) -> Result<()> {
        let Item { kind, address, size: bias, .. } = items[slot];
        let table = &self.state.table;
        if let Kind::UseDevice { optional } = kind {
            // OpenMP leaves a pointer as it is if it points to nothing mapped.
            match table.target_or_end(address) {
                Some(id) => mapped.slots[slot] = table[id].translate(address),
                None if optional || mapped.model == Model::OpenMp || self.is_device_address(address) => {}
                None => return Err(self.not_present(&self.source.slot(slot), HostRange::new(address, 0))),
            }
            return Ok(());
        }
        if !matches!(kind, Kind::Pointer { .. } | Kind::AlwaysPointer | Kind::Attach { .. }) {
            return Ok(());
        }
        let target = host::load_pointer(address).wrapping_add(bias);
        let in_cell = mapped.cell(HostRange::new(target, 1)).map(|word| word.minus(bias));
        let translated = in_cell.or_else(|| self.translate_pointer(address, bias));
        if let Some(cell) = mapped.cell(HostRange::pointer(address)) {
            mapped.slots[slot] = cell;
            return match (translated, kind) {
                (Some(value), _) => self.write_pointer(cell, value),
                (None, Kind::Attach { may_dangle: false } | Kind::Pointer { may_dangle: false }) => Ok(()),
                (None, _) => self.write_pointer(cell, self.unmapped_pointer(host::load_pointer(address))),
            };
        }
        let Some(holder) = table.containing(HostRange::pointer(address)) else { return Ok(()) };
        mapped.slots[slot] = table[holder].translate(address);
        let is_untouched = !table[holder].pointers.contains_key(&address);
        let value = match (translated, kind) {
            (Some(value), Kind::Pointer { .. }) if value == Word::default() && is_untouched => return Ok(()),
            (Some(value), _) => value,
            (None, Kind::Attach { may_dangle: false }) => return Ok(()),
            // After `no_create`, or for an array of size 0, the region reads the bounds and nothing else.
            (None, Kind::Pointer { may_dangle: false }) if !is_untouched => return Ok(()),
            (None, Kind::Pointer { may_dangle: false }) => Word::plain(host::load_pointer(address) as u64),
            (None, _) => self.unmapped_pointer(host::load_pointer(address)),
        };
        let attaches = matches!(kind, Kind::Attach { .. });
        mapped.attached.extend(attaches.then_some((slot, address)));
        self.set_pointer(holder, address, value, attaches, kind == Kind::AlwaysPointer)
    }
}

impl Mapped {
    /// Where this memory is, if it is in a cell.
    fn cell(&self, host: HostRange) -> Option<Word> {
        let (cell, block) = self.cells.iter().find(|(cell, _)| cell.contains(host))?;
        Some(block.plus(host.start - cell.start))
    }
}
