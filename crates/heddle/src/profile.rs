//! `heddle profile`: sets the runtime's variables, and runs the program.

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};

use crate::process;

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
    program.envs(arguments.log.then_some(("HEDDLE_LOG", "1")));
    for (variable, file) in [("HEDDLE_PROFILE_JSON", arguments.json), ("HEDDLE_PROFILE_TRACE", arguments.trace)] {
        let Some(file) = file.map(path::absolute).transpose()? else { continue };
        // Better now than after a long run.
        ensure!(file.parent().is_some_and(|folder| folder.is_dir()), "the folder of {} does not exist", file.display());
        program.env(variable, file);
    }
    Err(process::replace_with(&mut program))
}
