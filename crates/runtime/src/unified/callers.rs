//! Tells whose code an address is in. It runs inside `malloc`, for any caller, and so takes no lock of its own.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use crate::host::{self, HostRange};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// Code that was linked for unified memory, and `operator new`.
    Program,
    /// It allocates both the program's arrays and buffers of its own.
    LanguageLibrary,
    Library,
    /// The loader or the GPU's driver, whose memory no kernel sees.
    System,
}

const CALLERS: [Caller; 4] = [Caller::Program, Caller::LanguageLibrary, Caller::Library, Caller::System];
const BY_NAME: [(&str, Caller); 7] = [
    ("libstdc++.", Caller::Program),
    ("libgfortran.", Caller::LanguageLibrary),
    ("libgomp.", Caller::LanguageLibrary),
    ("ld-", Caller::System),
    ("libcuda.", Caller::System),
    ("libnvidia-", Caller::System),
    ("libheddle.", Caller::System),
];

/// A loaded executable or shared library.
pub struct Object {
    extent: HostRange,
    caller: Caller,
    pub is_executable: bool,
    /// The segments that may hold variables or constants, with their protections.
    pub data: Vec<(HostRange, i32)>,
}

impl Object {
    pub fn holding(address: usize) -> Option<Object> {
        unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description, and `search` is the one below.
            let (base, name, headers, (address, found)) = unsafe {
                let (info, search) = (&*info, &mut *search.cast::<(usize, Option<Object>)>());
                (
                    info.dlpi_addr,
                    CStr::from_ptr(info.dlpi_name),
                    host::array(info.dlpi_phdr, info.dlpi_phnum.into()),
                    search,
                )
            };
            *found = Object::new(base, name, headers, *address);
            found.is_some().into()
        }
        let mut search = (address, None);
        // SAFETY: the callback uses only its arguments.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.1
    }

    fn new(base: u64, path: &CStr, headers: &[libc::Elf64_Phdr], address: usize) -> Option<Object> {
        let range = |it: &libc::Elf64_Phdr| HostRange::new((base + it.p_vaddr) as usize, it.p_memsz as usize);
        let loaded = || headers.iter().filter(|it| it.p_type == libc::PT_LOAD);
        let extent = HostRange { start: range(loaded().next()?).start, end: range(loaded().next_back()?).end };
        extent.contains(HostRange::new(address, 1)).then_some(())?;
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next()?;
        let caller = BY_NAME.iter().find(|(start, _)| name.starts_with(start.as_bytes()));
        let relocated = headers.iter().find(|it| it.p_type == libc::PT_GNU_RELRO).map(range);
        let mut data = vec![];
        for header in loaded() {
            let allows = |flag, protection| if header.p_flags & flag != 0 { protection } else { 0 };
            let (mut rest, protection) = (range(header), libc::PROT_READ | allows(libc::PF_X, libc::PROT_EXEC));
            // The loader takes away the right to write from the whole pages at the start.
            if let Some(relocated) = relocated.filter(|it| rest.overlaps(*it)) {
                let end = (relocated.end / host::page_bytes() * host::page_bytes()).clamp(rest.start, rest.end);
                data.push((HostRange { start: std::mem::replace(&mut rest.start, end), end }, protection));
            }
            data.push((rest, protection | allows(libc::PF_W, libc::PROT_WRITE)));
        }
        data.retain(|(range, _)| !range.is_empty());
        Some(Object { extent, caller: caller.map_or(Caller::Library, |it| it.1), is_executable: name.is_empty(), data })
    }
}

/// Its `end` is written last.
struct Entry {
    start: AtomicUsize,
    end: AtomicUsize,
    caller: AtomicU8,
}

static KNOWN: [Entry; 512] =
    [const { Entry { start: AtomicUsize::new(0), end: AtomicUsize::new(0), caller: AtomicU8::new(0) } }; 512];
static COUNT: AtomicUsize = AtomicUsize::new(0);

fn remember(extent: HostRange, caller: Caller) {
    if let Some(entry) = KNOWN.get(COUNT.fetch_add(1, Ordering::Relaxed)) {
        entry.start.store(extent.start, Ordering::Relaxed);
        entry.caller.store(caller as u8, Ordering::Relaxed);
        entry.end.store(extent.end, Ordering::Release);
    }
}

fn known(address: usize) -> impl Iterator<Item = &'static Entry> {
    let holds =
        move |it: &&Entry| address < it.end.load(Ordering::Acquire) && address >= it.start.load(Ordering::Relaxed);
    KNOWN.iter().take(COUNT.load(Ordering::Relaxed)).filter(holds)
}

pub fn add_program(object: &Object) {
    known(object.extent.start).for_each(|entry| entry.caller.store(Caller::Program as u8, Ordering::Relaxed));
    remember(object.extent, Caller::Program);
}

/// A library that takes the place of a closed one may count as that. Every kind of memory is safe for it.
pub fn at(address: usize) -> Caller {
    if let Some(entry) = known(address).next() {
        return CALLERS[usize::from(entry.caller.load(Ordering::Relaxed))];
    }
    Object::holding(address).inspect(|it| remember(it.extent, it.caller)).map_or(Caller::Library, |it| it.caller)
}
