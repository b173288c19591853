//! The arguments that GCC's driver gives to `cc1`, `cc1plus` or `f951`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use heddle_directives::Form;

use super::arguments::TAKE_A_VALUE;
use super::response;

/// Here these too have a value in the next word.
const TAKE_A_VALUE_HERE: &str = "-MD -MMD -imultiarch -auxbase -auxbase-strip --output-pch";

/// An option with its value if that is a word of its own, or the input file.
#[derive(Clone)]
struct Argument {
    word: OsString,
    value: Option<OsString>,
}

impl Argument {
    fn is_input(&self) -> bool {
        self.word == "-" || !self.word.as_bytes().starts_with(b"-")
    }

    /// A pattern that ends with `*` matches any word that starts so.
    fn matches(&self, patterns: &str) -> bool {
        patterns.split(' ').any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => self.word.as_bytes().starts_with(start.as_bytes()),
            None => self.word == pattern,
        })
    }
}

#[derive(Clone)]
pub struct CompilerLine(Vec<Argument>);

impl CompilerLine {
    pub fn parse(words: &[OsString]) -> Result<CompilerLine> {
        let words = words.iter().map(|word| response::expand(word)).collect::<Result<Vec<_>>>()?.concat();
        let (mut words, mut arguments) = (words.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let has_value = TAKE_A_VALUE.split(' ').chain(TAKE_A_VALUE_HERE.split(' ')).any(|option| word == option);
            arguments.push(Argument { word, value: has_value.then(|| words.next()).flatten() });
        }
        Ok(CompilerLine(arguments))
    }

    pub fn words(&self) -> impl Iterator<Item = &OsString> {
        self.0.iter().flat_map(|argument| [&argument.word].into_iter().chain(&argument.value))
    }

    pub fn has(&self, patterns: &str) -> bool {
        self.0.iter().any(|argument| argument.matches(patterns))
    }

    /// The last option that matches, since that one counts.
    pub fn last(&self, patterns: &str) -> Option<&str> {
        self.0.iter().rfind(|argument| argument.matches(patterns))?.word.to_str()
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.last(&format!("-f{flag} -fno-{flag}")).is_some_and(|option| !option.starts_with("-fno-"))
    }

    /// The values of an option, whether joined to it or not.
    pub fn values(&self, option: &str) -> impl Iterator<Item = &OsStr> {
        self.0.iter().filter_map(move |argument| {
            let joined = argument.word.as_bytes().strip_prefix(option.as_bytes())?;
            let joined = OsStr::from_bytes(joined.strip_prefix(b"=").unwrap_or(joined));
            argument.value.as_deref().filter(|_| joined.is_empty()).or((!joined.is_empty()).then_some(joined))
        })
    }

    pub fn input(&self) -> Option<&Path> {
        self.0.iter().find(|argument| argument.is_input()).map(|argument| Path::new(&argument.word))
    }

    pub fn set_input(&mut self, path: &str) {
        self.0.iter_mut().filter(|argument| argument.is_input()).for_each(|argument| argument.word = path.into());
    }

    pub fn remove(&mut self, patterns: &str) {
        self.0.retain(|argument| !argument.matches(patterns));
    }

    pub fn push(&mut self, word: impl Into<OsString>) {
        self.0.push(Argument { word: word.into(), value: None });
    }

    /// Adds an option and its value before the first of its kind.
    pub fn put_first(&mut self, option: &str, value: impl Into<OsString>) {
        let first = self.0.iter().position(|argument| argument.word == option).unwrap_or(self.0.len());
        self.0.insert(first, Argument { word: option.into(), value: Some(value.into()) });
    }

    pub fn fortran_form(&self, gcc_major: u32) -> Form {
        let extension = self.input().and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
        let is_fixed = match self.last("-ffixed-form -ffree-form") {
            Some(option) => option == "-ffixed-form",
            None => ["f", "for", "ftn", "fpp", "fi"].iter().any(|&fixed| extension == fixed),
        };
        let (option, usual) = match (is_fixed, gcc_major) {
            (true, _) => ("-ffixed-line-length-", 72),
            (false, ..14) => ("-ffree-line-length-", 132),
            (false, _) => ("-ffree-line-length-", 10_000),
        };
        let given = self.last(&format!("{option}*")).map(|word| word[option.len()..].parse().unwrap_or(0));
        Form { is_fixed, line_length: given.map_or(usual, |length| if length < 7 { usize::MAX } else { length }) }
    }

    /// In the order in which gfortran searches them.
    pub fn fortran_include_folders(&self) -> Vec<PathBuf> {
        let own = self.input().and_then(Path::parent).filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let named = ["-I", "-J", "-fintrinsic-modules-path"].into_iter().flat_map(|option| self.values(option));
        [own].into_iter().chain(named.map(Path::new)).map(PathBuf::from).collect()
    }
}
