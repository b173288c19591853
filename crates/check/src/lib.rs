//! The checks behind `heddle check`.
//!
//! The virtual driver tells a [`Checker`] of all that a program does, one thing at a time, and runs its launches
//! through it. Each check's header says what it misses.

mod area;
mod barriers;
mod bits;
mod describe;
mod faults;
mod gcc;
mod heap;
mod host;
mod log;
mod mappings;
mod race;
mod runs;
mod stale;
mod unified;
mod unwritten;
mod watch;

use std::collections::VecDeque;
use std::env;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, ThreadId};

pub use heddle_findings as findings;
use heddle_findings::{Action, Directive, Event, Finding, LOG_VARIABLE, Problem, SEED_VARIABLE, Variable};
use heddle_vgpu::memory::Allocation;
use heddle_vgpu::{Fault, Kernel, Launch};
use rustc_hash::FxHashMap;

use self::area::{Areas, Ended};
use self::log::Log;
use self::mappings::HostIndex;
use self::race::{Detector, Operation};
pub use self::race::{Handle, Queues};
use self::stale::Losses;
use self::watch::Watch;

pub struct Checker {
    log: Log,
    /// Changes with each launch.
    seed: u64,
    /// What each host thread is doing. Only Heddle's runtime says.
    directives: FxHashMap<ThreadId, Arc<Directive>>,
    allocations: FxHashMap<u64, Arc<Allocation>>,
    areas: Areas,
    ended: Ended,
    heap_notes: Vec<u64>,
    /// The latest first.
    unmapped_pointers: VecDeque<(u64, Variable)>,
    races: Detector,
    hosts: HostIndex,
    losses: Losses,
    host_is_instrumented: bool,
    /// The process's page tables, if code that knows nothing of the GPU can reach its memory.
    page_map: Option<std::fs::File>,
    /// What the host could not read for the coming kernel, which traps if it needs one of them.
    unreadable: Vec<(u64, Event)>,
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub enum End {
    Host(usize),
    Device(u64),
    /// The source of a fill.
    Constant,
}

impl Checker {
    pub fn new(log: Box<dyn Write + Send>, seed: u64) -> Checker {
        Checker {
            log: Log::new(log),
            seed,
            directives: FxHashMap::default(),
            allocations: FxHashMap::default(),
            areas: Areas::default(),
            ended: Ended::default(),
            heap_notes: Vec::new(),
            unmapped_pointers: VecDeque::new(),
            races: Detector::default(),
            hosts: HostIndex::default(),
            losses: Losses::default(),
            host_is_instrumented: false,
            page_map: None,
            unreadable: Vec::new(),
        }
    }

    /// The checker that `heddle check` asks for, if it runs this program.
    pub fn from_environment() -> Option<io::Result<Checker>> {
        let log = OpenOptions::new().append(true).create(true).open(env::var_os(LOG_VARIABLE)?);
        let seed = env::var(SEED_VARIABLE).ok().and_then(|seed| seed.parse().ok()).unwrap_or(0);
        Some(log.map(|log| Checker::new(Box::new(log), seed)))
    }

    /// What the calling thread does from now on belongs to `directive`.
    pub fn begin_directive(&mut self, directive: Directive) {
        self.directives.insert(thread::current().id(), Arc::new(directive));
    }

    fn directive(&self) -> Option<Arc<Directive>> {
        self.directives.get(&thread::current().id()).cloned()
    }

    /// For events and waits.
    pub fn queues(&mut self) -> &mut Queues {
        &mut self.races.queues
    }

    fn operate<T>(&mut self, queue: Handle, kernel: Option<Arc<Kernel>>, work: impl FnOnce(&mut Checker) -> T) -> T {
        if self.races.settle() {
            self.areas.clear_histories();
        } else if self.races.records.are_many() {
            self.races.collect(&mut self.areas.histories().collect::<Vec<_>>());
        }
        self.log.forget_signatures();
        self.races.lanes_keep_step = self.directives.is_empty();
        self.races.begin(Operation { start: 0, queue, kernel, directive: self.directive() });
        let result = work(self);
        self.races.end();
        result
    }

