//! Deals out single iterations in place of a schedule's chunks, where they prove independent.
//!
//! A thread with a chunk to itself leaves its neighbours reaching memory far apart, and most of the GPU idle.

use heddle_analysis::definitions::assigned;
use heddle_analysis::dependence::independence;
use heddle_analysis::freedom::{Freedom, writes_only_common_memory};
use heddle_analysis::memory::Memory;
use heddle_analysis::poly::{Emitter, Poly};
use heddle_analysis::scalars::classify;
use heddle_analysis::subscripts::{shared_uses, uses};
use heddle_analysis::survey::Survey;
use heddle_ir::analysis::{Liveness, VarSet, live_inside};
use heddle_ir::{Block, Builder, Function, Loop, Module, Op, Operand, Schedule, Sharing, Stmt, any_stmt};

use crate::draft::{Outcome, rewrite_functions};

fn has_chunks(it: &Loop) -> bool {
    let Sharing::OpenMp(clauses) = &it.sharing else { return false };
    let is_long = matches!(clauses.workshare, Some(Schedule::Chunks(size)) if size.as_int() != Some(1));
    is_long && clauses.distribute.is_none() && !clauses.ordered
}

pub fn split_chunks(module: &mut Module, survey: &Survey) {
    let has_any = |body: &[Stmt]| any_stmt(body, |stmt| stmt.as_loop().is_some_and(has_chunks));
    rewrite_functions(
        module,
        survey,
        |around, body| around.region.is_some() && has_any(body),
        |mut draft, context| {
            draft.recover_loops(context, None, has_chunks);
            let freedom = Freedom::of(context.around, &draft.body);
            let has_changed = draft.with_memory(context, |memory, function, body| {
                Splitter { memory, freedom }.list(function, body, &VarSet::default(), false)
            });
            has_changed.then(|| Outcome::single(draft.finish(context), Vec::new()))
        },
    );
}

struct Splitter<'a> {
    memory: &'a Memory<'a>,
    freedom: Freedom,
}

impl Splitter<'_> {
    /// Only for the loops directly in a `parallel`, whose neighbours can be seen. Says whether any has changed.
    fn list(&self, function: &mut Function, list: &mut Block, live_at_end: &VarSet, is_parallel: bool) -> bool {
        let liveness = Liveness::of(function, list, live_at_end);
        let may_split = |at: usize| is_parallel && self.freedom.may_reassign(list, at);
        let condition = |at: usize| {
            let it = list[at].as_loop().filter(|it| has_chunks(it) && may_split(at))?;
            self.independence(function, &list[at], it, &liveness.after(at))
        };
        let conditions: Vec<_> = (0..list.len()).map(condition).collect();
        let (mut out, mut has_changed) = (Builder::new(function), false);
        for (at, (mut stmt, condition)) in std::mem::take(list).into_iter().zip(conditions).enumerate() {
            if stmt.is_construct() {
                let live = live_inside(out.function, &stmt, &liveness.after(at)).at_ends;
                let is_parallel = matches!(stmt.op, Op::Parallel(_));
                for (inner, live) in stmt.blocks_mut().into_iter().zip(&live) {
                    has_changed |= self.list(out.function, inner, live, is_parallel);
                }
            }
            if let (Some(condition), Op::Loop(it)) = (condition, &mut stmt.op)
                && let Sharing::OpenMp(clauses) = &mut it.sharing
                && let Some(Schedule::Chunks(size)) = &mut clauses.workshare
            {
                let holds = Emitter::default().condition(&mut out, &condition);
                (*size, has_changed) = (out.select(holds, Operand::i64(1), *size), true);
            }
            out.block.push(stmt);
        }
        *list = out.block;
        has_changed
    }

    fn independence(&self, function: &Function, stmt: &Stmt, it: &Loop, live_after: &VarSet) -> Option<Poly> {
        let mut own = assigned(&it.start);
        own.extend(stmt.bound_vars());
        let scalars = classify(function, &self.memory.definitions, &it.body, &own, live_after, false).ok()?;
        let leaves_nothing =
            scalars.accumulations.is_empty() && scalars.always_set.is_empty() && scalars.sometimes_set.is_empty();
        let all = (leaves_nothing && writes_only_common_memory(self.memory, stmt))
            .then(|| uses(self.memory, function, stmt))?;
        independence(self.memory, &shared_uses(&all, stmt), &Vec::from_iter(0..it.axes.len())).ok()
    }
}
