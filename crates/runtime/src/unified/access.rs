//! What directives and launches do about the host memory that kernels use in place.

use heddle_abi::launch::Access;

use super::heap::{self, Kind};
use super::{Support, pinned, support};
use crate::error::Result;
use crate::host::{self, HostRange};
use crate::mapping::item::Motion;
use crate::memory::Word;
use crate::queue::QueueName;
use crate::session::Session;

/// Linux maps nothing below the first. A kernel's argument below the second is more likely a count than a pointer
/// to anything that is not pinned anyway.
const LOWEST_ADDRESS: usize = 1 << 16;
const LIKELY_ADDRESSES: std::ops::Range<usize> = 1 << 32..1 << 48;
const MOST_WRITTEN_BLOCKS: usize = 64;

/// What the unfinished work on a queue may write of the host's memory.
#[derive(Default)]
pub struct Writes {
    pub anything: bool,
    /// Static data, stacks, or anything else outside the heap.
    outside_heap: bool,
    blocks: Vec<HostRange>,
}

impl Writes {
    fn add(&mut self, address: usize) {
        match heap::block_at(address) {
            Some(block) if self.blocks.contains(&block) => {}
            Some(block) if self.blocks.len() < MOST_WRITTEN_BLOCKS => self.blocks.push(block),
            Some(_) => self.anything = true,
            None => self.outside_heap = true,
        }
    }

    fn may_change(&self, range: HostRange) -> bool {
        self.anything
            || self.blocks.iter().any(|block| block.overlaps(range))
            || self.outside_heap && heap::kind_at(range.start).is_none()
    }
}

impl Session<'_> {
    /// A directive names memory that has no mapping. An empty range is a pointer's target.
    pub fn use_in_place(&mut self, host: HostRange, motion: Motion, slot: usize) -> Result<()> {
        let support = support()?;
        self.reach(HostRange::new(host.start, host.len().max(1)), support)?;
        self.gpu
            .checker()
            .inspect(|checker| checker.shared(self.state.presence.widened(host), &self.source.slot(slot)));
        if support == Support::Runtime && heap::kind_at(host.start) != Some(Kind::Managed) {
            self.observe_pinned(slot, host);
        }
        if !motion.from || motion.to {
            return self.send_ahead(host, Some(slot), support);
        }
        // The end of a region may be within another that holds the same data, and so says nothing of the host's needs.
        if self.source.directive_name().contains("update") {
            self.fetch_back(host, support)?;
        }
        // With separate memory this would be a copy, which the default stream orders after all queues.
        if self.queue_name == QueueName::Default && self.gpu.checker().is_none() {
            self.wait_for_async_queues()?;
        }
        Ok(())
    }

    /// False if it is not the host's ordinary memory or the heap.
    fn reach(&mut self, range: HostRange, support: Support) -> Result<bool> {
        if support == Support::Hardware || range.start < LOWEST_ADDRESS {
            return Ok(false);
        }
        pinned::catch_up(self.gpu)?;
        Ok(heap::kind_at(range.start).is_some() || self.traffic.pins.reach(self.gpu, range)?)
    }

    /// Prepares for a kernel with these arguments, which may find other pointers if `is_open`.
    pub fn share_arguments(&mut self, arguments: &[(Word, Access)], is_open: bool) -> Result<()> {
        let support = support()?;
        if support == Support::Runtime {
            pinned::catch_up(self.gpu)?;
        }
        self.queue.writes.anything |= is_open;
        for &(word, access) in arguments.iter().filter(|(word, _)| word.block.is_none()) {
            let address = word.value as usize;
            if LIKELY_ADDRESSES.contains(&address) {
                self.reach(HostRange::new(address, 1), support)?;
                self.send_ahead(HostRange::new(address, 0), None, support)?;
                // Programs return from a procedure before they wait for its regions, as separate memory lets them.
                self.traffic.uses_stack |= host::is_on_stack(address) && self.gpu.checker().is_none();
            }
            if access != Access::Read && (LOWEST_ADDRESS..LIKELY_ADDRESSES.end).contains(&address) {
                self.queue.writes.add(address);
            }
        }
        Ok(())
    }

    /// Whether reading this for a kernel would take a wait, or take a page from the device.
    pub fn is_in_use_on_device(&self, range: HostRange) -> bool {
        heap::kind_at(range.start) == Some(Kind::Managed) || self.queue.writes.may_change(range)
    }

    /// Reads what the coming kernel would. False if the address is not the host's.
    pub fn read_in_place(&mut self, address: usize, to: &mut [u8]) -> Result<bool> {
        let range = HostRange::new(address, to.len());
        // The virtual GPU has done the work already, and a wait would hide the program's races from the checker.
        if self.gpu.checker().is_none() {
            if self.queue.writes.may_change(range) {
                self.wait()?;
            }
            let mut others = self.state.queues.asynchronous.values();
            if self.queue_name == QueueName::Default && others.any(|queue| queue.writes.may_change(range)) {
                self.wait_for_async_queues()?;
            }
        }
        Ok(self.is_shared(range)?.then(|| to.copy_from_slice(range.bytes())).is_some())
    }

    /// Whether both the host and kernels can read these few bytes.
    pub fn is_shared(&mut self, range: HostRange) -> Result<bool> {
        match support()? {
            _ if host::stack().contains(range) => Ok(true),
            Support::Hardware => Ok(range.try_read(&mut [0; 8][..range.len()])),
            support => self.reach(range, support),
        }
    }
}
