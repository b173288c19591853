//! `heddle check`: runs a program on the virtual GPU, whose checker logs findings, and reports them when it ends.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};
use heddle_findings::{LOG_VARIABLE, SEED_VARIABLE};

use crate::scratch::Scratch;
use crate::{embedded, process};

#[derive(clap::Args)]
pub struct Arguments {
    /// Chooses the order in which threads run
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also write the findings to FILE as JSON (`-` for standard output)
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let folder = Scratch::new()?;
    let log = path::absolute(folder.path().join("findings"))?;
    let status = run_program(&arguments, &log)?;
    let signal = status.signal();
    let status = status.code().or(signal.map(|signal| 128 + signal)).unwrap_or(1) as u8;

    // The driver makes the log when it is first used.
    let findings = match fs::read(&log) {
        Ok(log) => {
            heddle_findings::read_log(&String::from_utf8_lossy(&log)).context("the log of findings is damaged")?
        }
        Err(_) => {
            eprintln!("heddle: warning: the program did not use the virtual GPU, so nothing was checked");
            Vec::new()
        }
    };
    // The check of a program that did not finish has not shown it to be free of bugs.
    if signal.is_none() || !findings.is_empty() {
        eprint!("{}", heddle_findings::text(&findings, arguments.seed));
    }
    if let Some(signal) = signal {
        let name = signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), String::from);
        eprintln!("heddle: error: {name} ended the program, so the check is incomplete");
        if findings.is_empty() && [libc::SIGSEGV, libc::SIGBUS].contains(&signal) {
            eprintln!("help: the fault is in the host's code; -fsanitize=address or a debugger can find it");
        }
    }
    if let Some(path) = &arguments.json {
        let json = heddle_findings::json(&findings, arguments.seed, status);
        let written =
            if path == Path::new("-") { io::stdout().write_all(json.as_bytes()) } else { fs::write(path, json) };
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(if findings.is_empty() { status.into() } else { ExitCode::FAILURE })
}

fn run_program(arguments: &Arguments, log: &Path) -> Result<ExitStatus> {
    // A program built by GCC's own offloading looks for the driver by name, and its folder may have any name.
    let driver = log.with_file_name("libcuda.so.1");
    let virtual_driver = path::absolute(embedded::virtual_driver()?)?;
    symlink(&virtual_driver, &driver).context("cannot link to the virtual GPU")?;
    let inherited = env::var_os("LD_LIBRARY_PATH").filter(|folders| !folders.is_empty());
    let folders = driver.parent().map(Path::to_owned).into_iter().chain(inherited.iter().flat_map(env::split_paths));
    let has_virtual_devices =
        env::var("HEDDLE_DEVICE").is_ok_and(|list| list.split(',').all(|it| it.trim() == "virtual"));

    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]).env("LD_LIBRARY_PATH", env::join_paths(folders)?);
    command.env(LOG_VARIABLE, log).env(SEED_VARIABLE, arguments.seed.to_string());
    if !has_virtual_devices {
        command.env("HEDDLE_DEVICE", "virtual");
    }
    // A program with a runtime of its own has no virtual GPU beside it.
    command.env("HEDDLE_VIRTUAL_DRIVER", virtual_driver);
    process::supervise(&mut command)
}
