//! Copies mapped data, except for the pointers in it that have been translated.

use super::Model;
use super::item::{Item, Kind};
use super::table::MappingId;
use crate::error::Result;
use crate::host::{HostRange, POINTER_BYTES};
use crate::memory::Word;
pub use crate::memory::bulk::Direction;
use crate::session::Session;

/// With more pointers than this, one copy through a buffer beats a copy for each piece between them.
const PIECEWISE_POINTERS: usize = 4;

impl Session<'_> {
    /// An `update` directive or routine.
    pub fn update(&mut self, items: &[Item], model: Model) -> Result<()> {
        if model == Model::OpenAcc {
            self.create_declared_arrays(items, true)?;
        }
        for (slot, item) in items.iter().enumerate().filter(|(_, item)| item.address != 0 && item.size != 0) {
            let (Kind::Data(motion), host) = (item.kind, item.range()) else { continue };
            let table = &self.state.table;
            match table.containing(host) {
                Some(id) if motion.to => self.copy(id, host, Direction::ToDevice, slot)?,
                // Naming an attached pointer and nothing else is how a program looks at its device address.
                Some(id) if motion.from && model == Model::OpenAcc && host.len() == POINTER_BYTES => {
                    let from = table[id].translate(host.start);
                    self.observe_copy(slot, host, Direction::ToHost, false, |session| session.read(host, from))?
                }
                Some(id) if motion.from => self.copy(id, host, Direction::ToHost, slot)?,
                None if motion.present || motion.forced || model == Model::OpenMp && table.find(host).is_some() => {
                    return Err(self.not_present(&self.source.slot(slot), host));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `host` lies within the mapping.
    pub(super) fn copy(&mut self, id: MappingId, host: HostRange, direction: Direction, slot: usize) -> Result<()> {
        let is_fresh = self.state.table[id].created_by == self.traffic.directive;
        self.observe_copy(slot, host, direction, is_fresh, |session| session.copy_around_pointers(id, host, direction))
    }

    pub(super) fn copy_around_pointers(&mut self, id: MappingId, host: HostRange, direction: Direction) -> Result<()> {
        let mapping = &self.state.table[id];
        let device = mapping.translate(host.start);
        let pointers = mapping.pointers.range(host.start.saturating_sub(POINTER_BYTES - 1)..host.end);
        let pointers: Vec<_> = pointers.map(|(&address, pointer)| (address, pointer.value)).collect();
        if pointers.len() > PIECEWISE_POINTERS && self.gpu.checker().is_none() {
            return self.copy_through_buffer(host, device, direction, &pointers);
        }
        pieces(host, &pointers).try_for_each(|piece| match direction {
            Direction::ToDevice => self.write(device.plus(piece.start - host.start), piece),
            Direction::ToHost => self.read(piece, device.plus(piece.start - host.start)),
        })
    }

    fn copy_through_buffer(
        &mut self,
        host: HostRange,
        device: Word,
        direction: Direction,
        pointers: &[(usize, Word)],
    ) -> Result<()> {
        self.complete_downloads()?;
        let mut buffer = host.bytes().to_vec();
        if direction == Direction::ToHost {
            self.read(HostRange::of_mut(&mut buffer), device)?;
            self.complete_downloads()?;
            pieces(host, pointers).for_each(|piece| piece.store(&buffer[piece.start - host.start..][..piece.len()]));
            return Ok(());
        }
        for &(address, pointer) in pointers {
            for (at, byte) in (address..).zip(pointer.value.to_ne_bytes()) {
                buffer.get_mut(at.wrapping_sub(host.start)).into_iter().for_each(|place| *place = byte);
            }
        }
        self.write(device, HostRange::of(&buffer))?;
        let place = |address: usize| device.plus(address.wrapping_sub(host.start));
        pointers.iter().try_for_each(|&(address, pointer)| self.note_pointer(place(address), pointer))
    }
}

/// What lies between the pointers, which are in order.
fn pieces(host: HostRange, pointers: &[(usize, Word)]) -> impl Iterator<Item = HostRange> {
    let starts = [host.start].into_iter().chain(pointers.iter().map(|(address, _)| address + POINTER_BYTES));
    let ends = pointers.iter().map(|&(address, _)| address).chain([host.end]);
    starts.zip(ends).filter(|(start, end)| start < end).map(|(start, end)| HostRange { start, end })
}
