//! Runs a loop whose iterations end by updating their warp's copies of arrays.
//!
//! The lanes go through it in rounds, and those that update the same element take turns in their own order. So the
//! result does not depend on how the hardware schedules them.

use heddle_ir::{Atomic, Combiner, Machine, Op, Operand, Order, Pure, Type};
use heddle_target::WARP;
use heddle_target::tuning::{UNROLLED, WARP_CLAIMS};

use super::arrays::copies;
use super::iterations::{Level, Nest};
use super::scan::Item;
use super::{Expander, Group};

impl Expander<'_, '_> {
    /// Gives each warp of the block its words for claims, which are 0 between updates.
    pub(super) fn begin_claims(&mut self) {
        let count = WARP_CLAIMS * copies(true);
        let claims = self.memory(count as u64 * Type::I32.bytes(), "claims");
        self.for_elements_together(Operand::i64(count), |this, index| {
            let address = this.element(claims, index, Type::I32.bytes());
            this.store(address, Operand::i32(0));
        });
        let warp = self.member(Group::Warp, Group::Block).index;
        self.warp_claims = Some(self.element(claims, warp, WARP_CLAIMS as u64 * Type::I32.bytes()));
    }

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

    /// Lanes find those that update the same element by setting their bits in one word. With more elements than
    /// words, some also wait for others.
    fn claim(&mut self, offset: Operand, element: Type) -> Operand {
        let index = self.binary(Pure::ShrUnsigned, offset, Operand::i64(element.bytes().ilog2().into()));
        let index = self.binary(Pure::And, index, Operand::i64(WARP_CLAIMS - 1));
        self.element(self.warp_claims.expect("the reduction has begun"), index, Type::I32.bytes())
    }

    fn accumulate(&mut self, combiner: Combiner, copy: Operand, offset: Operand, value: Operand) {
        let (is_made, lane) =
            (self.binary(Pure::Le, Operand::i64(0), offset), self.member(Group::Solo, Group::Warp).index);
        let (claim, own_bit) =
            (self.claim(offset, self.function.type_of(value)), self.binary(Pure::Shl, Operand::i32(1), lane));
        self.when(is_made, |this| this.emit(&[], Op::Atomic(Atomic::Or, Order::Relaxed), &[claim, own_bit]));
        self.sync(Group::Warp);
        let peers = self.load(Type::I32, claim);
        self.sync(Group::Warp);
        let below = self.binary(Pure::Sub, own_bit, Operand::i32(1));
        let earlier = self.binary(Pure::And, peers, below);
        let rank = self.pure(Pure::CountOnes, &[earlier]);
        let wait = self.select(is_made, rank, Operand::i32(-1));
        let wait = self.variable(wait);
        let take_turn = |this: &mut Self| {
            let is_mine = this.binary(Pure::Eq, wait, Operand::i32(0));
            this.when(is_mine, |this| {
                let address = this.binary(Pure::Offset, copy, offset);
                this.combine_into(combiner, address, value);
                this.store(claim, Operand::i32(0));
            });
            this.sync(Group::Warp);
            let waits = this.binary(Pure::Lt, Operand::i32(0), wait);
            this.emit(&[wait], Op::Pure(Pure::Sub), &[wait.into(), Operand::i32(1)]);
            let waiting = this.machine(Type::I32, Machine::Ballot, &[waits]);
            this.binary(Pure::Ne, waiting, Operand::i32(0))
        };
        self.repeat_while(take_turn, |_| {});
    }
}
