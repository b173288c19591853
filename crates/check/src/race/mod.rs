//! Finds conflicting accesses that nothing orders: between lanes, warps, blocks and queues alike.
//!
//! Two accesses conflict if one writes and they are not both atomic or volatile. Only the last write and two other
//! accesses of each place are kept, so of several races there some may go unreported.

mod history;
mod probe;
mod queues;
mod threads;

use std::ops::Range;

use heddle_vgpu::Direction;
use heddle_vgpu::listener::{Access, Lanes, each_lane};

pub use self::history::{Cell, History, Record};
use self::history::{Records, split_at_pages};
pub use self::queues::{Handle, Operation, Queues};
pub use self::threads::Block;
use self::threads::{Releases, Signal};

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
            let (pieces, shift) = (page.pieces(&part), page.shift);
            let is_unordered = |earlier: Cell| {
                let time = self.records.get(earlier).time;
                earlier >= self.ordered_below
                    && earlier.conflicts_with(cell)
                    && time < self.start
                    && !self.precedes(time)
            };
            for plane in [&page.write, &page.others[0], &page.others[1]] {
                if race.is_none() && plane.newest >= self.ordered_below {
                    let piece = pieces.clone().find(|&piece| is_unordered(plane.get(piece)));
                    let offset = |piece: usize| part.start + ((piece - pieces.start) << shift);
                    race = piece.map(|piece| Race { offset: offset(piece), lane: 0, earlier: plane.get(piece) });
                }
            }
            if writes {
                page.write.fill(pieces.clone(), shift, cell);
                page.others.iter_mut().for_each(|plane| plane.fill(pieces.clone(), shift, Cell::default()));
            } else {
                page.admit(cell);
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
