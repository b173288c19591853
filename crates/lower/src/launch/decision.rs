//! Has the host choose the next stage, where that is all a stage would do. It saves a launch and a wait.

use std::collections::HashMap;

use heddle_abi::launch::{TRAP, Value};
use heddle_ir::{Op, Stmt, Var};

use crate::host::Evaluator;

/// `None` if the stage has other effects, loops, or depends on what only the device knows.
pub fn next_stage(body: &[Stmt], carry: Var, evaluator: &mut Evaluator) -> Option<Value> {
    // What the stage goes on to store, from each later label and from the statement after this one.
    let (mut from_label, mut next) = (HashMap::new(), None);
    for stmt in body.iter().rev() {
        next = match &stmt.op {
            Op::Pure(_) => next,
            Op::Return => None,
            Op::Trap => Some(evaluator.host.constant(TRAP)),
            Op::Label(label) => *from_label.entry(*label).or_insert(next),
            Op::Store(_) if stmt.args[0] == carry.into() && next.is_none() => Some(evaluator.value(stmt.args[1])?),
            Op::Jump(label) => *from_label.get(label)?,
            Op::Branch(yes, no) => {
                let (yes, no, condition) = ((*from_label.get(yes)?)?, (*from_label.get(no)?)?, stmt.args[0]);
                let condition = evaluator.value(condition)?;
                Some(evaluator.host.select(condition, yes, no))
            }
            _ => return None,
        };
    }
    next
}
