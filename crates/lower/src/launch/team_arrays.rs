//! Moves a team's large automatic arrays from the heap to its stack, where the launch makes room for them.
//!
//! On the heap, the teams would queue for its lock, only as many would run as it can serve, and the kernel would
//! count as ordering memory, so that none of its loads could use the read-only cache.

use std::collections::BTreeSet;

use heddle_analysis::columns::extents;
use heddle_analysis::control::may_repeat;
use heddle_analysis::definitions::Definitions;
use heddle_analysis::facts::divides_team;
use heddle_analysis::lifetimes::always_freed;
use heddle_analysis::survey::{Surroundings, Survey};
use heddle_ir::{Block, Builder, FuncId, Function, Module, Op, Service, Stmt, Type, Var, walk, walk_mut};

use super::StagePlan;
use crate::stack::ALIGNMENT;

struct Search<'a> {
    around: Surroundings<'a>,
    allocate: FuncId,
    free: FuncId,
    definitions: Definitions,
    /// The variables that receive the blocks to move.
    blocks: BTreeSet<Var>,
}

impl StagePlan {
    /// The stage's function with the arrays moved, if it has any.
    pub(super) fn with_team_arrays_on_stack(&self, module: &Module, survey: &Survey) -> Option<Function> {
        let (allocate, free) = (module.service(Service::Allocate)?, module.service(Service::Free)?);
        let (around, original) = (self.surroundings(module, survey), &module.functions[self.stage.function]);
        let teams = original.stmts().iter().find(|stmt| matches!(stmt.op, Op::Teams(_)))?;
        survey.graph.callees(self.stage.function).contains(&allocate).then_some(())?;
        let mut search =
            Search { around, allocate, free, definitions: Definitions::of(original), blocks: BTreeSet::new() };
        search.within(teams);
        let blocks = Some(search.blocks).filter(|it| !it.is_empty())?;
        let mut function = original.clone();
        let mut body = function.body.take()?;
        walk_mut(&mut body, &mut |stmt| {
            stmt.blocks_mut().into_iter().for_each(|list| move_to_stack(&mut function, list, &blocks, free));
        });
        function.body = Some(body);
        Some(function)
    }

    /// Whether the launch can make room for all that the function takes from the stack.
    pub(super) fn foresees_stack(&mut self, function: &Function) -> bool {
        let mut evaluator = self.versions[0].evaluator(function, &mut self.host);
        let mut is_known = true;
        walk(function.stmts(), &mut |stmt| {
            is_known &= stmt.op != Op::Allocate || evaluator.value(stmt.args[0]).is_some()
        });
        is_known
    }
}

impl Search<'_> {
    fn within(&mut self, construct: &Stmt) {
        let around = self.around;
        for list in construct.blocks().into_iter().filter(|list| around.facts(list).has_block()) {
            self.note_blocks(list);
            list.iter().filter(|stmt| !divides_team(&stmt.op)).for_each(|stmt| self.within(stmt));
        }
    }

    /// Arrays of one dimension may be small enough for block memory, so they move only along with larger ones.
    fn note_blocks(&mut self, list: &[Stmt]) {
        let repeats = may_repeat(list);
        let suits = |&at: &usize| {
            let stmt = &list[at];
            stmt.callee() == Some(self.allocate)
                && !repeats[at]
                && stmt.args[1].as_int().is_some_and(|alignment| alignment <= ALIGNMENT.into())
        };
        let starts = (0..list.len()).filter(suits).collect();
        let starts = always_freed(&self.definitions, list, self.free, starts);
        if starts.iter().any(|&at| !extents(&self.definitions, list[at].args[2]).is_empty()) {
            self.blocks.extend(starts.into_iter().map(|at| list[at].results[0]));
        }
    }
}

fn move_to_stack(function: &mut Function, list: &mut Block, blocks: &BTreeSet<Var>, free: FuncId) {
    let allocates = |stmt: &Stmt| stmt.results.first().is_some_and(|var| blocks.contains(var));
    let frees =
        |stmt: &Stmt| stmt.callee() == Some(free) && stmt.args[1].as_var().is_some_and(|it| blocks.contains(&it));
    list.retain(|stmt| !frees(stmt));
    let Some(first) = list.iter().find(|stmt| allocates(stmt)) else { return };
    let mut code = Builder::new(function);
    code.location = first.location;
    let mark = code.value(Type::Ptr, Op::StackMark, &[]);
    for stmt in std::mem::take(list) {
        let moved = allocates(&stmt).then(|| Stmt { op: Op::Allocate, args: vec![stmt.args[2]], ..stmt.clone() });
        code.block.push(moved.unwrap_or(stmt));
    }
    code.emit(&[], Op::StackRelease, &[mark]);
    *list = code.block;
}
