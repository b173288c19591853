//! Tells whose code an address is in. It runs inside `malloc`, for any caller, and so takes no lock of its own.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use crate::host::{self, HostRange};
use crate::loaded::{self, LoadedFile};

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
        loaded::find(|file| Object::new(file, address))
    }

    fn new(file: &LoadedFile, address: usize) -> Option<Object> {
        let (name, loaded) = (file.name(), || file.segments(libc::PT_LOAD));
        let extent = HostRange { start: loaded().next()?.0.start, end: loaded().next_back()?.0.end };
        extent.contains(HostRange::new(address, 1)).then_some(())?;
        let caller = BY_NAME.iter().find(|(start, _)| name.starts_with(start.as_bytes()));
        let relocated = file.segments(libc::PT_GNU_RELRO).next().map(|it| it.0);
        let mut data = vec![];
        for (mut rest, header) in loaded() {
            let allows = |flag, protection| if header.p_flags & flag != 0 { protection } else { 0 };
            let protection = libc::PROT_READ | allows(libc::PF_X, libc::PROT_EXEC);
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
