//! `heddle test`: a parallel runner for tests written with DejaGnu's `dg-` directives.

mod execute;
mod expected;
mod plan;
mod report;
mod selector;
mod session;
mod suite;
mod tcl;

use std::env;
use std::fs;
use std::num::NonZero;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::execute::Tools;
use crate::expected::ExpectedFailures;
use crate::report::Record;
use crate::session::{Prepared, Session, in_parallel};
use crate::suite::Test;

const TORTURE_OPTIONS: [&str; 3] = ["-O0", "-O2", "-O3 -funroll-loops -fpeel-loops -ftracer -finline-functions"];
const LIBRARIES: &str = "lib";
const MANIFEST: &str = "manifest.json";
const MANIFEST_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// Tests, and folders to search for them
    #[arg(value_name = "PATH", required_unless_present = "run_built")]
    paths: Vec<PathBuf>,
    /// Run only the tests that FILE names, one on a line, relative to PATH
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// Compiler flags; repeat it to test several sets [default: -O2]
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Test at -O0, at -O2, and at -O3 with unrolling, peeling and tail duplication
    #[arg(long)]
    torture: bool,
    /// Run each executable once on each of these [default: cuda if there is a GPU, else virtual]
    #[arg(long, env = "HEDDLE_DEVICE", value_delimiter = ',', value_parser = ["cuda", "virtual", "host"])]
    device: Vec<String>,
    /// Lines of the form `TEST [DEVICE] [OPTION]: REASON`
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Keep each test's commands and output, and the results in heddle.sum
    #[arg(long, value_name = "FOLDER")]
    logs: Option<PathBuf>,
    /// The time that one run may take
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    timeout: NonZero<u32>,
    /// How many tests at once [default: the number of cores]
    #[arg(long, short)]
    jobs: Option<NonZero<usize>>,
    /// The C compiler; g++ and gfortran are named after it
    #[arg(long, value_name = "NAME", default_value = "gcc")]
    gcc: PathBuf,
    /// Build with GCC's own offloading instead of Heddle's
    #[arg(long)]
    stock: bool,
    /// Run each executable through this command, such as "heddle check"
    #[arg(long, value_name = "COMMAND", default_value = "", hide_default_value = true)]
    launcher: String,
    /// Only build, and keep the executables in FOLDER for --run-built
    #[arg(long, value_name = "FOLDER")]
    build_only: Option<PathBuf>,
    /// Run what --build-only left in FOLDER; this needs no compiler
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["paths", "build_only", "list", "options", "torture"])]
    run_built: Option<PathBuf>,
    /// Do not list the tests that pass
    #[arg(long, short)]
    quiet: bool,
}

/// What the runner needs to know of Heddle and this machine.
pub struct Installation {
    pub heddle: PathBuf,
    pub runtime_dir: PathBuf,
    pub virtual_driver_dir: PathBuf,
    pub has_gpu: bool,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    tests: Vec<Prepared>,
}

