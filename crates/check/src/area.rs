//! What is known of each allocation: the variables in it, and the state of its bytes.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use heddle_findings::{Event, Storage, Variable};
use heddle_vgpu::Program;
use heddle_vgpu::memory::Allocation;
use rustc_hash::FxHashMap;

use crate::bits::Bits;
use crate::race::History;
use crate::stale::Mirror;
use heddle_vgpu::source_name;

/// So many of the latest variables to end are remembered.
const ENDED_KEPT: usize = 1 << 14;

/// Where a variable is.
#[derive(Clone)]
pub struct Extent {
    pub addresses: Range<u64>,
    pub variable: Variable,
}

impl Extent {
    pub fn new(address: u64, variable: Variable) -> Extent {
        Extent { addresses: address..address + variable.bytes, variable }
    }

    pub fn distance(&self, address: u64) -> u64 {
        self.addresses.start.saturating_sub(address).max((address + 1).saturating_sub(self.addresses.end))
    }

    /// The variable, and the offset of `address` from its start.
    pub fn locate(&self, address: u64) -> (Variable, Option<i64>) {
        let is_one_variable = self.variable.storage != Storage::Team;
        (self.variable.clone(), is_one_variable.then(|| address.wrapping_sub(self.addresses.start) as i64))
    }
}

/// An allocation, or a block's shared memory.
pub struct Area {
    pub base: u64,
    pub bytes: usize,
    /// The allocation as such. Absent if it was made only to hold its parts.
    pub whole: Option<Extent>,
    /// Mappings, or blocks of the device's heap, by address.
    pub parts: BTreeMap<u64, Extent>,
    /// The heap's own accesses, between its blocks, are atomic or volatile.
    pub is_heap: bool,
    /// It is the host's memory: managed or registered.
    pub is_unified: bool,
    /// The latest extent that an access lay in.
    in_use: Range<u64>,
    pub written: Bits,
    /// All below this offset is.
    written_until: usize,
    may_skip_ahead: bool,
    pub has_values: bool,
    pub history: History,
    pub mirror: Option<Box<Mirror>>,
    /// For shared memory, what knows its variables.
    pub program: Option<Arc<Program>>,
}

impl Area {
    pub fn new(whole: Extent) -> Area {
        let (base, bytes) = (whole.addresses.start, (whole.addresses.end - whole.addresses.start) as usize);
        Area {
            base,
            bytes,
            whole: Some(whole),
            parts: BTreeMap::new(),
            is_heap: false,
            is_unified: false,
            in_use: 0..0,
            written: Bits::new(bytes),
            written_until: 0,
            may_skip_ahead: true,
            has_values: false,
            history: History::new(bytes),
            mirror: None,
            program: None,
        }
    }

    /// All of it counts as written.
    pub fn of_host_memory(allocation: &Allocation) -> Area {
        let whole = Extent::new(allocation.address, Variable::unnamed(Storage::Unified, allocation.bytes));
        Area { is_unified: true, has_values: true, written_until: allocation.bytes as usize, ..Area::new(whole) }
    }

    /// The offsets of as many of these bytes as lie within.
    pub fn offsets(&self, address: u64, bytes: u64) -> Range<usize> {
        let offset = |address: u64| (address.saturating_sub(self.base) as usize).min(self.bytes);
        offset(address)..offset(address.saturating_add(bytes))
    }

    #[inline]
    pub fn mark_written(&mut self, offsets: Range<usize>) {
        self.has_values = true;
        if offsets.end > self.written_until {
            self.written.set(offsets, true);
        }
    }

    pub fn mark_unwritten(&mut self, offsets: Range<usize>) {
        // The host may write it unseen.
        if self.is_unified {
            return;
        }
        // Finding the next gap again could take as long as the memory is large.
        self.may_skip_ahead &= offsets.start >= self.written_until;
        self.written_until = self.written_until.min(offsets.start);
        self.written.set(offsets, false);
    }

    #[inline]
    pub fn is_written(&mut self, offsets: Range<usize>) -> bool {
        if offsets.end > self.written_until && self.may_skip_ahead {
            self.written_until = self.written.end_of_ones(self.written_until);
        }
        offsets.end <= self.written_until || self.written.all(offsets)
    }

    /// Whether the program may touch these bytes.
    #[inline]
    pub fn allows(&mut self, offsets: Range<usize>) -> bool {
        let addresses = self.base + offsets.start as u64..self.base + offsets.end as u64;
        self.in_use.start <= addresses.start && addresses.end <= self.in_use.end || self.search(addresses)
    }

