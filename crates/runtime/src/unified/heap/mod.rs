//! The heap that kernels can reach.
//!
//! Its books are kept outside the blocks, so allocating and freeing pull no page back from the GPU. Small blocks
//! are cut from slabs by size class, and a thread keeps a few of each. A large one has a span of its own.

mod index;
mod source;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::index::{PAGE_BYTES, Page};
use self::source::Span;
use crate::driver;
use crate::error::{Result, is_ending, say};
use crate::host::HostRange;

const LARGEST_SMALL_BYTES: usize = 256 << 10;
const CLASSES: usize = class_of(LARGEST_SMALL_BYTES) + 1;
const CHUNK_BYTES: usize = 2 << 20;
/// Freed large blocks are kept for reuse up to this size, or half as much as is in use.
const LEAST_SPARE_BYTES: usize = 256 << 20;
const CACHED_CLASSES: usize = class_of(1 << 10) + 1;
const CACHED_BLOCKS: usize = 16;
/// Under `heddle check` this much follows each block, so that an overrun hits nothing.
const GAP_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Managed,
    /// Ordinary memory, which is pinned before the next launch.
    Pinned,
}

/// Steps of 16 bytes up to 128, and then four to each doubling.
const fn class_of(bytes: usize) -> usize {
    let last = bytes.saturating_sub(1);
    if last < 128 { last / 16 } else { (last.ilog2() as usize - 6) * 4 + (last >> (last.ilog2() - 2)) }
}

const fn bytes_of(class: usize) -> usize {
    if class < 8 { (class + 1) * 16 } else { (class % 4 + 5) << (class / 4 + 3) }
}

struct Heap {
    free: [Vec<usize>; CLASSES],
    /// What is left of the latest chunk for slabs.
    unused: HostRange,
    /// By their starts.
    large: BTreeMap<usize, Span>,
    large_bytes: usize,
    /// The oldest first.
    spare: Vec<Span>,
}

static HEAPS: [Mutex<Heap>; 2] = [const {
    Mutex::new(Heap {
        free: [const { Vec::new() }; CLASSES],
        unused: HostRange { start: 0, end: 0 },
        large: BTreeMap::new(),
        large_bytes: 0,
        spare: Vec::new(),
    })
}; 2];

fn lock(kind: Kind) -> MutexGuard<'static, Heap> {
    HEAPS[kind as usize].lock().unwrap_or_else(PoisonError::into_inner)
}

/// Free managed blocks of one class. It has no destructor, so a thread that ends strands these few.
struct Cache {
    count: Cell<usize>,
    blocks: [Cell<usize>; CACHED_BLOCKS],
}

thread_local! {
    static CACHES: [Cache; CACHED_CLASSES] =
        const { [const { Cache { count: Cell::new(0), blocks: [const { Cell::new(0) }; CACHED_BLOCKS] } }; CACHED_CLASSES] };
}

impl Cache {
    fn pop(&self) -> Option<usize> {
        self.count.set(self.count.get().checked_sub(1)?);
        Some(self.blocks[self.count.get()].get())
    }

    fn push(&self, block: usize) {
        self.blocks[self.count.replace(self.count.get() + 1)].set(block);
    }
}

impl Heap {
    fn allocate_small(&mut self, kind: Kind, class: usize) -> Result<Option<usize>> {
        if self.free[class].is_empty() {
            let bytes = bytes_of(class);
            let slab_bytes = (4 * bytes).next_multiple_of(PAGE_BYTES);
            if self.unused.len() < slab_bytes {
                let Some(chunk) = self.new_span(kind, CHUNK_BYTES, 0)? else { return Ok(None) };
                self.unused = chunk.usable;
            }
            let slab = self.unused.part(0, slab_bytes);
            self.unused.start = slab.end;
            index::set(slab, |number| Some(Page { kind, class: Some(class), number }));
            self.free[class].extend((0..slab_bytes / bytes).rev().map(|at| slab.start + at * bytes));
        }
        Ok(self.free[class].pop())
    }

    fn new_span(&mut self, kind: Kind, bytes: usize, alignment: usize) -> Result<Option<Span>> {
        match Span::new(kind, bytes, alignment)? {
            None if kind == Kind::Managed && !self.spare.is_empty() => {
                self.spare.drain(..).for_each(Span::release);
                Span::new(kind, bytes, alignment)
            }
            span => Ok(span),
        }
    }

    fn allocate_large(&mut self, kind: Kind, bytes: usize, alignment: usize) -> Result<Option<usize>> {
        let fits = |span: &Span| {
            span.usable.len().checked_sub(bytes).is_some_and(|slack| slack <= PAGE_BYTES + bytes / 8)
                && span.usable.start.is_multiple_of(alignment)
        };
        let reused = self.spare.iter().rposition(fits).map(|at| self.spare.remove(at));
        let Some(span) = reused.map_or_else(|| self.new_span(kind, bytes, alignment), |span| Ok(Some(span)))? else {
            return Ok(None);
        };
        let usable = span.usable;
        index::set(usable, |_| Some(Page { kind, class: None, number: 0 }));
        self.large_bytes += usable.len();
        self.large.insert(usable.start, span);
        Ok(Some(usable.start))
    }

