//! Counts the data directives that hold each piece of unified memory.
//!
//! Nothing is mapped, but OpenACC's `zero` modifier must still clear only what was not present before, and a
//! region's change to a descriptor that a data directive holds must still last.

use std::collections::BTreeMap;

use crate::host::HostRange;

/// The end and the count of each range, by its start.
#[derive(Default)]
pub struct Presence(BTreeMap<usize, (usize, usize)>);

impl Presence {
    fn start_of(&self, range: HostRange) -> Option<usize> {
        self.0.range(..range.end).next_back().filter(|(_, (end, _))| range.start < *end).map(|(&start, _)| start)
    }

    pub fn overlaps(&self, range: HostRange) -> bool {
        self.start_of(range).is_some()
    }

    /// With the rest of the data that a directive holds around it.
    pub fn widened(&self, range: HostRange) -> HostRange {
        let held = self.start_of(range).map(|start| HostRange { start, end: self.0[&start].0 });
        held.filter(|held| held.contains(range)).unwrap_or(range)
    }

    pub fn enter(&mut self, range: HostRange) {
        if !range.is_empty() {
            self.0.entry(self.start_of(range).unwrap_or(range.start)).or_insert((range.end, 0)).1 += 1;
        }
    }

    pub fn leave(&mut self, range: HostRange, finalize: bool) {
        let Some(start) = self.start_of(range).filter(|_| !range.is_empty()) else { return };
        if let Some((end, count @ 2..)) = self.0.remove(&start).filter(|_| !finalize) {
            self.0.insert(start, (end, count - 1));
        }
    }
}
