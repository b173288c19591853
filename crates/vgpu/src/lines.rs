//! Finds source lines for operations that have none.
//!
//! LLVM drops the line of a load that it moves out of a loop. The statement that uses the value is the one which
//! the programmer wrote, so such an operation takes the line of its next user, or else of the operation before it.

use heddle_ptx::SourceLine;

use crate::code::{Code, Kind};

pub fn fill_gaps(code: &mut Code, registers: usize) {
    let mut next_use = vec![SourceLine::default(); registers];
    for (op, origin) in code.ops.iter().zip(&mut code.origins).rev() {
        if origin.source.line == 0 {
            origin.source = next_use[op.target.index()];
        }
        let arguments = if let Kind::Call(call) = op.kind { &code.calls[call as usize].arguments[..] } else { &[] };
        let guard = op.guard.iter().map(|guard| &guard.predicate);
        for slot in op.sources.iter().chain(arguments).chain(guard).filter(|slot| slot.is_register()) {
            if origin.source.line != 0 {
                next_use[slot.index()] = origin.source;
            }
        }
    }
    let mut previous = SourceLine::default();
    for origin in &mut code.origins {
        if origin.source.line == 0 {
            origin.source = previous;
        }
        previous = origin.source;
    }
}
