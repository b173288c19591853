//! Deals a nest's iterations out to its participants.
//!
//! Where the schedule is free, neighbours get neighbouring iterations. In a large nest a participant takes a few
//! rows of one column at a time: that divides once for all of them, and lets rows reuse each other's loads.

use std::collections::BTreeSet;

use heddle_ir::analysis::assigned_vars;
use heddle_ir::{Axis, Loop, Op, Operand, Pure, Schedule, Sharing, Stmt, Type, Var};

use super::{Expander, Group, WARP};
use crate::analysis::facts::{Facts, is_among_teams};

pub const ROWS: i64 = 4;
/// A smaller nest needs all the threads that it can get.
pub const TILED_FROM_TOTAL: i64 = 1 << 20;
/// With a shorter innermost axis, a warp would span rows that lie far apart.
pub const TILED_FROM_INNER: i64 = 16;
/// Padding a shorter row to whole warps would idle too many lanes.
pub const PADDED_FROM_INNER: i64 = 1024;
/// With more, one iteration has enough loads in flight, and several rows would take too many registers.
const MOST_TILED_ARRAYS: usize = 8;
/// How many iterations a thread has in flight when it runs many.
pub const UNROLLED: i64 = 4;
/// The largest body that is copied, in statements.
const SMALL_BODY: usize = 200;

/// One way in which the iterations are shared; all `i64`.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub index: Operand,
    pub count: Operand,
    pub schedule: Schedule,
}

#[derive(Default)]
pub(super) struct Plan {
    /// Outermost first.
    pub levels: Vec<Level>,
    pub axes: Vec<Axis>,
    pub ordered: bool,
    /// The last level is the hardware threads of the group that met the loop.
    pub has_lanes: bool,
    /// The last level is lanes, of which only so many may run at once.
    pub safe_lanes: Option<u32>,
}

/// Whether nothing can tell in which order a participant gets its iterations.
pub fn is_unordered(it: &Loop) -> bool {
    it.iteration.is_none()
        && match &it.sharing {
            Sharing::OpenMp(clauses) => {
                clauses.distribute == Some(Schedule::Any)
                    && clauses.workshare.is_none_or(|schedule| schedule == Schedule::Any)
                    && clauses.simd.is_none_or(|safe| safe == u32::MAX)
                    && !clauses.ordered
            }
            Sharing::OpenAcc(_) => true,
            Sharing::Auto(_) | Sharing::Sequential => false,
        }
}

pub fn is_small(body: &Facts) -> bool {
    body.statements <= SMALL_BODY && !(body.loops || body.calls || body.constructs)
}

/// Whether a large nest like this is run by rows, when single threads take part.
pub fn is_tiled(it: &Loop, body: &Facts) -> bool {
    it.axes.len() > 1 && is_unordered(it) && is_small(body) && arrays_indexed_in(&it.body) <= MOST_TILED_ARRAYS
}

fn arrays_indexed_in(body: &[Stmt]) -> usize {
    let own = assigned_vars(body);
    let bases = body.iter().filter(|stmt| stmt.op == Op::Pure(Pure::Offset)).map(|stmt| stmt.args[0]);
    bases.filter(|base| base.as_var().is_none_or(|var| !own.contains(&var))).collect::<BTreeSet<_>>().len()
}

/// A nest on its way into code.
struct Nest<'n> {
    axes: &'n [Axis],
    iteration: Option<Var>,
    total: Operand,
    body: &'n [Stmt],
    had_last: Option<Var>,
    is_unrolled: bool,
    is_independent: bool,
    plan: &'n Plan,
}

