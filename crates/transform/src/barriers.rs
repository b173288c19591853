//! Removes a barrier before which the threads of a `parallel` only read what nothing after it writes.

use heddle_analysis::freedom::is_barrier_needless;
use heddle_analysis::survey::Surroundings;
use heddle_ir::{Function, Op, Stmt, any_stmt, walk, walk_mut};

fn first_barrier(stmt: &Stmt) -> Option<usize> {
    let Op::Parallel(it) = &stmt.op else { return None };
    it.body.iter().position(|stmt| stmt.op == Op::Barrier)
}

/// Needs: no variable that threads share and assign.
pub fn run(function: &mut Function, around: Surroundings) {
    if !any_stmt(function.stmts(), |stmt| first_barrier(stmt).is_some()) {
        return;
    }
    let (memory, mut needless) = (around.memory(function), Vec::new());
    walk(function.stmts(), &mut |stmt| {
        if matches!(stmt.op, Op::Parallel(_)) {
            needless.push(first_barrier(stmt).filter(|&at| is_barrier_needless(&memory, stmt, at)));
        }
    });
    let mut needless = needless.into_iter();
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let Op::Parallel(it) = &mut stmt.op
            && let Some(Some(at)) = needless.next()
        {
            it.body.remove(at);
        }
    });
}
