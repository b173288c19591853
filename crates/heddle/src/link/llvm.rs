//! Finds LLVM and runs it in a child process, because its back end aborts on errors.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use heddle_llvm::{Llvm, OLDEST_LLVM, Target};
use serde::{Deserialize, Serialize};

use crate::{nvidia, process};

pub const SUBCOMMAND: &str = "llvm-subprogram";

#[derive(clap::Args)]
pub struct Arguments {
    library: PathBuf,
}

/// What the child reads from its standard input.
#[derive(Serialize, Deserialize)]
struct Job {
    isa: u32,
    ptx_version: u32,
    parts: Vec<String>,
    libdevice: Option<OsString>,
}

/// Loading LLVM takes as long as a small program's earlier phases do, so the child starts before them.
pub struct Process {
    library: PathBuf,
    child: Child,
}

impl Process {
    pub fn start() -> Result<Process> {
        let (library, mut command) = (library()?, Command::new(process::this_program()?));
        command.arg(SUBCOMMAND).arg(&library).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(Process { child: command.spawn().context("cannot start a process for LLVM")?, library })
    }

    /// Turns LLVM's text into PTX.
    pub fn compile(mut self, parts: Vec<String>, Target { isa, ptx_version }: Target) -> Result<String> {
        let libdevice = parts.iter().any(|text| text.contains("__nv_")).then(nvidia::libdevice);
        if libdevice == Some(None) {
            bail!(
                "the device code calls math functions, which are in NVIDIA's libdevice; \
                 run `heddle setup` or set CUDA_HOME"
            );
        }
        let job = serde_json::to_vec(&Job { isa, ptx_version, parts, libdevice: libdevice.flatten().map(Into::into) })?;
        // A child that has ended already says why below.
        let _ = self.child.stdin.take().map(|mut input| input.write_all(&job));
        let output = self.child.wait_with_output()?;
        if !output.status.success() {
            let (library, messages) = (self.library.display(), String::from_utf8_lossy(&output.stderr));
            bail!("{library} cannot compile the device code ({}):\n{}", output.status, messages.trim_end());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let llvm = Llvm::load(&arguments.library)?;
    let Job { isa, ptx_version, parts, libdevice } = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    crate::print(llvm.compile(&parts, Target { isa, ptx_version }, libdevice.as_ref().map(Path::new))?.as_bytes())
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
