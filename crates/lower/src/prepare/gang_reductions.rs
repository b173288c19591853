//! Makes a gang loop's reduction into memory one of its `Teams`, which combine in a fixed order without atomics.
//!
//! The result then arrives as the kernel ends, so nothing after the loop may touch the target.

use heddle_ir::{Builder, Function, Op, Operand, Reduction, Sharing, Stmt, Target, walk};

use crate::analysis::definitions::Definitions;

pub fn move_to_teams(function: &mut Function) {
    let body = function.body.as_deref().unwrap_or_default();
    let Some(position) = body.iter().position(|stmt| matches!(stmt.op, Op::Teams(_))) else { return };
    let movable = movable(function, body, position);
    let mut body = function.body.take().unwrap_or_default();
    let Op::Teams(teams) = &mut body[position].op else { unreachable!("found above") };
    let mut code = Builder::new(function);
    for (at, number, (base, offset)) in movable {
        if let Reduction::Scalar { combiner, private, target } = &mut teams.body[at].reductions_mut()[number] {
            let (combiner, total) = (*combiner, code.function.new_var(code.function.vars[*private].ty));
            *target = Target::Var(total);
            let target = Target::Memory(code.offset(base, offset));
            teams.reductions.push(Reduction::Scalar { combiner, private: total, target });
        }
    }
    body.splice(position..position, code.block);
    function.body = Some(body);
}

/// The position of the loop, the number of its reduction, and the target.
fn movable(function: &Function, body: &[Stmt], position: usize) -> Vec<(usize, usize, (Operand, i64))> {
    let Op::Teams(teams) = &body[position].op else { return Vec::new() };
    let definitions = Definitions::of(function);
    let mut found = Vec::new();
    for (at, stmt) in teams.body.iter().enumerate() {
        let rest = &teams.body[at + 1..];
        let is_behind = |label| teams.body[..at].iter().any(|stmt| stmt.op == Op::Label(label));
        let repeats = rest.iter().flat_map(Stmt::targets).any(|label| is_behind(*label));
        if !matches!(&stmt.op, Op::Loop(it) if matches!(it.sharing, Sharing::OpenAcc(levels) if levels.gang)) {
            continue;
        }
        for (number, reduction) in stmt.reductions().iter().enumerate() {
            let Reduction::Scalar { target: Target::Memory(address), .. } = reduction else { continue };
            let place = definitions.split(*address);
            let is_fixed = match place.0 {
                Operand::Var(var) => definitions.is_never_assigned(var),
                base => matches!(base, Operand::Global(_)),
            };
            let before = if repeats { &teams.body[..at] } else { &[] };
            let later = [before, rest, &teams.finish, &body[position + 1..]];
            let is_taken = body[position].operands().into_iter().any(|it| definitions.split(*it) == place);
            if is_fixed && !is_taken && !later.iter().any(|list| mentions(list, place, &definitions)) {
                found.push((at, number, place));
            }
        }
    }
    found
}

fn mentions(list: &[Stmt], place: (Operand, i64), definitions: &Definitions) -> bool {
    let mut found = false;
    walk(list, &mut |stmt| found |= stmt.operands().into_iter().any(|operand| definitions.split(*operand) == place));
    found
}
