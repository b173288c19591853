//! Loads and stores that have moved to where their address may be invalid.
//!
//! Until [`expand`], such an access is marked as guarded, and its address starts as `select(condition, address, null)`.
//! So it stays one statement that the other passes can move and merge.

use heddle_analysis::definitions::{Definitions, NULL};
use heddle_ir::{Block, Builder, Function, Op, Operand, Pure, Stmt};

pub fn guard(out: &mut Builder, condition: Operand, address: Operand) -> Operand {
    out.select(condition, address, NULL)
}

pub fn guard_against_null(out: &mut Builder, base: Operand, address: Operand) -> Operand {
    let present = out.binary(Pure::Ne, base, NULL);
    guard(out, present, address)
}

pub fn is_guarded(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Load(access) | Op::Store(access) if access.guarded)
}

/// Turns guards into branches. Each variable keeps one assignment, so that the host can still compute it.
pub fn expand(function: &mut Function, body: &mut Block) {
    let definitions = Definitions::within(function, body);
    expand_list(&definitions, function, body);
}

fn expand_list(definitions: &Definitions, function: &mut Function, list: &mut Block) {
    let mut out = Builder::new(function);
    for mut stmt in list.drain(..) {
        stmt.blocks_mut().into_iter().for_each(|inner| expand_list(definitions, out.function, inner));
        out.location = stmt.location;
        let (true, Op::Load(access) | Op::Store(access)) = (is_guarded(&stmt), &mut stmt.op) else {
            out.block.push(stmt);
            continue;
        };
        access.guarded = false;
        let Some(condition) = strip_guards(definitions, &mut out, &mut stmt.args[0]) else {
            out.block.push(stmt);
            continue;
        };
        let result = stmt.results.pop();
        let loaded = result.map(|result| out.function.new_var(out.function.vars[result].ty));
        stmt.results.extend(loaded);
        out.when(condition, |out| out.block.push(stmt));
        if let (Some(result), Some(loaded)) = (result, loaded) {
            let zero = Operand::Const(out.function.vars[result].ty, 0);
            out.emit(&[result], Op::Pure(Pure::Select), &[condition, loaded.into(), zero]);
        }
    }
    *list = out.block;
}

/// The condition for the access, unless the address is sure not to come from a guard.
fn strip_guards(definitions: &Definitions, out: &mut Builder, address: &mut Operand) -> Option<Operand> {
    match definitions.guard(*address) {
        Some((condition, inner)) if definitions.is_stable(condition) && definitions.is_stable(inner) => {
            *address = inner;
            let is_plain = definitions.definition(inner).is_none_or(|it| it.op != Op::Pure(Pure::Select));
            let more = if is_plain { None } else { strip_guards(definitions, out, address) };
            Some(more.map_or(condition, |more| out.binary(Pure::And, condition, more)))
        }
        _ if definitions.definition(*address).is_some_and(|it| it.op == Op::Pure(Pure::Offset)) => None,
        _ => Some(out.binary(Pure::Ne, *address, NULL)),
    }
}
