//! Expands `teams`, and its reductions over the whole grid.
//!
//! Scalars go from registers through shuffles to one partial result for each block. The last block to finish
//! combines those in the order of the blocks, so a launch of the same shape gives the same bits.

use heddle_abi::launch::SCRATCH_ZEROED_BYTES;
use heddle_ir::analysis::{VarSet, live_inside};
use heddle_ir::{
    Ambient, Atomic, Combiner, Machine, Op, Operand, Order, Pure, Reduction, Stmt, Target, Teams, Type, Var,
};

use super::by_value::ValueMerge;
use super::group::Member;
use super::reduce::Reductions;
use super::scratch::{CELL_BYTES, FINISHED_BLOCKS, TURN};
use super::tables::Tables;
use super::{Expander, Group};
use crate::layout::TeamCount;

/// A scalar that is reduced into memory.
#[derive(Clone, Copy)]
struct Total {
    combiner: Combiner,
    /// Of the teams that this group has run.
    sum: Var,
    address: Operand,
    /// The target's first value, where the first block includes it in its partial result.
    original: Option<Operand>,
    /// The type of a target that is [`Target::Latest`].
    latest: Option<Type>,
}

/// What each block hands in: a row of scratch memory, with the totals first.
struct Results<'c> {
    /// One for each scalar reduction.
    totals: Vec<Option<Total>>,
    /// Empty unless all custom reductions are by value.
    merges: Vec<ValueMerge<'c>>,
    /// They have rows of their own.
    tables: Option<Tables>,
}

impl<'c> Results<'c> {
    /// Each merge, with the offset of its copy in the row.
    fn cells(&self) -> impl Iterator<Item = (ValueMerge<'c>, i64)> {
        let start = CELL_BYTES * self.totals.iter().flatten().count() as u64;
        self.merges.iter().scan(start, |end, &merge| Some((merge, std::mem::replace(end, *end + merge.room()) as i64)))
    }

    fn row_bytes(&self) -> u64 {
        CELL_BYTES * self.totals.iter().flatten().count() as u64 + self.merges.iter().map(|it| it.room()).sum::<u64>()
    }
}

impl Expander<'_, '_> {
    pub(super) fn teams(&mut self, stmt: &Stmt, it: &Teams, live_after: &VarSet) {
        let layout = self.kernel().layout.clone();
        let reductions = self.read_reductions(stmt, &live_inside(self.source, stmt, live_after));
        let totals = self.begin_totals(stmt, &reductions);
        let physical = self.physical_team(layout.team);
        let merges = self.value_merges(&reductions.merges).unwrap_or_default();
        let mut results = Results { totals, merges, tables: None };
        results.tables = layout.merges_tables.then(|| self.begin_tables(&reductions.arrays, results.row_bytes()));
        let count = match layout.teams {
            TeamCount::OneForEachBlock => physical.count,
            TeamCount::AtMostOneEach(value) | TeamCount::Several(Some(value)) => self.argument(Type::I32, |_| value),
            TeamCount::Several(None) => {
                let asked = self.snapshot(it.at_most.or(it.at_least).unwrap_or(physical.count));
                self.binary(Pure::Max, asked, Operand::i32(1))
            }
        };
        let mut nesting = self.nesting.clone();
        nesting.ambients.insert(Ambient::NumTeams, count);
        if let Some(limit) = it.thread_limit {
            let limit = self.snapshot(limit);
            let is_given = self.binary(Pure::Lt, Operand::i32(0), limit);
            let limit = self.select(is_given, limit, nesting.ambients[&Ambient::ThreadLimit]);
            nesting.ambients.insert(Ambient::ThreadLimit, limit);
        }
        let run = |this: &mut Self, team: Operand| {
            nesting.ambients.insert(Ambient::TeamNum, team);
            this.within(nesting, |this| this.keeping_stack(|this| this.team(stmt, it, &reductions, &results)));
        };
        match layout.teams {
            TeamCount::OneForEachBlock => run(self, physical.index),
            TeamCount::AtMostOneEach(_) => {
                let exists = self.binary(Pure::Lt, physical.index, count);
                self.when(exists, |this| run(this, physical.index));
            }
            TeamCount::Several(_) => {
                self.hazards = super::Hazards::ALL;
                let [first, end, step] = [physical.index, count, physical.count].map(|number| self.wide(number));
                self.count(first, end, step, |this, team| {
                    let team = this.convert(team, Type::I32, false);
                    run(this, team);
                });
            }
        }
        self.location = stmt.location;
        results.tables.iter().for_each(|tables| self.merge_tables(tables));
        self.reduce_over_grid(layout.team, &results, count);
    }

