//! Make's rules for a Fortran file that was rewritten.
//!
//! The preprocessor's run knows the headers, the reader the `include` lines, and the compiler's run the modules. Their
//! rules are written one after the other.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::compiler_line::CompilerLine;

/// The options that ask for rules.
pub const REQUESTS: &str = "-M -MM -MD -MMD";
pub const OPTIONS: &str = "-M -MM -MD -MMD -MF* -MG -MP -MQ* -MT*";

/// Adds to what the compiler has written: the preprocessor's rules, and one for each included file.
pub fn append(line: &CompilerLine, mut rules: Vec<u8>, included: &[PathBuf]) -> Result<()> {
    let targets = rules.split_inclusive(|&byte| byte == b':').next().unwrap_or_default().to_vec();
    for path in included {
        let name: Vec<u8> = path.as_os_str().as_bytes().iter().flat_map(|&byte| escaped(byte)).collect();
        rules.extend([&targets[..], b" ", &name, b"\n"].concat());
        if line.has("-MP") {
            rules.extend([&name[..], b":\n"].concat());
        }
    }
    let last = |option| line.values(option).last();
    match last("-MF").or(last("-MD")).or(last("-MMD")).filter(|&path| path != "-") {
        Some(path) => OpenOptions::new().append(true).open(path).and_then(|mut file| file.write_all(&rules)),
        None => io::stdout().write_all(&rules),
    }
    .context("cannot write the dependencies")
}

fn escaped(byte: u8) -> Vec<u8> {
    match byte {
        b' ' | b'#' => vec![b'\\', byte],
        b'$' => b"$$".to_vec(),
        _ => vec![byte],
    }
}
