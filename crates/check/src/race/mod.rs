//! Finds conflicting accesses that nothing orders: between lanes, warps, blocks and queues alike.
//!
//! Two accesses conflict if one writes and they are not both atomic or volatile. Only the last write and two other
//! accesses of each place are kept, so of several races there some may go unreported.

mod history;
mod queues;
mod threads;

use std::ops::Range;

use heddle_vgpu::Direction;
use heddle_vgpu::listener::{Access, Lanes, Strength, each_lane};

pub use self::history::{Cell, History, Record};
use self::history::{PAGE_BYTES, Page, Records};
pub use self::queues::{Handle, Operation, Queues};
pub use self::threads::Block;
use self::threads::{Releases, Signal};
use crate::runs::Run;

/// Ticks at each synchronization, and as operations and blocks start.
pub type Time = u64;

pub struct Race {
    pub offset: usize,
    pub lane: usize,
    pub earlier: Cell,
}

#[derive(Default)]
pub struct Detector {
    pub queues: Queues,
    pub records: Records,
    releases: Releases,
    now: Time,
    /// When the current operation began.
    start: Time,
    /// Whatever happened before this time comes before the current operation.
    ordered_until: Time,
    /// The same for the cells below this, which spares a look at their records.
    ordered_below: Cell,
    /// GCC's code has all lanes of a warp do a thread's work together, and counts on their keeping in step.
    pub lanes_keep_step: bool,
}

/// How an earlier record stands to the current access, memory's synchronization aside.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Before,
    /// Each lane's own access is before it.
    SameWarp,
    Concurrent,
}

/// A warp's access on its way through the pages.
pub struct Probe<'a> {
    detector: &'a Detector,
    block: &'a Block,
    record: Record,
    /// Without its lane.
    cell: Cell,
    /// Neighbouring cells mostly name the same record.
    last_judged: (usize, Standing),
}

impl Detector {
    pub fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    /// `operation` gets its start here.
    pub fn begin(&mut self, operation: Operation) {
        self.start = self.tick();
        self.ordered_until = self.queues.begin(Operation { start: self.start, ..operation });
        let follows_all = self.ordered_until == self.start;
        self.ordered_below = if follows_all { self.records.frontier() } else { Cell::new(1, false, false) };
    }

    pub fn end(&mut self) {
        let now = self.tick();
        self.queues.end(now);
    }

    /// If this returns true, the caller must clear all histories.
    pub fn settle(&mut self) -> bool {
        let is_settled = self.queues.settle();
        if is_settled {
            self.records.clear();
            self.releases = Releases::default();
        }
        is_settled
    }

    pub fn collect(&mut self, histories: &mut [&mut History]) {
        self.records.collect(histories, &mut self.ordered_below);
    }

    pub fn is_current(&self, record: &Record) -> bool {
        record.time >= self.start
    }

    pub fn probe<'a>(&'a mut self, block: &'a Block, access: &Access) -> Probe<'a> {
        let Lanes { block: index, warp, site, .. } = access.lanes;
        let record = Record { time: block.epoch(warp), site, block: index as u32, warp: warp as u8 };
        let (writes, is_strong) = (access.direction != Direction::Read, access.strength != Strength::Plain);
        let cell = Cell::new(self.records.intern(record), writes, is_strong);
        Probe { detector: self, block, record, cell, last_judged: (0, Standing::Before) }
    }

    /// Lets a strong access release and acquire.
    pub fn signal(&mut self, block: &mut Block, access: &Access) {
        if self.releases.are_idle(block) {
            return;
        }
        let Lanes { block: index, warp, mask, .. } = access.lanes;
        for lane in each_lane(mask) {
            let (address, is_shared) = (access.addresses[lane], access.allocation.is_none());
            let signal = Signal { launch: self.start, block: index as u32, warp, lane, address, is_shared };
            if access.direction != Direction::Write {
                self.releases.read(block, signal);
            }
            if access.direction == Direction::Write || access.changed >> lane & 1 != 0 {
                let now = self.tick();
                self.releases.write(block, signal, now);
            }
        }
    }

    /// The current operation copies to or from these bytes. Returns its first race.
    pub fn copy(&mut self, history: &mut History, range: Range<usize>, writes: bool) -> Option<Race> {
        let cell = Cell::new(self.records.intern(Record { time: self.start, ..Record::default() }), writes, false);
        let mut race = None;
        for part in split_at_pages(range) {
            let page = history.page(part.start, (part.start | part.end).trailing_zeros());
            let (pieces, shift) = (pieces(&part, page), page.shift);
            let is_unordered = |earlier: Cell| {
                let time = self.records.get(earlier).time;
                earlier >= self.ordered_below
                    && earlier.conflicts_with(cell)
                    && time < self.start
                    && !self.precedes(time)
            };
            for plane in [&page.write, &page.others[0], &page.others[1]] {
                if race.is_none() && plane.latest(pieces.clone()) >= self.ordered_below {
                    let piece = pieces.clone().find(|&piece| is_unordered(plane.get(piece)));
                    let offset = |piece: usize| part.start + ((piece - pieces.start) << shift);
                    race = piece.map(|piece| Race { offset: offset(piece), lane: 0, earlier: plane.get(piece) });
                }
            }
            if writes {
                page.write.fill(pieces.clone(), shift, cell);
                page.others.iter_mut().for_each(|plane| plane.fill(pieces.clone(), shift, Cell::default()));
            } else {
                page.others[1].fill(pieces, shift, cell);
            }
        }
        race
    }