    pub fn launch(&mut self, queue: Handle, launch: &Launch) -> Result<(), Fault> {
        self.note_outside_accesses();
        self.operate(queue, Some(launch.kernel.clone()), |checker| {
            // An odd step with mixed bits, so that neighbouring seeds share no schedules.
            checker.seed = checker.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let seed = checker.seed;
            let outcome =
                launch.run_with(&mut Watch::new(checker, &launch.kernel, launch.block.iter().product()), seed);
            if let Err(fault) = &outcome {
                checker.explain(fault).into_iter().for_each(|finding| checker.log.report(finding));
                checker.flush();
            }
            checker.unreadable.clear();
            outcome
        })
    }

    /// A copy or a fill, whether or not the driver will accept it.
    pub fn copy(&mut self, queue: Handle, to: End, from: End, bytes: u64) {
        self.note_outside_accesses();
        self.operate(queue, None, |checker| {
            let mut holes = Vec::new();
            if let End::Device(address) = from
                && let Some(area) = checker.copy_end(address, bytes, to, Action::Read)
                && let (End::Device(_), offsets) = (to, area.offsets(address, bytes))
                && !area.written.all(offsets.clone())
            {
                holes = area.written.runs_of_zeros(offsets);
            }
            match to {
                End::Device(address) => {
                    let Some(area) = checker.copy_end(address, bytes, from, Action::Write) else { return };
                    let start = area.offsets(address, bytes).start;
                    area.mark_written(area.offsets(address, bytes));
                    holes.into_iter().for_each(|hole| area.mark_unwritten(start + hole.start..start + hole.end));
                }
                End::Host(address) => checker.losses.host_writes(address..address.saturating_add(bytes as usize)),
                End::Constant => {}
            }
        });
    }

    /// Checks one end of a copy. Returns its area if it lies within one.
    fn copy_end(&mut self, address: u64, bytes: u64, other: End, action: Action) -> Option<&mut area::Area> {
        let directive = self.races.queues.last().directive.clone();
        let event = |action| Event::of_directive(directive.as_deref(), action);
        let Some(area) = self.areas.base_of(address).and_then(|base| self.areas.touch(base)) else {
            if self.ended.holding(address).is_some() {
                self.log.report(faults::stray_access(event(action), address, None, &self.ended));
            }
            return None;
        };
        let offsets = area.offsets(address, bytes);
        if offsets.len() as u64 != bytes {
            self.log.report(faults::stray_access(
                event(action),
                area.base + area.bytes as u64,
                Some(area),
                &self.ended,
            ));
            return None;
        }
        if let Some(race) = self.races.copy(&mut area.history, offsets.clone(), action == Action::Write) {
            let finding =
                Finding::new(Problem::QueueRace, event(action)).after(Some(self.races.event(race.earlier, race.lane)));
            self.log.report(finding.within(area.locate(area.base + race.offset as u64)));
        }
        if let (Some(mirror), End::Host(host), Action::Read) = (&area.mirror, other, action)
            && let Some(offset) = mirror.overwritten(offsets.clone(), host)
        {
            let finding = Finding::new(Problem::OverwrittenOnHost, event(Action::Copy));
            self.log.report(finding.after(mirror.last_on_host(offset)).within(area.locate(area.base + offset as u64)));
        }
        if let Some(mirror) = &mut area.mirror {
            let agrees =
                matches!(other, End::Host(host) if mirror.copied(offsets.clone(), host, || event(Action::Copy)));
            if !agrees && action == Action::Write {
                mirror.part_ways(offsets);
            }
        }
        Some(area)
    }

    /// Brings the counts in the log up to date.
    pub fn flush(&mut self) {
        self.log.flush();
    }
}
