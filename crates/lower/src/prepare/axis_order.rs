//! Puts the axis along which most accesses are adjacent innermost, where lanes will run along it.
//!
//! Only for nests whose iterations may go to anyone in any order. The nest's last iteration stays its last.

use heddle_ir::{Function, Loop, Op, walk, walk_mut};

use crate::analysis::addresses::{Stride, Strides, accesses};
use crate::analysis::definitions::Definitions;
use crate::expand::is_unordered;

/// Accesses this close together share a memory sector.
const ADJACENT_BYTES: u64 = 32;

pub fn run(function: &mut Function) {
    let definitions = Definitions::of(function);
    let mut fastest = Vec::new();
    walk(function.body.as_deref().unwrap_or_default(), &mut |stmt| {
        if let Op::Loop(it) = &stmt.op {
            fastest.push(if it.axes.len() > 1 && is_unordered(it) { fastest_axis(it, &definitions) } else { None });
        }
    });
    let mut fastest = fastest.into_iter();
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let Op::Loop(it) = &mut stmt.op
            && let Some(Some(axis)) = fastest.next()
        {
            it.axes[axis..].rotate_left(1);
        }
    });
}

/// The innermost of those that are best. Stores count double: scattered ones cost more than scattered loads.
fn fastest_axis(it: &Loop, definitions: &Definitions) -> Option<usize> {
    let accesses = accesses(&it.body);
    let score = |axis: &heddle_ir::Axis| -> usize {
        let mut strides = Strides::new(definitions, axis.var);
        let is_adjacent =
            |stride| matches!(stride, Stride::Known(bytes) if (1..=ADJACENT_BYTES).contains(&i64::unsigned_abs(bytes)));
        let adjacent = accesses.iter().filter(|(address, _)| is_adjacent(strides.of(*address)));
        adjacent.map(|(_, is_store)| 1 + usize::from(*is_store)).sum()
    };
    it.axes.iter().enumerate().max_by_key(|(_, axis)| score(axis)).map(|(at, _)| at)
}
