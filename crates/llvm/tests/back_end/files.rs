//! Each file of `files/` is IR, with comments that say what its PTX holds.
//!
//! `; target: 35 60` holds for the lines below it. `; has: TEXT`, `; once: TEXT` and `; lacks: TEXT` look for text,
//! in which a space stands for any white space. `; in turn: A B A` looks for instructions that start so, one after
//! the other but for those of other kinds.

use std::error::Error;
use std::fs;
use std::path::Path;

use heddle_llvm::Target;

fn has_in_turn(ptx: &str, wanted: &str) -> bool {
    let wanted = Vec::from_iter(wanted.split(' '));
    let kind = |word: &str| wanted.iter().copied().find(|start| word.starts_with(start));
    Vec::from_iter(ptx.split_whitespace().filter_map(kind)).windows(wanted.len()).any(|it| it == wanted)
}

fn check(path: &Path) -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(path)?;
    let module = heddle_ir::parse(&text)?;
    let mut ptx = crate::compile(&module, Target::default())?;
    for (key, value) in text.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(": ")) {
        let count = Vec::from_iter(ptx.split_whitespace()).join(" ").matches(value).count();
        match (key, count) {
            ("target", _) => {
                let (isa, version) = value.split_once(' ').ok_or("a target has two numbers")?;
                ptx = crate::compile(&module, Target::new(Some(isa.parse()?), Some(version.parse()?))?)?;
            }
            ("in turn", _) if !has_in_turn(&ptx, value) => Err(format!("not in turn: {value}\n{ptx}"))?,
            ("has", 0) | ("once", 0 | 2..) | ("lacks", 1..) => Err(format!("not so: {key}: {value}\n{ptx}"))?,
            _ => {}
        }
    }
    Ok(())
}

#[test]
fn files() {
    let mut failures = String::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/back_end/files")).unwrap() {
        let path = entry.unwrap().path();
        if let Err(error) = check(&path) {
            failures += &format!("{}: {error}\n", path.display());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
