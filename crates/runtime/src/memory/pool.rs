//! Device memory, kept for reuse: the driver takes far longer to allocate or free than to launch a kernel.
//!
//! Sizes up to 1 MiB are rounded to a power of two and cut from slabs. Larger ones, and empty slabs, are the
//! driver's own allocations, which wait in a cache when freed. Small data that lasts for one region is packed
//! into a page instead, which costs an addition and lets one copy carry it all.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use crate::driver::Gpu;
use crate::error::Result;
use crate::settings::SETTINGS;

/// What the driver's allocations, and so the pool's, are aligned to.
pub const ALIGNMENT: u64 = 256;
const SLAB_BYTES: u64 = 2 << 20;
const SIZE_CLASSES: usize = (SLAB_BYTES / ALIGNMENT).ilog2() as usize;
pub const PAGE_BYTES: u64 = 256 << 10;
/// The cache holds at most one part in this many of the device's memory, since others may want it.
const CACHE_SHARE: u64 = 4;
/// What has lain in the cache from one tick to the next goes back to the driver, but for this much.
pub const TICK: Duration = Duration::from_millis(400);
pub const ALWAYS_KEPT_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    home: Home,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Home {
    Driver,
    Cache,
    Slab(u64),
    Page(u64),
}

impl Allocation {
    /// The page that it is packed into.
    pub fn page(&self) -> Option<u64> {
        if let Home::Page(page) = self.home { Some(page) } else { None }
    }
}

#[derive(Default)]
struct Slab {
    /// Bytes from the start that were ever handed out.
    used: u64,
    returned: Vec<u64>,
    live: usize,
}

struct Page {
    memory: Allocation,
    used: u64,
    live: usize,
}

#[derive(Default)]
pub struct Pool {
    /// Sizes and addresses.
    cache: BTreeSet<(u64, u64)>,
    cached_bytes: u64,
    cache_limit: Option<u64>,
    /// The part of the cache that has been there since the last tick.
    unused: BTreeSet<(u64, u64)>,
    /// All that it has of the driver's, cached or not.
    held_bytes: u64,
    is_watched: bool,
    slabs: BTreeMap<u64, Slab>,
    slabs_with_room: [BTreeSet<u64>; SIZE_CLASSES],
    page: Option<Page>,
    full_pages: HashMap<u64, Page>,
}

impl Pool {
    /// `None` if the device is full, even with the cache given back.
    pub fn allocate(&mut self, gpu: &Gpu, bytes: u64) -> Result<Option<Allocation>> {
        if gpu.checker().is_some() {
            Ok(gpu.allocate(bytes.max(1))?.map(|address| Allocation { address, bytes, home: Home::Driver }))
        } else if bytes <= SLAB_BYTES / 2 {
            self.allocate_from_slab(gpu, bytes.max(ALIGNMENT).next_power_of_two())
        } else {
            bytes.checked_next_multiple_of(SLAB_BYTES).map_or(Ok(None), |bytes| self.allocate_whole(gpu, bytes))
        }
    }

    /// For a small part of a page, aligned to at most [`ALIGNMENT`].
    pub fn allocate_packed(&mut self, gpu: &Gpu, bytes: u64, alignment: u64) -> Result<Option<Allocation>> {
        if let Some(full) = self.page.take_if(|page| page.used.next_multiple_of(alignment) + bytes > PAGE_BYTES) {
            self.full_pages.insert(full.memory.address, full);
        }
        if self.page.is_none() {
            self.page = self.allocate(gpu, PAGE_BYTES)?.map(|memory| Page { memory, used: 0, live: 0 });
        }
        Ok(self.page.as_mut().map(|page| {
            let offset = page.used.next_multiple_of(alignment);
            page.used = offset + bytes;
            page.live += 1;
            Allocation { address: page.memory.address + offset, bytes, home: Home::Page(page.memory.address) }
        }))
    }

    fn allocate_from_slab(&mut self, gpu: &Gpu, bytes: u64) -> Result<Option<Allocation>> {
        let class = size_class(bytes);
        let start = match self.slabs_with_room[class].first() {
            Some(&start) => start,
            None => {
                let Some(memory) = self.allocate_whole(gpu, SLAB_BYTES)? else { return Ok(None) };
                self.slabs_with_room[class].insert(memory.address);
                memory.address
            }
        };
        let slab = self.slabs.entry(start).or_default();
        let address = slab.returned.pop().unwrap_or_else(|| {
            slab.used += bytes;
            start + slab.used - bytes
        });
        slab.live += 1;
        if slab.returned.is_empty() && slab.used == SLAB_BYTES {
            self.slabs_with_room[class].remove(&start);
        }
        Ok(Some(Allocation { address, bytes, home: Home::Slab(start) }))
    }

