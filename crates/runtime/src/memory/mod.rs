//! Blocks of device memory, and the shadows that spare most small copies.
//!
//! A small block starts life as a *shadow* on the host, and is written and read there. It reaches the device only
//! when its address does: see [`Visibility`] and [`publish`]. That is sound because every way for an address to
//! leave the runtime passes through here as a [`Word`] that names its block. An address with no block must have
//! come from a kernel or from the program, and so points into memory that has no shadow.

pub mod bulk;
mod constants;
pub mod pool;
mod publish;
pub mod raw;
mod transfer;
mod trim;

use std::collections::BTreeMap;
use std::time::Instant;

use slotmap::SlotMap;
use smallvec::{SmallVec, smallvec};

pub use self::constants::Constants;
use self::pool::{Allocation, Pool};
use crate::error::{Error, Result, error};
use crate::host::{HostRange, POINTER_BYTES};
use crate::session::Session;
use crate::unified::Pins;

/// Enough for a derived type full of array descriptors.
const SHADOW_BYTES: usize = 16 << 10;
/// An out-of-memory error lists this many mappings.
const LARGEST_LISTED: usize = 5;

slotmap::new_key_type! { pub struct BlockId; }

/// A 64-bit value for the device, and the block that it points into or was derived from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub value: u64,
    pub block: Option<BlockId>,
}

impl Word {
    pub fn plain(value: u64) -> Word {
        Word { value, block: None }
    }

    pub fn plus(self, bytes: usize) -> Word {
        Word { value: self.value.wrapping_add(bytes as u64), ..self }
    }

    pub fn minus(self, bytes: usize) -> Word {
        self.plus(bytes.wrapping_neg())
    }
}

/// Who has had a block's address. It only ever grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Visibility {
    /// Nobody. A shadow is the only copy.
    Hidden,
    /// Kernels that read and did not keep it. Writes go to both the shadow and the device.
    Read,
    /// Someone who may use it at any time. It has no shadow, and nor has anything that it points to.
    Exposed,
}

/// A scalar needs no allocation.
type Bytes = SmallVec<[u8; 16]>;

struct Block {
    address: u64,
    bytes: usize,
    /// `None` if the memory belongs to a module or to the program.
    allocation: Option<Allocation>,
    visibility: Visibility,
    shadow: Option<Bytes>,
    /// Whether the shadow holds anything defined.
    written: bool,
    /// The addresses of the pointers that the runtime has put here, and their targets.
    pointers: BTreeMap<u64, BlockId>,
    /// The directive that made it.
    directive: u64,
    users: usize,
}

impl Block {
    fn page(&self) -> Option<u64> {
        self.allocation?.page()
    }

    /// The pointers that overlap these device bytes, and their targets.
    fn pointers_in(&self, address: u64, bytes: usize) -> impl Iterator<Item = (u64, BlockId)> {
        let starts = address.saturating_sub(POINTER_BYTES as u64 - 1)..address + bytes as u64;
        self.pointers.range(starts).map(|(&pointer, &target)| (pointer, target))
    }

    /// Where these device bytes are within the block, if they all are.
    fn span(&self, address: u64, bytes: usize) -> Option<std::ops::Range<usize>> {
        let start = address.checked_sub(self.address)? as usize;
        Some(start..start.checked_add(bytes)?).filter(|span| span.end <= self.bytes)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// Expected to end with the region that is starting.
    Region,
    Longer,
}

#[derive(Default)]
pub struct Memory {
    blocks: SlotMap<BlockId, Block>,
    pub pool: Pool,
    bulk: bulk::Bulk,
    /// What the program allocated for itself, and the sizes that it asked for.
    owned: BTreeMap<u64, (Allocation, usize)>,
    /// The latest loads that the host could not make for kernels, which trap if they get to one.
    pub unreadable: Vec<String>,
}

/// A session's unfinished business with memory.
#[derive(Default)]
pub struct Traffic {
    pub directive: u64,
    downloads: Vec<transfer::Download>,
    /// Blocks that kernels are using in the queue's pinned memory, by their place there.
    zero_copy_buffers: Vec<publish::ZeroCopyBuffer>,
    /// Whether the device has seen any block that this directive packed.
    published_packed: bool,
    /// Device memory read back for the coming launch.
    windows: Vec<(u64, Vec<u8>)>,
    /// With unified memory: the host's memory that is pinned for kernels, and whether they use the caller's stack.
    pub pins: Pins,
    pub uses_stack: bool,
}

impl Traffic {
    pub fn awaits_results(&self) -> bool {
        !self.zero_copy_buffers.is_empty()
    }

