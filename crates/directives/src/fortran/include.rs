//! Replaces `include` lines by their files, which may hold directives.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use crate::source::{self, Line, Source};
use crate::{Form, Options, text};

/// Returns the files. A line whose file cannot be read, or includes itself, stays for GCC to report.
pub fn expand_includes(source: &mut Source, form: Form, options: &Options) -> Vec<PathBuf> {
    let mut expander = Expander { form, options, lines: Vec::new(), open: Vec::new(), included: Vec::new() };
    expander.add(std::mem::take(&mut source.lines));
    source.lines = expander.lines;
    expander.included
}

struct Expander<'a> {
    form: Form,
    options: &'a Options,
    lines: Vec<Line>,
    open: Vec<PathBuf>,
    included: Vec<PathBuf>,
}

impl Expander<'_> {
    fn add(&mut self, lines: Vec<Line>) {
        for line in lines {
            let Some((path, contents)) = self.file_of(&line.text) else {
                self.lines.push(line);
                continue;
            };
            let file = Source::read(path.as_os_str().as_bytes(), &contents);
            let marker = |text| Line { text, file: line.file.clone(), number: line.number, is_marker: true };
            self.lines.push(marker(format!("# 1 {} 1", file.name)));
            if !self.included.contains(&path) {
                self.included.push(path.clone());
            }
            self.open.push(path);
            self.add(file.lines);
            self.open.pop();
            self.lines.push(marker(format!("# {} {} 2", line.number.saturating_add(1), line.file)));
        }
    }

    fn file_of(&self, line: &str) -> Option<(PathBuf, Vec<u8>)> {
        let line = line.trim_start();
        let conditional = line.strip_prefix("!$ ").filter(|_| self.options.openmp || self.options.openmp_simd);
        let line = conditional.unwrap_or(line).trim_start();
        line.get(..1).filter(|first| first.eq_ignore_ascii_case("i"))?;
        let squeezed = text::squeeze(line);
        let quoted = squeezed.strip_prefix("include")?;
        let quote = quoted.chars().next().filter(|c| matches!(c, '"' | '\''))?;
        let (name, rest) = quoted[1..].split_once(quote)?;
        let is_whole_line = rest.is_empty() || rest.starts_with('!') || self.form.is_fixed;
        let name = PathBuf::from(OsString::from_vec(source::encode(name)));
        let path = self.options.include_folders.iter().map(|folder| folder.join(&name)).find(|path| path.is_file())?;
        let contents = fs::read(&path).ok().filter(|_| is_whole_line && !self.open.contains(&path))?;
        Some((path.strip_prefix(".").map_or(path.clone(), PathBuf::from), contents))
    }
}
