//! Builds the run-time libraries and lists what the command embeds, so that one file is a whole installation.
//!
//! Cargo cannot yet depend on another package's shared library, hence the nested cargo.

use std::env;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use object::read::elf::ElfFile64;
use object::{Endianness, Object};
use walkdir::WalkDir;

/// The package, the file that cargo makes of it, and its place in the runtime folder.
const LIBRARIES: [(&str, &str, &str); 2] = [
    ("heddle-runtime", "libheddle.so", "libheddle.so.1"),
    ("heddle-virtual-driver", "libheddle_virtual_driver.so", "virtual/libcuda.so.1"),
];
const STATIC_RUNTIME: &str = "libheddle.o";

type Files = Vec<(String, PathBuf)>;

fn main() {
    let root = variable("CARGO_MANIFEST_DIR").join("../..").canonicalize().expect("the workspace exists");
    let out = variable("OUT_DIR");
    let (libraries, static_runtime) = libraries(&root, &out);
    let code = [
        format!("pub const RUNTIME_DIGEST: &str = \"{:016x}\";\n", digest(&libraries)),
        table("RUNTIME", &libraries),
        table("STATIC_RUNTIME", &static_runtime),
        table("PLUGIN", &sources(&root.join("plugin"))),
        table("DEVICE_LIBRARY", &sources(&root.join("device"))),
        table("INCLUDES", &sources(&root.join("include"))),
    ];
    fs::write(out.join("embedded.rs"), code.concat()).expect("the build folder is writable");
}

/// The runtime folder, and the runtime as one object.
fn libraries(root: &Path, out: &Path) -> (Files, Files) {
    println!("cargo::rerun-if-env-changed=HEDDLE_PREBUILT_LIBRARIES");
    if let Some(folder) = env::var_os("HEDDLE_PREBUILT_LIBRARIES") {
        let files = LIBRARIES.map(|(_, _, name)| (name.to_owned(), Path::new(&folder).join(name)));
        files.iter().for_each(|(_, path)| watch(path));
        let object = Some(Path::new(&folder).join(STATIC_RUNTIME)).filter(|path| path.is_file());
        return (files.into(), object.map(|path| (STATIC_RUNTIME.into(), path)).into_iter().collect());
    }
    // Clippy makes no executable, so nothing would use the libraries.
    if env::var_os("CLIPPY_ARGS").is_some() {
        return Default::default();
    }
    let built = build_libraries(root, out);
    watch(&root.join("Cargo.toml"));
    watch(&root.join("Cargo.lock"));
    for (_, file, _) in LIBRARIES {
        watch_dependencies(&built.join(file).with_extension("d"));
    }
    let files = LIBRARIES.map(|(_, file, name)| (name.to_owned(), built.join(file)));
    (files.into(), vec![(STATIC_RUNTIME.into(), one_object(&built))])
}

/// Links Rust's archive into an object with only what the runtime's entry points reach, a tenth of its size.
fn one_object(built: &Path) -> PathBuf {
    let library = fs::read(built.join(LIBRARIES[0].1)).expect("cargo has built the runtime");
    let exports =
        ElfFile64::<Endianness>::parse(&*library).and_then(|it| it.exports()).expect("the runtime is an ELF file");
    let (object, linker) = (built.join(STATIC_RUNTIME), env::var_os("RUSTC_LINKER").unwrap_or("cc".into()));
    let mut link = Command::new(linker);
    link.args(["-r", "-nostdlib", "-Wl,--gc-sections,--strip-debug,--force-group-allocation", "-o"]).arg(&object);
    link.args(exports.iter().map(|it| format!("-Wl,-u,{}", String::from_utf8_lossy(it.name()))));
    assert!(
        link.arg(built.join("libheddle.a")).status().expect("the linker starts").success(),
        "the runtime did not link"
    );
    object
}

/// Returns the folder that holds them.
fn build_libraries(root: &Path, out: &Path) -> PathBuf {
    // Beside the outer build's own folders, so that `check`, `build` and `test` share the work.
    let target_dir = out.ancestors().nth(3).expect("OUT_DIR is PROFILE/build/PACKAGE/out").join("runtime-libraries");
    let (target, profile) = (variable("TARGET"), variable("PROFILE"));
    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(root).arg("build").arg("--target").arg(&target).arg("--target-dir").arg(&target_dir);
    cargo.env("CARGO_BUILD_BUILD_DIR", &target_dir);
    cargo.args((profile == Path::new("release")).then_some("--release"));
    cargo.args(LIBRARIES.iter().flat_map(|(package, _, _)| ["--package", package]));
    assert!(cargo.status().expect("cargo starts").success(), "the run-time libraries did not build");
    target_dir.join(target).join(profile)
}

/// Watches the prerequisites of the one make rule that cargo writes beside a library.
fn watch_dependencies(rule: &Path) {
    let rule = fs::read_to_string(rule).expect("cargo lists a library's sources").replace("\\ ", "\0");
    for source in rule.split_whitespace().skip(1) {
        watch(Path::new(&source.replace('\0', " ")));
    }
}

fn sources(folder: &Path) -> Files {
    watch(folder);
    let paths = WalkDir::new(folder).into_iter().flatten().map(|entry| entry.into_path()).filter(|path| path.is_file());
    let name = |path: &Path| path.strip_prefix(folder).expect("the walk starts there").display().to_string();
    let mut files: Files = paths.map(|path| (name(&path), path)).collect();
    files.sort();
    files
}

fn digest(files: &Files) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (_, path) in files {
        fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())).hash(&mut hasher);
    }
    hasher.finish()
}

fn table(name: &str, files: &Files) -> String {
    let rows: String = files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
    format!("pub static {name}: &[(&str, &[u8])] = &[{rows}];\n")
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}")).into()
}
