//! What `heddle check` needs to speak in the program's terms: extra entry points of the virtual GPU.
//!
//! While it listens, every mapping is an allocation of its own and every copy really happens.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use heddle_abi::launch::LoadPlace;
use libloading::Library;

use crate::host::HostRange;
use crate::source::{Origin, Source};

type Text = *const c_char;

type HostAccess = unsafe extern "C" fn(usize, usize, i32, Text, u32);

static IS_INSTRUMENTED: AtomicBool = AtomicBool::new(false);
static HOST_ACCESS: OnceLock<HostAccess> = OnceLock::new();

/// `-fsanitize=offload` calls this before each access of the host.
#[unsafe(no_mangle)]
unsafe extern "C" fn __heddle_host_access(address: usize, bytes: usize, writes: i32, file: Text, line: u32) {
    if let Some(report) = HOST_ACCESS.get() {
        // SAFETY: the checker takes what the plugin passes.
        unsafe { report(address, bytes, writes, file, line) }
    } else if !IS_INSTRUMENTED.load(Ordering::Relaxed) {
        IS_INSTRUMENTED.store(true, Ordering::Relaxed);
    }
}

/// `-fsanitize=offload` calls this before the host reads a scalar of which a region assigns a private copy. `written`
/// is the line of that assignment if the region has run since the host's last one, else 0.
#[unsafe(no_mangle)]
unsafe extern "C" fn __heddle_lost_write(name: Text, file: Text, written: u32, read: u32) {
    if let Some(checker) = crate::device::in_use().find_map(|context| context.gpu.checker()).filter(|_| written != 0) {
        // SAFETY: the plugin passes string literals.
        unsafe { (checker.lost_write)(name, file, written, read) }
    }
}

pub struct Checker {
    describe: unsafe extern "C" fn(u64, u64, usize, Text, Text, Text, u32),
    forget: extern "C" fn(u64),
    argument: unsafe extern "C" fn(u64, u64, Text, u32, i32),
    unreadable: unsafe extern "C" fn(u64, Text, u32, i32),
    directive: unsafe extern "C" fn(Text, Text, u32),
    heap_block: extern "C" fn(usize, usize, i32),
    shared: unsafe extern "C" fn(usize, usize, Text),
    lost_write: unsafe extern "C" fn(Text, Text, u32, u32),
}

impl Checker {
    /// # Safety
    /// The library must stay loaded.
    pub unsafe fn bind(library: &Library) -> Option<Checker> {
        // SAFETY: only the virtual GPU has these symbols, and these are their types.
        unsafe {
            let enabled = library.get::<extern "C" fn() -> i32>(b"heddleCheckEnabled").ok()?;
            if enabled() != 1 {
                return None;
            }
            if let Ok(report) = library.get(b"heddleCheckHostAccess") {
                let report = HOST_ACCESS.get_or_init(|| *report);
                if IS_INSTRUMENTED.load(Ordering::Relaxed) {
                    // A read of nothing, so that the checker knows from the first region on.
                    report(0, 0, 0, c"".as_ptr(), 0);
                }
            }
            Some(Checker {
                describe: *library.get(b"heddleCheckDescribe").ok()?,
                forget: *library.get(b"heddleCheckForget").ok()?,
                argument: *library.get(b"heddleCheckArgument").ok()?,
                unreadable: *library.get(b"heddleCheckUnreadable").ok()?,
                heap_block: *library.get(b"heddleCheckHeapBlock").ok()?,
                shared: *library.get(b"heddleCheckShared").ok()?,
                lost_write: *library.get(b"heddleCheckLostWrite").ok()?,
                directive: *library.get(b"heddleCheckDirective").ok()?,
            })
        }
    }

    /// `host` starts at 0 if the memory stands for nothing on the host.
    pub fn describe(&self, device: u64, host: HostRange, origin: &Origin) {
        let (name, (directive, file, line)) = (text(origin.name().unwrap_or_default()), locate(&origin.source));
        let bytes = host.len() as u64;
        // SAFETY: the strings outlive the call, and the host's address is only a number to it.
        unsafe { (self.describe)(device, bytes, host.start, name.as_ptr(), directive.as_ptr(), file.as_ptr(), line) }
    }

    pub fn forget(&self, device: u64) {
        (self.forget)(device);
    }

    /// The runtime reads these bytes for a kernel, whose source does so at `place`.
    pub fn argument(&self, device: u64, bytes: u8, place: Option<&LoadPlace>) {
        let (file, line, is_certain) =
            place.map_or(("", 0, false), |place| (&place.file, place.line, place.is_certain));
        // SAFETY: the string outlives the call.
        unsafe { (self.argument)(device, bytes.into(), text(file).as_ptr(), line, is_certain.into()) }
    }

    /// The runtime cannot read this for a kernel, which would: for certain, or if it traps at `place`.
    pub fn unreadable(&self, device: u64, place: Option<&LoadPlace>, is_certain: bool) {
        let (file, line) = place.map_or(("", 0), |place| (&place.file, place.line));
        // SAFETY: the string outlives the call.
        unsafe { (self.unreadable)(device, text(file).as_ptr(), line, is_certain.into()) }
    }

    /// A block of the unified heap has been allocated, or is about to be freed.
    pub fn heap_block(&self, block: HostRange, is_new: bool) {
        (self.heap_block)(block.start, block.len(), is_new.into());
    }

    /// Kernels use this variable in place.
    pub fn shared(&self, host: HostRange, origin: &Origin) {
        // SAFETY: the string outlives the call.
        unsafe { (self.shared)(host.start, host.len(), text(origin.name().unwrap_or_default()).as_ptr()) }
    }

    /// The calling thread's next copies and launches belong to `source`.
    pub fn begin(&self, source: &Source) {
        let (directive, file, line) = locate(source);
        // SAFETY: the strings outlive the call.
        unsafe { (self.directive)(directive.as_ptr(), file.as_ptr(), line) }
    }
}

fn locate(source: &Source) -> (CString, CString, u32) {
    let (file, line) = source.site().map_or(("", 0), |site| (&site.file, site.line));
    (text(source.directive_name()), text(file), line)
}

fn text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}
