//! OpenMP's barrier.
//!
//! The hardware's barrier takes every thread of the block that has not exited. A `parallel` may leave some idle, and in
//! code that was ported from CUDA, threads leave it while others still come to barriers. See [`Protocol`].

use heddle_analysis::uniformity;
use heddle_ir::{Access, Ambient, Atomic, Machine, Op, Operand, Order, Parallel, Pure, Stmt, Type};

use super::program::Buffer;
use super::{Expander, Group};
use crate::layout::TeamCount;

#[derive(Clone, Copy)]
pub(super) enum Protocol {
    /// The kernel ends with the `parallel`, so the threads outside it exit. A barrier is one of the hardware's.
    Exit,
    /// The threads outside answer barriers in a loop until nobody is inside. A barrier is two of the hardware's. No
    /// thread leaves between them, so there all read the same count.
    Answer,
    /// All of its threads reach the same barriers. Where they fill the block, nobody is outside, and a barrier is one
    /// of the hardware's. Otherwise it is as for `Answer`.
    Uniform { has_idle: Operand },
}

impl Expander<'_, '_> {
    /// In a kernel's own code it is left for [`Self::attending_barriers`]. A function may be called under any protocol,
    /// and two barriers suit them all.
    pub(super) fn barrier(&mut self) {
        match self.nesting.among_threads {
            true if self.function.kernel.is_some() => self.emit(&[], Op::Barrier, &[]),
            true => self.answered_barrier(),
            false => {}
        }
    }

    /// For the whole block, before its threads part.
    pub(super) fn expect_at_barriers(
        &mut self,
        stmt: &Stmt,
        it: &Parallel,
        threads: Operand,
        has_idle: Operand,
    ) -> Protocol {
        let protocol = match () {
            _ if self.function.kernel.is_none() => Protocol::Answer,
            _ if self.ends_kernel(stmt) => return Protocol::Exit,
            _ if uniformity::has_uniform_barriers(it, |stmt| self.facts_of(stmt).barrier) => {
                Protocol::Uniform { has_idle }
            }
            _ => Protocol::Answer,
        };
        self.if_answered(protocol, |this| {
            let (attending, is_leader) = (this.attending(), this.is_leader(Group::Block));
            this.when(is_leader, |this| this.store(attending, threads));
            this.hardware_barrier(Group::Block);
        });
        protocol
    }

    fn ends_kernel(&mut self, parallel: &Stmt) -> bool {
        fn last(list: &[Stmt]) -> Option<&Stmt> {
            let stmt = list.iter().rfind(|stmt| !matches!(stmt.op, Op::Label(_) | Op::Return))?;
            let has_epilogue = !stmt.reductions().is_empty() || stmt.blocks().last().is_some_and(|it| !it.is_empty());
            Some(stmt).filter(|_| !has_epilogue)
        }
        let runs_one_team = !matches!(self.kernel().layout.teams, TeamCount::Several(_));
        let last = match last(self.source.stmts()) {
            Some(Stmt { op: Op::Teams(teams), .. }) if runs_one_team => last(&teams.body),
            other => other,
        };
        last.is_some_and(|last| std::ptr::eq(last, parallel))
    }

    /// For each thread of the `parallel`.
    pub(super) fn attending_barriers(&mut self, protocol: Protocol, body: impl FnOnce(&mut Self)) {
        let is_checked = !matches!(protocol, Protocol::Uniform { .. });
        if is_checked {
            self.mark_presence(true);
        }
        let code = self.aside(body);
        for stmt in code {
            self.location = stmt.location;
            match protocol {
                _ if stmt.op != Op::Barrier => self.code.block.push(stmt),
                Protocol::Exit => self.unaligned_barrier(),
                Protocol::Answer => self.answered_barrier(),
                Protocol::Uniform { has_idle } => {
                    let done = self.new_label();
                    self.when(has_idle, |this| {
                        this.answered_barrier();
                        this.jump(done);
                    });
                    self.hardware_barrier(Group::Block);
                    self.code.place(done);
                }
            }
        }
        if is_checked {
            self.mark_presence(false);
        }
        self.if_answered(protocol, |this| {
            let (attending, is_leader) = (this.attending(), this.is_leader(this.nesting.group));
            this.when(is_leader, |this| {
                this.emit(&[], Op::Atomic(Atomic::Add, Order::Relaxed), &[attending, Operand::i32(-1)]);
            });
        });
    }

    /// For the whole block again.
    pub(super) fn answer_barriers(&mut self, protocol: Protocol) {
        self.if_answered(protocol, |this| {
            let attending = this.attending();
            let is_anyone_inside = |this: &mut Self| {
                this.unaligned_barrier();
                let count = this.load(Type::I32, attending);
                this.unaligned_barrier();
                this.binary(Pure::Ne, count, Operand::i32(0))
            };
            this.repeat_while(is_anyone_inside, |_| {});
        });
    }

    fn if_answered(&mut self, protocol: Protocol, expand: impl FnOnce(&mut Self)) {
        match protocol {
            Protocol::Exit => {}
            Protocol::Answer => expand(self),
            Protocol::Uniform { has_idle } => self.when(has_idle, expand),
        }
    }

    fn answered_barrier(&mut self) {
        let several = self.code.binary(Pure::Lt, Operand::i32(1), self.ambient(Ambient::NumThreads));
        self.when(several, |this| (0..2).for_each(|_| this.unaligned_barrier()));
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
