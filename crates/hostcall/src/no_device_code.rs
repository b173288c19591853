//! Names the function or the type that device code came to through a pointer, and has no code for.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSymbol};

const HELP: &str = "help: its file must be compiled by heddle, with `declare target` or `acc routine` on what the \
                    device calls; and the region's executable or library, or one that uses it, must be linked with it";

/// `place` is that of a call, or empty if `address` is a type's table. `name` is empty unless the image has it.
pub fn explain(address: u64, place: &str, name: String) -> String {
    let name = Some(name).filter(|name| !name.is_empty()).or_else(|| symbol_at(address));
    match (place, name) {
        ("", Some(name)) => format!("an object has a type that the device code does not know: `{name}`\n{HELP}"),
        ("", None) => format!("an object's pointer to its type, {address:#x}, is none that the device code knows"),
        (_, Some(name)) => {
            format!("the call at {place} goes to `{name}`, which has no device code of that type\n{HELP}")
        }
        (_, None) if address == 0 => format!("the call at {place} goes through a null pointer"),
        (_, None) => format!("the call at {place} goes through a pointer, {address:#x}, that is no device function"),
    }
}

/// From the file's symbols, since the loader knows only the exported ones.
fn symbol_at(address: u64) -> Option<String> {
    // SAFETY: `dladdr` takes any address, and if it succeeds it names a loaded file.
    let (file, base) = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0).then_some(())?;
        (Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())), info.dli_fbase as u64)
    };
    // The executable's name is only what it was started as. Its program headers lie in its first page.
    // SAFETY: it has no preconditions.
    let is_executable = unsafe { libc::getauxval(libc::AT_PHDR) }.wrapping_sub(base) < 4096;
    let bytes = std::fs::read(if is_executable { Path::new("/proc/self/exe") } else { file }).ok()?;
    let elf = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
    let at = if elf.kind() == ObjectKind::Dynamic { address - base } else { address };
    let mut symbols = elf.symbols().chain(elf.dynamic_symbols());
    let symbol = symbols.find(|it| (it.address()..it.address() + it.size()).contains(&at));
    Some(match symbol.and_then(|it| it.name().ok()) {
        Some(name) => cpp_demangle::Symbol::new(name)
            .ok()
            .filter(|_| name.starts_with("_Z"))
            .map_or(name.into(), |it| it.to_string()),
        None => format!("{}+{at:#x}", file.display()),
    })
}
