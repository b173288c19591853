//! Explains what stopped a kernel.

use heddle_findings::{Action, Actor, Divergence, Event, Finding, Problem, Relation, Storage, Variable};
use heddle_vgpu::memory::{DEVICE_ADDRESSES, LOCAL_WINDOW, SHARED_WINDOW};
use heddle_vgpu::{Fault, FaultKind};

use crate::Checker;
use crate::area::{Area, Ended};
use crate::describe::action;

/// An address this close to a pointer is taken to have come from it.
const REACH: u64 = 1 << 32;
/// Linux maps nothing below this.
const NULL_BYTES: u64 = 1 << 16;
/// Larger mappings are not searched for pointers beyond this.
const SEARCHED_BYTES: usize = 1 << 20;
/// The device library's function that ends a thread whose stack in global memory is full.
const STACK_OVERFLOW: &str = "__heddle_stack_overflow";
/// Ends the symbol of the loop that the compiler makes of functions that call each other.
const RECURSION: &str = "$2ecycle";

/// For an access that lies in no variable of `area`, which is the nearest.
pub fn stray_access(at: Event, address: u64, area: Option<&Area>, ended: &Ended) -> Finding {
    if let Some((extent, end)) = ended.holding(address) {
        return Finding::new(Problem::UseAfterFree, at).within(extent.locate(address)).after(Some(end.clone()));
    }
    let finding = Finding::new(Problem::OutOfBounds, at);
    match area {
        Some(area) => finding.within(area.locate(address)),
        None => finding,
    }
}

impl Checker {
    /// `None` if the program ended itself, as by `abort`.
    pub(crate) fn explain(&self, fault: &Fault) -> Option<Finding> {
        let actor = Actor::Thread { team: fault.block, thread: fault.thread };
        let event =
            |skipped, action| self.races.queues.last().event(fault.chain[skipped..].iter().cloned(), actor, action);
        let plain = |problem, action| Finding::new(problem, event(0, action));
        Some(match fault.kind {
            FaultKind::IllegalAddress { address, direction, bytes } => {
                self.wild_access(event(0, action(direction)).of_bytes(bytes), address)
            }
            FaultKind::WrongSpace { address } => self.wild_access(event(0, Action::Read), address),
            FaultKind::Misaligned { address, direction, .. } => {
                let finding = plain(Problem::Misaligned, action(direction));
                self.nearest_area(address)
                    .into_iter()
                    .fold(finding, |finding, area| finding.within(area.locate(address)))
            }
            FaultKind::BadCall { .. } => plain(Problem::BadCall, Action::Call),
            FaultKind::BadFree { address } => {
                plain(Problem::BadFree, Action::Free).after(self.ended.holding(address).map(|(_, end)| end.clone()))
            }
            FaultKind::StackOverflow { limit } => {
                plain(Problem::StackOverflow { limit: Some(limit), is_recursive: false }, Action::Call)
            }
            FaultKind::Trap => {
                let line = event(0, Action::Read).place.line;
                if let Some((address, at)) = self.unreadable.iter().find(|(_, at)| at.place.line == line) {
                    return Some(self.wild_access(Event { actor, ..at.clone() }, *address));
                }
                let reporter = fault.chain.iter().position(|location| location.function.starts_with(STACK_OVERFLOW))?;
                let is_recursive = fault.chain.get(reporter + 1).is_some_and(|it| it.function.contains(RECURSION));
                Finding::new(Problem::StackOverflow { limit: None, is_recursive }, event(reporter + 1, Action::Call))
            }
            FaultKind::BarrierDeadlock => plain(Problem::MissedBarrier, Action::Wait),
            FaultKind::WarpDeadlock => plain(Problem::DivergedWarp { how: Divergence::LanesMissing }, Action::Wait),
            FaultKind::SpinDeadlock => plain(Problem::Deadlock, Action::Wait),
            _ => plain(Problem::Unsupported { what: fault.kind.to_string() }, Action::Call),
        })
    }

    pub(crate) fn nearest_area(&self, address: u64) -> Option<&Area> {
        let distances = self
            .areas
            .all()
            .filter(|area| !area.is_unified)
            .filter_map(|area| Some((area.nearest(address)?.distance(address), area)));
        distances.filter(|&(distance, _)| distance < REACH).min_by_key(|&(distance, _)| distance).map(|(_, area)| area)
    }

    pub(crate) fn wild_access(&self, at: Event, address: u64) -> Finding {
        let is_near = |window: u64| address.abs_diff(window) < REACH / 2;
        if is_near(SHARED_WINDOW) || is_near(LOCAL_WINDOW) {
            let storage = if is_near(SHARED_WINDOW) { Storage::Team } else { Storage::Thread };
            return Finding::new(Problem::OutOfBounds, at).within((Variable::unnamed(storage, 0), None));
        }
        if !DEVICE_ADDRESSES.contains(&address) {
            return self.host_pointer(at, address);
        }
        let area = self.nearest_area(address);
        match area.and_then(|area| area.nearest(address)).filter(|extent| extent.addresses.contains(&address)) {
            Some(extent) => Finding::new(Problem::OtherDevice, at).within(extent.locate(address)),
            None => stray_access(at, address, area, &self.ended),
        }
    }

    /// Looks for the pointer that the address came from: the closest below it.
    fn host_pointer(&self, at: Event, address: u64) -> Finding {
        let mut suspects = Vec::new();
        let mut suspect = |pointer: u64, relation, located: &dyn Fn() -> (Variable, Option<i64>)| {
            if address.wrapping_sub(pointer) < REACH {
                suspects.push((address - pointer, relation, located()));
            }
        };
        for (pointer, variable) in &self.unmapped_pointers {
            suspect(*pointer, Relation::Is, &|| (variable.clone(), None));
        }
        for (area, mirror) in self.areas.all().filter_map(|area| Some((area, area.mirror.as_ref()?))) {
            for original in &mirror.originals {
                let locate = |offset: usize| area.locate(area.base + offset as u64);
                if original.hosts().contains(&(address as usize)) {
                    suspect(address, Relation::Target, &|| {
                        locate(original.offsets.start + (address as usize - original.host))
                    });
                }
                let start = original.offsets.start.next_multiple_of(8);
                for offset in (start..original.offsets.end.min(start + SEARCHED_BYTES)).step_by(8) {
                    // Small numbers are too common to be suspects.
                    if let Some(pointer) = mirror.word(offset).filter(|&word| word >= NULL_BYTES) {
                        suspect(pointer, Relation::Holds, &|| locate(offset));
                    }
                }
            }
        }
        let closest = suspects.into_iter().min_by_key(|(distance, ..)| *distance);
        let relation = closest.as_ref().map(|(_, relation, _)| *relation);
        let is_null = closest.as_ref().map_or(address < NULL_BYTES, |(distance, ..)| *distance == address);
        let problem = if is_null { Problem::NullPointer { relation } } else { Problem::HostPointer { relation } };
        closest.into_iter().fold(Finding::new(problem, at), |finding, (.., located)| finding.within(located))
    }
}
