//! Gives a team one copy of an automatic array of which each iteration of its threads' loop uses only its own column.
//!
//! A copy for each thread would be as many times larger as there are columns, and its accesses would not be adjacent.

use std::collections::BTreeSet;

use heddle_analysis::columns::{Array, extents};
use heddle_analysis::control::{is_division, may_repeat};
use heddle_analysis::definitions::{Definitions, assigned, is_in};
use heddle_analysis::facts::{divides_team, is_among_teams};
use heddle_analysis::lifetimes::always_freed;
use heddle_analysis::survey::Surroundings;
use heddle_analysis::worksharing::clauses;
use heddle_ir::{Block, FuncId, Function, Loop, Op, Operand, Service, Stmt, Var, walk_mut};

struct Sharer<'a> {
    function: &'a Function,
    definitions: Definitions,
    allocate: FuncId,
    free: FuncId,
}

pub fn run(function: &mut Function, around: Surroundings) {
    let [Some(allocate), Some(free)] = [Service::Allocate, Service::Free].map(|it| around.module.service(it)) else {
        return;
    };
    if !heddle_ir::any_stmt(function.stmts(), |stmt| stmt.callee() == Some(allocate)) {
        return;
    }
    let (sharer, mut body) =
        (Sharer { function, definitions: Definitions::of(function), allocate, free }, function.stmts().to_vec());
    for teams in body.iter_mut().filter(|stmt| matches!(stmt.op, Op::Teams(_))) {
        teams.blocks_mut().into_iter().for_each(|list| sharer.within(list));
    }
    function.body = Some(body);
}

/// The loop that the construct is or holds, if it is the only one and runs once.
fn threads_loop(construct: &mut Stmt) -> Option<&mut Loop> {
    let stmt = match construct {
        Stmt { op: Op::Parallel(it), .. } => {
            let [at] = Vec::from_iter((0..it.body.len()).filter(|&at| it.body[at].is_construct()))[..] else {
                return None;
            };
            let repeats = may_repeat(&it.body)[at];
            Some(&mut it.body[at]).filter(|it| !repeats && clauses(it).is_some_and(|it| it.workshare.is_some()))?
        }
        stmt => stmt,
    };
    let Op::Loop(it) = &mut stmt.op else { return None };
    (!is_among_teams(it)).then_some(it)
}

impl Sharer<'_> {
    /// The list is one that a team runs as a whole.
    fn within(&self, list: &mut Block) {
        for mut stmt in std::mem::take(list) {
            if !divides_team(&stmt.op) {
                stmt.blocks_mut().into_iter().for_each(|inner| self.within(inner));
                list.push(stmt);
                continue;
            }
            let before = self.take_allocations(&mut stmt).unwrap_or_default();
            let blocks = Vec::from_iter(before.iter().filter(|it| it.op == Op::Call).map(|it| it.results[0]));
            let free = |&block: &Var| vec![Operand::Function(self.free), block.into()];
            walk_mut(std::slice::from_mut(&mut stmt), &mut |inner| {
                let is_moved = |it: &Stmt| blocks.iter().any(|block| it.args == free(block));
                inner.blocks_mut().into_iter().for_each(|list| list.retain(|it| !is_moved(it)));
            });
            let location = stmt.location;
            list.extend(before.into_iter().chain([stmt]));
            list.extend(blocks.iter().map(|block| Stmt::new(Vec::new(), Op::Call, free(block), location)));
        }
    }

    /// Takes those to share out of the construct, with the statements that give their sizes.
    fn take_allocations(&self, construct: &mut Stmt) -> Option<Block> {
        let mut varying = assigned(std::slice::from_ref(construct));
        let it = threads_loop(construct)?;
        let [axis] = it.axes[..] else { return None };
        let is_straight = |stmt: &&Stmt| stmt.falls_through() && !matches!(stmt.op, Op::Label(_));
        let mut starts = Vec::new();
        for (at, stmt) in it.body.iter().take_while(is_straight).enumerate() {
            let is_invariant = stmt.args.iter().all(|&arg| !is_in(&varying, arg) && arg.as_object().is_none())
                && stmt.results.iter().all(|&var| self.definitions.is_single_assignment(var));
            if is_invariant && stmt.callee() == Some(self.allocate) {
                starts.push(at);
            } else if is_invariant && matches!(stmt.op, Op::Pure(_)) && !is_division(stmt) {
                varying.remove(stmt.results[0]);
            }
        }
        let starts = always_freed(&self.definitions, &it.body, self.free, starts);
        let sizes = starts.iter().flat_map(|&at| extents(&self.definitions, it.body[at].args[2]));
        let extents = BTreeSet::from_iter(sizes.filter(|&it| !is_in(&varying, it) && self.definitions.is_stable(it)));
        let has_columns = |&block: &Var| {
            Array::of(&self.definitions, self.function, block, self.free)
                .is_some_and(|array| extents.iter().any(|&extent| array.has_column_for_each(&axis, extent)))
        };
        let mut needed = BTreeSet::from_iter(starts.into_iter().map(|at| it.body[at].results[0]).filter(has_columns));
        let is_needed = |stmt: &Stmt, needed: &BTreeSet<Var>| stmt.results.iter().any(|var| needed.contains(var));
        for stmt in it.body.iter().rev() {
            if is_needed(stmt, &needed) {
                needed.extend(stmt.args.iter().filter_map(|arg| arg.as_var()));
            }
        }
        Some(it.body.extract_if(.., |stmt| is_needed(stmt, &needed)).collect())
    }
}