impl Expander<'_, '_> {
    /// Returns whether this participant had the last iteration, if the loop cares.
    pub(super) fn iterate(&mut self, it: &Loop, plan: &Plan, body: &[Stmt], facts: &Facts) -> Option<Operand> {
        let total =
            plan.axes[1..].iter().fold(plan.axes[0].count, |total, axis| self.binary(Pure::Mul, total, axis.count));
        let had_last = (!it.last.is_empty()).then(|| self.variable(Operand::bool(false)));
        let is_alone = self.nesting.group == Group::Solo;
        let one_each = self.kernel.as_ref().is_some_and(|kernel| kernel.layout.one_iteration_each);
        let is_unrolled = is_alone && is_small(facts) && !one_each && !plan.levels.is_empty();
        let is_independent = self.kernel.as_ref().is_some_and(|kernel| kernel.layout.is_anonymous)
            && plan.levels.iter().all(|level| level.schedule == Schedule::Any && level.count.as_int() != Some(1))
            && (self.nesting.among_threads || plan.has_lanes || is_among_teams(it))
            && !plan.ordered;
        let nest = Nest {
            axes: &plan.axes,
            iteration: it.iteration,
            total,
            body,
            had_last,
            is_unrolled,
            is_independent,
            plan,
        };
        if plan.levels.is_empty() {
            let number = self.variable(Operand::i64(0));
            self.in_order(&nest, nest.axes, number);
        } else if is_alone && is_tiled(it, facts) && plan.levels.iter().all(|level| level.schedule == Schedule::Any) {
            let level = self.merged(&plan.levels);
            let has_lead = is_among_teams(it) && self.function.kernel.is_some();
            let lead = self.kernel.as_ref().and_then(|kernel| kernel.layout.lead).filter(|_| has_lead);
            let lead = lead.map(|lead| self.argument(Type::I64, |_| lead));
            self.by_rows(&nest, level, lead);
        } else {
            self.deal(&nest, &plan.levels, Operand::i64(0), total);
        }
        had_last.map(Operand::from)
    }

    fn in_order(&mut self, nest: &Nest, axes: &[Axis], number: Var) {
        let Some((axis, inner)) = axes.split_first() else {
            self.run(nest, number.into());
            return self.emit(&[number], Op::Pure(Pure::Add), &[number.into(), Operand::i64(1)]);
        };
        self.count(Operand::i64(0), axis.count, Operand::i64(1), |this, n| {
            let value = this.axis_value(axis, n);
            this.assign(axis.var, value);
            this.in_order(nest, inner, number);
        });
    }

    /// Shares out the iterations from `start` up to `end`.
    fn deal(&mut self, nest: &Nest, levels: &[Level], start: Operand, end: Operand) {
        let Some((level, inner)) = levels.split_first() else {
            return self.strided(nest, start, end, Operand::i64(1));
        };
        let takes_turns = nest.plan.ordered && inner.is_empty();
        if let (Some(lanes), []) = (nest.plan.safe_lanes, inner) {
            return self.in_step(nest, level.index, lanes, start, end);
        }
        if takes_turns && level.schedule == Schedule::Any {
            let is_first = self.binary(Pure::Eq, level.index, Operand::i64(0));
            return self.when(is_first, |this| this.deal(nest, inner, start, end));
        }
        if levels.iter().all(|level| level.schedule == Schedule::Any)
            && nest.plan.safe_lanes.is_none()
            && !nest.plan.ordered
        {
            let level = self.merged(levels);
            let first = self.binary(Pure::AddExact, start, level.index);
            return self.strided(nest, first, end, level.count);
        }
        let length = self.binary(Pure::Sub, end, start);
        let pieces = match level.schedule {
            Schedule::Chunks(size) => {
                let size = self.binary(Pure::Max, size, Operand::i64(1));
                self.divide_up(length, size)
            }
            _ => level.count,
        };
        let (first, step) = if takes_turns { (Operand::i64(0), Operand::i64(1)) } else { (level.index, level.count) };
        self.count(first, pieces, step, |this, piece| {
            let (from, to) = this.piece(level, piece, length);
            let [from, to] = [from, to].map(|offset| this.binary(Pure::Add, start, offset));
            if !takes_turns {
                return this.deal(nest, inner, from, to);
            }
            let owner = this.binary(Pure::RemUnsigned, piece, level.count);
            let is_mine = this.binary(Pure::Eq, owner, level.index);
            this.when(is_mine, |this| this.deal(nest, inner, from, to));
            this.barrier();
        });
    }

    /// Where a piece starts and ends among `length` iterations.
    fn piece(&mut self, level: &Level, piece: Operand, length: Operand) -> (Operand, Operand) {
        if let Schedule::Chunks(size) = level.schedule {
            let size = self.binary(Pure::Max, size, Operand::i64(1));
            let from = self.binary(Pure::Mul, piece, size);
            let left = self.binary(Pure::Sub, length, from);
            let size = self.binary(Pure::Min, size, left);
            return (from, self.binary(Pure::Add, from, size));
        }
        let each = self.binary(Pure::DivUnsigned, length, level.count);
        let longer = self.binary(Pure::RemUnsigned, length, level.count);
        let next = self.binary(Pure::Add, piece, Operand::i64(1));
        let start_of = |piece: Operand| {
            let (plain, extra) = (self.binary(Pure::Mul, piece, each), self.binary(Pure::Min, piece, longer));
            self.binary(Pure::Add, plain, extra)
        };
        [piece, next].map(start_of).into()
    }

