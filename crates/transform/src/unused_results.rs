//! Drops the results of atomics that nothing reads, so that later passes may regroup them.

use std::collections::BTreeSet;

use heddle_ir::{Atomic, Function, Op, walk, walk_mut};

pub fn run(function: &mut Function) {
    let Some(body) = &mut function.body else { return };
    let mut read = BTreeSet::new();
    walk(body, &mut |stmt| {
        read.extend(stmt.operands().into_iter().filter_map(|operand| operand.as_var()));
        read.extend(stmt.bound_vars().into_iter().chain(stmt.target_vars()));
    });
    walk_mut(body, &mut |stmt| {
        if matches!(stmt.op, Op::Atomic(op, _) if !matches!(op, Atomic::Load | Atomic::CompareExchange)) {
            stmt.results.retain(|var| read.contains(var));
        }
    });
}
