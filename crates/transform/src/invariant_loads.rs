//! Marks the loads from memory that nothing writes while the kernel runs.
//!
//! Those may go through the read-only cache, move freely, and be repeated by a group without a barrier.

use heddle_analysis::survey::Surroundings;
use heddle_ir::{Function, Op, walk_mut};

pub fn run(function: &mut Function, around: Surroundings) {
    let (facts, memory) = (around.facts(function.stmts()), around.memory(function));
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let Op::Load(access) = &mut stmt.op {
            access.invariant |= memory.is_invariant(&facts, stmt.args[0], *access);
        }
    });
}