    pub fn new(directive: u64) -> Traffic {
        Traffic { directive, ..Traffic::default() }
    }
}

impl Session<'_> {
    /// A new block with one user, for the variable in this slot.
    pub fn create_block(&mut self, bytes: usize, alignment: usize, lifetime: Lifetime, slot: usize) -> Result<Word> {
        let has_shadow = bytes <= SHADOW_BYTES && self.gpu.checker().is_none();
        // Wide loads want 16, and an empty block still needs an address of its own.
        let (alignment, size) = (alignment.max(16) as u64, bytes.max(1) as u64);
        let allocation = if has_shadow && lifetime == Lifetime::Region && alignment <= pool::ALIGNMENT {
            self.allocate_with(size, |pool, gpu| pool.allocate_packed(gpu, size, alignment))?
        } else {
            self.allocate(size.saturating_add(alignment.saturating_sub(pool::ALIGNMENT)))?
        };
        let allocation = allocation
            .ok_or_else(|| self.out_of_memory(self.source.slot(slot).describe(format_args!("{bytes} bytes"))))?;
        let address = allocation.address.next_multiple_of(alignment);
        let block = Block { allocation: Some(allocation), ..self.foreign_block(address, bytes) };
        let shadow = has_shadow.then(|| smallvec![0; bytes]);
        let block = self.state.memory.blocks.insert(Block { shadow, visibility: Visibility::Hidden, ..block });
        Ok(Word { value: address, block: Some(block) })
    }

    /// A block with one user, for memory that someone else owns.
    pub fn adopt_block(&mut self, address: u64, bytes: usize) -> Word {
        let block = self.foreign_block(address, bytes);
        Word { value: address, block: Some(self.state.memory.blocks.insert(block)) }
    }

    fn foreign_block(&self, address: u64, bytes: usize) -> Block {
        Block {
            address,
            bytes,
            allocation: None,
            visibility: Visibility::Exposed,
            shadow: None,
            written: false,
            pointers: BTreeMap::new(),
            directive: self.traffic.directive,
            users: 1,
        }
    }

    fn block_of(&mut self, word: Word) -> Option<&mut Block> {
        self.state.memory.blocks.get_mut(word.block?)
    }

    /// The device addresses of the word's block, if it is known to overlap no other.
    pub fn extent_of(&mut self, word: Word) -> Option<std::ops::Range<u64>> {
        let block = self.block_of(word).filter(|block| block.allocation.is_some())?;
        Some(block.address..block.address + block.bytes as u64)
    }

    pub fn retain_block(&mut self, word: Word) {
        self.block_of(word).into_iter().for_each(|block| block.users += 1);
    }

    pub fn release_block(&mut self, word: Word) -> Result<()> {
        let Some(block) = self.block_of(word) else { return Ok(()) };
        block.users -= 1;
        if block.users > 0 {
            return Ok(());
        }
        let untouched = block.shadow.is_some() && block.visibility == Visibility::Hidden;
        match word.block.and_then(|id| self.state.memory.blocks.remove(id)?.allocation) {
            Some(allocation) if untouched => self.state.memory.pool.free(self.gpu, allocation)?,
            Some(allocation) => self.queue.discard(allocation),
            None => {}
        }
        Ok(())
    }

    /// Copies the host's bytes to `to`.
    pub fn write(&mut self, to: Word, from: HostRange) -> Result<()> {
        self.complete_downloads()?;
        let Some(block) = self.block_of(to) else { return self.upload(to.value, from) };
        let overwritten = to.value..to.value + (from.len() + 1).saturating_sub(POINTER_BYTES) as u64;
        block.pointers.extract_if(overwritten, |_, _| true).for_each(drop);
        if let (Some(span), Some(shadow)) = (block.span(to.value, from.len()), &mut block.shadow) {
            let is_news = block.visibility == Visibility::Read && shadow[span.clone()] != *from.bytes();
            shadow[span].copy_from_slice(from.bytes());
            block.written = true;
            if !is_news {
                return Ok(());
            }
        }
        self.upload(to.value, from)
    }

