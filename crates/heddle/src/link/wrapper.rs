//! What GCC's `-wrapper` runs in place of each subprogram. The compilers get the directive reader, and the linker
//! the device link. Others run unchanged.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use super::host::Linker;
use crate::driver::arguments::Invocation;
use crate::driver::{Settings, compile};
use crate::process;

pub const SUBCOMMAND: &str = "gcc-subprogram";

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON with its commas escaped, since GCC splits the wrapper at them.
    #[arg(long)]
    settings: String,
    /// How many words of `command` are the user's own wrapper.
    #[arg(long, default_value_t = 0)]
    wrapper_words: usize,
    /// Whether `do concurrent` is offloaded.
    #[arg(long)]
    stdpar: bool,
    /// Whether `-fopenacc` is there for the sake of `-fstdpar` alone.
    #[arg(long)]
    implied_openacc: bool,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// The value of `-wrapper`.
pub fn command_line(invocation: &Invocation) -> Result<OsString> {
    let heddle = process::this_program()?.into_os_string();
    ensure!(!heddle.as_bytes().contains(&b','), "GCC cannot run {}, as its path has a comma", heddle.display());
    let settings = serde_json::to_string(&invocation.settings)?.replace('%', "%25").replace(',', "%2C");
    let mut words = vec![heddle, SUBCOMMAND.into(), format!("--settings={settings}").into()];
    let count = |wrapper: &OsString| wrapper.as_bytes().split(|&byte| byte == b',').count();
    words.extend(invocation.wrapper.as_ref().map(|wrapper| format!("--wrapper-words={}", count(wrapper)).into()));
    words.extend(invocation.stdpar.then(|| "--stdpar".into()));
    words.extend(invocation.implies_openacc().then(|| "--implied-openacc".into()));
    words.push("--".into());
    words.extend(invocation.wrapper.clone());
    Ok(words.join(OsStr::new(",")))
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (program, rest) = arguments.command.split_at_checked(arguments.wrapper_words + 1).context("no subprogram")?;
    let name = Path::new(&program[arguments.wrapper_words]).file_name().unwrap_or_default().to_string_lossy();
    let settings: Settings = serde_json::from_str(&arguments.settings.replace("%2C", ",").replace("%25", "%"))?;
    if name == "collect2" || name == "ld" || name.ends_with("-ld") {
        return super::link(Linker::new(program, rest)?, settings);
    }
    if matches!(&*name, "cc1" | "cc1plus" | "f951") {
        let request =
            compile::Request { settings, stdpar: arguments.stdpar, implied_openacc: arguments.implied_openacc };
        return compile::run(program, rest, &request);
    }
    Err(process::replace_with(Command::new(&program[0]).args(&arguments.command[1..])))
}
