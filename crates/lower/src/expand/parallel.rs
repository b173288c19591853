//! Expands `parallel`. Only the outermost one of a team has more than one thread.

use heddle_ir::analysis::{VarSet, live_inside};
use heddle_ir::{Ambient, Operand, Parallel, Pure, Stmt, Type};

use super::group::Member;
use super::uniform::Hazards;
use super::{Expander, Nesting};
use crate::library::CONTEXT_BYTES;

impl Expander<'_, '_> {
    pub(super) fn parallel(&mut self, stmt: &Stmt, it: &Parallel, live_after: &VarSet) {
        let (team, forks) = (self.nesting.group, self.nesting.forks);
        let thread = if forks { self.kernel().layout.thread.min(team) } else { team };
        let facts = self.facts_of(stmt);
        let reductions = self.read_reductions(stmt, &live_inside(self.source, stmt, live_after));
        let hardware = self.member(thread, team);
        let is_full = forks && it.num_threads.is_none() && self.kernel().layout.fills_block;
        let threads = if is_full { hardware.count } else { self.team_size(it, hardware.count) };
        let me = Member { index: hardware.index, count: threads };

        let mut nesting = Nesting { among_threads: thread != team, ..self.in_group(thread) };
        nesting.ambients.extend([(Ambient::ThreadNum, me.index), (Ambient::NumThreads, me.count)]);
        nesting.threads_vary = thread != team
            && (it.num_threads.is_some_and(|it| it.as_int().is_none())
                || nesting.ambients.contains_key(&Ambient::Context));
        let is_active =
            if thread == team || is_full { Operand::bool(true) } else { self.binary(Pure::Lt, me.index, me.count) };
        let (has_context, has_barrier) = (facts.needs(Ambient::Context), facts.barrier && thread != team);
        let protocol = has_barrier.then(|| {
            let has_idle = self.binary(Pure::Ne, me.count, hardware.count);
            self.expect_at_barriers(stmt, it, me.count, has_idle)
        });
        let nesting = self.narrowed(thread, facts.reads || has_context, facts.effects || has_context, |this| {
            this.within(nesting, |this| {
                this.place_objects_of(stmt);
                this.begin_reductions(&reductions);
                let context = has_context.then(|| this.memory(CONTEXT_BYTES, "context"));
                this.when(is_active, |this| {
                    context.into_iter().for_each(|context| this.begin_thread_context(context, me));
                    let body = |this: &mut Self| this.list(&it.body, &reductions.live_at_ends[0]);
                    match protocol {
                        Some(protocol) => this.attending_barriers(protocol, body),
                        None => body(this),
                    }
                });
                this.nesting.clone()
            })
        });
        self.location = stmt.location;
        if let Some(protocol) = protocol {
            self.answer_barriers(protocol);
        }
        self.finish_reductions(&reductions, &nesting, me, false);
        self.finish_construct(&it.finish, nesting, is_active);
    }

    fn team_size(&mut self, it: &Parallel, hardware: Operand) -> Operand {
        let asked = it.num_threads.map(|asked| self.snapshot(asked));
        let mut available = hardware;
        if self.nesting.forks {
            let limit = self.ambient(Ambient::ThreadLimit);
            available = self.binary(Pure::Min, hardware, limit);
        }
        match (self.nesting.ambients.get(&Ambient::Context).copied(), asked) {
            (Some(parent), _) if self.nesting.forks => {
                let threads = self.function.new_var(Type::I32);
                self.before_access(true, false);
                self.call(
                    self.program.library.team_size,
                    &[parent, asked.unwrap_or(Operand::i32(0)), available],
                    &[threads],
                );
                self.hazards.include(Hazards::READ);
                threads.into()
            }
            (_, Some(asked)) if self.nesting.forks => {
                let is_given = self.binary(Pure::Lt, Operand::i32(0), asked);
                let granted = self.binary(Pure::Min, asked, available);
                self.select(is_given, granted, available)
            }
            _ => available,
        }
    }

    fn begin_thread_context(&mut self, context: Operand, me: Member) {
        let (begin, parent) = (self.program.library.begin_parallel, self.ambient(Ambient::Context));
        self.on_leader(|this| this.call(begin, &[context, parent, me.index, me.count], &[]));
        self.nesting.ambients.insert(Ambient::Context, context);
    }
}
