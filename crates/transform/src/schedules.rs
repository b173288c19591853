//! Frees the threads' schedule in a composite loop, where the teams' free schedule hides it.

use heddle_analysis::freedom::Freedom;
use heddle_analysis::survey::Surroundings;
use heddle_ir::{Function, Op, Schedule, Sharing, walk_mut};

pub fn run(function: &mut Function, around: Surroundings) {
    let freedom = Freedom::of(around, function.stmts());
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let Op::Loop(it) = &mut stmt.op
            && let Sharing::OpenMp(clauses) = &mut it.sharing
            && freedom.has_free_schedule(clauses)
        {
            clauses.workshare = clauses.workshare.and(Some(Schedule::Any));
        }
    });
}