    fn search(&mut self, addresses: Range<u64>) -> bool {
        let (whole, mut reached) = (self.whole.as_ref(), addresses.start);
        let holding = |address: u64| {
            let part = self.parts.range(..=address).next_back().map(|(_, part)| part);
            whole.into_iter().chain(part).find(|extent| extent.addresses.contains(&address))
        };
        // One access may cover neighbouring members of a struct.
        while let Some(extent) = holding(reached) {
            reached = extent.addresses.end;
            if reached >= addresses.end {
                self.in_use = extent.addresses.clone();
                return true;
            }
        }
        false
    }

    /// Takes away the part, or else the whole, that starts at `address`.
    pub fn remove(&mut self, address: u64) -> Option<Extent> {
        self.in_use = 0..0;
        self.parts.remove(&address).or_else(|| self.whole.take_if(|whole| whole.addresses.start == address))
    }

    pub fn add_part(&mut self, part: Extent) {
        self.in_use = 0..0;
        self.whole.take_if(|whole| whole.variable.origin.is_none() || self.is_heap);
        self.parts.insert(part.addresses.start, part);
    }

    /// Says where a variable is, and leaves the rest of the memory in use.
    pub fn label(&mut self, part: Extent) {
        let Range { start, end } = part.addresses;
        let first = self.part_holding(start).map_or(start, |other| other.addresses.start);
        self.parts.extract_if(first..end, |_, _| true).for_each(drop);
        self.parts.insert(start, part);
    }

    pub fn part_holding(&self, address: u64) -> Option<&Extent> {
        self.parts.range(..=address).next_back().map(|(_, part)| part).filter(|it| it.addresses.contains(&address))
    }

    pub fn set_whole(&mut self, whole: Extent) {
        (self.in_use, self.whole) = (0..0, Some(whole));
    }

    pub fn nearest(&self, address: u64) -> Option<&Extent> {
        let neighbours = self.parts.range(..=address).next_back().into_iter().chain(self.parts.range(address..).next());
        neighbours.map(|(_, part)| part).chain(&self.whole).min_by_key(|extent| extent.distance(address))
    }

    pub fn locate(&self, address: u64) -> (Variable, Option<i64>) {
        if let Some((symbol, start)) = self.program.as_ref().and_then(|program| program.shared_variable_at(address)) {
            let name = Some(source_name(symbol)).filter(|name| !name.is_empty());
            return (Variable { name, ..Variable::unnamed(Storage::Team, 0) }, Some((address - start) as i64));
        }
        if self.is_unified && self.whole.is_some() && self.part_holding(address).is_none() {
            return (Variable::unnamed(Storage::Unified, 0), None);
        }
        let unknown = || (Variable::unnamed(Storage::Allocated, 0), None);
        self.nearest(address).map_or_else(unknown, |extent| extent.locate(address))
    }
}

#[derive(Default)]
pub struct Areas {
    by_base: FxHashMap<u64, Area>,
    /// The end of each, by its base.
    ends: BTreeMap<u64, u64>,
    /// The bases of those that may have a history.
    touched: Vec<u64>,
}

impl Areas {
    pub fn insert(&mut self, area: Area) {
        self.ends.insert(area.base, area.base + area.bytes as u64);
        self.by_base.insert(area.base, area);
    }

    pub fn remove(&mut self, base: u64) -> Option<Area> {
        self.ends.remove(&base);
        self.by_base.remove(&base)
    }

    /// For an access that will go into the history.
    #[inline]
    pub fn touch(&mut self, base: u64) -> Option<&mut Area> {
        let area = self.by_base.get_mut(&base)?;
        if area.history.is_empty() && self.touched.last() != Some(&base) {
            self.touched.push(base);
        }
        Some(area)
    }

    pub fn base_of(&self, address: u64) -> Option<u64> {
        let (&base, &end) = self.ends.range(..=address).next_back()?;
        (address < end).then_some(base)
    }

    pub fn holding(&mut self, address: u64) -> Option<&mut Area> {
        self.by_base.get_mut(&self.base_of(address)?)
    }

    pub fn clear_histories(&mut self) {
        for base in self.touched.drain(..) {
            self.by_base.get_mut(&base).into_iter().for_each(|area| area.history.clear());
        }
    }

    pub fn histories(&mut self) -> impl Iterator<Item = &mut History> {
        self.by_base.values_mut().map(|area| &mut area.history)
    }

    pub fn all(&self) -> impl Iterator<Item = &Area> {
        self.ends.keys().map(|base| &self.by_base[base])
    }
}

/// Variables that were unmapped or freed, the oldest first.
#[derive(Default)]
pub struct Ended(VecDeque<(Extent, Event)>);

impl Ended {
    pub fn add(&mut self, extent: Extent, end: Event) {
        if self.0.len() == ENDED_KEPT {
            self.0.pop_front();
        }
        self.0.push_back((extent, end));
    }

    pub fn holding(&self, address: u64) -> Option<&(Extent, Event)> {
        self.0.iter().rev().find(|(extent, _)| extent.addresses.contains(&address))
    }
}
