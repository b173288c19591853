//! Keeps freed blocks from being reused while asynchronous kernels may still use them.
//!
//! With separate memory a program may free an array whose regions are still queued, as a Fortran procedure does with its
//! automatic arrays when it returns. That must stay right when the kernels use the host's block itself.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::heap::{self, Kind};
use crate::device;
use crate::driver::Gpu;
use crate::session::Session;

/// Beyond this, `free` waits for the devices.
const MOST_BYTES: usize = 64 << 20;

/// A bit for each device whose asynchronous queues have work.
static BUSY_DEVICES: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct Held {
    blocks: Vec<usize>,
    bytes: usize,
}

fn held() -> MutexGuard<'static, Held> {
    static HELD: Mutex<Held> = Mutex::new(Held { blocks: Vec::new(), bytes: 0 });
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub fn free(block: usize) {
    if BUSY_DEVICES.load(Ordering::Relaxed) == 0 { heap::free(block) } else { hold(block) }
}

fn hold(block: usize) {
    let bytes = heap::block_at(block).map_or(0, |it| it.len());
    let mut held = held();
    held.blocks.push(block);
    held.bytes += bytes;
    // A library's block may be freed from within the driver, which must not be called then.
    if held.bytes > MOST_BYTES && heap::kind_at(block) == Some(Kind::Managed) {
        let blocks = std::mem::take(&mut *held).blocks;
        drop(held);
        // The next directive reports a fault.
        device::in_use().for_each(|context| _ = context.gpu.visit(Gpu::synchronize_all));
        blocks.into_iter().for_each(heap::free);
    }
}

impl Session<'_> {
    /// To be called as the session ends.
    pub fn update_quarantine(&self) {
        let bit = 1 << (self.context.number % u64::BITS as usize);
        let mut queues = self.state.queues.asynchronous.values().chain(self.is_asynchronous().then_some(&self.queue));
        // Under the checker a kernel has ended by the time that it is launched.
        if self.gpu.checker().is_none() && queues.any(|queue| queue.is_busy()) {
            BUSY_DEVICES.fetch_or(bit, Ordering::Relaxed);
        } else if BUSY_DEVICES.fetch_and(!bit, Ordering::Relaxed) == bit {
            let blocks = std::mem::take(&mut *held()).blocks;
            blocks.into_iter().for_each(heap::free);
        }
    }
}
