//! Small data that a region maps for itself and only reads, such as a structure of parameters.
//!
//! It mostly has the same bytes in every step of a program. A copy between two kernels costs more than a launch and
//! keeps them out of a graph, so each queue keeps such bytes on the device, and finds them again by their contents.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::transfer::SMALL_BYTES;
use super::{BlockId, Visibility, pool};
use crate::error::Result;
use crate::queue::Buffer;
use crate::session::Session;

const BUFFER_BYTES: usize = SMALL_BYTES;
const LARGEST_BYTES: usize = 2 << 10;
const ALIGNMENT: usize = pool::ALIGNMENT as usize;
pub(super) const MOST_FOR_A_LAUNCH: usize = BUFFER_BYTES / LARGEST_BYTES;

/// What a queue's buffer holds.
#[derive(Default)]
pub struct Constants {
    offsets: FxHashMap<Box<[u8]>, usize>,
    used: usize,
}

impl Session<'_> {
    pub(super) fn can_be_constant(&self, block: BlockId) -> bool {
        self.state.memory.blocks.get(block).is_some_and(|block| {
            block.visibility == Visibility::Hidden
                && block.shadow.is_some()
                && block.page().is_some()
                && (1..=LARGEST_BYTES).contains(&block.bytes)
        })
    }

    /// For each block, how far its bytes in the queue's buffer are from its own address. New ones go in one copy.
    pub(super) fn place_constants(&mut self, ids: &[BlockId]) -> Result<SmallVec<[u64; 8]>> {
        if ids.is_empty() {
            return Ok(SmallVec::new());
        }
        let buffer = self.buffer(Buffer::Constants, BUFFER_BYTES as u64)?;
        let (blocks, constants) = (&self.state.memory.blocks, &mut self.queue.constants);
        let most: usize = ids.iter().map(|&id| blocks[id].bytes.next_multiple_of(ALIGNMENT)).sum();
        if constants.used + most > BUFFER_BYTES {
            // The stream overwrites them only after the kernels that read them.
            *constants = Constants::default();
        }
        let (start, mut fresh, mut distances) = (constants.used, Vec::new(), SmallVec::new());
        for block in ids.iter().map(|&id| &blocks[id]) {
            let bytes = block.shadow.as_deref().unwrap_or_default();
            let offset = constants.offsets.get(bytes).copied().unwrap_or_else(|| {
                let offset = start + fresh.len();
                fresh.extend_from_slice(bytes);
                fresh.resize(fresh.len().next_multiple_of(ALIGNMENT), 0);
                constants.offsets.insert(bytes.into(), offset);
                offset
            });
            distances.push((buffer + offset as u64).wrapping_sub(block.address));
        }
        constants.used += fresh.len();
        self.upload(buffer + start as u64, crate::host::HostRange::of(&fresh))?;
        Ok(distances)
    }
}
