//! Runs a loop whose iterations end by updating their warp's copies of arrays.
//!
//! The lanes go through it in rounds, and those that update the same element take turns in their own order. So the
//! result does not depend on how the hardware schedules them.

use heddle_ir::{Combiner, Machine, Op, Operand, Pure, Type};
use heddle_target::WARP;
use heddle_target::tuning::{UNROLLED, WARP_TABLE_BYTES};

use super::iterations::{Level, Nest};
use super::scan::Item;
use super::{Expander, Group};

impl Expander<'_, '_> {
    /// Needs: whole warps among the participants.
    pub(super) fn accumulate_in_rounds(&mut self, nest: &Nest, level: Level) {
        let first_update = nest.body.iter().take_while(|stmt| !matches!(stmt.op, Op::Accumulate(_))).count();
        let (work, updates) = nest.body.split_at(first_update);
        let depth = if nest.is_unrolled { UNROLLED } else { 1 };
        let lane = self.member(Group::Solo, Group::Warp).index;
        let lane = self.wide(lane);
        let first = self.binary(Pure::SubExact, level.index, lane);
        let step = self.binary(Pure::MulExact, level.count, Operand::i64(depth));
        self.count(first, nest.total, step, |this, round| {
            let (mut items, mut start) = (Vec::new(), round);
            for at in 0..depth {
                if at > 0 {
                    start = this.binary(Pure::AddExact, start, level.count);
                }
                let saved = updates.iter().map(|_| this.variable(Operand::i64(-1))).collect();
                let types = Vec::from_iter(updates.iter().map(|it| this.function.type_of(it.args[2])));
                let values = types.into_iter().map(|ty| this.variable(Operand::Const(ty, 0))).collect();
                items.push(Item { number: this.binary(Pure::AddExact, start, lane), saved, values });
            }
            let end = this.binary(Pure::AddExact, start, Operand::i64(WARP.into()));
            let is_whole = this.binary(Pure::Lt, end, nest.total);
            this.for_each_item(&items, is_whole, nest.total, |this, item| {
                this.run_numbered(&Nest { body: work, ..*nest }, item.number);
                for (at, update) in updates.iter().enumerate() {
                    this.assign(item.saved[at], update.args[1]);
                    this.assign(item.values[at], update.args[2]);
                }
            });
            for item in &items {
                for (at, update) in updates.iter().enumerate() {
                    let (Op::Accumulate(combiner), Operand::Var(copy)) = (&update.op, update.args[0]) else { continue };
                    this.location = update.location;
                    this.accumulate(*combiner, this.warp_copies[&copy], item.saved[at].into(), item.values[at].into());
                }
            }
        });
    }

    fn accumulate(&mut self, combiner: Combiner, copy: Operand, offset: Operand, value: Operand) {
        let ballot = |this: &mut Self, holds: Operand| this.machine(Type::I32, Machine::Ballot, &[holds]);
        let (is_made, bits) = (self.binary(Pure::Le, Operand::i64(0), offset), self.convert(offset, Type::I32, false));
        // In a larger table, some lanes wait for others that only share these bits of their offsets.
        let mut peers = ballot(self, is_made);
        for bit in self.function.type_of(value).bytes().ilog2()..WARP_TABLE_BYTES.ilog2() {
            let masked = self.binary(Pure::And, bits, Operand::i32(1 << bit));
            let is_set = self.binary(Pure::Ne, masked, Operand::i32(0));
            let (with, flip) = (ballot(self, is_set), self.select(is_set, Operand::i32(0), Operand::i32(-1)));
            let alike = self.binary(Pure::Xor, with, flip);
            peers = self.binary(Pure::And, peers, alike);
        }
        let lane = self.member(Group::Solo, Group::Warp).index;
        let from_here = self.binary(Pure::Shl, Operand::i32(-1), lane);
        let below = self.pure(Pure::Not, &[from_here]);
        let earlier = self.binary(Pure::And, peers, below);
        let rank = self.pure(Pure::CountOnes, &[earlier]);
        let wait = self.select(is_made, rank, Operand::i32(-1));
        let wait = self.variable(wait);
        let take_turn = |this: &mut Self| {
            let is_mine = this.binary(Pure::Eq, wait, Operand::i32(0));
            this.when(is_mine, |this| {
                let address = this.binary(Pure::Offset, copy, offset);
                this.combine_into(combiner, address, value);
            });
            this.sync(Group::Warp);
            let waits = this.binary(Pure::Lt, Operand::i32(0), wait);
            this.emit(&[wait], Op::Pure(Pure::Sub), &[wait.into(), Operand::i32(1)]);
            let waiting = ballot(this, waits);
            this.binary(Pure::Ne, waiting, Operand::i32(0))
        };
        self.repeat_while(take_turn, |_| {});
    }
}