    /// Stores a device address.
    pub fn write_pointer(&mut self, at: Word, pointer: Word) -> Result<()> {
        self.write(at, HostRange::of(&pointer.value.to_ne_bytes()))?;
        self.note_pointer(at, pointer)
    }

    /// Records that `pointer` has been written at `at`.
    pub fn note_pointer(&mut self, at: Word, pointer: Word) -> Result<()> {
        let Some(target) = pointer.block else { return Ok(()) };
        match self.block_of(at) {
            Some(block) if block.visibility != Visibility::Exposed => _ = block.pointers.insert(at.value, target),
            _ => self.expose(vec![target])?,
        }
        Ok(())
    }

    /// Copies to the host's memory, by the time that the session closes.
    pub fn read(&mut self, to: HostRange, from: Word) -> Result<()> {
        let Some(block) = self.block_of(from) else { return self.download(to, from.value, None) };
        let leaked: Vec<_> = block.pointers_in(from.value, to.len()).map(|(_, target)| target).collect();
        let page = block.page();
        match (block.span(from.value, to.len()), &block.shadow) {
            (Some(span), Some(shadow)) => to.update(&shadow[span]),
            _ => self.download(to, from.value, page)?,
        }
        self.expose(leaked)
    }

    /// `None` if the device is full.
    pub fn allocate(&mut self, bytes: u64) -> Result<Option<Allocation>> {
        self.allocate_with(bytes, |pool, gpu| pool.allocate(gpu, bytes))
    }

    fn allocate_with(
        &mut self,
        bytes: u64,
        attempt: impl Fn(&mut Pool, &crate::driver::Gpu) -> Result<Option<Allocation>>,
    ) -> Result<Option<Allocation>> {
        if let Some(allocation) = attempt(&mut self.state.memory.pool, self.gpu)? {
            return Ok(Some(allocation));
        }
        self.give_back_memory()?;
        // Other processes may hold the memory only in their pools, which they soon empty.
        let (start, total) = (Instant::now(), self.gpu.free_and_total_bytes()?.1);
        let could_fit = bytes.saturating_add(self.state.memory.pool.held_bytes()) <= total / 16 * 15;
        loop {
            let allocation = attempt(&mut self.state.memory.pool, self.gpu)?;
            if allocation.is_some() || !could_fit || start.elapsed() > 4 * pool::TICK {
                return Ok(allocation);
            }
            std::thread::sleep(pool::TICK / 16);
        }
    }

    /// Returns to the driver all memory that holds nothing of the program's.
    pub fn give_back_memory(&mut self) -> Result<()> {
        self.complete_downloads()?;
        self.wait()?;
        self.wait_for_async_queues()?;
        let state = &mut *self.state;
        state.queues.all().for_each(|queue| queue.discard_buffers());
        for queue in state.queues.all().chain([&mut self.queue]) {
            queue.collect_garbage(self.gpu, &mut state.memory.pool)?;
        }
        state.memory.pool.give_back(self.gpu)
    }

    #[cold]
    pub fn out_of_memory(&self, wanted: String) -> Error {
        let mut error = error!("device {} has no memory left for {wanted}", self.context.number);
        if let Ok((free, total)) = self.gpu.free_and_total_bytes() {
            error = error.note(format_args!("{free} of its {total} bytes are free"));
        }
        let mut mappings: Vec<_> = self.state.table.iter().map(|(_, mapping)| mapping).collect();
        mappings.sort_by_key(|mapping| std::cmp::Reverse(mapping.host.len()));
        error = mappings.iter().take(LARGEST_LISTED).fold(error, |error, mapping| error.note(mapping));
        match self.state.memory.owned.values().map(|&(_, bytes)| bytes).sum() {
            0usize => error,
            bytes => error.note(format_args!("`omp_target_alloc` and `acc_malloc` hold {bytes} bytes")),
        }
    }
}
