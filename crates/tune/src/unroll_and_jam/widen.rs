//! Computes in 64 bits the exact `int` arithmetic that ends in an address. The elements of a tile then lie at constant
//! offsets from a few pointers, where each would need a multiplication of its own.

use std::collections::HashMap;

use heddle_analysis::definitions::Definitions;
use heddle_ir::{Block, Builder, Function, Op, Operand, Pure, Type};

/// `twins` has the same number as an `i64`, for single assignments. What nothing uses is left for LLVM to remove.
pub fn widen(
    definitions: &Definitions,
    function: &mut Function,
    list: &mut Block,
    twins: &mut HashMap<Operand, Operand>,
) {
    let mut code = Builder::new(function);
    for mut stmt in std::mem::take(list) {
        code.location = stmt.location;
        stmt.blocks_mut().into_iter().for_each(|inner| widen(definitions, code.function, inner, twins));
        match (&stmt.op, stmt.results.first().map(|&var| (var, code.function.vars[var].ty))) {
            (&Op::Pure(op @ (Pure::AddExact | Pure::SubExact | Pure::MulExact)), Some((result, Type::I32)))
                if definitions.is_single_assignment(result) =>
            {
                let wide =
                    |arg: &Operand| twins.get(arg).copied().unwrap_or_else(|| code.convert(*arg, Type::I64, true));
                let args = Vec::from_iter(stmt.args.iter().map(wide));
                twins.insert(result.into(), code.pure(op, &args));
            }
            (Op::Pure(Pure::Convert), Some((_, Type::I64))) if let Some(&twin) = twins.get(&stmt.args[0]) => {
                (stmt.op, stmt.args) = (Op::Pure(Pure::Move), vec![twin]);
            }
            _ => {}
        }
        code.block.push(stmt);
    }
    *list = code.block;
}
