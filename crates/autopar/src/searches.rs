//! Makes reductions of searches: Fortran's `any` and `all`, and the place of a maximum or a minimum.

use std::collections::BTreeMap;

use heddle_analysis::control::jumps;
use heddle_analysis::definitions::{Definitions, assigned, is_in, reads};
use heddle_ir::analysis::{VarSet, live_inside};
use heddle_ir::{Block, Builder, Function, Loop, Op, Operand, Pure, Sharing, Stmt, Type, Var};

use crate::induction::value_after;

/// gfortran leaves the loops of `any` and `all` at the first element that decides: `test.N = constant; goto end`.
/// Fortran lets it evaluate the other elements too, so here it goes on.
pub fn remove_early_exits(function: &Function, list: &mut Block) {
    let jumps = jumps(list);
    for at in 1..list.len().saturating_sub(2) {
        let [_, Stmt { op: Op::Label(found), .. }, set, Stmt { op: Op::Jump(_), .. }] = &list[at - 1..at + 3] else {
            continue;
        };
        let (Op::Pure(Pure::Move), &[test], Some(value @ (0 | 1))) =
            (&set.op, &set.results[..], set.args.first().and_then(|it| it.as_int()))
        else {
            continue;
        };
        let is_only_way = jumps.iter().filter(|(_, to)| *to == at).count() == 1;
        let Op::Branch(yes, no) = list[at - 1].op else { continue };
        if is_only_way && function.vars[test].name.starts_with("test.") && [yes, no].contains(found) {
            let onwards = if yes == *found { no } else { yes };
            list[at + 1].op = Op::Pure(if value == 1 { Pure::Or } else { Pure::And });
            list[at + 1].args.push(test.into());
            list[at + 2].op = Op::Jump(onwards);
        }
    }
}

/// `if (best < value) { best = value; place = index }`, as all that a loop does besides loads and arithmetic.
struct Search {
    /// The position of the branch in the body.
    branch: usize,
    best: Var,
    value: Operand,
    /// With `Lt` the first of equal values is kept, and with `Le` the last.
    test: Pure,
    extremum: Pure,
    /// The assignments of all that is to be known about the place.
    records: Vec<Stmt>,
}

/// Splits each such loop into one that finds the best value, and one that finds its iteration. Says whether it has.
pub fn split_extremum_searches(definitions: &Definitions, function: &mut Function, list: &mut Block) -> bool {
    let (mut out, mut has_changed) = (Builder::new(function), false);
    for mut stmt in std::mem::take(list) {
        out.location = stmt.location;
        if let Some((it, search)) =
            stmt.as_loop().and_then(|it| Some((it, find(definitions, out.function, &stmt, it)?)))
        {
            split(&mut out, it, search);
            has_changed = true;
            continue;
        }
        for inner in stmt.blocks_mut() {
            has_changed |= split_extremum_searches(definitions, out.function, inner);
        }
        out.block.push(stmt);
    }
    *list = out.block;
    has_changed
}

