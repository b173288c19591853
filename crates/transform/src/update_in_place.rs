//! Has the threads of an array reduction update the copy around them by atomics, in place of having their own.
//!
//! A reduction of reals needs a fixed order, which [`crate::warp_tables`] gives it.

use std::collections::BTreeMap;

use heddle_analysis::facts::array_bytes;
use heddle_analysis::survey::Surroundings;
use heddle_analysis::updates::{Update, updates};
use heddle_ir::{Atomic, Block, Builder, Function, Op, Order, Pure, Reduction, Stmt, Type, Var, walk};
use heddle_target::tuning::{MOST_TABLE_BYTES, SHORT_ARRAY};

/// For threads and lanes, innermost construct first.
pub fn within_teams(function: &mut Function, around: Surroundings) {
    while drop_one_copy(function, around, |stmt, it| !matches!(stmt.op, Op::Teams(_)) && suits_atomics(it)) {}
}

/// A team keeps its copy only if that is in block memory.
pub fn among_teams(function: &mut Function, around: Surroundings) {
    let has_block = around.facts(function.stmts()).has_block();
    let fits = |reduction: &Reduction| has_block && array_bytes(reduction).is_some_and(|it| it <= MOST_TABLE_BYTES);
    let may_drop = |stmt: &Stmt, it: &Reduction| matches!(stmt.op, Op::Teams(_)) && suits_atomics(it) && !fits(it);
    while drop_one_copy(function, around, may_drop) {}
}

fn suits_atomics(reduction: &Reduction) -> bool {
    matches!(*reduction, Reduction::Array { element: Type::I32 | Type::I64, count, .. }
        if count.as_int().is_none_or(|count| count > SHORT_ARRAY))
}

/// Says whether it found a reduction that `may_drop` allows and whose copy is only ever updated.
pub(crate) fn drop_one_copy(
    function: &mut Function,
    around: Surroundings,
    may_drop: impl Fn(&Stmt, &Reduction) -> bool,
) -> bool {
    let mut candidates = Vec::new();
    walk(function.stmts(), &mut |stmt| {
        for reduction in stmt.reductions().iter().filter(|reduction| may_drop(stmt, reduction)) {
            if let Reduction::Array { combiner, element, private, .. } = *reduction
                && let Some((_, Some(atomic))) = combiner.operations()
            {
                candidates.push((private, element, atomic));
            }
        }
    });
    let Some(memory) = (!candidates.is_empty()).then(|| around.memory(function)) else { return false };
    let examine = |(copy, ty, atomic)| Some((copy, atomic, updates(&memory, function, copy, ty, atomic)?));
    let Some((private, atomic, updates)) = candidates.into_iter().rev().find_map(examine) else { return false };
    let updates = updates.into_iter().map(|update| (update.new, update)).collect();
    let body = function.body.take().unwrap_or_default();
    function.body = Some(rewrite_updates(function, body, private, atomic, &updates));
    true
}

fn rewrite_updates(
    function: &mut Function,
    block: Block,
    array: Var,
    atomic: Atomic,
    updates: &BTreeMap<Var, Update>,
) -> Block {
    let mut code = Builder::new(function);
    for mut stmt in block {
        code.location = stmt.location;
        let reductions = match &mut stmt.op {
            Op::Teams(it) => &mut it.reductions,
            Op::Parallel(it) => &mut it.reductions,
            Op::Loop(it) => &mut it.reductions,
            _ => &mut Vec::new(),
        };
        reductions.retain(|reduction| match *reduction {
            Reduction::Array { private, target, .. } if private == array => {
                code.assign(private, target);
                false
            }
            _ => true,
        });
        for inner in stmt.blocks_mut() {
            *inner = rewrite_updates(code.function, std::mem::take(inner), array, atomic, updates);
        }
        // The variable for the new element now holds what is to be added to it.
        match stmt.results.first() {
            Some(result) if updates.values().any(|update| update.old == *result) => {}
            Some(result) if let Some(update) = updates.get(result) => {
                code.emit(&[*result], Op::Pure(if update.negated { Pure::Neg } else { Pure::Move }), &[update.value]);
            }
            None if matches!(stmt.op, Op::Store(_))
                && stmt.args[1].as_var().is_some_and(|it| updates.contains_key(&it)) =>
            {
                code.emit(&[], Op::Atomic(atomic, Order::Relaxed), &stmt.args);
            }
            _ => code.block.push(stmt),
        }
    }
    code.block
}
