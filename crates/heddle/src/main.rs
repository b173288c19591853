//! The `heddle` command.

mod check;
mod doctor;
mod driver;
mod embedded;
mod link;
mod nvidia;
mod packages;
mod process;
mod profile;
mod report;
mod scratch;
mod setup;
mod store;
mod toolchain;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

const COMPILER_HELP: &str = "\
Compiling:
  heddle gcc|g++|gfortran ARGS   That compiler, with offloading. Any GCC name or path works.
      -fopenmp, -fopenacc        The only flag needed
      -misa=sm_NN, -mptx=X.Y     The GPU's instruction set and the PTX version
      -fopt-info-omp             Say how each region and loop was spread over the GPU
      -fsanitize=offload         Let `heddle check` see the host's accesses too

HEDDLE_DEVICE=cuda|virtual|host chooses the devices that a program sees.";

#[derive(Parser)]
#[command(version, about, after_help = COMPILER_HELP)]
struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Run a program on the virtual GPU with all checks
    Check(check::Arguments),
    /// Run a program and show the time of each region and the bytes moved for each variable
    Profile(profile::Arguments),
    /// Run tests written with DejaGnu's dg- directives
    Test(heddle_dejagnu::Arguments),
    /// Print the PTX in a program or shared library
    Ptx { program: PathBuf },
    /// Fetch NVIDIA's math library and assembler, and prepare the installed compilers
    Setup(setup::Arguments),
    /// Report the compilers, LLVM, driver and devices
    Doctor,
    /// Print the folder of run-time libraries
    RuntimeDir,
    #[command(name = link::wrapper::SUBCOMMAND, hide = true)]
    Wrapper(link::wrapper::Arguments),
    #[command(name = link::llvm::SUBCOMMAND, hide = true)]
    Llvm(link::llvm::Arguments),
    #[command(external_subcommand)]
    Compiler(Vec<OsString>),
}

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet. A closed pipe then ends the command quietly, where printing would panic.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    run(arguments()).unwrap_or_else(|error| {
        if !error.is::<report::Reported>() {
            eprintln!("heddle: error: {error:#}");
        }
        ExitCode::FAILURE
    })
}

/// The command line, with `heddle-gcc` spelt `heddle gcc`.
fn arguments() -> Arguments {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    let name = arguments.first().and_then(|path| Path::new(path).file_name()?.to_str());
    if let Some(compiler) = name.and_then(|name| name.strip_prefix("heddle-")).filter(|name| driver::names_gcc(name)) {
        arguments.insert(1, compiler.into());
    }
    Arguments::parse_from(arguments)
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    match arguments.action {
        Action::Compiler(command) => driver::run(&command[0], &command[1..]),
        Action::Wrapper(arguments) => link::wrapper::run(arguments),
        Action::Llvm(arguments) => link::llvm::run(arguments),
        Action::Check(arguments) => check::run(arguments),
        Action::Profile(arguments) => profile::run(arguments),
        Action::Test(arguments) => heddle_dejagnu::run(arguments, installation()?),
        Action::Ptx { program } => print(link::elf::read_image(&program)?.ptx.as_bytes()),
        Action::RuntimeDir => print(&[embedded::runtime_dir()?.as_os_str().as_encoded_bytes(), b"\n"].concat()),
        Action::Setup(arguments) => setup::run(arguments),
        Action::Doctor => doctor::run(),
    }
}

fn installation() -> Result<heddle_dejagnu::Installation> {
    Ok(heddle_dejagnu::Installation {
        heddle: process::this_program()?,
        runtime_dir: embedded::runtime_dir()?,
        virtual_driver_dir: embedded::virtual_driver()?.with_file_name(""),
        has_gpu: nvidia::Driver::query().is_ok_and(|driver| !driver.gpus.is_empty()),
    })
}

fn print(bytes: &[u8]) -> Result<ExitCode> {
    io::stdout().write_all(bytes).context("cannot write the output")?;
    Ok(ExitCode::SUCCESS)
}
