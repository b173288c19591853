//! Tells LLVM how to treat each loop. Every hint leaves the code's meaning as it is.

use std::collections::{BTreeMap, BTreeSet};

use heddle_analysis::natural_loops::{NaturalLoop, hardware_indices, natural_loops};
use heddle_ir::{Function, Label, Module, Op, Pure, Stmt};

use super::private_arrays;

/// In statements, as the next. A larger body gains little from what is computed before its loop, and needs the registers.
const LARGEST_HOISTING_BODY: usize = 150;
/// A pragma may ask for 65,534 copies, which LLVM and the driver would take hours over.
const MOST_COPIED: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Hint {
    UnrollFully,
    /// 1 keeps the loop rolled.
    Unroll(u32),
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
        let (mut hints, dealt) =
            (LoopHints { pinned: strides, ..LoopHints::default() }, hardware_indices(function, body));
        let advances_dealt = |stmt: &Stmt| {
            let is_sum = stmt.op == Op::Pure(Pure::AddExact) && stmt.args[0] == stmt.results[0].into();
            is_sum && dealt.contains(&stmt.results[0])
        };
        for it in &loops {
            let is_dealt = it.latches.iter().any(|&at| at > 0 && advances_dealt(&body[at - 1]));
            let hint = match it.exits.iter().find_map(|&at| module.unroll_counts.get(&body[at].location)) {
                _ if is_dealt && (!it.is_innermost || size(module, body, it) > LARGEST_HOISTING_BODY) => Hint::Conceal,
                _ if is_dealt => continue,
                Some(&count) => Hint::Unroll(count.min((MOST_COPIED / it.positions.len()) as u32).max(1)),
                None if labels.contains(&it.header) => Hint::UnrollFully,
                None => continue,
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
