//! Copies mapped data, except for the pointers in it that have been translated.

use super::Model;
use super::datum::{Datum, Items};
use super::shape::{self, Shape};
use super::table::MappingId;
use crate::error::Result;
use crate::host::{HostRange, POINTER_BYTES};
use crate::memory::Word;
pub use crate::memory::bulk::Direction;
use crate::session::Session;
use crate::unified;

/// With more pointers than this, one copy through a buffer beats a copy for each piece between them.
const PIECEWISE_POINTERS: usize = 4;
/// A run of this many bytes repays a copy of its own. Shorter ones are packed.
const LONG_RUN: usize = 64 << 10;
/// The driver's limit on the distance between the rows of one copy.
const LARGEST_PITCH: usize = i32::MAX as usize;

impl Session<'_> {
    /// An `update` directive or routine.
    pub fn update(&mut self, items: &Items, model: Model) -> Result<()> {
        if model == Model::OpenAcc {
            self.create_declared_pointers(items, true)?;
        }
        let components = self.inherited_components(&items.data);
        let is_due = |datum: &&Datum| datum.is_mapped() && (datum.motion.to || datum.motion.from);
        items.data.iter().chain(&components).filter(is_due).try_for_each(|datum| self.update_datum(datum, model))
    }

    fn update_datum(&mut self, datum: &Datum, model: Model) -> Result<()> {
        let (span, motion, name) = (datum.span(), datum.motion, datum.name);
        if span.is_empty() {
            return if datum.is_open && !unified::is_on() { Err(self.size_unknown(datum)) } else { Ok(()) };
        }
        let Some(parts) = self.parts_of(span) else {
            if unified::is_on() {
                return self.use_in_place(span, motion, name);
            }
            let is_partial = model == Model::OpenMp && self.state.table.find(span).is_some();
            let is_error = motion.present || motion.forced || is_partial;
            return if is_error { Err(self.not_present(&self.source.slot(name), span)) } else { Ok(()) };
        };
        for id in parts {
            self.claim(id, false);
            let mapping = &self.state.table[id];
            let (host, from) = (mapping.host.intersection(span), mapping.translate(span.start));
            // In C, naming an attached pointer and nothing else is how a program looks at its device address.
            if motion.from && model == Model::OpenAcc && span.len() == POINTER_BYTES && host == span && datum.is_decoded
            {
                self.observe_copy(name, host, Direction::ToHost, false, |session| session.read(host, from))?;
            } else {
                let direction = if motion.to { Direction::ToDevice } else { Direction::ToHost };
                self.copy_elements(id, &datum.shape, host, direction, name)?;
            }
        }
        Ok(())
    }

    /// Copies the elements that lie within `host`, a part of the mapping, and leaves the gaps between them alone.
    pub(super) fn copy_elements(
        &mut self,
        id: MappingId,
        shape: &Shape,
        host: HostRange,
        direction: Direction,
        name: usize,
    ) -> Result<()> {
        let (width, dimensions) = shape.runs();
        let Some(rows) = (0..dimensions.len()).max_by_key(|&number| dimensions[number].extent) else {
            return self.copy(id, host, direction, name);
        };
        // One copy takes all the runs along the longest dimension.
        let mut dimensions = dimensions.to_vec();
        dimensions.swap(0, rows);
        let runs = || shape::positions(shape.span.start, &dimensions).map(|start| HostRange::new(start, width));
        let mapping = &self.state.table[id];
        let (device, has_pointers) =
            (mapping.translate(host.start), mapping.pointers.range(host.start..host.end).next().is_some());
        let is_packable =
            host == shape.span && width < LONG_RUN && dimensions[0].stride <= LARGEST_PITCH && !has_pointers;
        if !is_packable || self.gpu.checker().is_some() || !self.is_distant(device, host.len()) {
            let mut runs = runs().filter(|run| run.overlaps(host));
            return runs.try_for_each(|run| self.copy(id, run.intersection(host), direction, name));
        }
        let mut packed = Vec::with_capacity(width * dimensions.iter().map(|it| it.extent).product::<usize>());
        match direction {
            Direction::ToDevice => runs().for_each(|run| packed.extend_from_slice(run.bytes())),
            Direction::ToHost => packed.resize(packed.capacity(), 0),
        }
        let (buffer, pitch, bytes) =
            (HostRange::of_mut(&mut packed), dimensions[0].stride, width * dimensions[0].extent);
        self.observe_copy(name, buffer, direction, false, |session| {
            session.complete_downloads()?;
            for (number, offset) in shape::positions(0, &dimensions[1..]).enumerate() {
                let (part, at, stream) =
                    (buffer.part(number * bytes, bytes), device.plus(offset).value, session.queue.enqueue());
                match direction {
                    Direction::ToDevice => session.gpu.upload_rows(at, pitch, part, width, stream)?,
                    Direction::ToHost => session.gpu.download_rows(part, at, pitch, width, stream)?,
                }
            }
            if direction == Direction::ToHost { session.wait() } else { Ok(()) }
        })?;
        if direction == Direction::ToHost {
            runs().zip(packed.chunks(width)).for_each(|(run, bytes)| run.update(bytes));
        }
        Ok(())
    }

    /// For OpenACC's `zero`.
    pub(super) fn clear(&mut self, id: MappingId, host: HostRange) -> Result<()> {
        let device = self.state.table[id].translate(host.start);
        if self.is_distant(device, host.len()) {
            self.fill(device.value, 0, host.len())
        } else {
            self.write(device, HostRange::of(&vec![0; host.len()]))
        }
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
    host.without(pointers.iter().map(|&(address, _)| HostRange::pointer(address)))
}
