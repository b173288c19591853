//! Gives pointers their device addresses.

use super::Model;
use super::enter::Mapped;
use super::item::{Item, Kind};
use super::table::{MappingId, Translation};
use crate::error::{Result, error};
use crate::host::{self, HostRange};
use crate::memory::Word;
use crate::session::Session;

impl Session<'_> {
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

    /// What the pointer variable at `address` should hold on the device, if its target is there.
    fn translate_pointer(&self, address: usize, bias: usize) -> Option<Word> {
        let (value, table) = (host::load_pointer(address), &self.state.table);
        if value == 0 {
            return Some(Word::default());
        }
        table.target_of(value.wrapping_add(bias)).map(|id| table[id].translate(value))
    }

    /// A pointer to nothing mapped becomes null, unless it came from `omp_target_alloc` or `cudaMalloc`.
    pub(super) fn unmapped_pointer(&self, value: usize) -> Word {
        Word::plain(if self.is_device_address(value) { value as u64 } else { 0 })
    }

    fn is_device_address(&self, value: usize) -> bool {
        self.gpu.allocation_at(value as u64).is_some()
    }

    fn set_pointer(
        &mut self,
        holder: MappingId,
        address: usize,
        value: Word,
        attaches: bool,
        always: bool,
    ) -> Result<()> {
        let mapping = &mut self.state.table[holder];
        let before = mapping.pointers.get(&address).copied();
        let attachments = before.map_or(0, |before| before.attachments) + usize::from(attaches);
        mapping.pointers.insert(address, Translation { value, attachments });
        let at = mapping.translate(address);
        if always || before.is_none_or(|before| before.value != value) { self.write_pointer(at, value) } else { Ok(()) }
    }

    /// Does nothing unless both the pointer and its target are present.
    pub fn attach(&mut self, address: usize) -> Result<()> {
        let Some(holder) = self.state.table.containing(HostRange::pointer(address)) else {
            return Err(error!("the pointer at {address:#x} is not present on device {}", self.context.number));
        };
        self.translate_pointer(address, 0).map_or(Ok(()), |value| self.set_pointer(holder, address, value, true, false))
    }

    /// Returns false if the pointer is present, but not attached.
    pub fn detach(&mut self, address: usize, finalize: bool) -> Result<bool> {
        let Some(holder) = self.state.table.containing(HostRange::pointer(address)) else { return Ok(true) };
        let mapping = &mut self.state.table[holder];
        let Some(pointer) = mapping.pointers.get_mut(&address).filter(|pointer| pointer.attachments > 0) else {
            return Ok(false);
        };
        pointer.attachments = if finalize { 0 } else { pointer.attachments - 1 };
        if pointer.attachments == 0 {
            mapping.pointers.remove(&address);
            let at = mapping.translate(address);
            self.write(at, HostRange::pointer(address))?;
        }
        Ok(true)
    }
}