    fn physical_team(&mut self, team: Group) -> Member {
        let (block, blocks) = (self.hardware(Machine::BlockIndex), self.hardware(Machine::GridSize));
        if team == Group::Block {
            return Member { index: block, count: blocks };
        }
        let within = self.member(team, Group::Block);
        let before = self.binary(Pure::MulExact, block, within.count);
        Member {
            index: self.binary(Pure::AddExact, before, within.index),
            count: self.binary(Pure::MulExact, blocks, within.count),
        }
    }

    /// A target that is a variable dies with the region, so it gets no total.
    fn begin_totals(&mut self, stmt: &Stmt, reductions: &Reductions) -> Vec<Option<Total>> {
        if reductions.scalars.is_empty() {
            return Vec::new();
        }
        let mut totals = Vec::new();
        for reduction in stmt.reductions() {
            let Reduction::Scalar { combiner, private, target } = *reduction else { continue };
            let (Some(written), Some(address)) = (target.address(), reductions.scalars[totals.len()].target.address())
            else {
                totals.push(None);
                continue;
            };
            let identity = self.identity(combiner, self.function.vars[private].ty);
            let latest = if let Target::Latest(_, ty) = target { Some(ty) } else { None };
            let mut total = Total { combiner, sum: self.variable(identity), address, original: None, latest };
            // The target may lie in the host's memory, a long way off, so it is asked for as early as can be.
            if latest.is_none() && self.analysis().is_only_a_result(&self.analysis().root(written)) {
                let (block, thread) = (self.hardware(Machine::BlockIndex), self.hardware(Machine::ThreadIndex));
                let either = self.binary(Pure::Or, block, thread);
                let is_first = self.binary(Pure::Eq, either, Operand::i32(0));
                total.original = Some(self.load_original(total, is_first, false));
            }
            totals.push(Some(total));
        }
        totals
    }

    fn team(&mut self, stmt: &Stmt, it: &Teams, reductions: &Reductions, results: &Results) {
        self.begin_context();
        self.place_objects_of(stmt);
        self.begin_reductions(reductions);
        self.list(&it.body, &reductions.live_at_ends[0]);
        self.location = stmt.location;
        for (scalar, total) in reductions.scalars.iter().zip(&results.totals) {
            if let Some(Total { combiner, sum: total, .. }) = *total {
                let sum = self.combine(combiner, total.into(), scalar.private.into());
                self.assign(total, sum);
            }
        }
        let (free, mut ordered): (Vec<_>, Vec<_>) =
            reductions.arrays.iter().partition(|array| array.merges_atomically());
        free.into_iter().for_each(|array| self.merge_array_together(array, true));
        if let Some(tables) = &results.tables {
            self.add_to_tables(tables);
            ordered.retain(|array| array.combiner.has_no_order(array.element));
        }
        for (merge, offset) in results.cells() {
            let (block, copy) = (self.hardware(Machine::BlockIndex), self.operand(Operand::Object(merge.it.copy)));
            let partials = self.scratch(SCRATCH_ZEROED_BYTES as i64 + offset);
            let cell = self.element(partials, block, results.row_bytes());
            let is_first = self.code.binary(Pure::Eq, self.ambient(Ambient::TeamNum), block);
            self.on_leader(|this| this.start_or_merge(merge, is_first, cell, copy));
        }
        let takes_turns = results.merges.len() < reductions.merges.len();
        if !ordered.is_empty() || takes_turns {
            self.in_team_order(|this| {
                ordered.into_iter().for_each(|array| this.merge_array_together(array, false));
                if takes_turns {
                    this.run_merges(reductions);
                }
            });
        }
        self.list(&it.finish, &VarSet::default());
    }

    /// Waits for the team before, which is running, since the launch is cooperative.
    fn in_team_order(&mut self, merge: impl FnOnce(&mut Self)) {
        let turn = self.scratch(TURN);
        let (team, teams) = (self.ambient(Ambient::TeamNum), self.ambient(Ambient::NumTeams));
        self.kernel().communicates = true;
        self.on_leader(|this| {
            let waits = |this: &mut Self| {
                let current = this.value(Type::I32, Op::Atomic(Atomic::Load, Order::Acquire), &[turn]);
                this.binary(Pure::Ne, current, team)
            };
            this.repeat_while(waits, |this| this.emit(&[], Op::Machine(Machine::Yield), &[]));
        });
        merge(self);
        self.on_leader(|this| {
            let next = this.binary(Pure::Add, team, Operand::i32(1));
            let next = this.binary(Pure::RemUnsigned, next, teams);
            this.emit(&[], Op::Atomic(Atomic::Store, Order::Release), &[turn, next]);
        });
    }

