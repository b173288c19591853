//! Finds the copies of libLLVM on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub const OLDEST_LLVM: u32 = 15;
const SYSTEM_FOLDERS: &[&str] =
    &["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib"];

/// One library of each version that is new enough: the system's and conda's, newest first, then Rust's own.
pub fn installed() -> impl Iterator<Item = PathBuf> {
    let conda = env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    let of_system = libraries_in(SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(conda));
    of_system.into_iter().chain(std::iter::once_with(|| libraries_in(rust_folder())).flatten())
}

fn rust_folder() -> Option<PathBuf> {
    let output = Command::new("rustc").args(["--print", "sysroot"]).output().ok()?;
    output.status.success().then(|| Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).join("lib"))
}

fn libraries_in(folders: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let entries = folders.into_iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let describe = |entry: fs::DirEntry| {
        let version = major_version(entry.file_name().to_str()?).filter(|&version| version >= OLDEST_LLVM)?;
        // Size tells a library from the linker script of the same version that may stand beside it.
        Some((version, fs::metadata(entry.path()).ok()?.len(), entry.path()))
    };
    let mut libraries: Vec<_> = entries.filter_map(describe).collect();
    libraries.sort_by(|a, b| b.cmp(a));
    libraries.dedup_by_key(|&mut (version, ..)| version);
    libraries.into_iter().map(|(.., path)| path).collect()
}

/// From names such as `libLLVM-15.so.1` and `libLLVM.so.19.1`.
fn major_version(name: &str) -> Option<u32> {
    let rest = name.strip_prefix("libLLVM-").or(name.strip_prefix("libLLVM.so.")).filter(|_| name.contains(".so"))?;
    rest.split(['.', '-']).next()?.parse().ok()
}
