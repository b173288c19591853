//! What happens to blocks when their addresses reach a kernel or the program.

use heddle_abi::launch::Access;

use smallvec::SmallVec;

use super::constants::MOST_FOR_A_LAUNCH;
use super::transfer::leading_run;
use super::{BlockId, Bytes, Visibility, Word};
use crate::error::Result;
use crate::host::{HostRange, POINTER_BYTES};
use crate::queue::RESULT_BYTES;
use crate::session::Session;
use crate::unified;

const ZERO_COPY_BYTES: usize = 256;
const MOST_ZERO_COPY_BUFFERS: usize = RESULT_BYTES / ZERO_COPY_BYTES;
/// Reading back this much costs no more than reading one word, and a descriptor's other fields are wanted next.
const WINDOW_BYTES: u64 = 4 << 10;

/// A hidden block that kernels use in pinned host memory, so that their results need no copy.
pub struct ZeroCopyBuffer {
    block: BlockId,
    before: Bytes,
}

impl Session<'_> {
    /// The address, for the program to use as it likes.
    pub fn disclose(&mut self, word: Word) -> Result<u64> {
        self.expose(word.block.into_iter().collect())?;
        Ok(word.value)
    }

    pub(super) fn expose(&mut self, blocks: Vec<BlockId>) -> Result<()> {
        self.publish(blocks.into_iter().map(|block| (block, Visibility::Exposed)).collect())
    }

    /// Gives the device what a kernel with these arguments can reach, and returns their values.
    pub fn publish_arguments(&mut self, arguments: &[(Word, Access)]) -> Result<Vec<u64>> {
        let (mut wanted, mut room) = (vec![], MOST_ZERO_COPY_BUFFERS - self.traffic.zero_copy_buffers.len());
        let mut constants = SmallVec::<[BlockId; 8]>::new();
        for (block, access) in arguments.iter().filter_map(|&(word, access)| Some((word.block?, access))) {
            match access {
                _ if self.state.memory.blocks.get(block).is_none_or(|it| it.visibility == Visibility::Exposed) => {}
                Access::Read if self.is_also_result(block, arguments) => wanted.push((block, Visibility::Exposed)),
                Access::Read if constants.contains(&block) => {}
                Access::Read if constants.len() < MOST_FOR_A_LAUNCH && self.can_be_constant(block) => {
                    self.collect_if_zero_copy(block)?;
                    wanted
                        .extend(self.state.memory.blocks[block].pointers.values().map(|&it| (it, Visibility::Exposed)));
                    constants.push(block);
                }
                Access::Read => wanted.push((block, Visibility::Read)),
                Access::Result if room > 0 && self.can_be_zero_copy(block) => room -= 1,
                _ => wanted.push((block, Visibility::Exposed)),
            }
        }
        self.publish(wanted)?;
        // Another argument may have led to one, and then the kernel must use the block itself.
        constants.retain(|block| self.can_be_constant(*block));
        let distances = self.place_constants(&constants)?;
        self.traffic.windows.clear();
        let mut values = Vec::with_capacity(arguments.len());
        for &(word, access) in arguments {
            values.push(match word.block {
                Some(block) if let Some(at) = constants.iter().position(|&it| it == block) => {
                    word.value.wrapping_add(distances[at])
                }
                Some(block) if access == Access::Result && self.can_be_zero_copy(block) => {
                    self.zero_copy_address(block, word.value)?
                }
                _ => word.value,
            });
        }
        Ok(values)
    }

    fn is_also_result(&self, block: BlockId, arguments: &[(Word, Access)]) -> bool {
        arguments.iter().any(|&(word, access)| access == Access::Result && word.block == Some(block))
    }

    /// Collecting the result takes a wait, which an asynchronous region needs anyway only for data of its own.
    fn can_be_zero_copy(&self, block: BlockId) -> bool {
        self.state.memory.blocks.get(block).is_some_and(|block| {
            block.visibility == Visibility::Hidden
                && block.shadow.is_some()
                && block.bytes <= ZERO_COPY_BYTES
                && block.pointers.is_empty()
                && (!self.is_asynchronous() || block.directive == self.traffic.directive)
        })
    }

    /// Where the kernel finds what would have been at `address`.
    fn zero_copy_address(&mut self, id: BlockId, address: u64) -> Result<u64> {
        let pinned = self.queue.pinned(self.gpu)?;
        let block = &mut self.state.memory.blocks[id];
        let zero_copy_buffers = &mut self.traffic.zero_copy_buffers;
        let place = zero_copy_buffers.iter().position(|buffer| buffer.block == id).unwrap_or_else(|| {
            let before = block.shadow.clone().unwrap_or_default();
            pinned.host.part(zero_copy_buffers.len() * ZERO_COPY_BYTES, before.len()).store(&before);
            block.written = true;
            zero_copy_buffers.push(ZeroCopyBuffer { block: id, before });
            zero_copy_buffers.len() - 1
        });
        Ok((pinned.device + (place * ZERO_COPY_BYTES) as u64).wrapping_add(address.wrapping_sub(block.address)))
    }

    /// Waits for the kernels that use zero-copy buffers, and takes in their results.
    pub fn collect_results(&mut self) -> Result<()> {
        if self.traffic.zero_copy_buffers.is_empty() {
            return Ok(());
        }
        self.wait()?;
        let pinned = self.queue.pinned(self.gpu)?.host;
        for (place, ZeroCopyBuffer { block, before }) in
            std::mem::take(&mut self.traffic.zero_copy_buffers).into_iter().enumerate()
        {
            let Some(address) = self.state.memory.blocks.get(block).map(|block| block.address) else { continue };
            let (start, after) =
                (Word { value: address, block: Some(block) }, pinned.part(place * ZERO_COPY_BYTES, before.len()));
            // Only what changed: other threads may have written the rest of the block meanwhile.
            let changed = |at: &usize| after.bytes()[*at] != before[*at];
            let mut offset = 0;
            while let Some(first) = (offset..before.len()).find(changed) {
                offset = first + (first..before.len()).take_while(changed).count();
                self.write(start.plus(first), after.part(first, offset - first))?;
            }
        }
        Ok(())
    }

    fn collect_if_zero_copy(&mut self, block: BlockId) -> Result<()> {
        if self.traffic.zero_copy_buffers.iter().any(|buffer| buffer.block == block) {
            self.collect_results()
        } else {
            Ok(())
        }
    }

    /// Raises the visibility of blocks. Whoever can read a block can do anything with the pointers in it.
    fn publish(&mut self, mut wanted: Vec<(BlockId, Visibility)>) -> Result<()> {
        let (mut unsent, mut unshadowed, mut packed) = (vec![], vec![], false);
        while let Some((id, visibility)) = wanted.pop() {
            self.collect_if_zero_copy(id)?;
            let Some(block) = self.state.memory.blocks.get_mut(id) else { continue };
            wanted.extend(std::mem::take(&mut block.pointers).into_values().map(|it| (it, Visibility::Exposed)));
            if block.shadow.is_some() && block.visibility < visibility {
                // A shadow that stays must match the device even where it is undefined, or a write could be skipped.
                if block.visibility == Visibility::Hidden && (block.written || visibility == Visibility::Read) {
                    unsent.push(id);
                }
                if visibility == Visibility::Exposed {
                    unshadowed.push(id);
                }
                packed |= block.page().is_some();
            }
            block.visibility = block.visibility.max(visibility);
        }
        self.send_shadows(unsent)?;
        self.traffic.published_packed |= packed;
        unshadowed.into_iter().for_each(|id| self.state.memory.blocks[id].shadow = None);
        Ok(())
    }

    fn send_shadows(&mut self, mut ids: Vec<BlockId>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        self.complete_downloads()?;
        let (blocks, directive) = (&self.state.memory.blocks, self.traffic.directive);
        ids.sort_by_key(|&id| blocks[id].address);
        let any_older = ids.iter().any(|&id| blocks[id].directive != directive);
        // This directive's blocks are adjacent in their page. Until the device sees one, overwriting it is harmless.
        let may_bridge = !self.traffic.published_packed;
        let mut rest = &ids[..];
        while let [first, ..] = *rest {
            let blocks = rest.iter().map(|&id| &self.state.memory.blocks[id]);
            let (count, bytes) = leading_run(blocks.map(|block| {
                (block.page().filter(|_| may_bridge && block.directive == directive), block.address, block.bytes)
            }));
            let (staged, start) = (self.stage(bytes)?, self.state.memory.blocks[first].address);
            for block in rest[..count].iter().map(|&id| &self.state.memory.blocks[id]) {
                staged
                    .part((block.address - start) as usize, block.bytes)
                    .store(block.shadow.as_deref().unwrap_or_default());
            }
            if bytes > 0 {
                self.gpu.upload(start, staged, self.queue.enqueue_hidden())?;
            }
            rest = &rest[count..];
        }
        // The program wrote an older block earlier, and so has no reason to order other queues after this one.
        if any_older && self.is_asynchronous() { self.wait() } else { Ok(()) }
    }

    /// What the coming kernel would read at `address`, or 0 if that is not device memory.
    pub fn load(&mut self, address: Word, bytes: usize) -> Result<Word> {
        address.block.map_or(Ok(()), |block| self.collect_if_zero_copy(block))?;
        let mut value = [0; 8];
        let (mut extent, mut targets) = (None, SmallVec::<[(u64, BlockId); 2]>::new());
        let mut known = false;
        if let Some(block) = self.block_of(address)
            && let Some(span) = block.span(address.value, bytes)
        {
            extent = Some(block.address..block.address + block.bytes as u64);
            targets.extend(block.pointers_in(address.value, bytes));
            if let Some(shadow) = &block.shadow {
                value[..bytes].copy_from_slice(&shadow[span]);
                known = true;
            }
        }
        if !known
            && (extent.is_some()
                || !unified::is_on()
                || !self.read_in_place(address.value as usize, &mut value[..bytes])?)
        {
            self.read_through_window(address.value, extent, &mut value[..bytes])?;
        }
        let value = u64::from_le_bytes(value);
        match targets[..] {
            [] => Ok(Word::plain(value)),
            [(pointer, target)] if pointer == address.value && bytes == POINTER_BYTES => {
                Ok(Word { value, block: Some(target) })
            }
            _ => self.expose(targets.into_iter().map(|(_, target)| target).collect()).map(|()| Word::plain(value)),
        }
    }

    /// Whether [`load`](Self::load) would have to fetch these bytes, which are valid.
    pub fn is_distant(&mut self, address: Word, bytes: usize) -> bool {
        if let Some(block) = self.block_of(address) {
            return block.shadow.is_none() && block.span(address.value, bytes).is_some();
        }
        if unified::is_on() && !self.gpu.is_device_memory(address.value) {
            return address.value >= WINDOW_BYTES
                && self.is_in_use_on_device(HostRange::new(address.value as usize, bytes));
        }
        self.gpu.allocation_at(address.value).is_some_and(|it| it.end - address.value >= bytes as u64)
    }

    /// Whether a kernel would fault on these bytes.
    pub fn is_unreadable(&mut self, address: Word, bytes: usize) -> Result<bool> {
        if self.block_of(address).is_some_and(|block| block.span(address.value, bytes).is_some()) {
            return Ok(false);
        }
        let is_shared = unified::is_on() && self.is_shared(HostRange::new(address.value as usize, bytes))?;
        Ok(!is_shared && (address.value < WINDOW_BYTES || self.gpu.allocation_at(address.value).is_none()))
    }

    fn read_through_window(&mut self, address: u64, extent: Option<std::ops::Range<u64>>, to: &mut [u8]) -> Result<()> {
        let mut look = |windows: &[(u64, Vec<u8>)]| {
            let find = |(start, bytes): &(u64, Vec<u8>)| {
                let offset = address.checked_sub(*start)? as usize;
                bytes.get(offset..)?.get(..to.len()).map(|found| to.copy_from_slice(found))
            };
            windows.iter().find_map(find).is_some()
        };
        // Null, or a field of a null pointer: an absent optional argument.
        if address < WINDOW_BYTES || look(&self.traffic.windows) {
            return Ok(());
        }
        let Some(extent) = extent.or_else(|| self.gpu.allocation_at(address)) else { return Ok(()) };
        // The checker must see no more read than the kernel would have.
        let (before, after) = if self.gpu.checker().is_some() { (0, 8) } else { (WINDOW_BYTES / 2, WINDOW_BYTES / 2) };
        let start = extent.start.max(address - before);
        let mut window = vec![0; (extent.end.min(address + after) - start) as usize];
        self.download(HostRange::of_mut(&mut window), start, None)?;
        self.complete_downloads()?;
        self.traffic.windows.push((start, window));
        look(&self.traffic.windows);
        Ok(())
    }
}
