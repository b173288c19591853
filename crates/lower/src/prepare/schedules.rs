//! Frees the threads' schedule in a composite loop whose teams' schedule is free.
//!
//! Giving each team as many iterations at a time as it has threads satisfies `static` and `static, 1` alike.

use heddle_ir::{Function, Op, Schedule, Sharing, walk_mut};

pub fn run(function: &mut Function) {
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let Op::Loop(it) = &mut stmt.op
            && let Sharing::OpenMp(clauses) = &mut it.sharing
            && clauses.distribute == Some(Schedule::Any)
            && let Some(schedule) = &mut clauses.workshare
            && !matches!(schedule, Schedule::Chunks(size) if size.as_int() != Some(1))
        {
            *schedule = Schedule::Any;
        }
    });
}
