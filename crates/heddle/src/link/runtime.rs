//! What the link knows of the runtime library.

use std::collections::BTreeSet;

use anyhow::Result;

use super::elf;
use super::host::Linker;
use crate::driver::Settings;
use crate::embedded::{self, RUNTIME_LIBRARY};
use crate::toolchain::Toolchain;

/// The runtime defines these only to watch them on their way to libgomp, so they alone are no reason to link it.
const HOOKS: &[&str] = &[
    "GOMP_task",
    "GOMP_teams",
    "GOMP_barrier",
    "GOMP_loop",
    "GOMP_sections",
    "GOMP_alloc",
    "GOMP_free",
    "omp_alloc",
    "omp_aligned_",
    "omp_calloc",
    "omp_realloc",
    "omp_free",
    "omp_init_allocator",
    "omp_destroy_allocator",
];

pub fn add_to(linker: &Linker, _settings: &Settings, toolchain: &Toolchain) -> Result<Linker> {
    let folder = embedded::runtime_dir()?;
    let library = folder.join(RUNTIME_LIBRARY);
    // A search path cannot hold a colon. The program then asks for the library by its whole path, before its name.
    if folder.as_os_str().as_encoded_bytes().contains(&b':') {
        return Ok(linker.with_runtime(&[toolchain.library_named(library.as_os_str())?, library]));
    }
    Ok(linker.with_runtime(&[library]).with_search_folder(&folder))
}

/// The runtime's functions among `names`.
pub fn functions_among<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<BTreeSet<&'a str>> {
    let is_candidate = |name: &&str| !HOOKS.iter().any(|hook| name.starts_with(hook));
    let exports = elf::exports(embedded::runtime_library())?;
    Ok(names.into_iter().filter(is_candidate).filter(|name| exports.contains(name.as_bytes())).collect())
}

/// C source that makes a shared library's calls to `functions` reach the runtime, whatever was loaded before it.
pub fn forwarders(mut functions: BTreeSet<&str>) -> Result<String> {
    let path = embedded::runtime_dir()?.join(RUNTIME_LIBRARY);
    let path: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    functions.extend(["heddle_register_image_v2", "heddle_unregister_image"]);
    functions.remove("heddle_lookup");
    let head = format!("#define OWN_RUNTIME \"{path}\"\n{}", include_str!("forward.h"));
    Ok(functions.iter().fold(head, |source, name| source + &format!("FORWARD({name})\n")))
}
