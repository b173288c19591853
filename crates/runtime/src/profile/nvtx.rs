//! NVTX ranges for directives, which NVIDIA's profilers show around the kernels and copies.
//!
//! NVTX has no library to call. A tool names its own in the environment, and that fills in tables of ours.

use std::ffi::{CString, c_char, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use libloading::Library;

use crate::source::Source;

const MODULES: usize = 8;
const FUNCTIONS: usize = 32;
const CORE_MODULE: usize = 1;
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;
const NO_TOOL: i32 = -2;

static HANDLERS: [[AtomicUsize; FUNCTIONS]; MODULES] = [const { [const { AtomicUsize::new(0) }; FUNCTIONS] }; MODULES];

#[repr(C)]
struct Callbacks {
    bytes: usize,
    functions_of: extern "C" fn(u32, Option<&mut *const *const AtomicUsize>, Option<&mut u32>) -> i32,
}

#[repr(C)]
struct Versions {
    bytes: usize,
    own: u32,
    reserved: u32,
    note_tools: extern "C" fn(u32),
}

extern "C" fn functions_of(module: u32, table: Option<&mut *const *const AtomicUsize>, size: Option<&mut u32>) -> i32 {
    let Some(handlers) = HANDLERS.get(module as usize) else { return 0 };
    let places = || handlers.iter().map(std::ptr::from_ref).chain([std::ptr::null()]).collect::<Vec<_>>();
    table.into_iter().for_each(|table| *table = places().leak().as_ptr());
    size.into_iter().for_each(|size| *size = FUNCTIONS as u32);
    1
}

extern "C" fn exported_table(which: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { bytes: size_of::<Callbacks>(), functions_of };
    static VERSIONS: Versions = Versions { bytes: size_of::<Versions>(), own: 3, reserved: 0, note_tools: ignore };
    match which {
        1 => (&raw const CALLBACKS).cast(),
        3 => (&raw const VERSIONS).cast(),
        _ => std::ptr::null(),
    }
}

/// Whether one of NVIDIA's tools runs the program.
pub fn has_tool() -> bool {
    type Initialize = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> i32;
    static HAS_TOOL: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: the variable names a library with this function, which is never unloaded.
        std::env::var_os("NVTX_INJECTION64_PATH").is_some_and(|path| unsafe {
            let library = Library::new(path).map(|library| &*Box::leak(Box::new(library)));
            library
                .and_then(|it| it.get::<Initialize>(b"InitializeInjectionNvtx2"))
                .is_ok_and(|it| it(exported_table) != 0)
        })
    });
    *HAS_TOOL
}

fn handler(function: usize) -> Option<usize> {
    has_tool().then(|| HANDLERS[CORE_MODULE][function].load(Ordering::Acquire)).filter(|&address| address != 0)
}

/// These two serve the program as well. They return the range's depth, or less than 0.
#[unsafe(no_mangle)]
unsafe extern "C" fn heddle_nvtx_push(text: *const c_char) -> i32 {
    // SAFETY: the tool has put a function of this type there, and the caller passes a string.
    handler(RANGE_PUSH).map_or(NO_TOOL, |it| unsafe {
        std::mem::transmute::<usize, unsafe extern "C" fn(*const c_char) -> i32>(it)(text)
    })
}

#[unsafe(no_mangle)]
extern "C" fn heddle_nvtx_pop() -> i32 {
    // SAFETY: the tool has put a function of this type there.
    handler(RANGE_POP).map_or(NO_TOOL, |it| unsafe { std::mem::transmute::<usize, extern "C" fn() -> i32>(it)() })
}

/// Ends when it is dropped.
pub struct Range(());

impl Range {
    pub fn begin(source: &Source) -> Option<Range> {
        let name = CString::new(has_tool().then(|| source.to_string().replace('`', ""))?).ok()?;
        // SAFETY: the string outlives the call.
        unsafe { heddle_nvtx_push(name.as_ptr()) };
        Some(Range(()))
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        heddle_nvtx_pop();
    }
}
