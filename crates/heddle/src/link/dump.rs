//! `HEDDLE_DUMP=folder` saves what each pass of the device link changed, and how long it took.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::store;

pub struct Dump {
    /// The folder joined with the program's name, so that the links of one build do not overwrite each other.
    stem: Option<PathBuf>,
    phase_start: Instant,
    times: Vec<String>,
    last_text: String,
}

impl Dump {
    pub fn new(program: &Path) -> Dump {
        let stem =
            env::var_os("HEDDLE_DUMP").map(|folder| Path::new(&folder).join(program.file_name().unwrap_or_default()));
        Dump { stem, phase_start: Instant::now(), times: Vec::new(), last_text: String::new() }
    }

    pub fn is_on(&self) -> bool {
        self.stem.is_some()
    }

    /// Ends a phase that made `text`. The files are numbered in the order of the phases, and one that would
    /// repeat the last is left out.
    pub fn phase(&mut self, name: &str, extension: &str, text: impl FnOnce() -> String) -> Result<()> {
        self.time(name)?;
        let Some(stem) = &self.stem else { return Ok(()) };
        let text = text();
        if text != self.last_text {
            store::write(&stem.with_added_extension(format!("{:02}-{name}.{extension}", self.times.len())), &text)?;
            self.last_text = text;
        }
        self.phase_start = Instant::now();
        Ok(())
    }

    fn time(&mut self, name: &str) -> Result<()> {
        let Some(stem) = &self.stem else { return Ok(()) };
        self.times.push(format!("{name:24}{:9.1} ms\n", self.phase_start.elapsed().as_secs_f64() * 1e3));
        store::write(&stem.with_added_extension("times"), self.times.concat())
    }
}