    /// For a time before the current operation.
    fn precedes(&self, time: Time) -> bool {
        time < self.ordered_until || self.queues.precedes(time)
    }
}

impl History {
    /// These bytes start a new life.
    pub fn forget(&mut self, range: Range<usize>) {
        for part in split_at_pages(range.start & !7..range.end.next_multiple_of(8)) {
            let page = self.page(part.start, u32::MAX);
            let (pieces, shift) = (pieces(&part, page), page.shift);
            page.planes().for_each(|plane| plane.fill(pieces.clone(), shift, Cell::default()));
        }
    }
}

#[inline]
fn split_at_pages(mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let part = range.start..range.end.min((range.start / PAGE_BYTES + 1) * PAGE_BYTES);
        range.start = part.end;
        (!part.is_empty()).then_some(part)
    })
}

#[inline]
fn pieces(part: &Range<usize>, page: &Page) -> Range<usize> {
    let first = (part.start % PAGE_BYTES) >> page.shift;
    first..first + (part.len() >> page.shift)
}

impl Probe<'_> {
    #[inline]
    fn standing(&mut self, earlier: Cell) -> Standing {
        if earlier < self.detector.ordered_below {
            return Standing::Before;
        }
        if self.last_judged.0 != earlier.record() {
            self.last_judged = (earlier.record(), self.judge(self.detector.records.get(earlier)));
        }
        self.last_judged.1
    }

    fn judge(&self, earlier: &Record) -> Standing {
        let before_if = |is_before, otherwise| if is_before { Standing::Before } else { otherwise };
        if !self.detector.is_current(earlier) {
            before_if(self.detector.precedes(earlier.time), Standing::Concurrent)
        } else if earlier.block != self.record.block {
            Standing::Concurrent
        } else if earlier.time < self.block.met {
            Standing::Before
        } else if earlier.warp == self.record.warp {
            let has_met = earlier.time < self.block.warps[usize::from(earlier.warp)].met;
            before_if(has_met || self.detector.lanes_keep_step, Standing::SameWarp)
        } else {
            Standing::Concurrent
        }
    }

    #[inline]
    fn follows(&mut self, earlier: Cell, lane: usize) -> bool {
        match self.standing(earlier) {
            Standing::Before => true,
            Standing::SameWarp => earlier.lane() == lane,
            Standing::Concurrent => false,
        }
    }

    #[cold]
    fn has_acquired(&self, earlier: Cell, lane: usize) -> bool {
        let (record, horizon) = (self.detector.records.get(earlier), self.block.horizon(self.record.warp.into(), lane));
        let launch = self.detector.queues.operation_at(record.time).start;
        horizon > record.time && self.detector.releases.is_published(launch, record, earlier.lane(), horizon)
    }

    /// Checks and records a run. `races` gets at most one for each lane.
    #[inline]
    pub fn visit(&mut self, history: &mut History, run: Run, races: &mut Vec<Race>) {
        for part in split_at_pages(run.range()) {
            let page = history.page(part.start, run.bytes.trailing_zeros());
            let (pieces, shift) = (pieces(&part, page), page.shift);
            let (first_lane, lane_shift) = (run.lane_at(part.start), run.bytes.trailing_zeros() - shift);
            let lane_of = |piece: usize| first_lane + ((piece - pieces.start) >> lane_shift);

            let is_in_reach = |plane: &history::Plane| plane.latest(pieces.clone()) >= self.detector.ordered_below;
            let in_reach = [is_in_reach(&page.write), is_in_reach(&page.others[0]), is_in_reach(&page.others[1])];
            let mut racing_lanes = 0u32;
            for (plane, is_in_reach) in [&page.write, &page.others[0], &page.others[1]].into_iter().zip(in_reach) {
                for piece in if is_in_reach { pieces.clone() } else { 0..0 } {
                    let (earlier, lane) = (plane.get(piece), lane_of(piece));
                    let is_ordered = !earlier.conflicts_with(self.cell) || self.follows(earlier, lane);
                    if !is_ordered && racing_lanes >> lane & 1 == 0 && !self.has_acquired(earlier, lane) {
                        racing_lanes |= 1 << lane;
                        races.push(Race { offset: run.offset + (lane - run.first_lane) * run.bytes, lane, earlier });
                    }
                }
            }

            if self.cell.is_plain_write() {
                let others = page.others.iter_mut().zip(&in_reach[1..]).filter(|(_, is_in_reach)| **is_in_reach);
                others.for_each(|(plane, _)| plane.fill(pieces.clone(), shift, Cell::default()));
            }
            if self.cell.is_plain_write() || !in_reach[1] {
                let plane = if self.cell.is_plain_write() { &mut page.write } else { &mut page.others[0] };
                for (piece, cell) in pieces.clone().zip(&mut plane.cells(shift)[pieces.clone()]) {
                    *cell = self.cell.with_lane(lane_of(piece));
                }
                continue;
            }
            for piece in pieces.clone() {
                let (first, lane) = (page.others[0].get(piece), lane_of(piece));
                // A read must not push out an atomic write, which conflicts with more.
                let replaces_first = self.follows(first, lane) && (self.cell.writes() || !first.writes());
                page.others[usize::from(!replaces_first)].cells(shift)[piece] = self.cell.with_lane(lane);
            }
        }
    }
}
