//! The devices' memory: separate allocations at addresses that the host does not use.
//!
//! Addresses are reused only after the whole range has gone by, and a wide gap follows each allocation, so that
//! a stale or stray pointer hits nothing. Pages are committed when first touched.

use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::chip;

/// Generic addresses of a block's, a thread's and a launch's own memory, and of code. Each window is 4 GiB.
pub const SHARED_WINDOW: u64 = 0x1f00_0000_0000;
pub const LOCAL_WINDOW: u64 = 0x1f01_0000_0000;
pub const PARAMETER_WINDOW: u64 = 0x1f02_0000_0000;
pub const FUNCTION_WINDOW: u64 = 0x1f03_0000_0000;
/// Linux places neither programs, heaps nor mappings here.
pub const DEVICE_ADDRESSES: std::ops::Range<u64> = 0x2000_0000_0000..0x5000_0000_0000;

pub(crate) const SPACING: u64 = 1 << 20;
/// A real GPU lets kernels reach this far past the end of an allocation.
const GRANULE: u64 = 512;
/// Smaller blocks come from the C heap, which needs no system call.
const MAPPED_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Device(u32),
    /// From `malloc` in a kernel.
    Heap(u32),
    /// Pinned host memory, which has the same address on every device.
    Host,
}

impl Owner {
    pub fn is_visible_to(self, device: u32) -> bool {
        match self {
            Owner::Device(owner) | Owner::Heap(owner) => owner == device,
            Owner::Host => true,
        }
    }
}

/// Zeroed host memory.
struct Backing {
    start: NonNull<u8>,
    bytes: usize,
    is_mapped: bool,
}

// SAFETY: the bytes are reached only through raw pointers, as the simulated program directs.
unsafe impl Send for Backing {}
// SAFETY: as above.
unsafe impl Sync for Backing {}

impl Backing {
    fn new(bytes: usize, is_mapped: bool) -> Option<Backing> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: both calls make new memory and touch no other.
        let start = unsafe {
            if is_mapped {
                libc::mmap(ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0)
            } else {
                libc::calloc(1, bytes)
            }
        };
        let start = NonNull::new(start).filter(|start| start.as_ptr() != libc::MAP_FAILED)?.cast();
        Some(Backing { start, bytes, is_mapped })
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: `new` got this memory by the matching call.
        unsafe {
            if self.is_mapped {
                libc::munmap(self.start.as_ptr().cast(), self.bytes);
            } else {
                libc::free(self.start.as_ptr().cast());
            }
        }
    }
}

/// Its host memory lasts as long as anyone holds it, even after it is freed.
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    pub owner: Owner,
    backing: Backing,
    freed: AtomicBool,
}

impl Allocation {
    /// How many bytes a kernel may touch.
    pub(crate) fn reach(&self) -> u64 {
        self.backing.bytes as u64
    }

    pub(crate) fn is_freed(&self) -> bool {
        self.freed.load(Ordering::Relaxed)
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.backing.start.as_ptr()
    }

    /// Where the host holds these bytes, if all lie within the allocation.
    pub fn host_pointer(&self, address: u64, bytes: u64) -> Option<*mut u8> {
        let offset = address.checked_sub(self.address)?;
        (offset.checked_add(bytes)? <= self.bytes).then(|| self.start().wrapping_add(offset as usize))
    }

    pub fn write(&self, address: u64, data: &[u8]) -> Option<()> {
        let target = self.host_pointer(address, data.len() as u64)?;
        // SAFETY: the range was checked to lie in the backing.
        unsafe { ptr::copy(data.as_ptr(), target, data.len()) };
        Some(())
    }

    pub fn read(&self, address: u64, data: &mut [u8]) -> Option<()> {
        let source = self.host_pointer(address, data.len() as u64)?;
        // SAFETY: the range was checked to lie in the backing.
        unsafe { ptr::copy(source, data.as_mut_ptr(), data.len()) };
        Some(())
    }
}

#[derive(Default)]
struct Table {
    allocations: BTreeMap<u64, Arc<Allocation>>,
    next_address: u64,
    used: Vec<(Owner, u64)>,
}

impl Table {
    fn used(&mut self, owner: Owner) -> &mut u64 {
        let index = self.used.iter().position(|&(known, _)| known == owner).unwrap_or_else(|| {
            self.used.push((owner, 0));
            self.used.len() - 1
        });
        &mut self.used[index].1
    }

    fn unused_address(&mut self, bytes: u64) -> u64 {
        let span = |bytes: u64| bytes.next_multiple_of(SPACING) * 2;
        loop {
            if !DEVICE_ADDRESSES.contains(&(self.next_address + span(bytes))) {
                self.next_address = DEVICE_ADDRESSES.start + SPACING;
            }
            let address = self.next_address;
            let below_end = self.allocations.range(..address + span(bytes)).next_back();
            let taken_until = below_end.map_or(0, |(start, other)| start + span(other.reach()));
            if taken_until <= address {
                self.next_address = address + span(bytes);
                return address;
            }
            self.next_address = taken_until;
        }
    }
}

/// One address space for all the devices of a process.
#[derive(Default)]
pub struct Memory(Mutex<Table>);

impl Memory {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` when the device, or the host under it, is out of memory.
    pub fn allocate(&self, owner: Owner, bytes: u64) -> Option<Arc<Allocation>> {
        let mut table = self.table();
        if bytes > chip::MEMORY_BYTES - *table.used(owner) {
            return None;
        }
        let reach = bytes.max(1).next_multiple_of(GRANULE);
        let backing = Backing::new(reach as usize, owner == Owner::Host || reach as usize >= MAPPED_BYTES)?;
        let address = if owner == Owner::Host { backing.start.as_ptr() as u64 } else { table.unused_address(reach) };
        let allocation = Arc::new(Allocation { address, bytes, owner, backing, freed: AtomicBool::new(false) });
        *table.used(owner) += bytes;
        table.allocations.insert(address, allocation.clone());
        Some(allocation)
    }

    /// Frees the allocation that starts at `address`, if it has that owner.
    pub fn free(&self, owner: Owner, address: u64) -> Option<Arc<Allocation>> {
        let mut table = self.table();
        table.allocations.get(&address).filter(|allocation| allocation.owner == owner)?;
        let allocation = table.allocations.remove(&address)?;
        *table.used(owner) -= allocation.bytes;
        allocation.freed.store(true, Ordering::Relaxed);
        Some(allocation)
    }

    /// The allocation that a kernel would reach at this address.
    pub fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        let table = self.table();
        let (start, allocation) = table.allocations.range(..=address).next_back()?;
        (address - start < allocation.reach()).then(|| allocation.clone())
    }

    pub fn used_bytes(&self, owner: Owner) -> u64 {
        *self.table().used(owner)
    }
}
