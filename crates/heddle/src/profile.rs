//! `heddle profile`: sets the runtime's variables, and runs the program.

use std::ffi::OsString;
use std::fs;
use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::process;
use crate::scratch::Scratch;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the figures to this file as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a timeline for Perfetto to this file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print each launch and transfer as it happens
    #[arg(long)]
    log: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut program = Command::new(&arguments.command[0]);
    program.args(&arguments.command[1..]).env("HEDDLE_PROFILE", "1");
    // Each program of the run signs in here, and so learns which files are its own.
    let roll = Scratch::new()?;
    program.env("HEDDLE_PROFILE_ROLL", roll.path());
    program.envs(arguments.log.then_some(("HEDDLE_LOG", "1")));
    for (variable, file) in [("HEDDLE_PROFILE_JSON", arguments.json), ("HEDDLE_PROFILE_TRACE", arguments.trace)] {
        let Some(file) = file.map(path::absolute).transpose()? else { continue };
        // Better now than after a long run.
        ensure!(file.parent().is_some_and(|folder| folder.is_dir()), "the folder of {} does not exist", file.display());
        // An earlier run's figures must not pass for this one's.
        if file.symlink_metadata().is_ok_and(|old| old.is_file()) {
            fs::remove_file(&file).with_context(|| format!("cannot replace {}", file.display()))?;
        }
        program.env(variable, file);
    }
    let status = process::supervise(&mut program)?;
    if fs::read_dir(roll.path())?.next().is_none() {
        eprintln!("heddle: warning: no program on this machine left a profile");
        eprintln!("help: a program leaves one if `heddle` linked it, it has directives, and no signal ends it");
    }
    Ok(process::exit_code(status))
}
