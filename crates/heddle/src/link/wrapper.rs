//! What GCC's `-wrapper` runs in place of each subprogram. All but the linker run unchanged.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use super::host::Linker;
use crate::driver::Settings;
use crate::driver::arguments::Invocation;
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
    words.push("--".into());
    words.extend(invocation.wrapper.clone());
    Ok(words.join(OsStr::new(",")))
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (program, rest) = arguments.command.split_at_checked(arguments.wrapper_words + 1).context("no subprogram")?;
    let name = Path::new(&program[arguments.wrapper_words]).file_name().unwrap_or_default().to_string_lossy();
    if name == "collect2" || name == "ld" || name.ends_with("-ld") {
        let settings: Settings = serde_json::from_str(&arguments.settings.replace("%2C", ",").replace("%25", "%"))?;
        return super::link(Linker::new(program, rest)?, settings);
    }
    Err(process::replace_with(Command::new(&program[0]).args(&arguments.command[1..])))
}
