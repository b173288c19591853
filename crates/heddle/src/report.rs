//! Shows the compiler's diagnostics to the programmer.

use std::fs;
use std::io::{self, IsTerminal};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anyhow::Result;
use heddle_ir::{Diagnostic, Severity, SourcePlace};

/// A failure whose messages are on the screen already.
#[derive(Debug)]
pub struct Reported;

impl std::fmt::Display for Reported {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("the device link failed")
    }
}

impl std::error::Error for Reported {}

/// Prints the errors and warnings. Fails if there is an error.
pub fn show(diagnostics: &[Diagnostic], warnings: bool) -> Result<()> {
    let renderer = if io::stderr().is_terminal() { Renderer::styled() } else { Renderer::plain() };
    for diagnostic in distinct(diagnostics) {
        match diagnostic.severity {
            Severity::Error => eprintln!("{}", render(diagnostic, Level::ERROR, &renderer)),
            Severity::Warning if warnings => eprintln!("{}", render(diagnostic, Level::WARNING, &renderer)),
            _ => {}
        }
    }
    let failed = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    if failed { Err(Reported.into()) } else { Ok(()) }
}

/// One line for each remark, in source order and in the form of GCC's `-fopt-info`.
pub fn remarks(diagnostics: &[Diagnostic]) -> String {
    let mut remarks = distinct(diagnostics);
    remarks.retain(|diagnostic| diagnostic.severity == Severity::Remark);
    remarks.sort_by_key(|remark| (&remark.place.file, remark.place.line));
    let line = |place: &SourcePlace, kind, message| {
        format!("{}:{}:{}: {kind}: {message}\n", place.file, place.line, place.column.max(1))
    };
    let mut text = String::new();
    for remark in remarks {
        text += &line(&remark.place, "optimized", &remark.message);
        text.extend(remark.notes.iter().map(|(place, message)| line(place, "note", message)));
    }
    text
}

/// Templates and inlining repeat a diagnostic.
fn distinct(diagnostics: &[Diagnostic]) -> Vec<&Diagnostic> {
    let mut seen = std::collections::HashSet::new();
    diagnostics.iter().filter(|diagnostic| seen.insert(format!("{diagnostic:?}"))).collect()
}

fn render(diagnostic: &Diagnostic, level: Level, renderer: &Renderer) -> String {
    let main = with_place(Group::with_title(level.primary_title(&diagnostic.message)), &diagnostic.place);
    let note = |(place, message): &'_ (SourcePlace, String)| {
        with_place(Group::with_title(Level::NOTE.primary_title(message.clone())), place)
    };
    let groups: Vec<Group> = [main].into_iter().chain(diagnostic.notes.iter().map(note)).collect();
    renderer.render(&groups)
}

/// Adds the source line, or only its place if the file cannot be read from where the link runs.
fn with_place<'a>(group: Group<'a>, place: &SourcePlace) -> Group<'a> {
    if place.file.is_empty() {
        return group;
    }
    let Some(text) = source_line(place) else {
        let origin = Origin::path(place.file.clone());
        return group.element(if place.line == 0 { origin } else { origin.line(place.line as usize) });
    };
    let indent = text.len() - text.trim_start().len();
    let start = text.floor_char_boundary((place.column as usize).saturating_sub(1).max(indent));
    let snippet = Snippet::source(text).line_start(place.line as usize).path(place.file.clone());
    group.element(snippet.annotation(AnnotationKind::Primary.span(start..start)))
}

fn source_line(place: &SourcePlace) -> Option<String> {
    fs::metadata(&place.file).ok().filter(fs::Metadata::is_file)?;
    let source = fs::read(&place.file).ok()?;
    String::from_utf8_lossy(&source).lines().nth(place.line.checked_sub(1)? as usize).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(severity: Severity, file: &str, line: u32, message: &str) -> Diagnostic {
        let place = SourcePlace { file: file.into(), line, column: 5 };
        Diagnostic { severity, place, message: message.into(), notes: Vec::new() }
    }

    #[test]
    fn an_error_shows_its_source_line_if_the_file_is_there() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "one\r\n// é é\r\n").unwrap();
        let shown = |file| render(&at(Severity::Error, file, 2, "bad"), Level::ERROR, &Renderer::plain());
        assert!(shown(file.path().to_str().unwrap()).contains("2 | // é é\n"));
        assert!(shown("gone.c").contains("gone.c:2"));
    }

    #[test]
    fn remarks_come_once_and_in_source_order() {
        let [late, early] = [(9, "late"), (3, "early")].map(|(line, text)| at(Severity::Remark, "a.c", line, text));
        let text = remarks(&[late.clone(), early, at(Severity::Warning, "a.c", 1, "other"), late]);
        assert_eq!(text, "a.c:3:5: optimized: early\na.c:9:5: optimized: late\n");
    }
}
