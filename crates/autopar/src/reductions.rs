//! Recognizes a variable that a loop only accumulates into.

use heddle_ir::analysis::{VarSet, live_inside};
use heddle_ir::{Block, Combiner, Function, Label, Op, Operand, Pure, Reduction, Stmt, Target, Var, walk, walk_mut};

use crate::facts::is_in;

/// The operation, and the variables that hold partial results on their way back to `var`.
pub struct Accumulation {
    pub var: Var,
    pub combiner: Combiner,
    pub partial: VarSet,
}

/// It holds if each new value is the old one combined with something that does not depend on it, and nothing else
/// looks at a partial result. `escaping` has the other variables that outlive an iteration.
pub fn accumulation(body: &[Stmt], var: Var, escaping: &VarSet) -> Option<Accumulation> {
    let mut partial = VarSet::from_iter([var]);
    let mut grew = true;
    while std::mem::take(&mut grew) {
        walk(body, &mut |stmt| {
            if let [result] = stmt.results[..]
                && stmt.args.iter().any(|&arg| is_in(&partial, arg))
                && !partial.contains(result)
            {
                partial.insert(result);
                grew = true;
            }
        });
    }
    let mut steps = Vec::new();
    walk(body, &mut |stmt| steps.extend(combinations(stmt, &partial)));
    let combiner = (*steps.first()?)?;
    let is_closed = partial.iter().all(|other| other == var || !escaping.contains(other));
    (is_closed && steps.iter().all(|&step| step == Some(combiner))).then_some(Accumulation { var, combiner, partial })
}

/// What a statement does to partial results, with `None` for what no reduction may.
fn combinations(stmt: &Stmt, partial: &VarSet) -> Vec<Option<Combiner>> {
    let read: Vec<usize> =
        (stmt.operands().into_iter().enumerate()).filter(|it| is_in(partial, *it.1)).map(|it| it.0).collect();
    if read.is_empty() && !stmt.results.iter().any(|&var| partial.contains(var)) {
        let inner = |reduction: &Reduction| match *reduction {
            Reduction::Scalar { combiner, target: Target::Var(var), .. } if partial.contains(var) => {
                Some(Some(match combiner {
                    Combiner::MinNumber => Combiner::Min,
                    Combiner::MaxNumber => Combiner::Max,
                    other => other,
                }))
            }
            _ => None,
        };
        return stmt.reductions().iter().filter_map(inner).collect();
    }
    let (&Op::Pure(op), &[position]) = (&stmt.op, &read[..]) else { return vec![None] };
    vec![match (op, position) {
        (Pure::Move, _) => return Vec::new(),
        (Pure::Add | Pure::AddExact, _) | (Pure::Sub | Pure::SubExact, 0) | (Pure::Fma, 2) => Some(Combiner::Add),
        (Pure::Mul | Pure::MulExact, _) => Some(Combiner::Mul),
        (Pure::Min, _) => Some(Combiner::Min),
        (Pure::Max, _) => Some(Combiner::Max),
        (Pure::MinUnsigned, _) => Some(Combiner::MinUnsigned),
        (Pure::MaxUnsigned, _) => Some(Combiner::MaxUnsigned),
        (Pure::And, _) => Some(Combiner::And),
        (Pure::Or, _) => Some(Combiner::Or),
        (Pure::Xor, _) => Some(Combiner::Xor),
        _ => None,
    }]
}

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
