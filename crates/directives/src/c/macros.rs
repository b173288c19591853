//! Macros in the pragmas that some GCC does not know, and so does not expand.
//!
//! The preprocessor is shown those pragmas as plain text, among the file's macro definitions.

use crate::source::{decode, encode};

const UNKNOWN: [&str; 7] = [
    "#pragma acc set",
    "#pragma acc init",
    "#pragma acc shutdown",
    "#pragma omp declare mapper",
    "#pragma omp begin declare target",
    "#pragma omp metadirective",
    "#pragma omp begin metadirective",
];
/// Starts each pragma in the plain text.
const STAND_IN: &str = "__heddle_pragma ";

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// The pragma's name and its clauses.
fn unknown(line: &[u8]) -> Option<(&'static str, String)> {
    let line = line.starts_with(b"#pragma ").then(|| decode(line).split_whitespace().collect::<Vec<_>>().join(" "))?;
    UNKNOWN
        .into_iter()
        .find_map(|name| Some((name, line.strip_prefix(name).filter(|rest| rest.starts_with([' ', '(']))?.to_owned())))
}

pub fn has_unexpanded_pragmas(preprocessed: &[u8]) -> bool {
    lines(preprocessed).any(|line| unknown(line).is_some())
}

/// `with_definitions` is the output of `-E -dD`.
pub fn pragmas_as_text(with_definitions: &[u8]) -> Vec<u8> {
    let shown = |line: &[u8]| match unknown(line) {
        Some((_, clauses)) => encode(&format!("{STAND_IN}{clauses}\n")),
        None if line.starts_with(b"#define ") || line.starts_with(b"#undef ") => line.to_vec(),
        None => Vec::new(),
    };
    lines(with_definitions).flat_map(shown).collect()
}

/// `expanded` is what the preprocessor made of [`pragmas_as_text`].
pub fn with_expanded_pragmas(preprocessed: &[u8], expanded: &[u8]) -> Vec<u8> {
    let mut clauses = lines(expanded).filter_map(|line| line.strip_prefix(STAND_IN.as_bytes()));
    let replace = |line: &[u8]| {
        let pragma = unknown(line).and_then(|(name, _)| Some([name.as_bytes(), b" ", clauses.next()?].concat()));
        pragma.unwrap_or_else(|| line.to_vec())
    };
    lines(preprocessed).flat_map(replace).collect()
}
