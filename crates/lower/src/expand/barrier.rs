//! OpenMP's barrier.
//!
//! The hardware's barrier takes the whole block, so the threads that a `parallel` leaves idle, and those that have
//! left it, answer barriers in a loop until nobody is inside. Each barrier is two hardware barriers. No thread leaves between
//! them, so there all read the same count.

use heddle_ir::{Access, Ambient, Atomic, Machine, Op, Operand, Order, Pure, Type};

use super::program::Buffer;
use super::{Expander, Group};

impl Expander<'_, '_> {
    pub(super) fn barrier(&mut self) {
        if self.nesting.among_threads {
            let several = self.code.binary(Pure::Lt, Operand::i32(1), self.ambient(Ambient::NumThreads));
            self.when(several, |this| (0..2).for_each(|_| this.unaligned_barrier()));
        }
    }

    /// For the whole block, before its threads part.
    pub(super) fn expect_at_barriers(&mut self, threads: Operand) {
        let (attending, is_leader) = (self.attending(), self.is_leader(Group::Block));
        self.when(is_leader, |this| this.store(attending, threads));
        self.hardware_barrier(Group::Block);
    }

    /// For each thread of the `parallel`.
    pub(super) fn attending_barriers(&mut self, body: impl FnOnce(&mut Self)) {
        self.mark_presence(true);
        body(self);
        self.mark_presence(false);
        let (attending, is_leader) = (self.attending(), self.is_leader(self.nesting.group));
        self.when(is_leader, |this| {
            this.emit(&[], Op::Atomic(Atomic::Add, Order::Relaxed), &[attending, Operand::i32(-1)]);
        });
    }

    /// For the whole block again.
    pub(super) fn answer_barriers(&mut self) {
        let attending = self.attending();
        let is_anyone_inside = |this: &mut Self| {
            this.unaligned_barrier();
            let count = this.load(Type::I32, attending);
            this.unaligned_barrier();
            this.binary(Pure::Ne, count, Operand::i32(0))
        };
        self.repeat_while(is_anyone_inside, |_| {});
    }

    fn attending(&mut self) -> Operand {
        self.program.buffer(Buffer::Attending, 4)
    }

    fn unaligned_barrier(&mut self) {
        self.emit(&[], Op::Machine(Machine::SyncBlockApart), &[]);
    }

    fn mark_presence(&mut self, is_inside: bool) {
        let (marker, access) = (self.program.buffer(Buffer::InParallel, 4), Access::aligned(4));
        self.emit(&[], Op::Store(Access { volatile: true, ..access }), &[marker, Operand::i32(is_inside.into())]);
    }
}