    fn reduce_over_grid(&mut self, team: Group, results: &Results, teams: Operand) {
        let (totals, row_bytes) = (Vec::from_iter(results.totals.iter().flatten().copied()), results.row_bytes());
        if row_bytes == 0 {
            return;
        }
        let mut values: Vec<_> = totals.iter().map(|total| (total.combiner, Operand::from(total.sum))).collect();
        self.all_reduce(team, Group::Block, &mut values);
        for (total, (combiner, value)) in totals.iter().zip(&mut values) {
            *value = total.original.map_or(*value, |original| self.combine(*combiner, original, *value));
        }
        let is_last = self.publish_partials(&values, row_bytes);
        self.when(is_last, |this| {
            for (merge, offset) in results.cells() {
                let (first, blocks) =
                    (this.scratch(SCRATCH_ZEROED_BYTES as i64 + offset), this.hardware(Machine::GridSize));
                let count = this.binary(Pure::Min, blocks, teams);
                this.merge_published(merge, first, row_bytes, count);
            }
            let is_leader = this.is_leader(Group::Block);
            let late = |total: &Total| {
                (total.original.is_none() && total.latest.is_none())
                    .then(|| this.load_original(*total, is_leader, true))
            };
            let originals: Vec<_> = totals.iter().map(late).collect();
            let mut values = this.gather_partials(&values, row_bytes);
            this.all_reduce(Group::Solo, Group::Block, &mut values);
            for ((total, original), (combiner, value)) in totals.iter().zip(originals).zip(values) {
                let is_writer = this.if_present(total.address, is_leader);
                this.when(is_writer, |this| {
                    let value = original.map_or(value, |original| this.combine(combiner, original, value));
                    match total.latest {
                        Some(ty) => this.store_latest(total.address, ty, value),
                        None => this.store(total.address, value),
                    }
                });
            }
        });
    }

    /// An absent argument has no address.
    fn if_present(&mut self, address: Operand, condition: Operand) -> Operand {
        let exists = self.binary(Pure::Ne, address, Operand::int(Type::Ptr, 0));
        self.binary(Pure::And, condition, exists)
    }

    /// What the target holds, in the thread for which `is_reader` is true, and the identity in all others.
    fn load_original(&mut self, total: Total, is_reader: Operand, is_published: bool) -> Operand {
        let ty = self.function.vars[total.sum].ty;
        let identity = self.identity(total.combiner, ty);
        let (original, reads) = (self.variable(identity), self.if_present(total.address, is_reader));
        self.when(reads, |this| {
            let value =
                if is_published { this.load_published(ty, total.address) } else { this.load(ty, total.address) };
            this.assign(original, value);
        });
        original.into()
    }

    fn partial_cell(&mut self, partials: Operand, block: Operand, column: usize, row_bytes: u64) -> Operand {
        let row = self.element(partials, block, row_bytes);
        self.offset(row, CELL_BYTES as i64 * column as i64)
    }

    /// Returns whether this block is the last to do so.
    fn publish_partials(&mut self, values: &[(Combiner, Operand)], row_bytes: u64) -> Operand {
        self.kernel().scratch_per_block = row_bytes;
        let (finished, partials) = (self.scratch(FINISHED_BLOCKS), self.scratch(SCRATCH_ZEROED_BYTES as i64));
        let blocks = self.hardware(Machine::GridSize);
        self.is_last_to_arrive(finished, blocks, |this| {
            let block = this.hardware(Machine::BlockIndex);
            for (column, (_, value)) in values.iter().enumerate() {
                let cell = this.partial_cell(partials, block, column, row_bytes);
                this.store(cell, *value);
            }
        })
    }

    /// Each thread combines its share of the blocks' results, which are like `values`.
    fn gather_partials(&mut self, values: &[(Combiner, Operand)], row_bytes: u64) -> Vec<(Combiner, Operand)> {
        let partials = self.scratch(SCRATCH_ZEROED_BYTES as i64);
        let begin = |(combiner, value): &(Combiner, Operand)| {
            let identity = self.identity(*combiner, self.function.type_of(*value));
            (*combiner, self.variable(identity))
        };
        let sums: Vec<_> = values.iter().map(begin).collect();
        let (thread, blocks) = (self.member(Group::Solo, Group::Block), self.hardware(Machine::GridSize));
        self.count(thread.index, blocks, thread.count, |this, block| {
            for (column, &(combiner, sum)) in sums.iter().enumerate() {
                let cell = this.partial_cell(partials, block, column, row_bytes);
                let value = this.load_published(this.function.vars[sum].ty, cell);
                let value = this.combine(combiner, sum.into(), value);
                this.assign(sum, value);
            }
        });
        sums.into_iter().map(|(combiner, sum)| (combiner, sum.into())).collect()
    }
}
