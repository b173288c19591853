//! Runs passes over the `.hir` files of a folder.
//!
//! ```text
//! ; pass: first second
//! ; What the file shows.
//! func @before() { … }
//! ; expect:
//! func @after() { … }
//! ```
//!
//! The module is verified before and after each pass. Text that passes return, such as diagnostics, ends the
//! expectation as comments. With `HEDDLE_BLESS=1` in the environment, expectations are rewritten.

use std::error::Error;
use std::fs;
use std::path::Path;

use crate::{Module, parse, verify};

const PASS: &str = "; pass:";
const EXPECT: &str = "; expect:\n";

/// Panics, naming every file that failed. `apply` runs the named pass.
pub fn run(folder: impl AsRef<Path>, mut apply: impl FnMut(&str, &mut Module) -> String) {
    let folder = folder.as_ref();
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a readable folder").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "hir"));
    paths.sort();
    assert!(!paths.is_empty(), "no .hir files in {}", folder.display());
    let failure = |path: &_| check(path, &mut apply).err().map(|error| format!("{}: {error}", Path::display(path)));
    let failures: Vec<String> = paths.iter().map(|path| path.as_path()).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn check(path: &Path, apply: &mut impl FnMut(&str, &mut Module) -> String) -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(path)?;
    let (input, expected) = text.split_once(EXPECT).unwrap_or((&text, ""));
    let actual = outcome(input, apply)?;
    if actual == expected {
        return Ok(());
    }
    if std::env::var_os("HEDDLE_BLESS").is_some_and(|value| value == "1") {
        return Ok(fs::write(path, format!("{input}{EXPECT}{actual}"))?);
    }
    let alike = actual.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    let line = input.lines().count() + alike + 2;
    Err(format!("differs from line {line} on (HEDDLE_BLESS=1 accepts it):\n{actual}").into())
}

fn outcome(input: &str, apply: &mut impl FnMut(&str, &mut Module) -> String) -> Result<String, Box<dyn Error>> {
    let passes = input.lines().find_map(|line| line.strip_prefix(PASS)).ok_or("no `; pass:` line")?;
    let mut module = parse(input)?;
    verify(&module).map_err(|error| format!("invalid input: {error}"))?;
    let mut remarks = String::new();
    for pass in passes.split([' ', ',']).filter(|pass| !pass.is_empty()) {
        remarks.extend(apply(pass, &mut module).lines().map(|line| format!("; {line}\n")));
        verify(&module).map_err(|error| format!("invalid after {pass}: {error}\n{module}"))?;
    }
    Ok(format!("{module}{remarks}"))
}