fn find(definitions: &Definitions, function: &Function, stmt: &Stmt, it: &Loop) -> Option<Search> {
    let is_bare = it.start.is_empty() && it.last.is_empty() && it.finish.is_empty() && it.reductions.is_empty();
    let branch = it.body.iter().position(|stmt| !stmt.falls_through())?;
    let (before, [choice, label, taken @ .., join]) = it.body.split_at(branch) else { return None };
    let Op::Branch(yes, no) = choice.op else { return None };
    let is_temporary = |stmt: &Stmt| match stmt.op {
        Op::Load(access) if access.volatile => false,
        Op::Pure(_) | Op::Load(_) => definitions.is_single_assignment(stmt.results[0]),
        _ => false,
    };
    let is_shaped = (&label.op, &join.op) == (&Op::Label(yes), &Op::Label(no)) && before.iter().all(is_temporary);
    if !(is_bare && is_shaped && matches!(it.sharing, Sharing::Auto(_)) && it.axes.len() == 1 && it.private.is_empty())
    {
        return None;
    }
    let comparison = definitions.comparison(choice.args[0])?;
    let (&Op::Pure(test @ (Pure::Lt | Pure::Le)), &[low, high]) = (&comparison.op, &comparison.args[..]) else {
        return None;
    };
    let carried = live_inside(function, stmt, &VarSet::default()).at_ends.swap_remove(1);
    let (set, is_same) = (assigned(taken), |a: Operand, b: Operand| crate::maxval::is_same(definitions, a, b));
    let (best, value, extremum) = if is_in(&set, low) { (low, high, Pure::Max) } else { (high, low, Pure::Min) };
    let best = best.as_var().filter(|&best| set.contains(best) && function.vars[best].ty != Type::Ptr)?;
    let (updates, records): (Vec<_>, Vec<_>) = taken.iter().cloned().partition(|stmt| stmt.results == [best]);
    let [update] = &updates[..] else { return None };
    let is_record = |stmt: &Stmt| is_temporary(stmt) || matches!(stmt.op, Op::Pure(_));
    let is_alone = before.iter().filter(|stmt| stmt.args.contains(&best.into())).count() == 1 && !reads(taken, best);
    (update.op == Op::Pure(Pure::Move) && is_same(update.args[0], value) && is_alone)
        .then_some(())
        .filter(|()| records.iter().all(is_record) && !records.iter().all(is_temporary))
        .filter(|()| set.iter().all(|var| var == best || !carried.contains(var)))
        .map(|()| Search { branch, best, value, test, extremum, records })
}

fn split(out: &mut Builder, it: &Loop, Search { branch, best, value, test, extremum, records }: Search) {
    let (axis, takes_first) = (it.axes[0], test == Pure::Lt);
    let (top, none) = (out.variable(best.into()), Operand::i64(if takes_first { i64::MAX } else { -1 }));
    let (chosen, number) = (out.variable(none), it.iteration.unwrap_or_else(|| out.function.new_var(Type::I64)));
    let sweep = |out: &mut Builder, step: &dyn Fn(&mut Builder)| {
        let before = std::mem::replace(&mut out.block, it.body[..branch].to_vec());
        step(out);
        let body = std::mem::replace(&mut out.block, before);
        out.emit(&[], Op::Loop(Box::new(Loop { iteration: Some(number), body, ..it.clone() })), &[]);
        rename_own_vars(out, [top, chosen]);
    };
    sweep(out, &|out| out.emit(&[top], Op::Pure(extremum), &[top.into(), value]));
    sweep(out, &|out| {
        let is_top = out.binary(Pure::Eq, value, top);
        let candidate = out.select(is_top, number.into(), none);
        out.emit(&[chosen], Op::Pure(if takes_first { Pure::Min } else { Pure::Max }), &[chosen.into(), candidate]);
    });
    let [low, high] = if extremum == Pure::Max { [best, top] } else { [top, best] };
    let (improves, exists) = (out.binary(test, low, high), out.binary(Pure::Ne, chosen, none));
    let is_found = out.binary(Pure::And, improves, exists);
    out.when(is_found, |out| {
        let index = value_after(out, axis.first, axis.step, chosen.into());
        out.assign(axis.var, index);
        out.assign(number, chosen);
        out.block.extend(it.body[..branch].iter().cloned().chain(records));
        out.assign(best, value);
    });
}

/// Gives the last statement variables of its own for all that it sets, but for its results.
fn rename_own_vars(out: &mut Builder, results: [Var; 2]) {
    let Some(mut stmt) = out.block.pop() else { return };
    let own = assigned(std::slice::from_ref(&stmt));
    let twins: BTreeMap<_, _> =
        own.iter().filter(|var| !results.contains(var)).map(|var| (var, out.function.twin(var))).collect();
    stmt.rename(&mut |var| *twins.get(&var).unwrap_or(&var), &mut |object| object, &mut |label| label);
    out.block.push(stmt);
}
