//! The program's own memory.
//!
//! Addresses come from the program's directives and routine calls, whose contracts promise that the memory is
//! there while the runtime uses it. That promise is the ground for every access in this file.

use std::fmt::{self, Display};

use crate::loaded::{self, LoadedFile};

pub const POINTER_BYTES: usize = size_of::<usize>();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostRange {
    pub start: usize,
    pub end: usize,
}

impl HostRange {
    pub fn new(start: usize, length: usize) -> HostRange {
        HostRange { start, end: start.saturating_add(length) }
    }

    /// The bytes of the pointer variable at `address`.
    pub fn pointer(address: usize) -> HostRange {
        HostRange::new(address, POINTER_BYTES)
    }

    pub fn of(bytes: &[u8]) -> HostRange {
        HostRange::new(bytes.as_ptr() as usize, bytes.len())
    }

    pub fn of_mut(bytes: &mut [u8]) -> HostRange {
        HostRange::new(bytes.as_mut_ptr() as usize, bytes.len())
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn contains(self, other: HostRange) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: HostRange) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// At most `length` bytes, from `offset` on.
    pub fn part(self, offset: usize, length: usize) -> HostRange {
        HostRange::new(self.start + offset, length.min(self.len() - offset))
    }

    pub fn bytes<'a>(self) -> &'a [u8] {
        if self.is_empty() {
            return &[];
        }
        // SAFETY: see the module's header.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.len()) }
    }

    /// For an address that may be anything. `to` has the range's length.
    pub fn try_read(self, to: &mut [u8]) -> bool {
        let local = libc::iovec { iov_base: to.as_mut_ptr().cast(), iov_len: to.len() };
        let remote = libc::iovec { iov_base: self.start as _, iov_len: self.len() };
        // SAFETY: this writes only to `to`, and fails on a bad source.
        unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) == self.len() as isize }
    }

    /// `bytes` may overlap this range.
    pub fn store(self, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.len());
        if !self.is_empty() {
            // SAFETY: see the module's header.
            unsafe { std::ptr::copy(bytes.as_ptr(), self.start as *mut u8, bytes.len()) }
        }
    }

    /// Leaves equal bytes alone, which spares the constants that a region maps `tofrom` by default.
    pub fn update(self, bytes: &[u8]) {
        if self.bytes() != bytes {
            self.store(bytes);
        }
    }

    /// Whether it lies among the constants of the program or of a shared library.
    pub fn is_constant(self) -> bool {
        let holds = |file: &LoadedFile| {
            let read_only = file.segments(libc::PT_LOAD).filter(|(_, header)| header.p_flags & libc::PF_W == 0);
            read_only.chain(file.segments(libc::PT_GNU_RELRO)).any(|(range, _)| range.contains(self)).then_some(())
        };
        loaded::find(holds).is_some()
    }

    pub fn fill(self, byte: u8) {
        // SAFETY: see the module's header.
        unsafe { std::ptr::write_bytes(self.start as *mut u8, byte, self.len()) }
    }
}

impl Display for HostRange {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} bytes at {:#x}", self.len(), self.start)
    }
}

/// The value of the pointer variable at `address`.
pub fn load_pointer(address: usize) -> usize {
    // SAFETY: see the module's header. Packed structures misalign their pointers.
    unsafe { (address as *const usize).read_unaligned() }
}

/// `malloc`, for a program that asks the host for device memory.
pub fn allocate(bytes: usize) -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc(bytes) as u64 }
}

pub fn free(address: u64) {
    // SAFETY: see the module's header: the program got the address from `allocate`.
    unsafe { libc::free(address as *mut _) }
}

/// An array that the program passed, which may be null when it is empty.
///
/// # Safety
/// `start` must point to `length` elements that last for `'a`.
pub unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}

pub fn page_bytes() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The calling thread's.
pub fn stack() -> HostRange {
    thread_local!(static STACK: HostRange = own_stack());
    STACK.with(|stack| *stack)
}

pub fn is_on_stack(address: usize) -> bool {
    stack().contains(HostRange::new(address, 1))
}

fn own_stack() -> HostRange {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut length) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they are filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut length);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    HostRange::new(start as usize, length)
}
