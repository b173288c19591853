//! What the hardware threads of a group can do together.

use heddle_ir::{Combiner, Machine, Op, Operand, Pure, Var};
use heddle_target::WARP;

use super::program::Buffer;
use super::{Expander, Group};

/// One among several that share work; `i32`.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub index: Operand,
    pub count: Operand,
}

impl Expander<'_, '_> {
    /// This thread's `part` among those that make up a `whole`.
    pub(super) fn member(&mut self, part: Group, whole: Group) -> Member {
        if part == whole {
            return Member { index: Operand::i32(0), count: Operand::i32(1) };
        }
        let thread = self.hardware(Machine::ThreadIndex);
        if whole == Group::Warp {
            return Member { index: self.binary(Pure::And, thread, Operand::i32(WARP - 1)), count: Operand::i32(WARP) };
        }
        let threads = self.hardware(Machine::BlockSize);
        if part == Group::Solo {
            return Member { index: thread, count: threads };
        }
        let [index, count] = [thread, threads].map(|it| self.binary(Pure::DivUnsigned, it, Operand::i32(WARP)));
        Member { index, count }
    }

    pub(super) fn is_leader(&mut self, group: Group) -> Operand {
        if group == Group::Solo {
            return Operand::bool(true);
        }
        let index = self.member(Group::Solo, group).index;
        self.binary(Pure::Eq, index, Operand::i32(0))
    }

    /// A barrier that is there for the sake of lowering's own buffers.
    pub(super) fn hardware_barrier(&mut self, group: Group) {
        match group {
            Group::Solo => {}
            Group::Warp => self.emit(&[], Op::Machine(Machine::SyncWarp), &[]),
            Group::Block => self.emit(&[], Op::Machine(Machine::SyncBlock), &[]),
        }
    }

    /// A barrier after which the group's threads see what each other wrote to the program's memory.
    pub(super) fn sync(&mut self, group: Group) {
        if group != Group::Solo {
            self.kernel().communicates = true;
            self.hardware_barrier(group);
            self.hazards = Default::default();
        }
    }

    /// Gives everyone the values that the thread numbered `from` in the group has in these variables.
    pub(super) fn broadcast(&mut self, group: Group, from: Operand, vars: &[Var]) {
        if group == Group::Warp {
            for &var in vars {
                self.emit(&[var], Op::Machine(Machine::Shuffle), &[var.into(), from]);
            }
        } else if group == Group::Block && !vars.is_empty() {
            let buffer = self.program.buffer(Buffer::Exchange, 16 * vars.len() as u64);
            let cells: Vec<_> = (0..vars.len()).map(|at| self.offset(buffer, 16 * at as i64)).collect();
            self.hardware_barrier(group);
            let thread = self.hardware(Machine::ThreadIndex);
            let is_sender = self.binary(Pure::Eq, thread, from);
            self.when(is_sender, |this| {
                vars.iter().zip(&cells).for_each(|(var, cell)| this.store(*cell, (*var).into()))
            });
            self.hardware_barrier(group);
            for (&var, cell) in vars.iter().zip(cells) {
                let ty = self.function.vars[var].ty;
                let value = self.load(ty, cell);
                self.assign(var, value);
            }
        }
    }

    /// Combines a value from each `part` of a `whole`, and gives all threads the same bits.
    pub(super) fn all_reduce(&mut self, part: Group, whole: Group, values: &mut [(Combiner, Operand)]) {
        if part == whole || values.is_empty() {
            return;
        }
        if part == Group::Solo {
            self.butterfly(values);
        }
        if whole == Group::Block {
            self.exchange_between_warps(values);
            self.butterfly(values);
        }
    }

    fn butterfly(&mut self, values: &mut [(Combiner, Operand)]) {
        for distance in [16, 8, 4, 2, 1] {
            for (combiner, value) in values.iter_mut() {
                let ty = self.function.type_of(*value);
                let other = self.machine(ty, Machine::ShuffleXor, &[*value, Operand::i32(distance)]);
                *value = self.combine(*combiner, *value, other);
            }
        }
    }

    /// Leaves warp n's value in lane n of every warp, and the identity in the remaining lanes.
    fn exchange_between_warps(&mut self, values: &mut [(Combiner, Operand)]) {
        const ROW_BYTES: u64 = 16 * WARP as u64;
        const MOST_ROWS: usize = 8;
        let (warp, lane) = (self.member(Group::Warp, Group::Block), self.member(Group::Solo, Group::Warp).index);
        for values in values.chunks_mut(MOST_ROWS) {
            let buffer = self.program.buffer(Buffer::Exchange, ROW_BYTES * values.len() as u64);
            let cell = |this: &mut Self, row: usize, column: Operand, value: Operand| {
                let (row, ty) = (this.offset(buffer, ROW_BYTES as i64 * row as i64), this.function.type_of(value));
                (this.element(row, column, ty.bytes()), ty)
            };
            self.hardware_barrier(Group::Block);
            let is_first_lane = self.is_leader(Group::Warp);
            self.when(is_first_lane, |this| {
                for (row, (_, value)) in values.iter().enumerate() {
                    let (address, _) = cell(this, row, warp.index, *value);
                    this.store(address, *value);
                }
            });
            self.hardware_barrier(Group::Block);
            let has_warp = self.binary(Pure::Lt, lane, warp.count);
            for (row, (combiner, value)) in values.iter_mut().enumerate() {
                let (address, ty) = cell(self, row, lane, *value);
                let identity = self.identity(*combiner, ty);
                let mine = self.variable(identity);
                self.when(has_warp, |this| {
                    let found = this.load(ty, address);
                    this.assign(mine, found);
                });
                *value = mine.into();
            }
        }
    }
}
