//! Listens to one launch, and hands each event to the checks.

use std::ops::Range;
use std::sync::Arc;

use heddle_findings::{Action, Divergence, Finding, Problem, Storage, Usage, Variable};
use heddle_vgpu::listener::{
    Access, Lanes, Listener, Rendezvous, Scope, Site, Strength, UndefinedRead, Use, each_lane,
};
use heddle_vgpu::memory::Allocation;
use heddle_vgpu::{Direction, Kernel};
use rustc_hash::FxHashMap;

use crate::area::{Area, Extent};
use crate::barriers::{self, Attendance};
use crate::describe::action;
use crate::faults::stray_access;
use crate::heap::HeapNotes;
use crate::log::Signature;
use crate::race::{self, Race};
use crate::runs::{Run, is_uniform, runs};
use crate::unified::Neighbours;
use crate::{Checker, unwritten};

/// How the symbol of the kernel that constructs C++ globals starts.
const INITIALIZER: &str = "heddle$2einitialize";

struct Block {
    index: u64,
    order: race::Block,
    shared: Area,
    attendance: Attendance,
}

pub struct Watch<'a> {
    pub checker: &'a mut Checker,
    kernel: &'a Arc<Kernel>,
    threads: u32,
    /// The host has run the same constructors on its own copies.
    is_initializer: bool,
    /// Few run at once.
    blocks: Vec<Block>,
    /// By block and warp, the latest read of a mapping that has never held anything.
    blank_reads: FxHashMap<(u64, u32), UndefinedRead>,
    heap_notes: HeapNotes,
    neighbours: Neighbours,
    runs: Vec<Run>,
    races: Vec<Race>,
}

fn first_lane(mask: u32) -> usize {
    mask.trailing_zeros() as usize
}

fn block_of(blocks: &mut [Block], index: u64) -> &mut Block {
    blocks.iter_mut().find(|block| block.index == index).expect("events come from blocks that have started")
}

