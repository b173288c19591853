//! Gets the heap's memory from the driver or the system, and gives it back.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Kind;
use super::index::PAGE_BYTES;
use crate::checker::Checker;
use crate::device;
use crate::driver::Gpu;
use crate::error::{Result, error};
use crate::host::HostRange;
use crate::settings::SETTINGS;
use crate::unified::pinned;

/// Left for the driver, modules and the kernels' buffers.
const RESERVE_BYTES: usize = 512 << 20;

/// The device whose context owns the managed memory, and how much it had free at first.
static OWNER: OnceLock<Result<(&'static Gpu, usize)>> = OnceLock::new();
static MANAGED_BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn checker() -> Option<&'static Checker> {
    OWNER.get()?.as_ref().ok()?.0.checker()
}

pub fn owner() -> Result<(&'static Gpu, usize)> {
    let start = || {
        let devices = device::all()?;
        let default =
            devices.get(SETTINGS.likely_device).or(devices.first()).ok_or_else(|| error!("there is no device"))?;
        let gpu = &device::in_use().next().map_or_else(|| default.context(), Ok)?.gpu;
        Ok((gpu, gpu.visit(Gpu::free_and_total_bytes)?.0 as usize))
    };
    OWNER.get_or_init(start).clone()
}

pub struct Span {
    kind: Kind,
    whole: HostRange,
    /// Aligned to a page of the heap at least.
    pub usable: HostRange,
}

impl Span {
    /// `None` if there is no room.
    pub fn new(kind: Kind, bytes: usize, alignment: usize) -> Result<Option<Span>> {
        let alignment = alignment.max(PAGE_BYTES);
        let Some(padded) = bytes.checked_next_multiple_of(PAGE_BYTES).and_then(|it| it.checked_add(alignment)) else {
            return Ok(None);
        };
        let Some(start) = (if kind == Kind::Managed { allocate_managed(padded)? } else { map(padded) }) else {
            return Ok(None);
        };
        let usable = HostRange::new(start.next_multiple_of(alignment), padded - alignment);
        if kind == Kind::Pinned {
            pinned::keep(usable, libc::PROT_READ | libc::PROT_WRITE);
        }
        Ok(Some(Span { kind, whole: HostRange::new(start, padded), usable }))
    }

    pub fn release(self) {
        if self.kind == Kind::Pinned {
            pinned::release(self.usable.start);
            // SAFETY: `map` made it, and nothing is left in it.
            unsafe { libc::munmap(self.whole.start as _, self.whole.len()) };
        } else if owner().and_then(|(gpu, _)| gpu.visit(|gpu| gpu.free(self.whole.start as u64))).is_ok() {
            MANAGED_BYTES.fetch_sub(self.whole.len(), Ordering::Relaxed);
        }
    }
}

fn map(bytes: usize) -> Option<usize> {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: this makes new memory and touches no other.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

/// The driver would grant more than the device holds, and could then hang on it.
fn allocate_managed(bytes: usize) -> Result<Option<usize>> {
    let (gpu, free_at_first) = owner()?;
    gpu.visit(|gpu| {
        let room = free_at_first.saturating_sub(RESERVE_BYTES + MANAGED_BYTES.load(Ordering::Relaxed));
        if bytes > room || bytes as u64 > gpu.free_and_total_bytes()?.0 {
            return Ok(None);
        }
        Ok(gpu.allocate_managed(bytes)?.inspect(|_| _ = MANAGED_BYTES.fetch_add(bytes, Ordering::Relaxed)))
    })
}

pub fn out_of_memory(bytes: usize) -> crate::error::Error {
    let (used, free) = (MANAGED_BYTES.load(Ordering::Relaxed), owner().map_or(0, |(_, free)| free));
    error!("unified memory has no room for {bytes} more bytes, so the allocation fails")
        .note(format_args!("the heap must fit on the GPU: it has {used} bytes, and the GPU had {free} free"))
        .help("use a smaller problem or more GPUs, or -foffload-memory=separate with data directives")
}
