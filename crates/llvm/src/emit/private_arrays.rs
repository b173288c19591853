//! Finds the loops that step through small private arrays. Unrolled fully, they leave the arrays in registers.

use std::collections::{BTreeMap, BTreeSet};

use heddle_analysis::natural_loops::NaturalLoop;
use heddle_ir::{Function, Label, ObjectId, Op, Operand, Pure, Stmt, Type, Var};
use heddle_target::tuning::LARGEST_PROMOTED_ARRAY;

/// In statements, after unrolling.
const LARGEST_LOOP: u64 = 8192;

#[derive(Default)]
pub struct Unrolling {
    /// Where the loops start.
    pub labels: BTreeSet<Label>,
    /// What their counters are multiplied by, as the positions of a statement and an argument. LLVM must not lift
    /// those products out of an enclosing loop: there would be one in registers for every element.
    pub strides: BTreeMap<usize, usize>,
}

/// What follows a loop's counters.
#[derive(Default)]
struct Steps {
    /// Each with its number of elements.
    arrays: BTreeMap<ObjectId, u64>,
    strides: BTreeMap<usize, usize>,
}

pub fn unrolling(function: &Function, body: &[Stmt], loops: &[NaturalLoop]) -> Unrolling {
    let is_small = |object: ObjectId| function.objects[object].bytes <= LARGEST_PROMOTED_ARRAY;
    if !function.objects.keys().any(is_small) {
        return Unrolling::default();
    }
    let mut bases = BTreeMap::new();
    for stmt in body.iter().filter(|stmt| matches!(stmt.op, Op::Pure(Pure::Move | Pure::Offset))) {
        bases.extend(object_at(stmt.args[0], &bases).map(|object| (stmt.results[0], object)));
    }
    let (mut unrolling, mut all_arrays) = (Unrolling::default(), BTreeSet::new());
    for NaturalLoop { header, positions, .. } in loops {
        let Steps { mut arrays, strides } = steps(function, body, positions, &bases);
        arrays.retain(|&object, _| is_small(object));
        if arrays.values().min().is_some_and(|trips| trips * positions.len() as u64 <= LARGEST_LOOP) {
            unrolling.labels.insert(*header);
            unrolling.strides.extend(strides);
            all_arrays.extend(arrays.into_keys());
        }
    }
    let fits = all_arrays.iter().map(|&object| function.objects[object].bytes).sum::<u64>() <= LARGEST_PROMOTED_ARRAY;
    if fits { unrolling } else { Unrolling::default() }
}

fn object_at(address: Operand, bases: &BTreeMap<Var, ObjectId>) -> Option<ObjectId> {
    if let Operand::Object(object) = address { Some(object) } else { bases.get(&address.as_var()?).copied() }
}

fn is_linear(stmt: &Stmt) -> bool {
    use Pure::*;
    let Op::Pure(op) = stmt.op else { return false };
    matches!(op, Move | Offset | Add | AddExact | Sub | SubExact | Mul | MulExact | Shl | Convert | ConvertUnsigned)
}

fn steps(function: &Function, body: &[Stmt], positions: &[usize], bases: &BTreeMap<Var, ObjectId>) -> Steps {
    // What the loop reads before it assigns it is a counter.
    let assigned = positions.iter().map(|&at| &body[at]).filter(|stmt| is_linear(stmt)).map(|stmt| stmt.results[0]);
    let mut counting: BTreeSet<Var> = assigned.filter(|&var| !function.vars[var].ty.is_float()).collect();
    let mut steps = Steps::default();
    for (at, stmt) in positions.iter().map(|&at| (at, &body[at])) {
        let counts = |operand: &Operand| operand.as_var().is_some_and(|var| counting.contains(&var));
        let follows = is_linear(stmt) && stmt.args.iter().any(counts);
        match stmt.op {
            Op::Load(_) | Op::Store(_) if counts(&stmt.args[0]) => {
                let value = stmt.results.first().map_or_else(|| stmt.args[1], |&var| var.into());
                let elements = |object: ObjectId| function.objects[object].bytes / function.type_of(value).bytes();
                steps.arrays.extend(object_at(stmt.args[0], bases).map(|object| (object, elements(object))));
            }
            Op::Pure(Pure::Mul | Pure::MulExact) if follows => {
                let is_stride =
                    |arg: &Operand| arg.as_var().is_some() && !counts(arg) && function.type_of(*arg) == Type::I64;
                steps.strides.extend(stmt.args.iter().position(is_stride).map(|position| (at, position)));
            }
            _ => {}
        }
        for &var in &stmt.results {
            if follows {
                counting.insert(var)
            } else {
                counting.remove(&var)
            };
        }
    }
    steps
}