    fn divide_up(&mut self, length: Operand, size: Operand) -> Operand {
        let padded = self.binary(Pure::Add, length, size);
        let padded = self.binary(Pure::Sub, padded, Operand::i64(1));
        self.binary(Pure::DivUnsigned, padded, size)
    }

    fn merged(&mut self, levels: &[Level]) -> Level {
        levels[1..].iter().fold(levels[0], |outer, inner| {
            let before = self.binary(Pure::MulExact, outer.index, inner.count);
            let index = self.binary(Pure::AddExact, before, inner.index);
            Level { index, count: self.binary(Pure::MulExact, outer.count, inner.count), ..outer }
        })
    }

    fn strided(&mut self, nest: &Nest, first: Operand, end: Operand, stride: Operand) {
        let n = self.variable(first);
        let step = |this: &mut Self| {
            this.run_numbered(nest, n.into());
            this.emit(&[n], Op::Pure(Pure::AddExact), &[n.into(), stride]);
        };
        if let (true, [axis]) = (nest.is_unrolled, nest.axes) {
            let reach = self.binary(Pure::MulExact, stride, Operand::i64(UNROLLED - 1));
            let limit = self.binary(Pure::SubExact, end, reach);
            let given: Vec<_> = [axis.var].into_iter().chain(nest.iteration).collect();
            let parts = self.split_body(nest.body, &given, nest.is_independent);
            let begin = |this: &mut Self, _| {
                let value = this.axis_value(axis, n.into());
                this.assign(axis.var, value);
                this.begin_iteration(nest, n.into());
                this.emit(&[n], Op::Pure(Pure::AddExact), &[n.into(), stride]);
            };
            self.repeat_while(
                |this| this.binary(Pure::Lt, n, limit),
                |this| this.overlapped(&parts, &given, UNROLLED, begin),
            );
        }
        self.repeat_while(|this| this.binary(Pure::Lt, n, end), step);
    }

    /// Runs `lanes` iterations at a time, each round ending before the next starts.
    fn in_step(&mut self, nest: &Nest, lane: Operand, lanes: u32, start: Operand, end: Operand) {
        let lanes = Operand::i64(lanes.into());
        let is_used = self.binary(Pure::Lt, lane, lanes);
        self.count(start, end, lanes, |this, round| {
            let n = this.binary(Pure::Add, round, lane);
            let exists = this.binary(Pure::Lt, n, end);
            let runs = this.binary(Pure::And, is_used, exists);
            this.when(runs, |this| this.run_numbered(nest, n));
            this.sync(Group::Warp);
        });
    }

    fn by_rows(&mut self, nest: &Nest, level: Level, lead: Option<Operand>) {
        let [outer @ .., row_axis, column_axis] = nest.axes else { unreachable!("a tiled nest has two axes") };
        let is_large = self.binary(Pure::Le, Operand::i64(TILED_FROM_TOTAL), nest.total);
        let is_wide = self.binary(Pure::Le, Operand::i64(TILED_FROM_INNER), column_axis.count);
        let is_tiled = self.binary(Pure::And, is_large, is_wide);
        let rows = self.select(is_tiled, Operand::i64(ROWS), Operand::i64(1));
        let tall_bands = self.divide_up(row_axis.count, Operand::i64(ROWS));
        let bands = self.select(is_tiled, tall_bands, row_axis.count);
        let mut counts: Vec<_> = outer.iter().map(|axis| axis.count).collect();
        let (lead, columns) = match lead {
            Some(lead) => self.padded(column_axis.count, lead, is_tiled),
            None => (Operand::i64(0), column_axis.count),
        };
        counts.extend([bands, columns]);
        let tiles = counts[1..].iter().fold(counts[0], |tiles, count| self.binary(Pure::Mul, tiles, *count));

        let used = self.binary(Pure::Add, lead, column_axis.count);
        let unused = self.binary(Pure::Sub, columns, used);
        let end_of_tiles = self.binary(Pure::Sub, tiles, unused);

        self.count(level.index, tiles, level.count, |this, tile| {
            let mut position = this.split_number(tile, &counts);
            let (band, done) = (position.remove(outer.len()), this.new_label());
            if columns != column_axis.count {
                position[outer.len()] = this.binary(Pure::Sub, position[outer.len()], lead);
                let exists = this.binary(Pure::LtUnsigned, position[outer.len()], column_axis.count);
                this.jump_unless(exists, done);
            }
            this.note_if_last(nest, tile, end_of_tiles);
            let fixed: Vec<_> = outer
                .iter()
                .chain([column_axis])
                .zip(position)
                .map(|(axis, n)| (axis.var, this.axis_value(axis, n)))
                .collect();
            let begin_row = |this: &mut Self, value: Operand| {
                fixed.iter().for_each(|(var, value)| this.assign(*var, *value));
                this.assign(row_axis.var, value);
            };
            let first = this.binary(Pure::MulExact, band, rows);
            let end = this.binary(Pure::AddExact, first, rows);
            let end = this.binary(Pure::Min, end, row_axis.count);
            let (height, partial) = (this.binary(Pure::SubExact, end, first), this.new_label());
            let is_whole = this.binary(Pure::Eq, height, Operand::i64(ROWS));
            this.jump_unless(is_whole, partial);
            let mut value = this.axis_value(row_axis, first);
            let given: Vec<_> = nest.axes.iter().map(|axis| axis.var).collect();
            let parts = this.split_body(nest.body, &given, nest.is_independent);
            this.overlapped(&parts, &given, ROWS, |this, row| {
                if row > 0 {
                    value = this.next_value(row_axis, value);
                }
                begin_row(this, value);
            });
            this.jump(done);
            this.code.place(partial);
            this.count(first, end, Operand::i64(1), |this, row| {
                let value = this.axis_value(row_axis, row);
                begin_row(this, value);
                this.repeat(nest.body);
            });
            this.code.place(done);
        });
    }

