//! Tells LLVM how to treat each loop. Every hint leaves the code's meaning as it is.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::{Function, Label, Machine, Module, Op, Operand, Pure, Stmt, Type, Var};

use super::natural_loops::{NaturalLoop, natural_loops};
use super::private_arrays;

/// As nvcc does. ptxas unrolls again where that pays.
const STRIDED_UNROLL_COUNT: u32 = 4;
/// In statements, as the next two.
const LARGEST_UNROLLED_BODY: usize = 100;
/// A larger body gains little from what is computed before its loop, and needs the registers.
const LARGEST_HOISTING_BODY: usize = 150;
/// A pragma may ask for 65,534 copies, which LLVM and the driver would take hours over.
const MOST_COPIED: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Hint {
    UnrollFully,
    /// 1 keeps the loop rolled.
    Unroll(u32),
    /// The loop is finite, and its trip count is worth a division.
    UnrollStrided(u32),
    /// A loop that deals out iterations to the hardware's threads, each of which gets one or a few. LLVM would compute
    /// all that is invariant in it beforehand, and hold that in registers throughout, so it is made irreducible.
    Conceal,
}

#[derive(Default)]
pub struct LoopHints {
    /// By the loop's header.
    pub hints: BTreeMap<Label, Hint>,
    /// The headers of those loops, with the position of each statement after which control may return to one.
    pub back_edges: BTreeSet<(usize, Label)>,
    /// Arguments from which nothing may be computed before their statement, as the positions of both.
    pub pinned: BTreeMap<usize, usize>,
}

impl LoopHints {
    pub fn of(module: &Module, function: &Function, body: &[Stmt]) -> LoopHints {
        let loops = natural_loops(body);
        let private_arrays::Unrolling { labels, strides } = private_arrays::unrolling(function, body, &loops);
        let (mut hints, of_hardware) = (LoopHints { pinned: strides, ..LoopHints::default() }, hardware_indices(body));
        for it in &loops {
            let counters = counters(body, it);
            let is_dealt = |var: Var| of_hardware.contains(&var) && function.vars[var].ty == Type::I64;
            let asked = it.exits.iter().find_map(|&at| module.unroll_counts.get(&body[at].location));
            let hint = match asked {
                Some(&count) => match count.min((MOST_COPIED / it.positions.len()) as u32) {
                    0 | 1 => Hint::Unroll(1),
                    count if is_strided_search(body, it, &counters) => Hint::UnrollStrided(count),
                    count => Hint::Unroll(count),
                },
                _ if labels.contains(&it.header) => Hint::UnrollFully,
                _ if counters.iter().any(|&(var, _)| is_dealt(var)) => {
                    if it.is_innermost && size(module, body, it) <= LARGEST_HOISTING_BODY {
                        continue;
                    }
                    Hint::Conceal
                }
                _ if is_strided_search(body, it, &counters) => Hint::UnrollStrided(STRIDED_UNROLL_COUNT),
                _ => continue,
            };
            hints.hints.insert(it.header, hint);
            hints.back_edges.extend(it.latches.iter().map(|&at| (at, it.header)));
        }
        hints
    }
}

fn size(module: &Module, body: &[Stmt], it: &NaturalLoop) -> usize {
    let callee = |stmt: &Stmt| module.functions[stmt.callee()?].body.as_ref().map(Vec::len);
    it.positions.iter().map(|&at| callee(&body[at]).unwrap_or(1)).sum()
}

/// The variables that the loop advances without overflow, and their steps.
fn counters(body: &[Stmt], it: &NaturalLoop) -> Vec<(Var, Operand)> {
    let stmts = || it.positions.iter().map(|&at| &body[at]);
    let sources: BTreeMap<Operand, Var> =
        stmts().filter(|stmt| stmt.op == Op::Pure(Pure::Move)).map(|stmt| (stmt.args[0], stmt.results[0])).collect();
    let counter = |stmt: &Stmt| {
        let (Op::Pure(Pure::AddExact | Pure::SubExact), &[sum]) = (&stmt.op, &stmt.results[..]) else { return None };
        let is_kept =
            |arg: &Operand| *arg == sum.into() || sources.get(&sum.into()).is_some_and(|it| *arg == (*it).into());
        let side = stmt.args.iter().position(is_kept)?;
        Some((stmt.args[side].as_var()?, stmt.args[1 - side]))
    };
    stmts().filter_map(counter).collect()
}

/// A small loop that only reads, and whose one exit compares a counter with an invariant step that is no constant.
/// It must end, since the counter would otherwise overflow, or with a step of 0 the loop would idle for ever, which the
/// languages do not allow. LLVM would leave it rolled, with one load in flight.
fn is_strided_search(body: &[Stmt], it: &NaturalLoop, counters: &[(Var, Operand)]) -> bool {
    let stmts = || it.positions.iter().map(|&at| &body[at]);
    let only_reads = stmts().all(|stmt| match stmt.op {
        Op::Load(access) => !access.volatile,
        Op::Pure(_) | Op::Label(_) | Op::Jump(_) | Op::Branch(..) => true,
        _ => false,
    });
    let ([exit], true) = (&it.exits[..], only_reads && it.is_innermost && it.positions.len() <= LARGEST_UNROLLED_BODY)
    else {
        return false;
    };
    let definition = |operand: Operand| stmts().find(|stmt| stmt.results.first() == operand.as_var().as_ref());
    let is_tested = |var: Var| definition(body[*exit].args[0]).is_some_and(|test| test.args.contains(&var.into()));
    let is_invariant = |step: Operand| step.as_var().is_some() && definition(step).is_none();
    stmts().any(|stmt| matches!(stmt.op, Op::Load(_)))
        && counters.iter().any(|&(var, step)| is_tested(var) && is_invariant(step))
}

/// The variables that are first given a number worked out from the thread's or the block's, without any counter.
fn hardware_indices(body: &[Stmt]) -> BTreeSet<Var> {
    let (mut assignments, mut indices) = (BTreeMap::<Var, usize>::new(), BTreeSet::new());
    body.iter().flat_map(|stmt| &stmt.results).for_each(|&var| *assignments.entry(var).or_default() += 1);
    for stmt in body {
        let is_index = |arg: &Operand| arg.as_var().is_some_and(|var| indices.contains(&var) && assignments[&var] == 1);
        let follows = match stmt.op {
            Op::Machine(op) => matches!(op, Machine::ThreadIndex | Machine::BlockIndex),
            // A signed conversion is the program's own.
            Op::Pure(op) => op != Pure::Convert && stmt.args.iter().any(is_index),
            _ => false,
        };
        indices.extend(stmt.results.iter().filter(|_| follows));
    }
    indices
}
