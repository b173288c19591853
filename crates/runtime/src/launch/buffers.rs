//! The device memory that kernels work in. Each queue keeps its own, so a launch allocates only to grow it.

use heddle_abi::launch::SCRATCH_ZEROED_BYTES;

use crate::error::Result;
use crate::queue::Buffer;
use crate::session::Session;
use crate::settings::SETTINGS;

const LEAST_BUFFER_BYTES: u64 = 64 << 10;
/// A small launch shares this much among its threads, up to the usual size of a host thread's stack.
const GENEROUS_TOTAL_BYTES: u64 = 256 << 20;
const GENEROUS_STACK_BYTES: u64 = 8 << 20;
/// Stacks take at most one part in this many of the free memory, unless one block needs more.
const STACK_SHARE: u64 = 8;

pub struct Stacks {
    pub address: u64,
    pub bytes_each: u64,
    pub blocks: u32,
}

impl Session<'_> {
    pub fn buffer(&mut self, buffer: Buffer, bytes: u64) -> Result<u64> {
        let wanted = || format!("the {bytes} bytes that the region works in");
        self.try_buffer(buffer, bytes)?.ok_or_else(|| self.out_of_memory(wanted()))
    }

    fn try_buffer(&mut self, buffer: Buffer, bytes: u64) -> Result<Option<u64>> {
        let kept = &mut self.queue.buffers[buffer as usize];
        if let Some(small) = kept.take_if(|allocation| allocation.bytes < bytes) {
            self.queue.discard(small);
        } else if let Some(allocation) = kept {
            return Ok(Some(allocation.address));
        }
        let Some(allocation) = self.allocate(bytes.max(LEAST_BUFFER_BYTES))? else { return Ok(None) };
        self.queue.buffers[buffer as usize] = Some(allocation);
        if matches!(buffer, Buffer::Scratch) {
            self.gpu.fill(allocation.address, 0, SCRATCH_ZEROED_BYTES as usize, self.queue.enqueue_hidden())?;
        }
        Ok(Some(allocation.address))
    }

    /// Stacks for as many of these blocks as memory allows. Each block needs `extra_bytes` more.
    pub(super) fn stacks(&mut self, least_bytes: u64, extra_bytes: u64, blocks: u32, threads: u32) -> Result<Stacks> {
        let budget = match self.queue.stack_budget {
            Some(budget) => budget,
            None => *self.queue.stack_budget.insert(self.gpu.free_and_total_bytes()?.0 / STACK_SHARE),
        };
        let threads = u64::from(threads);
        let generous = (GENEROUS_TOTAL_BYTES.min(budget) / (u64::from(blocks) * threads)).min(GENEROUS_STACK_BYTES);
        let bytes_each = SETTINGS.stack_bytes.unwrap_or(least_bytes.next_multiple_of(16).max(generous / 16 * 16));
        let block_bytes = bytes_each.saturating_mul(threads).saturating_add(extra_bytes);
        let mut blocks = (budget / block_bytes).clamp(1, blocks.into());
        loop {
            if let Some(address) = self.try_buffer(Buffer::Stack, blocks * block_bytes)? {
                return Ok(Stacks { address, bytes_each, blocks: blocks as u32 });
            }
            if blocks == 1 {
                let error =
                    self.out_of_memory(format!("the stacks of {threads} threads, of {block_bytes} bytes in all"));
                return Err(error.help("HEDDLE_STACK_SIZE sets their size"));
            }
            blocks /= 2;
            self.queue.stack_budget = Some(blocks * block_bytes);
        }
    }
}
