//! What the link knows of the runtime library.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::path::Path;

use anyhow::{Result, ensure};

use super::elf;
use super::host::Linker;
use crate::driver::Settings;
use crate::embedded::{self, RUNTIME_LIBRARY};
use crate::store;
use crate::toolchain::Toolchain;

/// The runtime defines these only to watch them on their way to libgomp, or for an older one, so they alone are no reason to link it.
const HOOKS: &[&str] = &[
    "GOMP_task",
    "GOMP_teams",
    "GOMP_barrier",
    "GOMP_loop",
    "GOMP_sections",
    "GOMP_alloc",
    "GOMP_free",
    "omp_get_max_teams",
    "omp_set_num_teams",
    "omp_get_teams_thread_limit",
    "omp_set_teams_thread_limit",
    "omp_alloc",
    "omp_aligned_",
    "omp_calloc",
    "omp_realloc",
    "omp_free",
    "omp_init_allocator",
    "omp_destroy_allocator",
];

/// What the runtime prints and stops with. It must find those of the program, which has the open units.
const OF_LIBGFORTRAN: [&str; 15] = [
    "st_write",
    "st_write_done",
    "transfer_integer_write",
    "transfer_logical_write",
    "transfer_real_write",
    "transfer_complex_write",
    "transfer_character_wide_write",
    "flush_i4",
    "stop_numeric",
    "error_stop_numeric",
    "stop_string",
    "error_stop_string",
    "runtime_error",
    "runtime_error_at",
    "os_error_at",
];

/// With a static runtime, the variable that has the path of the shared one.
const SHARED_RUNTIME: &str = "heddle_shared_runtime";
const NEEDED_BY_RUST: &str = "--push-state --as-needed -lgcc_s -ldl -lpthread -lrt -lutil -lm --pop-state";

pub fn add_to(linker: &Linker, settings: &Settings, toolchain: &Toolchain, scratch: &Path) -> Result<Linker> {
    if toolchain.is_cross()? {
        ensure!(
            embedded::other_runtime_dir().is_some() && !settings.static_runtime,
            "this Heddle's runtime is for {ARCH}; for a cross compiler, set HEDDLE_RUNTIME to a runtime folder for its target"
        );
    }
    let (mut linker, mut exported) = (linker.clone(), Vec::new());
    if linker.inputs().iter().any(|path| path.ends_with("libgfortran.a")) {
        exported.extend(OF_LIBGFORTRAN.map(|name| format!("_gfortran_{name}")));
        linker = linker.with(exported.iter().flat_map(|name| ["-u", name]));
    }
    if settings.static_runtime {
        ensure!(
            !linker.makes_shared_library(),
            "-static-libheddle is for executables; a process can have only one runtime"
        );
        let names = elf::exports(embedded::runtime_library())?.into_iter();
        exported.extend(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect::<BTreeSet<_>>());
        exported.push(SHARED_RUNTIME.into());
    }
    if !exported.is_empty() && !linker.makes_shared_library() {
        let list = scratch.join("exported");
        store::write(&list, format!("{{ {}; }};", exported.join("; ")))?;
        linker = linker.with([Path::new("--dynamic-list"), &list]);
    }
    if settings.static_runtime {
        let object = scratch.join("libheddle.o");
        store::write(&object, embedded::static_runtime()?)?;
        // Only the virtual GPU is looked for there.
        let place = toolchain.object(&format!("const char {SHARED_RUNTIME}[] = {};", library_as_c_string()?))?;
        return Ok(linker.with_runtime(&[object, place]).with(NEEDED_BY_RUST.split(' ')));
    }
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
    functions.extend(["heddle_register_image_v2", "heddle_unregister_image"]);
    functions.remove("heddle_lookup");
    let head = format!("#define OWN_RUNTIME {}\n{}", library_as_c_string()?, include_str!("forward.h"));
    Ok(functions.iter().fold(head, |source, name| source + &format!("FORWARD({name})\n")))
}

fn library_as_c_string() -> Result<String> {
    let path = embedded::runtime_dir()?.join(RUNTIME_LIBRARY);
    let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    Ok(format!("\"{escaped}\""))
}
