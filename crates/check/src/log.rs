//! Writes findings out as they are made, and counts their repeats.

use std::io::Write;

use heddle_findings::{Finding, Key};
use heddle_vgpu::listener::Site;
use rustc_hash::FxHashMap;

use crate::gcc;

/// Tells a repeat within one launch or copy, without the cost of describing it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signature {
    pub check: &'static str,
    pub sites: [Site; 2],
    /// The address of the allocation.
    pub memory: u64,
}

struct Entry {
    /// Its count is of the repeats that the log lacks.
    finding: Finding,
    written: u64,
    is_expected: bool,
}

pub struct Log {
    output: Box<dyn Write + Send>,
    entries: Vec<Entry>,
    by_key: FxHashMap<Key, usize>,
    by_signature: FxHashMap<Signature, usize>,
}

impl Log {
    pub fn new(output: Box<dyn Write + Send>) -> Log {
        Log { output, entries: Vec::new(), by_key: FxHashMap::default(), by_signature: FxHashMap::default() }
    }

    /// Sites mean something else in another kernel.
    pub fn forget_signatures(&mut self) {
        self.by_signature.clear();
    }

    pub fn report(&mut self, finding: Finding) {
        let index = self.enter(finding);
        self.count(index);
    }

    pub fn has(&self, problem: &heddle_findings::Problem) -> bool {
        self.entries.iter().any(|entry| entry.finding.problem == *problem)
    }

    #[cold]
    pub fn report_with(&mut self, signature: Signature, describe: impl FnOnce() -> Finding) {
        let index = self.by_signature.get(&signature).copied().unwrap_or_else(|| {
            let index = self.enter(describe());
            self.by_signature.insert(signature, index);
            index
        });
        self.count(index);
    }

    fn enter(&mut self, finding: Finding) -> usize {
        *self.by_key.entry(finding.key()).or_insert_with(|| {
            let is_expected = gcc::is_expected(&finding);
            self.entries.push(Entry { finding: Finding { count: 0, ..finding }, written: 0, is_expected });
            self.entries.len() - 1
        })
    }

    /// Writes each time that the count doubles: the log stays short, and is about right if the program is killed.
    fn count(&mut self, index: usize) {
        let entry = &mut self.entries[index];
        if entry.is_expected {
            return;
        }
        entry.finding.count += 1;
        if entry.finding.count >= entry.written {
            self.write(index);
        }
    }

    fn write(&mut self, index: usize) {
        let entry = &mut self.entries[index];
        if let Err(error) = self.output.write_all(entry.finding.log_line().as_bytes()) {
            // Going on would let a wrong program pass.
            eprintln!("heddle: cannot record a finding: {error}");
            std::process::abort();
        }
        entry.written += std::mem::take(&mut entry.finding.count);
    }

    pub fn flush(&mut self) {
        for index in 0..self.entries.len() {
            if self.entries[index].finding.count > 0 {
                self.write(index);
            }
        }
    }
}