    fn allocate_whole(&mut self, gpu: &Gpu, bytes: u64) -> Result<Option<Allocation>> {
        let close_enough = (bytes, 0)..=(bytes.saturating_add(bytes / 8), u64::MAX);
        if let Some(&(bytes, address)) = self.cache.range(close_enough).next() {
            self.cache.remove(&(bytes, address));
            self.unused.remove(&(bytes, address));
            self.cached_bytes -= bytes;
            return Ok(Some(Allocation { address, bytes, home: Home::Cache }));
        }
        let mut address = gpu.allocate(bytes)?;
        if address.is_none() && self.cached_bytes > 0 {
            self.give_back(gpu)?;
            address = gpu.allocate(bytes)?;
        }
        self.held_bytes += address.map_or(0, |_| bytes);
        Ok(address.map(|address| Allocation { address, bytes, home: Home::Cache }))
    }

    /// No work on the device may still use the memory.
    pub fn free(&mut self, gpu: &Gpu, allocation: Allocation) -> Result<()> {
        match allocation.home {
            Home::Driver => gpu.free(allocation.address),
            Home::Cache => self.keep(gpu, allocation.address, allocation.bytes),
            Home::Slab(start) => self.free_to_slab(gpu, start, allocation),
            Home::Page(start) => self.free_to_page(gpu, start),
        }
    }

    fn free_to_slab(&mut self, gpu: &Gpu, start: u64, allocation: Allocation) -> Result<()> {
        let with_room = &mut self.slabs_with_room[size_class(allocation.bytes)];
        let slab = self.slabs.get_mut(&start).expect("a slab lasts as long as its allocations");
        slab.live -= 1;
        if slab.live > 0 {
            slab.returned.push(allocation.address);
            with_room.insert(start);
            return Ok(());
        }
        with_room.remove(&start);
        self.slabs.remove(&start);
        self.keep(gpu, start, SLAB_BYTES)
    }

    fn free_to_page(&mut self, gpu: &Gpu, start: u64) -> Result<()> {
        if let Some(page) = self.page.as_mut().filter(|page| page.memory.address == start) {
            page.live -= 1;
            if page.live == 0 {
                page.used = 0;
            }
            return Ok(());
        }
        let page = self.full_pages.get_mut(&start).expect("a page lasts as long as its allocations");
        page.live -= 1;
        if page.live > 0 {
            return Ok(());
        }
        let memory = page.memory;
        self.full_pages.remove(&start);
        self.free(gpu, memory)
    }

    fn keep(&mut self, gpu: &Gpu, address: u64, bytes: u64) -> Result<()> {
        let limit = match self.cache_limit.or(SETTINGS.pool_bytes) {
            Some(limit) => limit,
            None => *self.cache_limit.insert(gpu.free_and_total_bytes()?.1 / CACHE_SHARE),
        };
        if bytes > limit {
            self.held_bytes -= bytes;
            return gpu.free(address);
        }
        self.shrink_cache(gpu, limit - bytes)?;
        self.cache.insert((bytes, address));
        self.cached_bytes += bytes;
        Ok(())
    }

    /// Returns all that is cached to the driver.
    pub fn give_back(&mut self, gpu: &Gpu) -> Result<()> {
        self.shrink_cache(gpu, 0)
    }

    fn shrink_cache(&mut self, gpu: &Gpu, limit: u64) -> Result<()> {
        while self.cached_bytes > limit
            && let Some((bytes, address)) = self.cache.pop_last()
        {
            self.unused.remove(&(bytes, address));
            self.cached_bytes -= bytes;
            self.held_bytes -= bytes;
            gpu.free(address)?;
        }
        Ok(())
    }

    /// Takes out what has lain unused since the last tick, for the caller to free.
    pub fn tick(&mut self) -> Vec<u64> {
        let mut expired = vec![];
        while self.cached_bytes > ALWAYS_KEPT_BYTES
            && let Some((bytes, address)) = self.unused.pop_last()
        {
            self.cache.remove(&(bytes, address));
            self.cached_bytes -= bytes;
            self.held_bytes -= bytes;
            expired.push(address);
        }
        self.unused.clone_from(&self.cache);
        expired
    }

    /// Starts the ticks once the pool has enough memory to matter to others.
    pub fn watch_if_large(&mut self, device: usize) {
        if self.held_bytes > ALWAYS_KEPT_BYTES && !std::mem::replace(&mut self.is_watched, true) {
            super::trim::start(device);
        }
    }

    pub fn held_bytes(&self) -> u64 {
        self.held_bytes
    }

    pub fn cached_bytes(&self) -> u64 {
        self.cached_bytes
    }
}

fn size_class(bytes: u64) -> usize {
    (bytes / ALIGNMENT).ilog2() as usize
}
