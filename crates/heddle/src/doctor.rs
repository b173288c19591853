//! `heddle doctor`.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::link::{self, llvm};
use crate::nvidia::{self, Driver};
use crate::packages::{self, Package};
use crate::toolchain::{self, NEWEST_GCC, Toolchain};
use crate::{embedded, process};

pub const COMPILERS: [(&str, Package); 3] =
    [("gcc", Package::C), ("g++", Package::Cxx), ("gfortran", Package::Fortran)];

/// Fails if no program could be built. The lack of a GPU is no fault.
pub fn run() -> Result<ExitCode> {
    let shown = |path: PathBuf| path.display().to_string();
    println!("heddle {}", env!("CARGO_PKG_VERSION"));
    let compilers = COMPILERS.map(|(name, package)| show(name, compiler(name, package)));
    let needed = [
        compilers.contains(&true),
        show("LLVM", llvm::library().and_then(describe_llvm)),
        show("libdevice", nvidia::libdevice().map(shown).context("missing: run `heddle setup`, or set CUDA_HOME")),
        show("runtime", embedded::runtime_dir().map(shown)),
    ];
    show("ptxas", nvidia::ptxas().map(shown).context("none (optional: it double-checks the PTX)"));
    show("cuda", Driver::query().map(describe).context("none"));
    show("virtual", embedded::virtual_driver().and_then(|path| Driver::query_at(&path)).map(describe));
    Ok(if needed.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Returns whether all is well.
fn show(what: &str, state: Result<String>) -> bool {
    match &state {
        Ok(text) => println!("{what:11}{text}"),
        Err(error) => println!("{what:11}{error:#}"),
    }
    state.is_ok()
}

/// The only sure test of a compiler is to build with it what the first compilation would.
fn compiler(name: &str, package: Package) -> Result<String> {
    let places = process::on_path(name);
    ensure!(!places.is_empty(), "missing: {}", packages::advice(package, None));
    let toolchain = Toolchain::of(OsStr::new(name))?;
    let version = toolchain.version()?;
    if toolchain::major(&version) > NEWEST_GCC {
        show(name, Ok(format!("warning: GCC {version} is newer than this Heddle knows, which is up to {NEWEST_GCC}")));
    }
    toolchain.plugin_flag()?;
    toolchain.device_library()?;
    toolchain.object(link::REGISTRATION)?;
    match package {
        Package::Fortran => toolchain.fortran_modules()?,
        _ => embedded::headers()?,
    };
    Ok(format!("{} (GCC {version}), ready", places[0].display()))
}

fn describe_llvm(library: PathBuf) -> Result<String> {
    Ok(format!("{} (LLVM {})", library.display(), heddle_llvm::version(&library)?))
}

fn describe(driver: Driver) -> String {
    let gpus: Vec<String> = driver.gpus.iter().map(|gpu| format!("{} (sm_{})", gpu.name, gpu.isa)).collect();
    format!("{}; driver for CUDA {}.{}", gpus.join(", "), driver.version / 1000, driver.version % 1000 / 10)
}
