//! The process's `malloc`, by way of `unified.c` in the program.
//!
//! The program's blocks are managed, and so move to the GPU. A library's stay in the host's memory, where RDMA,
//! `fork` and exit handlers can count on them, and kernels reach them over the link.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::callers::{self, Caller};
use super::heap::{self, Kind};
use super::{SUPPORT, Support, quarantine};
use crate::host::HostRange;

/// libgfortran's own buffers are smaller.
const LEAST_ARRAY_BYTES: usize = 256 << 10;
const USUAL_ALIGNMENT: usize = 16;

unsafe extern "C" {
    safe fn __libc_malloc(bytes: usize) -> usize;
    safe fn __libc_calloc(count: usize, size: usize) -> usize;
    safe fn __libc_memalign(alignment: usize, bytes: usize) -> usize;
    fn __libc_realloc(block: usize, bytes: usize) -> usize;
    fn __libc_free(block: usize);
}

/// The runtime's own memory always comes from the C library, since the heap itself needs some.
struct CLibrary;

#[global_allocator]
static ALLOCATOR: CLibrary = CLibrary;

// SAFETY: a block has the layout's size and alignment, and goes back as it came.
unsafe impl GlobalAlloc for CLibrary {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= USUAL_ALIGNMENT {
            return __libc_malloc(layout.size()) as _;
        }
        // AddressSanitizer replaces `__libc_memalign`, but not `__libc_free`.
        let block = __libc_malloc(layout.size() + layout.align());
        let aligned = (block + 1).next_multiple_of(layout.align());
        // SAFETY: the block is aligned to 16, so there is room for a word before `aligned`.
        (block != 0).then(|| unsafe { (aligned as *mut usize).sub(1).write(block) }).map_or(0, |()| aligned) as _
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` made it.
        unsafe {
            __libc_free(if layout.align() <= USUAL_ALIGNMENT { block as _ } else { *block.cast::<usize>().sub(1) })
        }
    }
}

/// Whether `malloc` leads here for the whole process.
pub fn is_in_charge() -> bool {
    // SAFETY: it only looks up a name.
    callers::at(unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"malloc".as_ptr()) } as usize) == Caller::Program
}

/// Another thread may have held the heap's locks at the `fork`, and managed memory is not inherited.
static IS_CHILD: AtomicBool = AtomicBool::new(false);

thread_local!(static IS_STARTING: Cell<bool> = const { Cell::new(false) });

/// `None` for the C library's heap.
fn kind_for(caller: usize, bytes: usize) -> Option<Kind> {
    let is_the_programs = match callers::at(caller) {
        Caller::System => return None,
        Caller::Program => true,
        Caller::LanguageLibrary => bytes >= LEAST_ARRAY_BYTES,
        Caller::Library => false,
    };
    match SUPPORT.get() {
        _ if IS_CHILD.load(Ordering::Relaxed) => None,
        Some(Ok(Support::Runtime)) if is_the_programs => Some(Kind::Managed),
        Some(Ok(Support::Runtime)) => Some(Kind::Pinned),
        Some(_) => None,
        None if is_the_programs && super::is_on() && !IS_STARTING.replace(true) => {
            extern "C" fn in_child() {
                IS_CHILD.store(true, Ordering::Relaxed);
            }
            // SAFETY: the handler only stores a flag.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            // An error is reported by the first directive.
            _ = super::support();
            kind_for(caller, bytes)
        }
        None => Some(Kind::Pinned),
    }
}

#[unsafe(no_mangle)]
extern "C" fn heddle_allocate(bytes: usize, alignment: usize, is_zeroed: i32, caller: usize) -> usize {
    match kind_for(caller, bytes) {
        None if is_zeroed != 0 => __libc_calloc(1, bytes),
        None if alignment != 0 => __libc_memalign(alignment, bytes),
        None => __libc_malloc(bytes),
        Some(kind) => heap::allocate(kind, bytes, alignment, is_zeroed != 0).unwrap_or_else(|| {
            // SAFETY: it is this thread's variable.
            unsafe { *libc::__errno_location() = libc::ENOMEM };
            0
        }),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heddle_free(block: usize) {
    if heap::kind_at(block).is_none() {
        // SAFETY: the contract of `free`.
        unsafe { __libc_free(block) }
    } else if !IS_CHILD.load(Ordering::Relaxed) {
        quarantine::free(block);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heddle_reallocate(block: usize, bytes: usize, caller: usize) -> usize {
    let Some(old) = heap::block_at(block) else {
        // SAFETY: the contract of `realloc`.
        return if block == 0 { heddle_allocate(bytes, 0, 0, caller) } else { unsafe { __libc_realloc(block, bytes) } };
    };
    if (old.len() / 2..=old.len()).contains(&bytes) && !heap::is_checked() {
        return block;
    }
    let new = if bytes == 0 { 0 } else { heddle_allocate(bytes, 0, 0, caller) };
    if new != 0 {
        let kept = old.part(0, bytes);
        HostRange::new(new, kept.len()).store(kept.bytes());
    }
    if new != 0 || bytes == 0 {
        // SAFETY: the contract of `realloc`.
        unsafe { heddle_free(block) };
    }
    new
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heddle_usable_bytes(block: usize) -> usize {
    type UsableSize = unsafe extern "C" fn(usize) -> usize;
    // SAFETY: the C library is loaded, and has the function with this type.
    static OF_C_LIBRARY: LazyLock<UsableSize> = LazyLock::new(|| unsafe {
        let library = libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        std::mem::transmute::<*mut c_void, UsableSize>(libc::dlsym(library, c"malloc_usable_size".as_ptr()))
    });
    // SAFETY: the contract of `malloc_usable_size`.
    heap::block_at(block).map_or_else(|| unsafe { OF_C_LIBRARY(block) }, HostRange::len)
}
