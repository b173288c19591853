//! Finds LLVM and runs it in a child process, because its back end aborts on errors.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use heddle_llvm::Target;

use crate::{nvidia, process, store};

pub const SUBCOMMAND: &str = "llvm-subprogram";
const OLDEST_LLVM: u32 = 15;
const LIBRARY_FOLDERS: &[&str] =
    &["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib"];

#[derive(clap::Args)]
pub struct Arguments {
    isa: u32,
    ptx_version: u32,
    text: PathBuf,
    library: PathBuf,
    libdevice: Option<PathBuf>,
}

/// Turns LLVM's text into PTX.
pub fn compile(text: &str, target: &Target) -> Result<String> {
    let libdevice = text.contains("@__nv_").then(nvidia::libdevice);
    if libdevice == Some(None) {
        bail!(
            "the device code calls math functions, which are in NVIDIA's libdevice; run `heddle setup` or set CUDA_HOME"
        );
    }
    let file = tempfile::NamedTempFile::new()?;
    store::write(file.path(), text)?;
    let mut command = Command::new(process::this_program()?);
    command.arg(SUBCOMMAND).args([target.isa, target.ptx_version].map(|number| number.to_string()));
    let library = library()?;
    let output = process::capture(command.arg(file.path()).arg(&library).args(libdevice.flatten()))?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        bail!("{} cannot compile the device code ({}):\n{}", library.display(), output.status, messages.trim_end());
    }
    Ok(String::from_utf8(output.stdout)?)
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let target = Target::new(Some(arguments.isa), Some(arguments.ptx_version))?;
    let text = fs::read_to_string(&arguments.text)?;
    crate::print(heddle_llvm::compile(&text, &target, &arguments.library, arguments.libdevice.as_deref())?.as_bytes())
}

/// `HEDDLE_LLVM`, else the system's newest, else the one that came with Rust.
pub fn library() -> Result<PathBuf> {
    if let Some(path) = env::var_os("HEDDLE_LLVM") {
        return fs::canonicalize(&path).with_context(|| format!("HEDDLE_LLVM={}", path.display()));
    }
    let conda = env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    let of_rust = || {
        let root = process::stdout_of(Command::new("rustc").args(["--print", "sysroot"])).ok()?;
        newest_in([Path::new(&root).join("lib")])
    };
    newest_in(LIBRARY_FOLDERS.iter().map(PathBuf::from).chain(conda)).or_else(of_rust).with_context(|| {
        format!(
            "cannot find LLVM {OLDEST_LLVM} or later; install libllvm19 (Debian, Ubuntu) or llvm-libs (Fedora), \
             or set HEDDLE_LLVM to the path of libLLVM.so"
        )
    })
}

fn newest_in(folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let entries = folders.into_iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let versioned = entries.filter_map(|entry| Some((major_version(entry.file_name().to_str()?)?, entry.path())));
    // Size tells a library from the linker script of the same version that may stand beside it.
    let usable = versioned.filter_map(|(version, path)| Some((version, fs::metadata(&path).ok()?.len(), path)));
    usable.max().filter(|&(version, ..)| version >= OLDEST_LLVM).map(|(.., path)| path)
}

/// From names such as `libLLVM-15.so.1` and `libLLVM.so.19.1`.
fn major_version(name: &str) -> Option<u32> {
    let rest = name.strip_prefix("libLLVM-").or(name.strip_prefix("libLLVM.so.")).filter(|_| name.contains(".so"))?;
    rest.split(['.', '-']).next()?.parse().ok()
}
