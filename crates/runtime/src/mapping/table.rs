//! Which host memory is present on a device.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use slotmap::SlotMap;

use crate::host::HostRange;
use crate::memory::Word;
use crate::source::Origin;

slotmap::new_key_type! { pub struct MappingId; }

/// What ends a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// Its last reference.
    Counted,
    /// The same, for a descriptor or pointer that the compiler mapped along with an array.
    Accessory,
    /// The unloading of its module, or the end of a declared allocatable.
    Declared,
    /// The same, for an allocatable that nothing has used yet. A clause that copies finds it as if it were absent.
    Allocated,
    /// The routine that undoes `omp_target_associate_ptr` or `acc_map_data`.
    Associated,
}

/// A pointer in mapped data that holds a device address on the device. Copies leave both sides of it alone.
#[derive(Clone, Copy, Default)]
pub struct Translation {
    pub value: Word,
    /// What the host's pointer held then.
    pub host: usize,
    /// 0 if only the compiler asked for it, so that it lasts as long as the mapping.
    pub attachments: usize,
}

pub struct Mapping {
    pub host: HostRange,
    pub device: Word,
    /// The host memory that its block has places for, so that the rest of a structure can join a member.
    pub room: HostRange,
    pub origin: Origin,
    pub tenure: Tenure,
    pub references: usize,
    /// How many of the references came from `enter data` or a routine.
    pub dynamic_references: usize,
    /// All the members of a structure that OpenMP mapped together, if there are several. They count as one.
    pub family: Vec<MappingId>,
    /// By host address.
    pub pointers: BTreeMap<usize, Translation>,
    /// What the host held when each descriptor or accessory in it was last copied, by host address.
    pub snapshots: BTreeMap<usize, Box<[u8]>>,
    /// The directives that made it, that last copied all of it in, and that last counted it.
    pub created_by: u64,
    pub filled_by: u64,
    pub counted_by: u64,
}

impl Mapping {
    pub fn new(host: HostRange, device: Word, origin: Origin, tenure: Tenure, directive: u64) -> Mapping {
        Mapping {
            host,
            device,
            room: host,
            origin,
            tenure,
            references: 0,
            dynamic_references: 0,
            family: vec![],
            pointers: BTreeMap::new(),
            snapshots: BTreeMap::new(),
            created_by: directive,
            filled_by: 0,
            counted_by: 0,
        }
    }

    /// `address` may lie outside, as the base of a section does.
    pub fn translate(&self, address: usize) -> Word {
        self.device.plus(address.wrapping_sub(self.host.start))
    }

    /// Whether the program has attached the holder, and the host's has not changed since.
    pub fn is_attached(&self, holder: HostRange) -> bool {
        let is_current = |it: &Translation| it.attachments > 0 && it.host == crate::host::load_pointer(holder.start);
        self.pointers.get(&holder.start).is_some_and(is_current) && self.matches_snapshot(holder) != Some(false)
    }

    /// Whether the host still holds what was last copied from there. `None` if nothing was.
    pub fn matches_snapshot(&self, host: HostRange) -> Option<bool> {
        self.snapshots.get(&host.start).map(|it| **it == *host.bytes())
    }

    pub fn is_counted(&self) -> bool {
        matches!(self.tenure, Tenure::Counted | Tenure::Accessory)
    }

    pub fn is_unused(&self) -> bool {
        self.is_counted() && self.references == 0
    }
}

impl Display for Mapping {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} was mapped by {}", self.origin.describe(self.host), self.origin.source)
    }
}

#[derive(Default)]
pub struct Table {
    mappings: SlotMap<MappingId, Mapping>,
    /// The end of each, by its start. They never overlap.
    by_start: BTreeMap<usize, (usize, MappingId)>,
    /// Those of no bytes, such as an array of size 0.
    empty: BTreeMap<usize, MappingId>,
    directives: u64,
}

impl Table {
    /// A number that no other directive has, and that is not 0.
    pub fn begin_directive(&mut self) -> u64 {
        self.directives += 1;
        self.directives
    }

    pub fn iter(&self) -> impl Iterator<Item = (MappingId, &Mapping)> {
        self.mappings.iter()
    }

