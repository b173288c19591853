//! Moves data to the GPU ahead of a kernel, which is several times faster than the kernel's own page faults.
//!
//! A prefetch of data that is there already would cost more than many a kernel. So it is repeated only if the
//! process has had page faults since the last one, and its page tables show that the host has taken the data back.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Support;
use super::heap::{self, Kind};
use crate::error::Result;
use crate::host::{self, HostRange};
use crate::memory::bulk::Direction;
use crate::session::Session;

/// Less is left to page faults.
const LEAST_BYTES: usize = 16 << 10;
/// The hardware's pages are the system's, and it moves busy ones by itself.
const LEAST_BYTES_FOR_HARDWARE: usize = 2 << 20;
const MOST_SAMPLES: usize = 8;
const BYTES_PER_SAMPLE: usize = 2 << 20;
const MOST_REMEMBERED: usize = 1 << 16;

/// What has been sent to a device, by the start of its block.
#[derive(Default)]
pub struct Residency {
    sent: FxHashMap<usize, Sent>,
    /// The process's page faults, as of this directive.
    faults: (u64, i64),
}

#[derive(Clone, Copy)]
struct Sent {
    range: HostRange,
    /// The directive that last looked, and the page faults by then.
    directive: u64,
    faults: i64,
}

fn page_faults() -> i64 {
    // SAFETY: it fills in the record, for which zeros are valid.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_minflt + usage.ru_majflt
    }
}

/// How many of the bytes lie in pages that the host's page tables hold. 0 if the system does not tell.
fn bytes_on_host(range: HostRange) -> usize {
    const PRESENT: u64 = 1 << 63;
    static PAGE_MAP: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/pagemap").ok());
    let page = host::page_bytes();
    let pages = range.start / page..range.end.div_ceil(page);
    let mut entries = vec![[0; 8]; pages.len()];
    _ = PAGE_MAP.as_ref().map(|map| map.read_exact_at(entries.as_flattened_mut(), pages.start as u64 * 8));
    (entries.into_iter().filter(|&entry| u64::from_ne_bytes(entry) & PRESENT != 0).count() * page).min(range.len())
}

fn is_mostly_on_host(range: HostRange) -> bool {
    let samples = (range.len() / BYTES_PER_SAMPLE).clamp(1, MOST_SAMPLES);
    let sample = |number: usize| range.part(range.len() / (2 * samples) * (2 * number + 1), 1);
    2 * (0..samples).map(|number| bytes_on_host(sample(number))).sum::<usize>() >= samples
}

/// The block that can migrate, and the part of it that is meant: all, if the range is empty.
fn movable(range: HostRange, support: Support) -> Option<(usize, HostRange)> {
    if heap::kind_at(range.start) != Some(Kind::Managed) {
        let is_large = range.len() >= LEAST_BYTES_FOR_HARDWARE && !host::is_on_stack(range.start);
        return (support == Support::Hardware && is_large).then_some((range.start, range));
    }
    let block = heap::block_at(range.start)?;
    let part = if range.is_empty() { block } else { HostRange { end: range.end.min(block.end), ..range } };
    Some((block.start, part))
}

impl Session<'_> {
    /// A kernel is about to use the memory. `slot` has its name.
    pub(super) fn send_ahead(&mut self, range: HostRange, slot: Option<usize>, support: Support) -> Result<()> {
        let Some((block, range)) = movable(range, support).filter(|(_, it)| it.len() >= LEAST_BYTES || slot.is_some())
        else {
            return Ok(());
        };
        let (directive, is_profiled) = (self.traffic.directive, self.began.is_some());
        let residency = &mut self.state.residency;
        if residency.sent.len() == MOST_REMEMBERED {
            residency.sent.clear();
        }
        let earlier = residency.sent.get(&block).copied();
        // A kernel's argument stands for the whole block only if no clause has said which part is used.
        if earlier.is_some_and(|it| it.directive == directive && (slot.is_none() || it.range.contains(range))) {
            return Ok(());
        }
        if residency.faults.0 != directive {
            residency.faults = (directive, page_faults());
        }
        let faults = residency.faults.1;
        let hull = |it: Sent| HostRange { start: it.range.start.min(range.start), end: it.range.end.max(range.end) };
        residency.sent.insert(block, Sent { range: earlier.map_or(range, hull), directive, faults });
        let sent = earlier.filter(|it| it.range.contains(range));
        if range.len() < LEAST_BYTES || sent.is_some_and(|it| it.faults == faults || support == Support::Hardware) {
            return Ok(());
        }
        if is_profiled && support == Support::Runtime {
            let bytes = self.uncharged(|_| bytes_on_host(range));
            if bytes > 0 {
                return self
                    .observe_migration(slot, bytes, sent.is_some(), |it| it.prefetch(range, Direction::ToDevice));
            }
        }
        if sent.is_none() || is_mostly_on_host(range) { self.prefetch(range, Direction::ToDevice) } else { Ok(()) }
    }

    /// The host is about to read the memory.
    pub(super) fn fetch_back(&mut self, range: HostRange, support: Support) -> Result<()> {
        let Some((block, range)) = movable(range, support).filter(|_| range.len() >= LEAST_BYTES) else {
            return Ok(());
        };
        match support {
            Support::Hardware => _ = self.state.residency.sent.remove(&block),
            // It arrives without a page fault, and the next kernel must look anyway.
            Support::Runtime => self.state.residency.sent.get_mut(&block).into_iter().for_each(|it| it.faults = -1),
        }
        self.prefetch(range, Direction::ToHost)
    }

    fn prefetch(&mut self, range: HostRange, direction: Direction) -> Result<()> {
        self.gpu.prefetch(range, direction == Direction::ToDevice, self.queue.enqueue())
    }
}
