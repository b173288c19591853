//! Finds LLVM and runs it on the parts that the cache lacks: in a child process, because its back end aborts on errors.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use heddle_abi::Image;
use heddle_llvm::{Llvm, OLDEST_LLVM, Target};
use serde::{Deserialize, Serialize};

use super::cache::{self, Cache, Key};
use crate::packages::{self, Package};
use crate::{nvidia, process, store};

pub const INSTALLED_LIBRARY: &str = "libLLVM.so";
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

    /// Turns LLVM's text into PTX. The first part has the variables that the others share.
    pub fn compile(self, parts: Vec<String>, target: Target) -> Result<(String, NewParts)> {
        let libdevice = parts.iter().any(|text| text.contains("__nv_")).then(nvidia::libdevice);
        if libdevice == Some(None) {
            bail!(
                "the device code calls math functions, which are in NVIDIA's libdevice; \
                 run `heddle setup` or set CUDA_HOME"
            );
        }
        let (libdevice, cache) = (libdevice.flatten(), Cache::open()?);
        let tools = [Some(process::this_program()?), Some(self.library.clone()), nvidia::libdevice(), nvidia::ptxas()];
        let tools = tools.iter().flatten().map(|path| cache::stamp(path)).collect::<Result<Vec<_>>>()?;
        let keys: Vec<Key> =
            parts.iter().map(|text| cache::key((&tools, target.isa, target.ptx_version, text))).collect();
        let cached: Vec<_> = keys.iter().map(|&key| String::from_utf8(cache.get(key)?).ok()).collect();

        let parts = parts.into_iter().zip(&cached).filter(|(_, ptx)| ptx.is_none()).map(|(text, _)| text).collect();
        let (isa, ptx_version) = (target.isa, target.ptx_version);
        let mut fresh = self.run(&Job { isa, ptx_version, parts, libdevice: libdevice.map(Into::into) })?.into_iter();
        let (mut all, mut new) = (Vec::new(), Vec::new());
        for (key, ptx) in keys.into_iter().zip(cached) {
            let is_new = ptx.is_none();
            let ptx = ptx.or_else(|| fresh.next()).context("LLVM's process returned too few parts")?;
            new.extend(is_new.then(|| (key, ptx.clone())));
            all.push(ptx);
        }
        let first = all.first().filter(|first| new.first().is_some_and(|(_, ptx)| ptx != *first)).cloned();
        Ok((Llvm::join(&all), NewParts { cache, isa, first, parts: new }))
    }

    fn run(mut self, job: &Job) -> Result<Vec<String>> {
        if job.parts.is_empty() {
            let _ = self.child.kill().and_then(|()| self.child.wait());
            return Ok(Vec::new());
        }
        let job = serde_json::to_vec(job)?;
        // A child that has ended already says why below.
        let _ = self.child.stdin.take().map(|input| process::write_to_child(input, &job));
        let output = self.child.wait_with_output()?;
        if !output.status.success() {
            let (library, messages) = (self.library.display(), String::from_utf8_lossy(&output.stderr));
            let messages = messages.trim_start_matches("heddle: error: ").trim_end();
            let chosen = if env::var_os("HEDDLE_LLVM").is_some() { ", which HEDDLE_LLVM names," } else { "" };
            bail!("{library}{chosen} cannot compile the device code ({}):\n{messages}", output.status);
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

/// The PTX that this link has made. It enters the cache once ptxas has accepted it.
pub struct NewParts {
    cache: Cache,
    isa: u32,
    /// The first part, if the cache had it.
    first: Option<String>,
    parts: Vec<(Key, String)>,
}

impl NewParts {
    pub fn check_and_keep(&self) -> Result<()> {
        if !self.parts.is_empty() {
            let parts: Vec<_> = self.first.iter().chain(self.parts.iter().map(|(_, ptx)| ptx)).cloned().collect();
            nvidia::verify(&Llvm::join(&parts), self.isa)?;
            self.cache.put(self.parts.iter().map(|(key, ptx)| (*key, ptx.as_bytes())));
        }
        Ok(())
    }
}

/// Empty without a ptxas that knows the target.
pub fn machine_code(image: &Image) -> Result<Vec<u8>> {
    let Some(ptxas) = nvidia::ptxas().filter(|_| !image.regions.is_empty()) else { return Ok(Vec::new()) };
    let (cache, key) = (Cache::open()?, cache::key(("machine code", cache::stamp(&ptxas)?, image.isa, &image.ptx)));
    if let Some(code) = cache.get(key) {
        return Ok(code);
    }
    let code = nvidia::assemble(&image.ptx, image.isa)?;
    cache.put([(key, &code[..])]);
    Ok(code)
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let llvm = Llvm::load(&arguments.library)?;
    let Job { isa, ptx_version, parts, libdevice } = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let parts = llvm.compile_parts(&parts, Target { isa, ptx_version }, libdevice.as_ref().map(Path::new))?;
    crate::print(&serde_json::to_vec(&parts)?)
}

/// `HEDDLE_LLVM`, else the installation's, else the system's newest, else the one that came with Rust.
pub fn library() -> Result<PathBuf> {
    if let Some(path) = env::var_os("HEDDLE_LLVM") {
        return fs::canonicalize(&path).with_context(|| format!("HEDDLE_LLVM={}", path.display()));
    }
    let installed = store::installation().map(|it| it.join(INSTALLED_LIBRARY)).filter(|it| it.is_file());
    installed.or_else(|| heddle_llvm::installed().next()).with_context(|| {
        let advice = packages::advice(Package::Llvm, None);
        format!("cannot find LLVM {OLDEST_LLVM} or later; {advice}, or set HEDDLE_LLVM to the path of libLLVM.so")
    })
}
