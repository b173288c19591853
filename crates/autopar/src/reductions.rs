//! Rewrites a loop's accumulations so that they can become reductions.

use heddle_analysis::definitions::is_in;
use heddle_ir::analysis::{VarSet, live_inside};
use heddle_ir::{Block, Function, Label, Op, Operand, Pure, Stmt, Var, walk_mut};

/// In another order, a partial result may overflow though the whole does not.
pub fn allow_wrapping(body: &mut Block, partial: &VarSet) {
    walk_mut(body, &mut |stmt| {
        if let (Op::Pure(op), &[result]) = (&mut stmt.op, &stmt.results[..])
            && partial.contains(result)
        {
            *op = match *op {
                Pure::AddExact => Pure::Add,
                Pure::SubExact => Pure::Sub,
                Pure::MulExact => Pure::Mul,
                other => other,
            };
        }
    });
}

/// Rewrites `if (x < e) x = e` and `x = x < e ? e : x` as a minimum or maximum, where an `auto` loop or one of a
/// `kernels` region carries `x` round. Returns whether there was any.
pub fn find_extrema(function: &Function, construct: &mut Stmt) -> bool {
    let carried = live_inside(function, construct, &VarSet::default()).at_ends.swap_remove(1);
    rewrite_choices(function, construct.blocks_mut().swap_remove(1), &carried)
}

fn rewrite_choices(function: &Function, list: &mut Block, carried: &VarSet) -> bool {
    let inner = list.iter_mut().flat_map(Stmt::blocks_mut);
    let mut found = inner.fold(false, |found, inner| rewrite_choices(function, inner, carried) | found);
    for at in (1..list.len()).rev() {
        let Some((result, [yes, no], next)) = choice(list, at) else { continue };
        let comparison = &list[at - 1];
        let (Op::Pure(op), &[low, high]) = (&comparison.op, &comparison.args[..]) else { continue };
        let feeds = |operand| is_in(carried, operand) && flows_to(list, result, operand);
        if comparison.results[0] != list[at].args[0].as_var().unwrap_or(result) || !(feeds(low) || feeds(high)) {
            continue;
        }
        let op = match (op, [yes, no] == [high, low]) {
            _ if ([yes, no] != [high, low] && [yes, no] != [low, high]) || !is_number(function, result) => continue,
            (Pure::Lt | Pure::Le, true) => Pure::Max,
            (Pure::Lt | Pure::Le, false) => Pure::Min,
            (Pure::LtUnsigned | Pure::LeUnsigned, true) => Pure::MaxUnsigned,
            (Pure::LtUnsigned | Pure::LeUnsigned, false) => Pure::MinUnsigned,
            _ => continue,
        };
        let location = list[at].location;
        list[at] = Stmt::new(vec![result], Op::Pure(op), vec![low, high], location);
        if let Some(next) = next {
            list.insert(at + 1, Stmt::new(Vec::new(), Op::Jump(next), Vec::new(), location));
        }
        found = true;
    }
    found
}

fn is_number(function: &Function, var: Var) -> bool {
    function.vars[var].ty != heddle_ir::Type::Ptr
}

fn flows_to(list: &[Stmt], from: Var, to: Operand) -> bool {
    let copies = |stmt: &Stmt| stmt.op == Op::Pure(Pure::Move) && stmt.args[0] == from.into();
    to == from.into() || list.iter().any(|stmt| copies(stmt) && Some(stmt.results[0]) == to.as_var())
}

/// A `select`, or a branch whose arms only set one variable: that, its two values, and where the arms join.
fn choice(list: &[Stmt], at: usize) -> Option<(Var, [Operand; 2], Option<Label>)> {
    let stmt = &list[at];
    let arms = match stmt.op {
        Op::Pure(Pure::Select) => return Some((stmt.results[0], [stmt.args[1], stmt.args[2]], None)),
        Op::Branch(yes, no) => [yes, no],
        _ => return None,
    };
    let follow = |label: Label| {
        let start = list.iter().position(|stmt| stmt.op == Op::Label(label))?;
        let [copy, end] = list.get(start + 1..start + 3)? else { return None };
        let (Op::Label(next) | Op::Jump(next)) = end.op else { return None };
        (copy.op == Op::Pure(Pure::Move)).then(|| (copy.results[0], copy.args[0], next))
    };
    match arms.map(follow) {
        [Some((var, yes, next)), _] if next == arms[1] => Some((var, [yes, var.into()], Some(next))),
        [_, Some((var, no, next))] if next == arms[0] => Some((var, [var.into(), no], Some(next))),
        [Some(yes), Some(no)] if (yes.0, yes.2) == (no.0, no.2) => Some((yes.0, [yes.1, no.1], Some(yes.2))),
        _ => None,
    }
}
