//! The host's addresses of the functions, tables and variables that device code names.

use std::cell::OnceCell;
use std::ffi::CStr;
use std::sync::Arc;

use heddle_abi::host_table::{self, Entry};
use rustc_hash::FxHashMap;

use crate::error::{Result, error};
use crate::host::{self, HostRange};
use crate::loaded;
use crate::registry::Binary;

/// Read only when an image asks, and valid until a library is unloaded.
pub struct Symbols<'a> {
    binaries: &'a [Arc<Binary>],
    files: OnceCell<Vec<File>>,
}

/// A loaded executable or library that Heddle has linked.
#[derive(Default)]
struct File {
    segments: Vec<HostRange>,
    units: Vec<u64>,
    addresses: FxHashMap<String, usize>,
}

impl File {
    fn holds(&self, binary: &Binary) -> bool {
        self.segments.iter().any(|segment| segment.contains(HostRange::new(binary.address(), 1)))
    }
}

impl<'a> Symbols<'a> {
    pub fn of_process(binaries: &'a [Arc<Binary>]) -> Symbols<'a> {
        Symbols { binaries, files: OnceCell::new() }
    }

    fn files(&self) -> &[File] {
        self.files.get_or_init(loaded_files)
    }

    pub fn ensure_fresh(&self, binary: &Binary) -> Result<()> {
        let is_loaded = |digest| self.files().iter().any(|file| file.units.contains(digest));
        let Some(stale) = binary.image()?.bindings.borrowed.iter().find(|it| !is_loaded(&it.digest)) else {
            return Ok(());
        };
        let user = file_name(binary.address());
        let error = error!("{user} must be relinked: {} has changed since its link", stale.library);
        Err(error.note(format_args!("its device code has a copy of what {} was then", stale.source)))
    }

    /// All the addresses that a name has, first the one that `user` means. Libraries may each hide a copy of an
    /// inline function or of a virtual table.
    pub fn addresses(&self, user: &Binary, name: &str) -> Vec<usize> {
        if let Some((name, digest)) = split_scope(name) {
            let lenders = self.files().iter().filter(|file| file.units.contains(&digest));
            return lenders.filter_map(|file| file.addresses.get(name)).copied().collect();
        }
        let linked =
            user.image().ok().and_then(|it| it.bindings.linked_names.binary_search_by(|it| (**it).cmp(name)).ok());
        let linked = linked.map(|position| user.linked_address(position)).filter(|&address| address != 0);
        let (own, others): (Vec<_>, Vec<_>) = self.files().iter().partition(|file| file.holds(user));
        let listed = user.variables.iter().filter(|(listed, _)| listed == name).map(|(_, host)| host.start);
        let mut in_files =
            own.into_iter().chain(others).filter_map(|file| file.addresses.get(name)).copied().peekable();
        // Objects of export format 1 list nothing but their `declare target` variables.
        let listed = listed.take(usize::from(in_files.peek().is_none()));
        linked.into_iter().chain(listed).chain(in_files).collect()
    }

    /// A `declare target` variable of any binary.
    pub fn listed_variable(&self, user: &Binary, name: &str) -> Option<HostRange> {
        let start = *self.addresses(user, name).first()?;
        self.binaries.iter().flat_map(|binary| &binary.variables).map(|(_, host)| *host).find(|it| it.start == start)
    }
}

/// A name that a library hides ends in the digest of one of its units.
pub fn split_scope(name: &str) -> Option<(&str, u64)> {
    name.split_once('@').and_then(|(name, digest)| Some((name, digest.parse().ok()?)))
}

fn file_name(address: usize) -> String {
    // SAFETY: the address lies in a loaded file, which `dladdr` therefore names.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const _, &mut info);
        CStr::from_ptr(info.dli_fname).to_string_lossy().into_owned()
    }
}

fn loaded_files() -> Vec<File> {
    let mut files = Vec::new();
    loaded::find(|file| {
        let table = file.segments(libc::PT_NOTE).find_map(|(notes, it)| find_table(notes, it.p_align as usize))?;
        files.push(File { segments: file.segments(libc::PT_LOAD).map(|it| it.0).collect(), ..read_table(table) });
        None::<()>
    });
    files
}

fn find_table(notes: HostRange, align: usize) -> Option<HostRange> {
    const HEADER_BYTES: usize = 12;
    let (bytes, align, mut at) = (notes.bytes(), align.max(4), 0);
    let word = |at: usize| Some(i32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    loop {
        let owner = bytes.get(at + HEADER_BYTES..)?.get(..word(at)? as usize)?;
        let data = (at + HEADER_BYTES + owner.len()).next_multiple_of(align);
        if owner == host_table::NOTE_OWNER {
            let end = |at: usize| Some((notes.start + at).wrapping_add_signed(word(at)? as isize));
            return Some(HostRange { start: end(data)?, end: end(data + 4)? });
        }
        at = (data + word(at + 4)? as u32 as usize).next_multiple_of(align);
    }
}

fn read_table(table: HostRange) -> File {
    let mut file = File::default();
    // SAFETY: the note gives the ends of a section of entries.
    let entries = unsafe { host::array(table.start as *const Entry, table.len() / size_of::<Entry>()) };
    for entry in entries.iter().filter(|entry| entry.version != 0) {
        // SAFETY: every entry has a text.
        let text = unsafe { CStr::from_ptr(entry.text) }.to_string_lossy();
        match entry.kind {
            host_table::SYMBOL => drop(file.addresses.insert(text.into_owned(), entry.address as usize)),
            host_table::UNIT => file.units.extend(text.parse::<u64>()),
            _ => {}
        }
    }
    file
}
