//! Tells whether the host has taken unified memory back from the device.
//!
//! It has if the process has had page faults since, and its page tables hold the pages. Sandboxes such as gVisor show
//! neither. There it may have, if the host has spent long enough between directives.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::host::{self, HostRange};

const MOST_SAMPLES: usize = 8;
const BYTES_PER_SAMPLE: usize = 2 << 20;
const MOST_REMEMBERED: usize = 1 << 16;
/// No host takes half of an array back faster than this.
const BYTES_PER_NANOSECOND: usize = 16;
const LEAST_TIME_TO_TAKE: Duration = Duration::from_micros(200);

/// What has been sent to a device, by the start of its block.
#[derive(Default)]
pub struct Residency {
    sent: FxHashMap<usize, Sent>,
    /// The process's page faults, as of this directive.
    faults: (u64, i64),
    /// Spent outside directives.
    host_time: Duration,
    last_end: Option<Instant>,
}

#[derive(Clone, Copy)]
pub struct Sent {
    pub range: HostRange,
    /// The directive that last used it, and the counts by then.
    pub directive: u64,
    faults: i64,
    host_time: Duration,
}

static PAGE_MAP: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/pagemap").ok());

fn page_faults() -> i64 {
    // SAFETY: it fills in the record, for which zeros are valid.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_minflt + usage.ru_majflt
    }
}

/// How many of the bytes lie in pages that the host's page tables hold, if the system tells.
pub fn bytes_on_host(range: HostRange) -> Option<usize> {
    const PRESENT: u64 = 1 << 63;
    let (map, page) = (PAGE_MAP.as_ref()?, host::page_bytes());
    let pages = range.start / page..range.end.div_ceil(page);
    let mut entries = vec![[0; 8]; pages.len()];
    map.read_exact_at(entries.as_flattened_mut(), pages.start as u64 * 8).ok()?;
    let present = entries.into_iter().filter(|&entry| u64::from_ne_bytes(entry) & PRESENT != 0).count();
    Some((present * page).min(range.len()))
}

fn is_mostly_on_host(range: HostRange) -> bool {
    let samples = (range.len() / BYTES_PER_SAMPLE).clamp(1, MOST_SAMPLES);
    let sample = |number: usize| range.part(range.len() / (2 * samples) * (2 * number + 1), 1);
    2 * (0..samples).filter_map(|number| bytes_on_host(sample(number))).sum::<usize>() >= samples
}

impl Residency {
    pub fn begin_directive(&mut self) {
        self.host_time += self.last_end.take().map_or(Duration::ZERO, |end| end.elapsed());
    }

    pub fn end_directive(&mut self) {
        self.last_end = PAGE_MAP.is_none().then(Instant::now);
    }

    pub fn sent(&self, block: usize) -> Option<Sent> {
        self.sent.get(&block).copied()
    }

    /// A kernel of this directive uses that part of the block.
    pub fn note_use(&mut self, block: usize, range: HostRange, directive: u64) {
        if self.sent.len() == MOST_REMEMBERED {
            self.sent.clear();
        }
        if self.faults.0 != directive && PAGE_MAP.is_some() {
            self.faults = (directive, page_faults());
        }
        let range = self.sent(block).map_or(range, |it| it.range.hull(range));
        self.sent.insert(block, Sent { range, directive, faults: self.faults.1, host_time: self.host_time });
    }

    pub fn forget(&mut self, block: usize) {
        self.sent.remove(&block);
    }

    /// A prefetch is bringing some of the block to the host, which shows as no page fault.
    pub fn note_fetch(&mut self, block: usize) {
        self.sent.get_mut(&block).into_iter().for_each(|it| it.faults = -1);
    }

    /// These two compare an earlier use with the latest that has been noted.
    pub fn may_have_been_touched(&self, earlier: Sent) -> bool {
        earlier.faults != self.faults.1 || earlier.host_time != self.host_time
    }

    pub fn seems_taken_back(&self, earlier: Sent, range: HostRange) -> bool {
        let least = LEAST_TIME_TO_TAKE + Duration::from_nanos((range.len() / BYTES_PER_NANOSECOND) as u64);
        if PAGE_MAP.is_some() {
            is_mostly_on_host(range)
        } else {
            earlier.faults < 0 || self.host_time - earlier.host_time > least
        }
    }
}
