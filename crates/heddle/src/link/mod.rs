//! The link: the host's program first, then its device code, then the host's program again with the image in it.
//!
//! Reading the exported code from a linked program leaves archives, scripts and LTO to the linker. Where the command
//! names only objects, the code is read from them, and the one link shows whether that was all. A program that does
//! not offload is linked once, and comes out as GCC alone would make it.

mod device;
mod dump;
pub mod elf;
mod host;
pub mod llvm;
mod runtime;
pub mod wrapper;

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::thread;

use anyhow::{Context, Result, ensure};
use heddle_abi::Image;
use tempfile::TempDir;

use self::device::{Compiled, DeviceLink};
use self::elf::HostProgram;
use self::host::Linker;
use crate::driver::Settings;
use crate::embedded::{self, RUNTIME_LIBRARY};
use crate::report::{self, Reported};
use crate::toolchain::Toolchain;
use crate::{nvidia, process, store};

const STACK_BYTES: usize = 256 << 20;

fn link(linker: Linker, settings: Settings) -> Result<ExitCode> {
    if settings.verbose {
        linker.show();
    }
    if linker.makes_no_program() {
        return Ok(relay(&linker.run()?));
    }
    let mut link = Link::new(linker, settings)?;
    // The phases recurse over nested expressions and call chains, which generated code makes deep.
    let result = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || link.run())?;
        worker.join().ok().context("internal error; HEDDLE_DUMP=FOLDER saves the device code for a bug report")?
    });
    if result.is_err() {
        link.remove_output();
    }
    result
}

struct Link {
    linker: Linker,
    settings: Settings,
    output: PathBuf,
    scratch: TempDir,
    /// Whether `linker` links it.
    has_runtime: bool,
}

impl Link {
    fn new(mut linker: Linker, settings: Settings) -> Result<Link> {
        let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
        let mut output = linker.output();
        if output == Path::new("/dev/null") {
            output = scratch.path().join("discarded");
            linker = linker.with([Path::new("-o"), &output]);
        }
        Ok(Link { linker, settings, output, scratch, has_runtime: false })
    }

    fn run(&mut self) -> Result<ExitCode> {
        if self.link_in_one_pass()? {
            return Ok(ExitCode::SUCCESS);
        }
        let messages = self.link_host()?;
        let status = relay(&messages);
        if !messages.status.success() || !self.output.is_file() {
            return Ok(status);
        }
        let program = HostProgram::read(&self.output)?;
        if program.has_table || has_entries(&program)? {
            self.link_with_device_code(program)?;
        } else if program.launches_regions() && !self.has_runtime {
            eprintln!(
                "heddle: warning: the regions were compiled without Heddle's offloading and will run on the host"
            );
        } else if !program.runtime_calls()?.is_empty() {
            self.link_with_runtime(&program, Vec::new())?;
        }
        Ok(status)
    }

    /// Links as GCC would. If that lacks a function of the runtime, as without `-fopenmp`, links again with it.
    fn link_host(&mut self) -> Result<Output> {
        let output = self.linker.run()?;
        if output.status.success() || self.has_runtime || self.linker.is_static_or_narrow() {
            return Ok(output);
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        if runtime::functions_among(messages.split(|c: char| !c.is_alphanumeric() && c != '_'))?.is_empty() {
            return Ok(output);
        }
        self.add_runtime()?;
        self.linker.run()
    }

    fn add_runtime(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_runtime, true) {
            let folder = embedded::runtime_dir()?;
            let linker = self.linker.with_runtime(&folder.join(RUNTIME_LIBRARY));
            // A RUNPATH yields to LD_LIBRARY_PATH, unlike an RPATH.
            self.linker = linker.with_default("--enable-new-dtags").with([Path::new("-rpath"), &folder]);
        }
        Ok(())
    }

    /// Says whether the guess was right that all device code is in the objects which the command names.
    fn link_in_one_pass(&mut self) -> Result<bool> {
        let is_plain = !self.linker.is_static_or_narrow() && !self.linker.makes_shared_library();
        let foreseen = self.linker.objects_alone().filter(|_| is_plain).map(HostProgram::foresee);
        let Some(foreseen) = foreseen.filter(|it| it.has_table) else { return Ok(false) };
        let toolchain = toolchain()?;
        let mut device = DeviceLink::new(&toolchain, &self.output)?;
        let Ok(imported) = device.import(&foreseen.records, &self.settings)? else { return Ok(false) };
        let compiled = device.compile(imported)?;
        self.link_with_image(&toolchain, &foreseen, &compiled.image, |link, messages| {
            if link.output.is_file() && HostProgram::read(&link.output)?.records != foreseen.records {
                return Ok(false);
            }
            relay(messages);
            compiled.report()?;
            link.remove_exported_code(&toolchain).map(|()| true)
        })
    }

