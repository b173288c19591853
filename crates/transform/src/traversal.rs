//! Chooses how single hardware threads go through their share of each nest.

use std::collections::BTreeSet;

use heddle_analysis::definitions::{assigned, is_in};
use heddle_analysis::facts::is_wide;
use heddle_analysis::freedom::Freedom;
use heddle_analysis::survey::Surroundings;
use heddle_ir::{Function, Loop, Op, Pure, Stmt, rewrite_loops};
use heddle_target::tuning::{MOST_TILED_ARRAYS, SMALL_BODY};

fn is_small(it: &Loop, around: Surroundings) -> bool {
    let body = around.facts(&it.body);
    body.statements <= SMALL_BODY && !(body.loops || body.calls || body.constructs)
}

fn arrays_indexed_in(body: &[Stmt]) -> usize {
    let own = assigned(body);
    let bases = body.iter().filter(|stmt| stmt.op == Op::Pure(Pure::Offset)).map(|stmt| stmt.args[0]);
    bases.filter(|&base| !is_in(&own, base)).collect::<BTreeSet<_>>().len()
}

fn mark(function: &mut Function, suits: impl Fn(&Loop) -> bool, set: impl Fn(&mut Loop)) {
    rewrite_loops(function, |_, _, it| suits(it).then_some(()), |_, it, ()| set(it));
}

pub fn unroll(function: &mut Function, around: Surroundings) {
    mark(function, |it| it.axes.len() == 1 && is_small(it, around), |it| it.traversal.unrolled = true);
}

/// A tile divides once for all its rows, and lets them reuse each other's loads.
pub fn tile_rows(function: &mut Function, around: Surroundings) {
    let freedom = Freedom::for_reordering(around, function, function.stmts());
    let pays = |it: &Loop| {
        it.axes.len() > 1 && is_wide(it) && is_small(it, around) && arrays_indexed_in(&it.body) <= MOST_TILED_ARRAYS
    };
    mark(function, |it| pays(it) && freedom.may_reorder(it), |it| it.traversal.tiled = true);
}

pub fn interleave(function: &mut Function, around: Surroundings) {
    let freedom = Freedom::of(around, function.stmts());
    let suits = |it: &Loop| (it.traversal.unrolled || it.traversal.tiled) && freedom.may_interleave(it);
    mark(function, suits, |it| it.traversal.interleaved = true);
}
