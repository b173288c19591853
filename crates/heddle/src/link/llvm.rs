//! Finds LLVM and runs it in a child process, because its back end aborts on errors.

use std::env;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use heddle_llvm::{OLDEST_LLVM, Target};

use crate::{nvidia, process, store};

pub const SUBCOMMAND: &str = "llvm-subprogram";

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
    let libdevice = text.contains("__nv_").then(nvidia::libdevice);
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
    heddle_llvm::installed().next().with_context(|| {
        format!(
            "cannot find LLVM {OLDEST_LLVM} or later; install libllvm19 (Debian, Ubuntu) or llvm-libs (Fedora), \
             or set HEDDLE_LLVM to the path of libLLVM.so"
        )
    })
}
