//! Gives the pointers in mapped data their device addresses.

use smallvec::SmallVec;

use super::datum::Datum;
use super::enter::{Construct, Mapped};
use super::table::{MappingId, Translation};
use crate::error::{Result, error};
use crate::host::{self, HostRange, POINTER_BYTES};
use crate::memory::Word;
use crate::session::Session;
use crate::unified;

impl Session<'_> {
    /// If the item's holder is present, makes it describe the item as that lies in `target`.
    pub(super) fn attach_holder(
        &mut self,
        mapped: &mut Mapped,
        datum: &Datum,
        target: Option<MappingId>,
    ) -> Result<()> {
        let (table, directive) = (&self.state.table, self.traffic.directive);
        let Some(holder) = datum.holder().filter(|_| target.is_some() || datum.base == 0) else { return Ok(()) };
        let Some(id) = table.containing(holder) else { return Ok(()) };
        let (owner, before) = (&table[id], table[id].pointers.get(&holder.start));
        let Some(target) = target.map(|id| &table[id]) else {
            // Device code may have allocated an array that the host has not.
            let is_due = !datum.motion.implicit && (owner.created_by == directive || before.is_some())
                || owner.created_by == directive && owner.filled_by != directive;
            return if is_due { self.point_holder(id, holder, Word::default(), false) } else { Ok(()) };
        };
        let value = target.translate(datum.base);
        // A region need not undo what outlasts it anyway, or what ends with it.
        let is_lasting = before.is_some_and(|before| before.value == value)
            || datum.motion.implicit && target.created_by != directive
            || owner.created_by == directive && owner.is_counted();
        let is_permanent = before.is_some_and(|before| before.value == value && before.attachments == 0);
        let counts = match mapped.construct {
            Construct::Compute => !is_lasting,
            Construct::Data => !is_permanent,
            Construct::Dynamic => true,
        };
        mapped.holders.extend(counts.then_some(holder.start));
        self.point_holder(id, holder, value, counts)
    }

    /// For a pointer to nothing mapped: changes its copy, if this directive made that.
    pub(super) fn replace_unmapped(&mut self, datum: &Datum, value: Word) -> Result<()> {
        let (table, Some(holder)) = (&self.state.table, datum.holder()) else { return Ok(()) };
        let owner = table.containing(holder).filter(|&id| table[id].created_by == self.traffic.directive);
        owner.map_or(Ok(()), |id| self.point_holder(id, holder, value, false))
    }

    /// Gives the device the host's bounds and type in a holder, and this address.
    pub(super) fn point_holder(&mut self, id: MappingId, holder: HostRange, value: Word, counts: bool) -> Result<()> {
        let mapping = &mut self.state.table[id];
        if holder.len() == POINTER_BYTES || mapping.matches_snapshot(holder) == Some(true) {
            return self.set_pointer(id, holder.start, value, counts, false);
        }
        mapping.snapshots.insert(holder.start, holder.bytes().into());
        let pointer = mapping.pointers.entry(holder.start).or_default();
        let attachments = pointer.attachments + usize::from(counts);
        *pointer = Translation { value, host: host::load_pointer(holder.start), attachments };
        let (at, mut bytes) = (mapping.translate(holder.start), SmallVec::<[u8; 256]>::from_slice(holder.bytes()));
        bytes[..POINTER_BYTES].copy_from_slice(&value.value.to_ne_bytes());
        self.write(at, HostRange::of(&bytes))?;
        self.note_pointer(at, value)
    }

    /// Undoes one attachment, and forgets a translation that nothing counts any more.
    pub(super) fn detach_holder(&mut self, address: usize, finalize: bool) -> Result<()> {
        let table = &mut self.state.table;
        let Some(id) = table.containing(HostRange::pointer(address)) else { return Ok(()) };
        if let Some(pointer) = table[id].pointers.get_mut(&address) {
            pointer.attachments = pointer.attachments.max(1);
        }
        self.detach(address, finalize).map(drop)
    }

    /// What the pointer variable at `address` should hold on the device, if its target is there.
    pub(super) fn translate_pointer(&self, address: usize, bias: usize) -> Option<Word> {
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

    pub(super) fn is_device_address(&self, value: usize) -> bool {
        unified::is_on() || self.gpu.allocation_at(value as u64).is_some()
    }

    pub(super) fn set_pointer(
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
        mapping.pointers.insert(address, Translation { value, host: host::load_pointer(address), attachments });
        let at = mapping.translate(address);
        if always || before.is_none_or(|before| before.value != value) { self.write_pointer(at, value) } else { Ok(()) }
    }

    /// Does nothing unless both the pointer and its target are present.
    pub fn attach(&mut self, address: usize) -> Result<()> {
        let Some(holder) = self.state.table.containing(HostRange::pointer(address)) else {
            if unified::is_on() {
                return Ok(());
            }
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
