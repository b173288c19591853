//! Goes through the loops from the outside in, and makes each parallel or sequential.

use heddle_ir::analysis::{Dominators, FlowGraph, Liveness, VarSet, live_inside};
use heddle_ir::{AccLevels, Block, Builder, Function, Loop, Op, Sharing, Stmt};

use crate::facts::any_stmt;
use crate::memory::Memory;
use crate::plan::{Plan, Planner, Results, as_loop, chain, constant_work, levels};
use crate::recover::cycles;
use crate::report::Report;
use crate::rewrite;

/// With fewer iterations, a loop is over before a launch or a warp could share it out.
const SHORT_LOOP: i128 = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Serial code of a `kernels` region, where a parallel loop becomes a launch. It may be in a serial loop.
    Launches { repeats: bool },
    /// A gang's or a worker's code in a `kernels` region. `auto` loops may take the lanes if those are `free`.
    Kernels { free: bool },
    /// Any other code, where only `auto` loops are in question.
    Elsewhere { partitioned: bool },
    /// No loop can be parallel.
    Serial,
}

pub struct Settler<'a> {
    pub memory: &'a Memory<'a>,
    pub report: Report,
}

pub fn is_parallel(stmt: &Stmt) -> bool {
    as_loop(stmt).is_some_and(|it| matches!(it.sharing, Sharing::OpenAcc(_)))
}

impl Settler<'_> {
    pub fn settle(&mut self, function: &mut Function, list: &mut Block, live_at_end: &VarSet, scope: Scope) {
        let mut repeated = vec![false; list.len()];
        if let Scope::Launches { .. } = scope {
            let graph = FlowGraph::new(list);
            for cycle in cycles(&graph, &Dominators::new(&graph)) {
                self.report.uncounted(cycle.location(&graph, list));
                cycle.blocks.iter().for_each(|&block| repeated[graph.blocks[block].stmts.clone()].fill(true));
            }
        }
        if !list.iter().any(Stmt::is_construct) {
            return;
        }
        let liveness = Liveness::of(function, list, live_at_end);
        let mut out = Builder::new(function);
        for (at, mut stmt) in std::mem::take(list).into_iter().enumerate() {
            out.location = stmt.location;
            if as_loop(&stmt).is_some() {
                let scope = if repeated[at] { Scope::Launches { repeats: true } } else { scope };
                self.settle_loop(&mut out, stmt, &liveness.after(at), scope);
                continue;
            }
            if stmt.is_construct() {
                self.settle_inside(out.function, &mut stmt, &liveness.after(at), scope);
            }
            out.block.push(stmt);
        }
        *list = out.block;
    }

    fn settle_inside(&mut self, function: &mut Function, stmt: &mut Stmt, live_after: &VarSet, scope: Scope) {
        let mut live = live_after.clone();
        live.extend(stmt.reductions().iter().filter_map(|reduction| match reduction {
            heddle_ir::Reduction::Scalar { private, .. } => Some(*private),
            _ => None,
        }));
        let at_ends = live_inside(function, stmt, &live).at_ends;
        for (inner, live) in stmt.blocks_mut().into_iter().zip(&at_ends) {
            self.settle(function, inner, live, scope);
        }
    }

    fn settle_loop(&mut self, out: &mut Builder, mut stmt: Stmt, live_after: &VarSet, scope: Scope) {
        let it = as_loop(&stmt).expect("only loops come here");
        if matches!(scope, Scope::Elsewhere { .. }) && !matches!(it.sharing, Sharing::Auto(_)) {
            let scope = if it.sharing == Sharing::Sequential { scope } else { Scope::Elsewhere { partitioned: true } };
            self.settle_inside(out.function, &mut stmt, live_after, scope);
            return out.block.push(stmt);
        }
        let Some(plan) = self.plan(out.function, &stmt, live_after, scope) else {
            return self.keep_in_order(out, stmt, live_after, scope);
        };
        self.report.parallel(self.memory, out.function, &stmt, &plan, scope);
        let named = levels(it).unwrap_or_default();
        let inside = match scope {
            Scope::Elsewhere { .. } => Scope::Elsewhere { partitioned: true },
            _ => {
                let has_gangs = matches!(scope, Scope::Launches { .. }) || named.gang;
                let is_named = named != AccLevels::default();
                Scope::Kernels { free: !named.vector && (is_named || (has_gangs && plan.leaves_lanes)) }
            }
        };
        let mut live = live_after.clone();
        live.extend(chain(&stmt).take(plan.depth).flat_map(Stmt::bound_vars));
        let innermost = (1..plan.depth)
            .fold(&mut stmt, |outer, _| outer.blocks_mut().swap_remove(1).last_mut().expect("the nest is perfect"));
        self.settle_inside(out.function, innermost, &live, inside);
        if let Op::Loop(it) = stmt.op {
            rewrite::parallelize(out, *it, plan, matches!(scope, Scope::Launches { .. }));
        }
    }

    fn plan(&mut self, function: &Function, stmt: &Stmt, live_after: &VarSet, scope: Scope) -> Option<Plan> {
        let it = as_loop(stmt)?;
        let named = levels(it)?;
        let is_chosen = it.sharing == Sharing::Auto(AccLevels::default());
        let is_short = is_chosen && constant_work(it).is_some_and(|work| work < SHORT_LOOP);
        let results = match scope {
            Scope::Launches { .. } if self.holds_gang_loop(it) => return None,
            Scope::Launches { repeats: true } | Scope::Kernels { .. } if is_short => return None,
            Scope::Kernels { free: false } if is_chosen => return None,
            Scope::Serial => return None,
            Scope::Launches { .. } => Results::Any,
            // Each gang has variables of its own.
            Scope::Elsewhere { partitioned: false } if named.gang || is_chosen => Results::None,
            _ => Results::Reductions,
        };
        let plan = Planner { memory: self.memory, function, live_after, results }.plan(stmt);
        plan.map_err(|obstacle| self.report.serial(self.memory, function, stmt.location, &obstacle, scope)).ok()
    }

    fn holds_gang_loop(&self, it: &Loop) -> bool {
        any_stmt(&it.body, |stmt| {
            let routine = || self.memory.context.module.functions[stmt.callee()?].routine;
            as_loop(stmt).and_then(levels).or_else(routine).is_some_and(|levels| levels.gang)
        })
    }

    fn keep_in_order(&mut self, out: &mut Builder, mut stmt: Stmt, live_after: &VarSet, scope: Scope) {
        let inside = match scope {
            Scope::Launches { .. } if as_loop(&stmt).is_some_and(rewrite::can_become_jumps) => {
                Scope::Launches { repeats: true }
            }
            Scope::Launches { .. } => Scope::Serial,
            _ => scope,
        };
        self.settle_inside(out.function, &mut stmt, live_after, inside);
        let Op::Loop(mut it) = stmt.op else { return };
        if matches!(inside, Scope::Launches { .. }) && any_stmt(&it.body, is_parallel) {
            return rewrite::into_jumps(out, *it);
        }
        if !matches!(it.sharing, Sharing::OpenMp(_)) {
            it.sharing = Sharing::Sequential;
        }
        out.block.push(Stmt { op: Op::Loop(it), ..stmt });
    }
}