impl<'a> Watch<'a> {
    pub fn new(checker: &'a mut Checker, kernel: &'a Arc<Kernel>, threads: u32) -> Watch<'a> {
        Watch {
            checker,
            kernel,
            threads,
            is_initializer: kernel.name().starts_with(INITIALIZER),
            blocks: Vec::new(),
            blank_reads: FxHashMap::default(),
            heap_notes: HeapNotes::default(),
            neighbours: Neighbours::default(),
            runs: Vec::new(),
            races: Vec::new(),
        }
    }

    fn report_lane(&mut self, check: &'static str, lanes: &Lanes, lane: usize, problem: Problem) {
        let Checker { log, races, .. } = self.checker;
        let describe = || Finding::new(problem, races.queues.last().lane_event(lanes, lane, Action::Wait));
        log.report_with(Signature { check, sites: [lanes.site; 2], memory: 0 }, describe);
    }

    fn report_unwritten(&mut self, lanes: &Lanes, usage: Usage, origin: UndefinedRead) {
        let Checker { log, races, areas, .. } = self.checker;
        let shared = &block_of(&mut self.blocks, lanes.block).shared;
        let memory = areas.base_of(origin.address).unwrap_or(0);
        log.report_with(Signature { check: "unwritten", sites: [origin.site; 2], memory }, || {
            let event = |lanes| races.queues.last().lane_event(&lanes, first_lane(lanes.mask), Action::Read);
            let callers = if origin.site.function == lanes.site.function { lanes.callers } else { &[] };
            let problem = Problem::Unwritten { usage, used_at: event(*lanes).place };
            let located = match areas.holding(origin.address) {
                Some(area) => area.locate(origin.address),
                None if !shared.offsets(origin.address, 1).is_empty() => shared.locate(origin.address),
                None => (Variable::unnamed(Storage::Thread, 0), None),
            };
            Finding::new(problem, event(Lanes { site: origin.site, callers, ..*lanes })).within(located)
        });
    }

    /// Checks an access to `base`'s allocation, or else to shared memory. Returns a read whose lack of a value it
    /// has copied to other mapped data.
    fn check(&mut self, access: &mut Access, base: Option<u64>) -> Option<UndefinedRead> {
        let Checker { log, races: detector, areas, ended, .. } = self.checker;
        let (lanes, direction, bytes) = (access.lanes, access.direction, access.bytes);
        let Block { order, shared, .. } = block_of(&mut self.blocks, lanes.block);
        let area = match base {
            Some(base) => areas.touch(base)?,
            None => shared,
        };
        let signature =
            |check, other: Site, area: &Area| Signature { check, sites: [lanes.site, other], memory: area.base };
        let event = |detector: &race::Detector, lane| {
            detector.queues.last().lane_event(&lanes, lane, action(direction)).of_bytes(bytes)
        };

        // One lane tells all that there is to know of a warp that reads one place.
        let is_broadcast = direction == Direction::Read && is_uniform(access.addresses, lanes.mask);
        let mask = if is_broadcast { 1 << first_lane(lanes.mask) } else { lanes.mask };
        let companion = (mask != lanes.mask).then(|| lanes.mask.ilog2() as u8);
        let is_heaps_own = area.is_heap && access.strength != Strength::Plain;
        self.runs.clear();
        for run in runs(access.addresses, mask, area.base, access.bytes.into()) {
            if area.allows(run.range()) {
                self.runs.push(run);
                continue;
            }
            for run in run.split() {
                if area.allows(run.range()) || is_heaps_own && run.range().end <= area.bytes {
                    self.runs.push(run);
                    continue;
                }
                let (at, address) = (|| event(detector, run.first_lane), access.addresses[run.first_lane]);
                log.report_with(signature("bounds", lanes.site, area), || {
                    stray_access(at(), address, Some(area), ended)
                });
            }
        }

        if area.is_unified && area.whole.is_some() && !area.parts.is_empty() {
            let directive = detector.queues.last().directive.as_deref();
            for &run in &self.runs {
                let Some((lane, variable)) = self.neighbours.overrun(area, lanes.site, run, directive) else {
                    continue;
                };
                log.report_with(signature("bounds", lanes.site, area), || {
                    Finding::new(Problem::OutOfBounds, event(detector, lane))
                        .within(variable.locate(access.addresses[lane]))
                });
            }
        }

        let mut copied = None;
        let warp = (lanes.block, lanes.warp);
        for &run in &self.runs {
            if direction != Direction::Write && unwritten::read(area, run, access.undefined) && !area.has_values {
                let read = UndefinedRead { site: lanes.site, address: access.addresses[run.first_lane] };
                self.blank_reads.extend(area.mirror.is_some().then_some((warp, read)));
            }
            if direction == Direction::Write && unwritten::write(area, run, access.undefined) && area.mirror.is_some() {
                copied = self.blank_reads.get(&warp).copied().filter(|read| area.offsets(read.address, 1).is_empty());
            }
        }
        if is_broadcast && access.undefined[first_lane(mask)] != 0 {
            each_lane(lanes.mask).for_each(|lane| access.undefined[lane] = access.undefined[first_lane(mask)]);
        }

        let update = (direction == Direction::Update).then_some(&*access);
        let launch = detector.queues.last().start;
        for &run in if area.mirror.is_some() { &self.runs[..] } else { &[] } {
            let mirror = area.mirror.as_mut()?;
            if self.is_initializer {
                mirror.part_ways(if direction == Direction::Read { 0..0 } else { run.range() });
                continue;
            }
            let stale = (direction != Direction::Write)
                .then(|| mirror.device_reads(run.range(), launch, &area.written, update));
            if direction != Direction::Read {
                mirror.device_writes(run.range(), self.kernel, lanes.site);
            }
            if let Some(offset) = stale.flatten() {
                let lane = run.lane_at(offset);
                log.report_with(signature("stale", lanes.site, area), || {
                    let earlier = area.mirror.as_ref().and_then(|it| it.last_on_host(offset));
                    let finding = Finding::new(Problem::StaleOnDevice, event(detector, lane));
                    finding.after(earlier).within(area.locate(access.addresses[lane]))
                });
            }
        }

        let probe = detector.probe(order, access, companion);
        self.runs.iter().for_each(|&run| probe.visit(&mut area.history, run, &mut self.races));
        for Race { offset, lane, earlier } in self.races.drain(..) {
            let record = detector.records.get(earlier);
            log.report_with(signature("race", record.site, area), || {
                let problem = if detector.is_current(record) { Problem::Race } else { Problem::QueueRace };
                let lane = companion.filter(|_| earlier.lane() == lane).map_or(lane, usize::from);
                let finding = Finding::new(problem, event(detector, lane)).after(Some(detector.event(earlier, lane)));
                finding.within(area.locate(area.base + offset as u64))
            });
        }
        if access.strength != Strength::Plain {
            detector.signal(order, access);
        }
        copied
    }
}

