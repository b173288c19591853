//! The devices' memory: separate allocations at addresses that the host does not use.
//!
//! Addresses are reused only after the whole range has gone by, and a wide gap follows each allocation, so that
//! a stale or stray pointer hits nothing. Pages are committed when first touched.

mod backing;

use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::backing::Backing;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Device(u32),
    /// From `malloc` in a kernel.
    Heap(u32),
    /// Memory that has the same address on the host and on every device.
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

/// How an allocation came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The device's own, or pinned.
    Plain,
    Managed,
    /// The program's own memory.
    Registered,
}

/// Its host memory lasts as long as anyone holds it, even after it is freed.
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    pub owner: Owner,
    pub kind: Kind,
    pub backing: Backing,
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
    is_open_to_host: bool,
}

impl Table {
    fn used(&mut self, owner: Owner) -> &mut u64 {
        let index = self.used.iter().position(|&(known, _)| known == owner).unwrap_or_else(|| {
            self.used.push((owner, 0));
            self.used.len() - 1
        });
        &mut self.used[index].1
    }

    /// `None` if the owner has no room for so many bytes.
    fn reach_for(&mut self, owner: Owner, bytes: u64) -> Option<usize> {
        let room = chip::MEMORY_BYTES.saturating_sub(*self.used(owner));
        (bytes <= room).then(|| bytes.max(1).next_multiple_of(GRANULE) as usize)
    }

    fn insert(&mut self, address: u64, bytes: u64, owner: Owner, kind: Kind, backing: Backing) -> Arc<Allocation> {
        let allocation = Arc::new(Allocation { address, bytes, owner, kind, backing, freed: AtomicBool::new(false) });
        *self.used(owner) += bytes;
        self.allocations.insert(address, allocation.clone());
        allocation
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

    /// From now on the host can reach new device memory at its device address, as a GPU-aware MPI seems to.
    pub fn open_to_host(&self) {
        self.table().is_open_to_host = true;
    }

    /// `None` when the device, or the host under it, is out of memory.
    pub fn allocate(&self, owner: Owner, bytes: u64) -> Option<Arc<Allocation>> {
        let mut table = self.table();
        let reach = table.reach_for(owner, bytes)?;
        if owner == Owner::Host {
            let backing = Backing::new(reach, true)?;
            return Some(table.insert(backing.host_view(), bytes, owner, Kind::Plain, backing));
        }
        let address = table.unused_address(reach as u64);
        let is_open = table.is_open_to_host && matches!(owner, Owner::Device(_));
        let backing = if is_open { Backing::with_host_view(reach, address) } else { Backing::new(reach, false) }?;
        Some(table.insert(address, bytes, owner, Kind::Plain, backing))
    }

    pub fn allocate_managed(&self, bytes: u64) -> Option<Arc<Allocation>> {
        let mut table = self.table();
        let backing = Backing::with_host_view(table.reach_for(Owner::Host, bytes)?, 0)?;
        Some(table.insert(backing.host_view(), bytes, Owner::Host, Kind::Managed, backing))
    }

    /// Lets kernels reach the program's own memory. `None` if they can reach some of it already.
    ///
    /// # Safety
    /// The memory must stay readable and writable for as long as kernels use it.
    pub unsafe fn register(&self, address: u64, bytes: u64) -> Option<Arc<Allocation>> {
        let mut table = self.table();
        let below = table.allocations.range(..address.checked_add(bytes)?).next_back();
        below.is_none_or(|(start, other)| start + other.bytes <= address).then_some(())?;
        // SAFETY: the caller's promise.
        let backing = unsafe { Backing::borrowed(address, bytes as usize) }?;
        Some(table.insert(address, bytes, Owner::Host, Kind::Registered, backing))
    }

    pub fn all_of(&self, owner: Owner) -> Vec<Arc<Allocation>> {
        self.table().allocations.values().filter(|allocation| allocation.owner == owner).cloned().collect()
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
