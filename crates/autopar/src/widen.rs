//! Collapses into a shared loop the loops that it holds, where nothing can tell the difference.
//!
//! A directive on the outer loop alone leaves the GPU few threads, each with a row to itself, so that neighbouring
//! threads reach memory far apart.

use heddle_ir::analysis::{Dominators, FlowGraph, Liveness, VarSet, live_inside};
use heddle_ir::{
    AccLevels, AccSizes, Block, Builder, Function, Loop, Op, Region, RegionKind, Schedule, Sharing, Stmt, walk_mut,
};

use crate::facts::any_stmt;
use crate::memory::{Memory, Root};
use crate::plan::{Planner, Results, as_loop};
use crate::recover::cycles;
use crate::report::Report;
use crate::settle::Scope;
use crate::{Context, Draft, rewrite};

const UNNAMED: AccLevels = AccLevels { gang: false, worker: false, vector: false };

/// A program that sets the number of its threads, or asks which one it is, may count on who runs an iteration.
pub fn may_suit(module: &heddle_ir::Module, region: &Region, body: &[Stmt]) -> bool {
    let tells = |stmt: &Stmt| match &stmt.op {
        Op::Teams(it) => it.at_most.is_some(),
        Op::Parallel(it) => it.num_threads.is_some(),
        Op::Call => stmt.callee().is_none_or(|callee| module.functions[callee].body.is_some()),
        op => matches!(op, Op::Ambient(_) | Op::Machine(_) | Op::Fence),
    };
    let is_nest = |it: &Loop| has_cycle(&it.body) || it.body.iter().any(|stmt| as_loop(stmt).is_some());
    matches!(region.kind, RegionKind::Target | RegionKind::AccParallel)
        && (region.sizes == AccSizes::default() || region.kind == RegionKind::Target && region.sizes.workers != 1)
        && is_straight(body)
        && !any_stmt(body, tells)
        && any_stmt(body, |stmt| as_loop(stmt).is_some_and(|it| is_free(it) && is_nest(it)))
}

fn has_cycle(list: &[Stmt]) -> bool {
    let graph = FlowGraph::new(list);
    !cycles(&graph, &Dominators::new(&graph)).is_empty()
}

/// Whether nothing but loop constructs repeats.
fn is_straight(list: &[Stmt]) -> bool {
    let mut around_loops = list.iter().filter(|stmt| as_loop(stmt).is_none()).flat_map(Stmt::blocks);
    !has_cycle(list) && around_loops.all(|inner| is_straight(inner))
}

/// Whether any participant may get any iteration.
fn is_free(it: &Loop) -> bool {
    match &it.sharing {
        Sharing::OpenMp(clauses) => {
            let mut schedules = [clauses.distribute, clauses.workshare].into_iter().flatten().peekable();
            schedules.peek().is_some()
                && schedules.all(|schedule| schedule == Schedule::Any)
                && clauses.simd.is_none_or(|safe| safe == u32::MAX)
                && !clauses.ordered
                && it.iteration.is_none()
        }
        Sharing::OpenAcc(levels) => *levels == UNNAMED || levels.gang,
        Sharing::Auto(_) | Sharing::Sequential => false,
    }
}

/// `None` if no loop has changed.
pub fn widen(mut draft: Draft, context: &Context) -> Option<(Draft, Report)> {
    draft.recover_loops(context, Some(&Sharing::Auto(UNNAMED)));
    let report = draft.with_memory(context, |memory, function, body| {
        let mut widener = Widener { memory, report: Report::default(), has_changed: false };
        widener.list(function, body, &VarSet::default());
        widener.has_changed.then_some(widener.report)
    })?;
    walk_mut(&mut draft.body, &mut |stmt| match &mut stmt.op {
        Op::Loop(it) if matches!(it.sharing, Sharing::Auto(_)) => it.sharing = Sharing::Sequential,
        _ => {}
    });
    Some((draft, report))
}

struct Widener<'a> {
    memory: &'a Memory<'a>,
    report: Report,
    has_changed: bool,
}

impl Widener<'_> {
    fn list(&mut self, function: &mut Function, list: &mut Block, live_at_end: &VarSet) {
        let liveness = Liveness::of(function, list, live_at_end);
        let mut out = Builder::new(function);
        for (at, mut stmt) in std::mem::take(list).into_iter().enumerate() {
            out.location = stmt.location;
            if matches!(stmt.op, Op::Teams(_) | Op::Parallel(_)) {
                let live = live_inside(out.function, &stmt, &liveness.after(at)).at_ends;
                self.list(out.function, stmt.blocks_mut().swap_remove(0), &live[0]);
            }
            if !(as_loop(&stmt).is_some_and(is_free) && self.collapse(&mut out, stmt.clone(), &liveness.after(at))) {
                out.block.push(stmt);
            }
        }
        *list = out.block;
    }

    /// Says whether it has written the loop's replacement.
    fn collapse(&mut self, out: &mut Builder, mut nest: Stmt, live_after: &VarSet) -> bool {
        // Each participant has its own copy of such an object, and would miss the others' share of the writes.
        let own = heddle_ir::private_objects(std::slice::from_ref(&nest));
        let writes = self.memory.writes_in(std::slice::from_ref(&nest));
        if writes.iter().any(|it| matches!(it.root, Root::Object(object) if !own.contains(&object)))
            || writes.iter().any(|it| matches!(it.root, Root::Fresh(_)))
        {
            return false;
        }
        let Op::Loop(it) = &mut nest.op else { return false };
        let sharing = std::mem::replace(&mut it.sharing, Sharing::OpenAcc(UNNAMED));
        let planner = Planner { memory: self.memory, function: out.function, live_after, results: Results::Reductions };
        let Some(plan) = planner.wider_plan(&nest) else { return false };
        self.report.parallel(self.memory, out.function, &nest, &plan, Scope::Partitioned);
        let Op::Loop(it) = nest.op else { return false };
        rewrite::parallelize(out, *it, plan, sharing);
        self.has_changed = true;
        true
    }
}