    fn link_with_device_code(&mut self, mut program: HostProgram) -> Result<()> {
        // Were the link interrupted now, make must not find a program without its device code.
        self.remove_output();
        ensure!(!self.linker.is_static_or_narrow(), "a program that offloads cannot be linked with -static or -m32");
        let toolchain = toolchain()?;
        let compiled = self.compile_device_code(&toolchain, &mut program)?;
        compiled.report()?;
        // The first link has shown the linker's warnings already.
        self.link_with_image(&toolchain, &program, &compiled.image, |link, _| link.remove_exported_code(&toolchain))
    }

    /// ptxas checks the image while the linker and then `finish` run.
    fn link_with_image<T>(
        &mut self,
        toolchain: &Toolchain,
        program: &HostProgram,
        image: &Image,
        finish: impl FnOnce(&Link, &Output) -> Result<T>,
    ) -> Result<T> {
        let machine = program.machine.context("only 64-bit programs can offload")?;
        let image_object = self.scratch.path().join("image.o");
        thread::scope(|scope| {
            let check = scope.spawn(|| nvidia::verify(&image.ptx, image.isa));
            store::write(&image_object, elf::image_object(image, machine)?)?;
            let objects = vec![toolchain.object(include_str!("register.c"))?, image_object];
            let messages = self.link_with_runtime(program, objects)?;
            let outcome = finish(self, &messages)?;
            check.join().expect("running ptxas does not panic").map(|()| outcome)
        })
    }

    /// It has served its purpose, but does no harm where there is no objcopy to remove it.
    fn remove_exported_code(&self, toolchain: &Toolchain) -> Result<()> {
        let mut objcopy = Command::new(toolchain.tool("objcopy")?);
        let _ =
            objcopy.args(["--remove-section", heddle_gimple::SECTION]).arg(std::path::absolute(&self.output)?).output();
        Ok(())
    }

    /// A function that only the device calls may be in an archive member that the host's link had no use for.
    fn compile_device_code(&mut self, toolchain: &Toolchain, program: &mut HostProgram) -> Result<Compiled> {
        let mut device = DeviceLink::new(toolchain, &self.output)?;
        let mut requested = BTreeSet::new();
        loop {
            let failure = match device.import(&program.records, &self.settings)? {
                Ok(imported) => return device.compile(imported),
                Err(failure) => failure,
            };
            let wanted: Vec<&String> = failure.missing.iter().filter(|&name| requested.insert(name.clone())).collect();
            self.linker = self.linker.with(wanted.iter().flat_map(|name| ["-u", name]));
            if !wanted.is_empty() && self.link_host()?.status.success() {
                *program = HostProgram::read(&self.output)?;
                self.remove_output();
            } else {
                let _ = report::show(&failure.diagnostics, !self.settings.no_warnings);
                for name in failure.missing.iter().filter(|name| program.imports.contains(name)) {
                    eprintln!(
                        "note: `{name}` comes from a shared library, but device code can use only what is linked \
                         into its own executable or library"
                    );
                }
                return Err(Reported.into());
            }
        }
    }

    fn link_with_runtime(&mut self, program: &HostProgram, mut objects: Vec<PathBuf>) -> Result<Output> {
        if self.linker.makes_shared_library() {
            objects.push(toolchain()?.object(&runtime::forwarders(&program.runtime_calls()?))?);
        }
        self.add_runtime()?;
        let messages = self.linker.with_objects(&objects).run()?;
        if !messages.status.success() {
            relay(&messages);
            return Err(Reported.into());
        }
        Ok(messages)
    }

    fn remove_output(&self) {
        if self.output.is_file() {
            let _ = fs::remove_file(&self.output);
        }
    }
}

fn has_entries(program: &HostProgram) -> Result<bool> {
    Ok(heddle_gimple::read_units(&program.records)?.iter().any(|unit| unit.index.has_entries))
}

fn toolchain() -> Result<Toolchain> {
    Toolchain::of(&env::var_os("COLLECT_GCC").context("GCC did not say which driver it is")?)
}

fn relay(output: &Output) -> ExitCode {
    let _ = io::stdout().write_all(&output.stdout);
    let _ = io::stderr().write_all(&output.stderr);
    process::exit_code(output.status)
}
