//! The host memory that holds an allocation's bytes.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::ptr::{self, NonNull};

/// Smaller blocks come from the C heap, which needs no system call.
const MAPPED_BYTES: usize = 64 << 10;

/// Zeroed, unless it is borrowed.
pub struct Backing {
    pub start: NonNull<u8>,
    pub bytes: usize,
    source: Source,
}

enum Source {
    Heap,
    Mapping,
    /// The same pages are mapped a second time here, for the host. So the page tables tell what the host has touched.
    TwoViews(NonNull<u8>),
    Borrowed,
}

// SAFETY: the bytes are reached only through raw pointers, as the simulated program directs.
unsafe impl Send for Backing {}
// SAFETY: as above.
unsafe impl Sync for Backing {}

/// At `address` unless that is 0.
fn map(address: u64, bytes: usize, file: Option<&File>) -> Option<NonNull<u8>> {
    let sharing = if file.is_some() { libc::MAP_SHARED } else { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS };
    let flags = sharing | libc::MAP_NORESERVE | if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    let descriptor = file.map_or(-1, File::as_raw_fd);
    // SAFETY: this makes new memory and replaces none.
    let start = unsafe { libc::mmap(address as _, bytes, libc::PROT_READ | libc::PROT_WRITE, flags, descriptor, 0) };
    NonNull::new(start).filter(|start| start.as_ptr() != libc::MAP_FAILED).map(NonNull::cast)
}

fn page_bytes() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Backing {
    pub fn new(bytes: usize, is_page_aligned: bool) -> Option<Backing> {
        if is_page_aligned || bytes >= MAPPED_BYTES {
            return Some(Backing { start: map(0, bytes, None)?, bytes, source: Source::Mapping });
        }
        // SAFETY: it has no preconditions.
        Some(Backing { start: NonNull::new(unsafe { libc::calloc(1, bytes) })?.cast(), bytes, source: Source::Heap })
    }

    /// The host's view is at `address`, or anywhere if that is 0.
    pub fn with_host_view(bytes: usize, address: u64) -> Option<Backing> {
        // SAFETY: the descriptor is new, and so nobody else's.
        let file = unsafe {
            let descriptor = libc::memfd_create(c"virtual GPU".as_ptr(), libc::MFD_CLOEXEC);
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?
        };
        file.set_len(bytes as u64).ok()?;
        let mut backing = Backing { start: map(0, bytes, Some(&file))?, bytes, source: Source::Mapping };
        backing.source = Source::TwoViews(map(address, bytes, Some(&file))?);
        // As with NVIDIA's driver, a child of `fork` does not get it.
        backing.advise(0..bytes, libc::MADV_DONTFORK);
        Some(backing)
    }

    /// # Safety
    /// The memory must stay readable and writable for as long as kernels use it.
    pub unsafe fn borrowed(address: u64, bytes: usize) -> Option<Backing> {
        Some(Backing {
            start: NonNull::new(ptr::with_exposed_provenance_mut(address as usize))?,
            bytes,
            source: Source::Borrowed,
        })
    }

    /// Where the host's own code finds the bytes.
    pub fn host_view(&self) -> u64 {
        (if let Source::TwoViews(view) = self.source { view } else { self.start }).as_ptr() as u64
    }

    fn advise(&self, offsets: std::ops::Range<usize>, advice: i32) {
        let Source::TwoViews(view) = self.source else { return };
        let start = offsets.start / page_bytes() * page_bytes();
        // SAFETY: the pages lie in the view, and since they are shared no advice changes their contents.
        unsafe { libc::madvise(view.as_ptr().add(start).cast(), offsets.end.min(self.bytes) - start, advice) };
    }

    /// Takes these pages out of the host's page tables, until it touches them again.
    pub fn withdraw_from_host(&self, offsets: std::ops::Range<usize>) {
        self.advise(offsets, libc::MADV_DONTNEED);
    }

    pub fn give_to_host(&self, offsets: std::ops::Range<usize>) {
        self.advise(offsets, libc::MADV_POPULATE_WRITE);
    }

    /// The offsets of the pages that the host has touched since they were withdrawn, and of some near them.
    pub fn touched_by_host(&self, page_map: &File) -> Vec<std::ops::Range<usize>> {
        const PRESENT: u64 = 1 << 63;
        let (Source::TwoViews(view), page) = (&self.source, page_bytes()) else { return Vec::new() };
        let mut entries = vec![[0; 8]; self.bytes.div_ceil(page)];
        let was_read =
            page_map.read_exact_at(entries.as_flattened_mut(), (view.addr().get() / page * 8) as u64).is_ok();
        let touched = (0..entries.len()).filter(|&at| !was_read || u64::from_ne_bytes(entries[at]) & PRESENT != 0);
        touched.map(|at| at * page..self.bytes.min((at + 1) * page)).collect()
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: each was made by the matching call.
        unsafe {
            match self.source {
                Source::Heap => libc::free(self.start.as_ptr().cast()),
                Source::Mapping => _ = libc::munmap(self.start.as_ptr().cast(), self.bytes),
                Source::TwoViews(view) => {
                    [self.start, view].into_iter().for_each(|it| _ = libc::munmap(it.as_ptr().cast(), self.bytes))
                }
                Source::Borrowed => {}
            }
        }
    }
}