    /// Returns the spans to release.
    fn free_large(&mut self, block: usize) -> Vec<Span> {
        let Some(span) = self.large.remove(&block) else { bad_free(block) };
        index::set(span.usable, |_| None);
        self.large_bytes -= span.usable.len();
        self.spare.push(span);
        let mut room = LEAST_SPARE_BYTES.max(self.large_bytes / 2);
        let overflows = |span: &Span| room.checked_sub(span.usable.len()).map(|left| room = left).is_none();
        let excess = self.spare.iter().rposition(overflows).map_or(0, |at| at + 1);
        self.spare.drain(..excess).collect()
    }
}

fn bad_free(block: usize) -> ! {
    say(format_args!("error: {block:#x} is freed, but is not the start of an allocated block"));
    std::process::abort()
}

pub fn is_checked() -> bool {
    source::checker().is_some()
}

#[inline]
fn try_allocate(kind: Kind, bytes: usize, alignment: usize) -> Result<Option<usize>> {
    let is_checked = kind == Kind::Managed && (source::checker().is_some() || is_first_and_checked()?);
    let padded = bytes.saturating_add(if is_checked { GAP_BYTES } else { 0 });
    let Some(alignment) = alignment.checked_next_power_of_two() else { return Ok(None) };
    let block = if padded > LARGEST_SMALL_BYTES || alignment > PAGE_BYTES {
        lock(kind).allocate_large(kind, padded, alignment)?
    } else {
        // Slabs start on pages, so blocks whose size is a power of two are aligned to it.
        let class = class_of(if alignment > 16 { padded.max(alignment).next_power_of_two() } else { padded });
        let cached = (kind == Kind::Managed && class < CACHED_CLASSES).then(|| CACHES.with(|it| it[class].pop()));
        cached.flatten().map_or_else(|| lock(kind).allocate_small(kind, class), |block| Ok(Some(block)))?
    };
    if let (Some(block), Some(checker)) = (block, source::checker().filter(|_| is_checked)) {
        checker.heap_block(HostRange::new(block, bytes), true);
    }
    Ok(block)
}

/// Starts the device if it has not been.
fn is_first_and_checked() -> Result<bool> {
    source::owner().map(|(gpu, _)| gpu.checker().is_some())
}

/// `alignment` may be 0. A lack of managed memory is explained on standard error.
#[inline]
pub fn allocate(kind: Kind, bytes: usize, alignment: usize, is_zeroed: bool) -> Option<usize> {
    let block = match try_allocate(kind, bytes, alignment) {
        Ok(None) if kind == Kind::Managed => {
            say(format_args!("error: {}", source::out_of_memory(bytes)));
            None
        }
        Ok(block) => block,
        // The driver has shut down or the device has faulted, and the host still needs memory to end.
        Err(error) if is_ending() || error.driver_code().is_some_and(driver::is_final) => {
            return allocate(Kind::Pinned, bytes, alignment, is_zeroed);
        }
        Err(error) => {
            say(format_args!("error: {}", error.at("an allocation of unified memory")));
            None
        }
    }?;
    // A new mapping is zero already, but telling it from a reused one is not worth keeping track of.
    if is_zeroed {
        HostRange::new(block, bytes).fill(0);
    }
    Some(block)
}

#[inline]
pub fn free(block: usize) {
    let Some(Page { kind, class, .. }) = index::page_at(block) else { bad_free(block) };
    source::checker().inspect(|checker| checker.heap_block(HostRange::new(block, 0), false));
    match class {
        Some(class) if kind == Kind::Managed && class < CACHED_CLASSES => CACHES.with(|caches| {
            let cache = &caches[class];
            if cache.count.get() == CACHED_BLOCKS {
                lock(kind).free[class].extend(std::iter::from_fn(|| cache.pop()).take(CACHED_BLOCKS / 2));
            }
            cache.push(block);
        }),
        Some(class) => lock(kind).free[class].push(block),
        None => {
            let excess = lock(kind).free_large(block);
            excess.into_iter().for_each(Span::release);
        }
    }
}

#[inline]
pub fn kind_at(address: usize) -> Option<Kind> {
    index::page_at(address).map(|page| page.kind)
}

/// The block around an address, which may be somewhat larger than was asked for.
pub fn block_at(address: usize) -> Option<HostRange> {
    let Page { kind, class, number } = index::page_at(address)?;
    let Some(bytes) = class.map(bytes_of) else {
        return lock(kind).large.range(..=address).next_back().map(|(_, span)| span.usable);
    };
    let offset = number * PAGE_BYTES + address % PAGE_BYTES;
    Some(HostRange::new(address - offset % bytes, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_gets_the_smallest_class_that_holds_it() {
        for bytes in 1..=LARGEST_SMALL_BYTES {
            let class = class_of(bytes);
            assert!(bytes_of(class) >= bytes && (class == 0 || bytes_of(class - 1) < bytes), "{bytes}");
        }
    }

    #[test]
    fn blocks_are_aligned_apart_and_found_from_within() {
        let (mut random, mut live) = (fastrand::Rng::with_seed(1), Vec::<HostRange>::new());
        for _ in 0..4000 {
            if live.len() > random.usize(..200) {
                free(live.swap_remove(random.usize(..live.len())).start);
                continue;
            }
            let (most, alignment) = (1 << random.u32(1..21), 1 << random.u32(..18));
            let bytes = random.usize(1..most);
            let block = HostRange::new(allocate(Kind::Pinned, bytes, alignment, false).unwrap(), bytes);
            assert!(block.start.is_multiple_of(alignment.max(16)) && !live.iter().any(|other| other.overlaps(block)));
            let found = block_at(block.start + random.usize(..bytes)).unwrap();
            assert!(found.start == block.start && found.contains(block));
            live.push(block);
        }
    }
}
