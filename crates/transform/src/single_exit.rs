//! Leaves a function with one `Return`, at its end, so that all threads of a group leave it together.

use heddle_ir::{Builder, Function, Op, Operand};

pub fn run(function: &mut Function) {
    let Some(body) = function.body.take() else { return };
    let results: Vec<_> = function.results.clone().into_iter().map(|ty| function.new_var(ty)).collect();
    let mut code = Builder::new(function);
    let (exit, length) = (code.new_label(), body.len());
    let mut jumps = false;
    for (at, stmt) in body.into_iter().enumerate() {
        if stmt.op != Op::Return {
            code.block.push(stmt);
            continue;
        }
        code.location = stmt.location;
        results.iter().zip(stmt.args).for_each(|(var, value)| code.assign(*var, value));
        if at + 1 < length {
            code.jump(exit);
            jumps = true;
        }
    }
    if jumps {
        code.place(exit);
    }
    code.emit(&[], Op::Return, &results.into_iter().map(Operand::Var).collect::<Vec<_>>());
    function.body = Some(code.block);
}
