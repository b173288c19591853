//! Checks one access of a warp against the history, and enters it there.

use std::ops::Range;

use heddle_vgpu::Direction;
use heddle_vgpu::listener::{Access, Lanes, Strength};

use super::history::{Plane, split_at_pages};
use super::{Block, Cell, Detector, History, Race, Record};
use crate::runs::Run;

pub struct Probe<'a> {
    detector: &'a Detector,
    block: &'a Block,
    record: Record,
    /// Without its lane.
    cell: Cell,
}

/// A run's part in one page.
struct Span {
    pieces: Range<usize>,
    shift: u32,
    first_lane: usize,
    /// A lane covers `1 << lane_shift` pieces.
    lane_shift: u32,
}

impl Span {
    #[inline]
    fn lane_of(&self, piece: usize) -> usize {
        self.first_lane + ((piece - self.pieces.start) >> self.lane_shift)
    }
}

impl Detector {
    /// With a `companion`, the runs have only the first of several lanes that read one place.
    #[inline]
    pub fn probe<'a>(&'a mut self, block: &'a Block, access: &Access, companion: Option<u8>) -> Probe<'a> {
        let Lanes { block: index, warp, site, .. } = access.lanes;
        let record = Record { time: block.epoch(warp), site, block: index as u32, warp: warp as u8, companion };
        let (writes, is_strong) = (access.direction != Direction::Read, access.strength != Strength::Plain);
        let cell = Cell::new(self.records.intern(record), writes, is_strong);
        Probe { detector: self, block, record, cell }
    }
}

impl Probe<'_> {
    /// Whether program order, barriers or queues put `earlier` before this lane's access.
    #[inline]
    fn follows(&self, earlier: Cell, lane: usize) -> bool {
        if earlier < self.detector.ordered_below {
            return true;
        }
        let (other, own) = (self.detector.records.get(earlier), &self.record);
        if !self.detector.is_current(other) {
            return self.detector.precedes(other.time);
        }
        let is_same_thread = earlier.lane() == lane && other.companion.or(own.companion).is_none();
        let is_ordered_in_warp = || {
            is_same_thread || self.detector.lanes_keep_step || other.time < self.block.warps[usize::from(own.warp)].met
        };
        other.block == own.block && (other.time < self.block.met || other.warp == own.warp && is_ordered_in_warp())
    }

    fn has_acquired(&self, earlier: Cell, lane: usize) -> bool {
        let (record, horizon) = (self.detector.records.get(earlier), self.block.horizon(self.record.warp.into(), lane));
        let launch = self.detector.queues.operation_at(record.time).start;
        horizon > record.time && self.detector.releases.is_published(launch, record, earlier.lane(), horizon)
    }

    #[inline]
    fn check(&self, plane: &Plane, span: &Span, run: Run, races: &mut Vec<Race>) {
        let (mut piece, old) = (span.pieces.start, self.detector.ordered_below);
        while plane.newest >= old && piece < span.pieces.end {
            let (earlier, count) = plane.stretch(piece..span.pieces.end, old, span.lane_shift == 0);
            if earlier.conflicts_with(self.cell) && !self.follows(earlier, span.lane_of(piece)) {
                self.examine(plane, span, piece..piece + count, run, races);
            }
            piece += count;
        }
    }

    /// These pieces race, unless the lanes have synchronized through memory.
    #[inline(never)]
    fn examine(&self, plane: &Plane, span: &Span, pieces: Range<usize>, run: Run, races: &mut Vec<Race>) {
        for (earlier, lane) in pieces.map(|piece| (plane.get(piece), span.lane_of(piece))) {
            if !races.iter().any(|race| race.lane == lane) && !self.has_acquired(earlier, lane) {
                races.push(Race { offset: run.offset + (lane - run.first_lane) * run.bytes, lane, earlier });
            }
        }
    }

    #[inline]
    fn enter(&self, plane: &mut Plane, span: &Span, pieces: Range<usize>) {
        let cells = &mut plane.cells_for(self.cell, span.shift)[pieces.clone()];
        if span.lane_shift == 0 {
            let first = self.cell.with_lane(span.lane_of(pieces.start));
            cells.iter_mut().zip(0..).for_each(|(cell, step)| *cell = first.lanes_later(step));
        } else {
            cells.iter_mut().zip(pieces).for_each(|(cell, piece)| *cell = self.cell.with_lane(span.lane_of(piece)));
        }
    }

    /// `races` gets at most one for each lane.
    #[inline]
    pub fn visit(&self, history: &mut History, run: Run, races: &mut Vec<Race>) {
        let old = self.detector.ordered_below;
        for part in split_at_pages(run.range()) {
            let page = history.page(part.start, run.bytes.trailing_zeros());
            let (shift, first_lane) = (page.shift, run.lane_at(part.start));
            let span =
                Span { pieces: page.pieces(&part), shift, first_lane, lane_shift: run.bytes.trailing_zeros() - shift };
            self.check(&page.write, &span, run, races);
            if page.others_may_conflict_with(self.cell) {
                page.others.iter().for_each(|plane| self.check(plane, &span, run, races));
            }
            if self.cell.is_plain_write() {
                self.enter(&mut page.write, &span, span.pieces.clone());
                let others = page.others.iter_mut().filter(|plane| plane.newest >= old);
                others.for_each(|plane| plane.fill(span.pieces.clone(), shift, Cell::default()));
                continue;
            }
            page.admit(self.cell);
            let mut piece = span.pieces.start;
            while piece < span.pieces.end {
                let (first, count) = page.others[0].stretch(piece..span.pieces.end, old, span.lane_shift == 0);
                // The first stays unless this follows it. Nor does a read push out an atomic write.
                let replaces_first = first < old
                    || first >= self.block.first_cell
                        && (self.cell.writes() || !first.writes())
                        && self.follows(first, span.lane_of(piece));
                self.enter(&mut page.others[usize::from(!replaces_first)], &span, piece..piece + count);
                piece += count;
            }
        }
    }
}
