//! Proves that all threads of a `parallel` reach the same barriers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use heddle_ir::analysis::assigned_vars;
use heddle_ir::{Ambient, Label, Local, Op, Operand, Parallel, Stmt, Var};

use crate::control::label_positions;

/// `has_barrier` says whether a statement waits for the threads, itself or in what it holds or calls.
pub fn has_uniform_barriers(parallel: &Parallel, has_barrier: impl Fn(&Stmt) -> bool) -> bool {
    let body = &parallel.body;
    let waits: Vec<bool> = body.iter().map(&has_barrier).collect();
    // A loop's own barriers, for its reductions or its turns, are the same in every thread.
    let hides_one = |stmt: &Stmt| stmt.op == Op::Call || stmt.blocks().into_iter().flatten().any(&has_barrier);
    if body.iter().zip(&waits).any(|(stmt, &waits)| waits && hides_one(stmt)) {
        return false;
    }
    let positions = label_positions(body);
    let shared = parallel.shared.iter().filter_map(|local| if let Local::Var(var) = local { Some(*var) } else { None });
    let mut divergent: BTreeSet<Var> = shared.collect();
    let (mut is_conditional, mut known) = (vec![false; body.len()], None);
    while known.replace(divergent.len()) != Some(divergent.len()) {
        for (at, stmt) in body.iter().enumerate() {
            let differs = |operand: &Operand| match operand {
                Operand::Var(var) => divergent.contains(var),
                operand => matches!(operand, Operand::Object(_)),
            };
            let has_divergent_input = stmt.operands().into_iter().any(differs);
            if has_divergent_input && !stmt.targets().is_empty() && !is_conditional[at] {
                let range = until_paths_join(body, at, &positions);
                divergent.extend(assigned_vars(&body[range.clone()]));
                is_conditional[range].fill(true);
            }
            if waits[at] && has_divergent_input && !matches!(&stmt.op, Op::Loop(it) if !is_ordered(it)) {
                return false;
            }
            if has_divergent_input || !is_function_of_inputs(stmt) {
                divergent.extend(assigned_vars(std::slice::from_ref(stmt)));
            }
        }
    }
    !waits.iter().zip(is_conditional).any(|(&waits, is_conditional)| waits && is_conditional)
}

fn is_ordered(it: &heddle_ir::Loop) -> bool {
    matches!(&it.sharing, heddle_ir::Sharing::OpenMp(clauses) if clauses.ordered)
}

fn is_function_of_inputs(stmt: &Stmt) -> bool {
    match stmt.op {
        Op::Pure(_)
        | Op::Ambient(Ambient::TeamNum | Ambient::NumTeams | Ambient::NumThreads | Ambient::ThreadLimit) => true,
        Op::Load(access) => access.invariant && !access.volatile,
        _ => false,
    }
}

/// A range around the branch that every path leaves only at its end.
pub fn until_paths_join(body: &[Stmt], branch: usize, positions: &BTreeMap<Label, usize>) -> Range<usize> {
    let (mut range, mut pending) = (branch..branch + 1, vec![branch]);
    while let Some(at) = pending.pop() {
        for target in body[at].targets().into_iter().map(|label| positions[label]) {
            pending.extend((target..range.start).chain(range.end..target));
            range = range.start.min(target)..range.end.max(target);
        }
    }
    range
}