impl Listener for Watch<'_> {
    fn block_started(&mut self, index: u64, [fixed, dynamic]: &[Range<u64>; 2]) {
        let ranges = || [fixed, dynamic].into_iter().filter(|range| !range.is_empty());
        let start = ranges().map(|range| range.start).min().unwrap_or(0) & !7;
        let addresses = start..ranges().map(|range| range.end).max().unwrap_or(0);
        let mut shared = Area::new(Extent { addresses, variable: Variable::unnamed(Storage::Team, 0) });
        shared.program = Some(self.kernel.program().clone());
        self.blocks.push(Block {
            index,
            order: race::Block::new(self.checker.races.tick(), self.checker.races.records.frontier(), self.threads),
            shared,
            attendance: Attendance::default(),
        });
    }

    fn block_finished(&mut self, index: u64) {
        self.blocks.retain(|block| block.index != index);
        self.blank_reads.retain(|&(block, _), _| block != index);
    }

    fn access(&mut self, access: &mut Access) {
        let Checker { races, areas, heap_notes, .. } = self.checker;
        if races.records.are_many() {
            let shared = self.blocks.iter_mut().map(|block| &mut block.shared.history);
            races.collect(&mut areas.histories().chain(shared).collect::<Vec<_>>());
            self.blocks.iter_mut().for_each(|block| block.order.first_cell = Default::default());
        }
        let base = access.allocation.map(|allocation| allocation.address);
        if let Some(base) = base.filter(|base| access.direction == Direction::Write && heap_notes.contains(base)) {
            return self.heap_notes.take(self.checker, access, base);
        }
        if base.is_none() && access.direction == Direction::Write && access.strength == Strength::Volatile {
            let variable = self.kernel.program().shared_variable_at(access.addresses[first_lane(access.lanes.mask)]);
            if variable.is_some_and(|(symbol, _)| symbol.starts_with(barriers::MARKER)) {
                return block_of(&mut self.blocks, access.lanes.block).attendance.mark(access);
            }
        }
        if let Some(read) = self.check(access, base) {
            self.report_unwritten(&access.lanes, Usage::Copy, read);
        }
    }

    fn fence(&mut self, lanes: &Lanes, _: Scope) {
        block_of(&mut self.blocks, lanes.block).order.fence(lanes.warp, lanes.mask, self.checker.races.tick());
    }

    fn barrier(&mut self, parties: &[Lanes], is_for_all: bool, exited: u32) {
        let Some(first) = parties.first() else { return };
        let Checker { log, races, .. } = self.checker;
        let block = block_of(&mut self.blocks, first.block);
        block.order.barrier(races.tick());
        let abandoned = (is_for_all && exited > 0 && block.attendance.expects_all()).then_some((*first, None));
        if let Some((waiting, elsewhere)) = block.attendance.check(parties, self.kernel).or(abandoned) {
            let event = |lanes: Lanes| races.queues.last().lane_event(&lanes, first_lane(lanes.mask), Action::Wait);
            let describe = || Finding::new(Problem::MissedBarrier, event(waiting)).after(elsewhere.map(event));
            log.report_with(Signature { check: "barrier", sites: [waiting.site; 2], memory: 0 }, describe);
        }
    }

    fn rendezvous(&mut self, rendezvous: &Rendezvous) {
        if let Some(first) = rendezvous.parties.first().filter(|_| rendezvous.orders_memory) {
            block_of(&mut self.blocks, first.block).order.warp_barrier(first.warp, self.checker.races.tick());
        }
        for (wrong, how) in
            [(rendezvous.unnamed, Divergence::OutsideMask), (rendezvous.read_absent, Divergence::ReadsAbsentLane)]
        {
            if let Some(party) = rendezvous.parties.iter().find(|party| party.mask & wrong != 0) {
                self.report_lane("warp", party, first_lane(party.mask & wrong), Problem::DivergedWarp { how });
            }
        }
    }

    fn undefined_used(&mut self, lanes: &Lanes, how: Use, origin: UndefinedRead) {
        let usage = match how {
            Use::Condition => Usage::Condition,
            Use::Address => Usage::Address,
            Use::Result => Usage::Result,
        };
        self.report_unwritten(lanes, usage, origin);
    }

    fn allocated(&mut self, _: &Lanes, allocation: &Allocation) {
        let variable = Variable::unnamed(Storage::Heap, allocation.bytes);
        self.checker.areas.insert(Area::new(Extent::new(allocation.address, variable)));
    }

    fn freed(&mut self, lanes: &Lanes, allocation: &Allocation) {
        let Checker { areas, ended, races, .. } = self.checker;
        if let Some(whole) = areas.remove(allocation.address).and_then(|area| area.whole) {
            ended.add(whole, races.queues.last().lane_event(lanes, first_lane(lanes.mask), Action::Free));
        }
    }
}