/// Fails if any result is unexpected.
pub fn run(arguments: Arguments, installation: Installation) -> Result<ExitCode> {
    let session = arguments.session(installation)?;
    let records = match (&arguments.build_only, &arguments.run_built) {
        (Some(folder), _) => build_only(&arguments, &session, &create_folder(folder)?)?,
        (_, Some(folder)) => run_built(&arguments, &session, &path::absolute(folder)?)?,
        _ => build_and_run(&arguments, &session)?,
    };
    let summary = report::summary(&records);
    print!("{summary}");
    if let Some(folder) = &arguments.logs {
        write(
            &folder.join("heddle.sum"),
            records.iter().map(|record| format!("{record}\n")).collect::<String>() + &summary,
        )?;
    }
    if let Some(path) = &arguments.junit {
        write(path, report::junit(&records)?)?;
    }
    let all_expected = records.iter().all(|record| record.outcome.verdict.is_expected());
    Ok(if all_expected { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn build_and_run(arguments: &Arguments, session: &Session) -> Result<Vec<Record>> {
    arguments.for_each_build(|test, options, number| {
        let folder = tempfile::tempdir()?;
        let mut records = Vec::new();
        for prepared in session.prepare(test, options, folder.path(), number)? {
            records.extend(session.run(&prepared, folder.path())?);
        }
        Ok(records)
    })
}

fn build_only(arguments: &Arguments, session: &Session, folder: &Path) -> Result<Vec<Record>> {
    let built = arguments.for_each_build(|test, options, number| {
        let prepared = session.prepare(test, options, folder, number)?.into_iter();
        prepared.map(|prepared| Ok((session.record_build(&prepared)?, prepared))).collect()
    })?;
    let (records, tests) = built.into_iter().unzip();
    let libraries = create_folder(&folder.join(LIBRARIES))?;
    for library in Tools::compiler_libraries(&session.tools.gcc) {
        let copied = fs::copy(&library, libraries.join(library.file_name().unwrap_or_default()));
        copied.with_context(|| format!("cannot copy {} to {}", library.display(), libraries.display()))?;
    }
    write(&folder.join(MANIFEST), serde_json::to_vec(&Manifest { version: MANIFEST_VERSION, tests })?)?;
    Ok(records)
}

fn run_built(arguments: &Arguments, session: &Session, folder: &Path) -> Result<Vec<Record>> {
    let path = folder.join(MANIFEST);
    let manifest = serde_json::from_str::<Manifest>(&suite::read_text(&path)?).ok();
    let manifest = manifest.filter(|manifest| manifest.version == MANIFEST_VERSION);
    let manifest = manifest.with_context(|| format!("{} is damaged, or from another version", path.display()))?;
    let records = in_parallel(&manifest.tests, arguments.threads(), |_, prepared| session.run(prepared, folder))?;
    ensure!(!records.is_empty(), "nothing in {} was built for {}", folder.display(), session.devices.join(" or "));
    Ok(records)
}

impl Arguments {
    fn session(&self, installation: Installation) -> Result<Session> {
        let default_device = if installation.has_gpu { "cuda" } else { "virtual" };
        // Executables built on another machine name a runtime folder that this one lacks.
        let given = env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
        let built = self.run_built.as_ref().map(|folder| path::absolute(folder.join(LIBRARIES))).transpose()?;
        let folders = given.iter().flat_map(env::split_paths).chain([installation.runtime_dir]).chain(built);
        let tools = Tools {
            heddle: (!self.stock).then_some(installation.heddle),
            gcc: if self.gcc.components().count() > 1 { path::absolute(&self.gcc)? } else { self.gcc.clone() },
            launcher: tcl::words(&self.launcher)?,
            library_dirs: folders.collect(),
            virtual_driver_dir: installation.virtual_driver_dir,
            timeout: self.timeout.get().into(),
        };
        Ok(Session {
            tools,
            devices: if self.device.is_empty() { vec![default_device.into()] } else { self.device.clone() },
            has_gpu: installation.has_gpu,
            expected: self.expected_failures.as_deref().map(ExpectedFailures::read).transpose()?.unwrap_or_default(),
            logs: self.logs.as_deref().map(create_folder).transpose()?,
            quiet: self.quiet,
        })
    }

    /// Calls `work` with each test, each set of options, and a number for the pair.
    fn for_each_build<R: Send>(&self, work: impl Fn(&Test, &str, usize) -> Result<Vec<R>> + Sync) -> Result<Vec<R>> {
        let mut sets = if self.torture { TORTURE_OPTIONS.to_vec() } else { Vec::new() };
        sets.extend(self.options.iter().map(String::as_str));
        if sets.is_empty() {
            sets.push("-O2");
        }
        let tests = suite::find(&self.paths, self.list.as_deref())?;
        let builds: Vec<_> = tests.iter().flat_map(|test| sets.iter().map(move |options| (test, options))).collect();
        in_parallel(&builds, self.threads(), |number, (test, options)| work(test, options, number))
    }

    fn threads(&self) -> usize {
        self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }
}

/// Returns its absolute path.
fn create_folder(folder: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(path::absolute(folder)?)
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