    /// The idle lanes at the start of a row, and the row's length with all its idle lanes.
    fn padded(&mut self, count: Operand, lead: Operand, is_tiled: Operand) -> (Operand, Operand) {
        let is_long = self.binary(Pure::Le, Operand::i64(PADDED_FROM_INNER), count);
        let pads = self.binary(Pure::And, is_tiled, is_long);
        let reach = self.binary(Pure::Add, count, lead);
        let warps = self.divide_up(reach, Operand::i64(WARP.into()));
        let padded = self.binary(Pure::Mul, warps, Operand::i64(WARP.into()));
        (self.select(pads, lead, Operand::i64(0)), self.select(pads, padded, count))
    }

    /// A number's digits in a mixed radix, most significant first.
    fn split_number(&mut self, mut number: Operand, counts: &[Operand]) -> Vec<Operand> {
        let mut digits = Vec::new();
        for &count in counts[1..].iter().rev() {
            let rest = self.binary(Pure::DivUnsigned, number, count);
            let whole = self.binary(Pure::Mul, rest, count);
            digits.push(self.binary(Pure::Sub, number, whole));
            number = rest;
        }
        digits.push(number);
        digits.reverse();
        digits
    }

    fn run_numbered(&mut self, nest: &Nest, number: Operand) {
        let counts: Vec<_> = nest.axes.iter().map(|axis| axis.count).collect();
        for (axis, n) in nest.axes.iter().zip(self.split_number(number, &counts)) {
            let value = self.axis_value(axis, n);
            self.assign(axis.var, value);
        }
        self.run(nest, number);
    }

    fn run(&mut self, nest: &Nest, number: Operand) {
        self.begin_iteration(nest, number);
        self.repeat(nest.body);
    }

    fn begin_iteration(&mut self, nest: &Nest, number: Operand) {
        nest.iteration.into_iter().for_each(|var| self.assign(var, number));
        self.note_if_last(nest, number, nest.total);
    }

    /// A participant's numbers rise, so only its final one can be the last.
    fn note_if_last(&mut self, nest: &Nest, number: Operand, total: Operand) {
        if let Some(had_last) = nest.had_last {
            let next = self.binary(Pure::Add, number, Operand::i64(1));
            self.emit(&[had_last], Op::Pure(Pure::Eq), &[next, total]);
        }
    }

    fn axis_value(&mut self, axis: &Axis, n: Operand) -> Operand {
        let ty = self.function.vars[axis.var].ty;
        let n = self.convert(n, if ty == Type::Ptr { Type::I64 } else { ty }, false);
        let distance = self.binary(Pure::Mul, n, axis.step);
        self.binary(if ty == Type::Ptr { Pure::Offset } else { Pure::Add }, axis.first, distance)
    }

    fn next_value(&mut self, axis: &Axis, value: Operand) -> Operand {
        let op = match self.function.vars[axis.var].ty {
            Type::Ptr => Pure::Offset,
            _ if axis.exact && axis.step.as_int().is_some_and(|step| step.abs() < 64) => Pure::AddExact,
            _ => Pure::Add,
        };
        self.binary(op, value, axis.step)
    }
}
