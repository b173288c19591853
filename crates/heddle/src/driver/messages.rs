//! Prints the directive reader's diagnostics in GCC's form, which editors and build tools know.

use std::fs;

use heddle_directives::{Diagnostic, Position, Severity};

use super::compiler_line::CompilerLine;

/// A directive has at most this many continuation lines in which to look for a word.
const LINES_SEARCHED: usize = 20;

/// Returns whether there was an error.
pub fn show(diagnostics: &[Diagnostic], line: &CompilerLine) -> bool {
    let mut has_failed = false;
    for diagnostic in diagnostics {
        let is_error = match diagnostic.severity {
            Severity::Error => true,
            _ if line.has("-w") => continue,
            Severity::Extension => line.has("-pedantic-errors"),
            Severity::Warning => false,
        };
        eprint!("{}", render(diagnostic, if is_error { "error" } else { "warning" }));
        has_failed |= is_error;
    }
    has_failed
}

fn render(diagnostic: &Diagnostic, severity: &str) -> String {
    let Position { file, line, column, .. } = &diagnostic.position;
    let found = locate(&diagnostic.position);
    let (line, column) =
        found.as_ref().map_or((*line as usize, *column as usize), |(line, column, _)| (*line, *column));
    let place = format!("{}:{line}:{column}", file.display());
    let mut text = format!("{place}: {severity}: {}\n", diagnostic.message);
    if let Some((_, _, source)) = found {
        let marks = "~".repeat(diagnostic.position.word.len().saturating_sub(1));
        text += &format!("{line:5} | {}\n      | {:>column$}{marks}\n", source.replace('\t', " "), '^');
    }
    text + &diagnostic.help.as_ref().map_or(String::new(), |help| format!("{place}: note: {help}\n"))
}

/// The line, the column and the text in the user's file. The preprocessor joins a pragma's lines and drops its blanks.
fn locate(position: &Position) -> Option<(usize, usize, String)> {
    fs::metadata(&position.file).ok().filter(fs::Metadata::is_file)?;
    let source = fs::read(&position.file).ok()?;
    let source = String::from_utf8_lossy(&source);
    let (number, column) = (position.line as usize, position.column as usize);
    let lines: Vec<&str> = source.lines().skip(number.checked_sub(1)?).take(LINES_SEARCHED).collect();
    let first = *lines.first()?;
    if first.get(column - 1..).is_some_and(|rest| rest.starts_with(&position.word)) {
        return Some((number, column, first.to_owned()));
    }
    let count = lines.iter().take_while(|line| line.ends_with('\\')).count() + 1;
    let search = |(n, line): (usize, &&str)| Some((number + n, line.find(&position.word)? + 1, (*line).to_owned()));
    lines.iter().take(count).enumerate().find_map(search).or(Some((number, column, first.to_owned())))
}