    pub fn get(&self, id: MappingId) -> Option<&Mapping> {
        self.mappings.get(id)
    }

    /// In descending order. An empty range overlaps nothing.
    pub fn overlapping(&self, range: HostRange) -> impl Iterator<Item = MappingId> {
        let before_end = self.by_start.range(..range.end).rev();
        before_end.take_while(move |(_, (end, _))| !range.is_empty() && *end > range.start).map(|(_, &(_, id))| id)
    }

    /// A mapping that overlaps the range, or that holds the address if the range is empty.
    pub fn find(&self, range: HostRange) -> Option<MappingId> {
        if range.is_empty() {
            self.empty.get(&range.start).copied().or_else(|| self.holding(range.start))
        } else {
            self.overlapping(range).next()
        }
    }

    pub fn holding(&self, address: usize) -> Option<MappingId> {
        self.overlapping(HostRange::new(address, 1)).next()
    }

    pub fn containing(&self, range: HostRange) -> Option<MappingId> {
        self.find(range).filter(|&id| self[id].host.contains(range))
    }

    /// The mapping that a pointer points into.
    pub fn target_of(&self, address: usize) -> Option<MappingId> {
        self.holding(address).or_else(|| self.empty.get(&address).copied())
    }

    /// The same, for a pointer that may point just past the end.
    pub fn target_or_end(&self, address: usize) -> Option<MappingId> {
        self.target_of(address).or_else(|| self.holding(address.wrapping_sub(1)))
    }

    /// A mapping that uses some of this device memory.
    pub fn on_device(&self, address: u64, bytes: usize) -> Option<&Mapping> {
        let wanted = HostRange::new(address as usize, bytes);
        let uses =
            |mapping: &&Mapping| HostRange::new(mapping.device.value as usize, mapping.host.len()).overlaps(wanted);
        self.mappings.values().find(uses)
    }

    /// The mapping must overlap no other.
    pub fn insert(&mut self, mapping: Mapping) -> MappingId {
        let host = mapping.host;
        let id = self.mappings.insert(mapping);
        if host.is_empty() {
            self.empty.insert(host.start, id);
        } else {
            self.by_start.insert(host.start, (host.end, id));
        }
        id
    }

    pub fn remove(&mut self, id: MappingId) -> Option<Mapping> {
        let mapping = self.mappings.remove(id)?;
        if mapping.host.is_empty() {
            self.empty.remove(&mapping.host.start);
        } else {
            self.by_start.remove(&mapping.host.start);
        }
        Some(mapping)
    }

    /// Changes the counts of a mapping and of its family.
    pub fn count(&mut self, id: MappingId, change: impl Fn(&mut Mapping)) {
        if self[id].family.is_empty() {
            return change(&mut self[id]);
        }
        for member in self[id].family.clone() {
            self.mappings.get_mut(member).into_iter().for_each(&change);
        }
    }
}

impl std::ops::Index<MappingId> for Table {
    type Output = Mapping;

    fn index(&self, id: MappingId) -> &Mapping {
        &self.mappings[id]
    }
}

impl std::ops::IndexMut<MappingId> for Table {
    fn index_mut(&mut self, id: MappingId) -> &mut Mapping {
        &mut self.mappings[id]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    #[test]
    fn lookups_agree_with_a_search_of_all_mappings() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut table = Table::default();
        for _ in 0..5000 {
            let range = HostRange::new(random.usize(..200), random.usize(1..12));
            let mut expected: Vec<_> = table.iter().filter(|(_, mapping)| mapping.host.overlaps(range)).collect();
            expected.sort_by_key(|(_, mapping)| std::cmp::Reverse(mapping.host.start));
            let expected: Vec<_> = expected.into_iter().map(|(id, _)| id).collect();
            assert_eq!(table.overlapping(range).collect::<Vec<_>>(), expected);
            if let Some(&id) = expected.first() {
                table.remove(id);
            } else {
                table.insert(Mapping::new(range, Word::default(), Source::routine("test").slot(0), Tenure::Counted, 1));
            }
        }
    }
}
