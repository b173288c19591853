//! The reductions of `parallel` and of loops. All combine in an order that only the launch's shape decides.

use heddle_analysis::facts::array_bytes;
use heddle_ir::analysis::{LiveInside, VarSet};
use heddle_ir::{
    Ambient, Atomic, ByValue, Combiner, Machine, Op, Operand, Order, Pure, Reduction, Stmt, Target, Type, Var,
};
use heddle_target::limits::LARGEST_BLOCK;

use super::arrays::Array;
use super::by_value::Merge;
use super::group::Member;
use super::program::Buffer;
use super::uniform::Hazards;
use super::{Expander, Group, Nesting};

#[derive(Clone, Copy)]
pub(super) struct Scalar {
    pub combiner: Combiner,
    pub private: Var,
    pub target: Target,
    /// Other teams may update the target too.
    pub is_public: bool,
}

/// A construct's reductions, with their operands read.
#[derive(Default)]
pub(super) struct Reductions<'c> {
    pub scalars: Vec<Scalar>,
    pub arrays: Vec<Array>,
    pub merges: Vec<Merge<'c>>,
    /// For each of the construct's lists, with what the reductions read.
    pub live_at_ends: Vec<VarSet>,
}

impl Expander<'_, '_> {
    pub(super) fn read_reductions<'c>(&mut self, construct: &'c Stmt, live: &LiveInside) -> Reductions<'c> {
        let mut reductions = Reductions { live_at_ends: live.at_ends.clone(), ..Reductions::default() };
        for reduction in construct.reductions() {
            let private = match *reduction {
                Reduction::Scalar { combiner, private, target } => {
                    let is_public = matches!(target, Target::Memory(address) if !self.is_own_memory(address));
                    let target = match target {
                        Target::Var(_) => target,
                        Target::Memory(address) => Target::Memory(self.snapshot(address)),
                        Target::Latest(address, ty) => Target::Latest(self.snapshot(address), ty),
                    };
                    reductions.scalars.push(Scalar { combiner, private, target, is_public });
                    private
                }
                Reduction::Array { combiner, element, count, per_warp, private, target, .. } => {
                    let is_public = !self.is_own_memory(target);
                    let (count, target) = (self.snapshot(count), self.snapshot(target));
                    reductions.arrays.push(Array {
                        combiner,
                        element,
                        count,
                        bytes: array_bytes(reduction),
                        per_warp,
                        private,
                        target,
                        is_public,
                    });
                    private
                }
                Reduction::Custom { ref merge, by_value } => {
                    let by_value = by_value.map(|it| ByValue { original: self.snapshot(it.original), ..it });
                    reductions.merges.push(Merge { code: merge, by_value });
                    continue;
                }
            };
            reductions.live_at_ends.iter_mut().for_each(|live| live.insert(private));
        }
        reductions
    }

    fn is_own_memory(&self, address: Operand) -> bool {
        self.analysis().root(address).is_local()
    }

    /// Makes the current group's private copies.
    pub(super) fn begin_reductions(&mut self, reductions: &Reductions) {
        for scalar in &reductions.scalars {
            let identity = self.identity(scalar.combiner, self.function.vars[scalar.private].ty);
            self.assign(scalar.private, identity);
            self.nesting.reducing.push((scalar.private, scalar.combiner));
        }
        reductions.arrays.iter().for_each(|array| self.begin_array(array));
        if reductions.arrays.iter().any(|array| array.per_warp) {
            self.begin_claims();
        }
    }

    pub(super) fn run_merges(&mut self, reductions: &Reductions) {
        // The merges come before the construct's last list.
        let first = reductions.live_at_ends.len() - 1 - reductions.merges.len();
        for (merge, live) in reductions.merges.iter().zip(&reductions.live_at_ends[first..]) {
            if let Some(ByValue { into, from, original, copy }) = merge.by_value {
                let copy = self.operand(Operand::Object(copy));
                self.assign(into, original);
                self.assign(from, copy);
            }
            self.list(merge.code, live);
        }
    }

    /// Expands code for the smaller groups that make up the current one. `reads` and `writes` say what it does
    /// to memory.
    pub(super) fn narrowed<T>(
        &mut self,
        part: Group,
        reads: bool,
        writes: bool,
        expand: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if part == self.nesting.group {
            return expand(self);
        }
        self.before_access(reads, writes);
        let outer = std::mem::take(&mut self.hazards);
        let result = expand(self);
        self.hazards.include(outer);
        self.hazards.include(Hazards::of(reads, writes));
        result
    }

    /// Combines the copies of the groups of `inner`, which make up the current one. The first `parts.count` took
    /// part. `among_teams` says that other teams do the same to public targets.
    pub(super) fn finish_reductions(
        &mut self,
        reductions: &Reductions,
        inner: &Nesting,
        parts: Member,
        among_teams: bool,
    ) {
        let (part, whole) = (inner.group, self.nesting.group);
        let values = self.reduce_scalars(reductions, part);
        for (scalar, value) in reductions.scalars.iter().zip(values) {
            self.deliver(scalar, value, among_teams && scalar.is_public);
        }
        reductions.arrays.iter().for_each(|array| self.merge_array_from(array, part, among_teams && array.is_public));
        if reductions.merges.is_empty() {
            return;
        }
        if let Some(merges) = self.value_merges(&reductions.merges).filter(|_| part == Group::Solo && whole != part) {
            for merge in merges {
                let mine = self.operand(Operand::Object(merge.it.copy));
                self.merge_in_tree(merge, mine, parts.count);
                let deliver =
                    |this: &mut Self| this.on_leader(|this| this.merge_values(merge, merge.it.original, mine));
                if among_teams { self.locked(deliver) } else { deliver(self) }
            }
            return;
        }
        let merge_all = |this: &mut Self| {
            if part == whole {
                return this.within(inner.clone(), |this| this.run_merges(reductions));
            }
            this.sync(whole);
            this.count(Operand::i32(0), parts.count, Operand::i32(1), |this, turn| {
                let is_mine = this.binary(Pure::Eq, turn, parts.index);
                this.when(is_mine, |this| this.within(inner.clone(), |this| this.run_merges(reductions)));
                this.sync(whole);
            });
        };
        if among_teams { self.locked(merge_all) } else { merge_all(self) }
    }

    fn reduce_scalars(&mut self, reductions: &Reductions, part: Group) -> Vec<Operand> {
        let mut values: Vec<_> = reductions.scalars.iter().map(|it| (it.combiner, Operand::from(it.private))).collect();
        self.all_reduce(part, self.nesting.group, &mut values);
        values.into_iter().map(|(_, value)| value).collect()
    }

    fn deliver(&mut self, scalar: &Scalar, value: Operand, atomically: bool) {
        match scalar.target {
            Target::Var(target) => {
                let total = self.combine(scalar.combiner, target.into(), value);
                self.assign(target, total);
            }
            Target::Latest(address, ty) => self.on_leader(|this| this.store_latest(address, ty, value)),
            Target::Memory(address) => {
                let exists = self.binary(Pure::Ne, address, Operand::int(Type::Ptr, 0));
                self.on_leader(|this| {
                    this.when(exists, |this| match atomically {
                        true => this.combine_atomically(scalar.combiner, address, value),
                        false => this.combine_into(scalar.combiner, address, value),
                    });
                });
            }
        }
    }

    /// The same for a worksharing loop, where the current group is one thread of a `parallel`. Its idle threads
    /// are elsewhere, so the active ones use barriers instead of shuffling.
    pub(super) fn finish_among_threads(
        &mut self,
        reductions: &Reductions,
        inner: &Nesting,
        lanes: Member,
        among_teams: bool,
    ) {
        let values = self.reduce_scalars(reductions, inner.group);
        let me = self.thread();
        for (scalar, value) in reductions.scalars.iter().zip(values) {
            if scalar.target.address().is_some() {
                let total = self.reduce_through_tree(scalar.combiner, value, me);
                let is_first = self.binary(Pure::Eq, me.index, Operand::i32(0));
                self.when(is_first, |this| this.deliver(scalar, total, among_teams && scalar.is_public));
            } else {
                self.deliver(scalar, value, false);
            }
        }
        if !reductions.arrays.is_empty() || !reductions.merges.is_empty() {
            let rest = Reductions {
                scalars: Vec::new(),
                arrays: reductions.arrays.clone(),
                merges: reductions.merges.clone(),
                live_at_ends: reductions.live_at_ends.clone(),
            };
            self.barrier();
            self.count(Operand::i32(0), me.count, Operand::i32(1), |this, turn| {
                let is_mine = this.binary(Pure::Eq, turn, me.index);
                this.when(is_mine, |this| this.finish_reductions(&rest, inner, lanes, among_teams));
                this.barrier();
            });
        }
    }

    pub(super) fn thread(&self) -> Member {
        Member { index: self.ambient(Ambient::ThreadNum), count: self.ambient(Ambient::NumThreads) }
    }

    /// Leaves the total in thread 0. A lone thread stays out of the buffer, which the rest of the block may be using.
    fn reduce_through_tree(&mut self, combiner: Combiner, value: Operand, me: Member) -> Operand {
        let (total, ty) = (self.variable(value), self.function.type_of(value));
        let buffer = self.program.buffer(Buffer::Threads, LARGEST_BLOCK as u64 * ty.bytes());
        let (mine, distance) = (self.element(buffer, me.index, ty.bytes()), self.variable(Operand::i32(1)));
        let is_leader = self.is_leader(self.nesting.group);
        self.repeat_while(
            |this| this.binary(Pure::Lt, distance, me.count),
            |this| {
                this.when(is_leader, |this| this.store(mine, total.into()));
                this.barrier();
                let partner = this.binary(Pure::Add, me.index, distance);
                let exists = this.binary(Pure::Lt, partner, me.count);
                this.when(exists, |this| {
                    let theirs = this.element(buffer, partner, ty.bytes());
                    let theirs = this.load(ty, theirs);
                    let sum = this.combine(combiner, total.into(), theirs);
                    this.assign(total, sum);
                });
                this.barrier();
                this.emit(&[distance], Op::Pure(Pure::Add), &[distance.into(), distance.into()]);
            },
        );
        total.into()
    }

    /// Runs code of the current group while no other team runs code like it.
    pub(super) fn locked(&mut self, expand: impl FnOnce(&mut Self)) {
        let lock = self.program.buffer(Buffer::Lock, 4);
        if let Some(kernel) = &mut self.kernel {
            kernel.communicates = true;
        }
        self.on_leader(|this| {
            let is_taken = |this: &mut Self| {
                let before =
                    this.value(Type::I32, Op::Atomic(Atomic::Exchange, Order::Acquire), &[lock, Operand::i32(1)]);
                this.binary(Pure::Ne, before, Operand::i32(0))
            };
            this.repeat_while(is_taken, |this| this.emit(&[], Op::Machine(Machine::Yield), &[]));
        });
        expand(self);
        self.on_leader(|this| this.emit(&[], Op::Atomic(Atomic::Store, Order::Release), &[lock, Operand::i32(0)]));
    }

    /// Runs a construct's last list in the groups that took part.
    pub(super) fn finish_construct(&mut self, finish: &[Stmt], inner: Nesting, took_part: Operand) {
        if !finish.is_empty() {
            let facts = self.facts(finish);
            self.narrowed(inner.group, facts.reads, facts.effects, |this| {
                this.when(took_part, |this| this.within(inner, |this| this.list(finish, &VarSet::default())));
            });
        }
    }
}
