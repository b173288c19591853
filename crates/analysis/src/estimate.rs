//! Guesses at how a loop's accesses lie in memory.

use std::collections::HashMap;

use heddle_ir::{Op, Operand, Pure, Stmt, Var, walk};
use heddle_target::tuning::ADJACENT_BYTES;

use crate::definitions::{Definitions, MAX_DEPTH};
use crate::subscripts::Use;

/// How much more an access counts if it is in an inner loop.
const INNER_WEIGHT: usize = 8;

/// A likely answer. It may choose between two right programs, and never makes one legal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Estimate<T>(pub(crate) T);

impl Estimate<bool> {
    pub fn is_likely(self) -> bool {
        self.0
    }
}

/// How much a value changes when a variable grows by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stride {
    Known(i64),
    Unknown,
}

/// Variables that are assigned several times count as still.
struct Strides<'a> {
    definitions: &'a Definitions,
    var: Var,
    known: HashMap<Operand, Stride>,
}

impl Strides<'_> {
    fn follow(&mut self, value: Operand, depth: usize) -> Stride {
        if value == Operand::Var(self.var) {
            return Stride::Known(1);
        }
        let Some(stmt) = self.definitions.single(value).filter(|_| depth > 0) else { return Stride::Known(0) };
        if let Some(stride) = self.known.get(&value) {
            return *stride;
        }
        let inputs: Vec<_> = stmt.args.iter().map(|arg| self.follow(*arg, depth - 1)).collect();
        let stride = combine(stmt, &inputs).map_or(Stride::Unknown, Stride::Known);
        self.known.insert(value, stride);
        stride
    }
}

fn combine(stmt: &Stmt, inputs: &[Stride]) -> Option<i64> {
    use Pure::*;
    let input = |at: usize| if let Stride::Known(stride) = inputs[at] { Some(stride) } else { None };
    let constant = |at: usize| stmt.args[at].as_int().and_then(|value| i64::try_from(value).ok());
    match stmt.op {
        _ if inputs.iter().all(|input| *input == Stride::Known(0)) => Some(0),
        Op::Pure(Move | Convert | ConvertUnsigned) => input(0),
        Op::Pure(Neg) => input(0)?.checked_neg(),
        Op::Pure(Add | AddExact | Offset) => input(0)?.checked_add(input(1)?),
        Op::Pure(Sub | SubExact) => input(0)?.checked_sub(input(1)?),
        Op::Pure(Mul | MulExact) if constant(1).is_some() => input(0)?.checked_mul(constant(1)?),
        Op::Pure(Mul | MulExact) => input(1)?.checked_mul(constant(0)?),
        Op::Pure(Shl) => input(0)?.checked_shl(constant(1)?.try_into().ok()?),
        _ => None,
    }
}

/// How many of a body's accesses move on to a neighbour when the variable grows by one. Stores count double, since
/// scattered ones cost more than scattered loads.
pub fn adjacent_accesses(definitions: &Definitions, body: &[Stmt], var: Var) -> Estimate<usize> {
    let mut strides = Strides { definitions, var, known: HashMap::new() };
    let mut is_adjacent = |address| {
        let stride = strides.follow(address, MAX_DEPTH);
        usize::from(matches!(stride, Stride::Known(bytes) if (1..=ADJACENT_BYTES).contains(&bytes.unsigned_abs())))
    };
    let mut count = 0;
    walk(body, &mut |stmt| {
        count += match stmt.op {
            Op::Load(_) => is_adjacent(stmt.args[0]),
            Op::Store(_) | Op::Fill { .. } => 2 * is_adjacent(stmt.args[0]),
            Op::Copy { .. } => 2 * is_adjacent(stmt.args[0]) + is_adjacent(stmt.args[1]),
            _ => 0,
        }
    });
    Estimate(count)
}

/// Whether neighbouring elements are mostly reached by an inner loop, and not by neighbouring iterations.
pub fn runs_across_rows(uses: &[&Use], is_parallel: impl Fn(usize) -> bool) -> Estimate<bool> {
    let (mut along, mut across) = (0, 0);
    for it in uses {
        let Some(footprint) = &it.footprint else {
            across += 1;
            continue;
        };
        let dimensions = &footprint.dimensions;
        let weight = if dimensions.iter().all(|it| is_parallel(it.counter)) { 1 } else { INNER_WEIGHT };
        match dimensions.iter().min_by_key(|it| it.stride.rank()) {
            Some(finest) if is_parallel(finest.counter) => along += weight,
            Some(_) if dimensions.iter().any(|it| is_parallel(it.counter)) => across += weight,
            _ => {}
        }
    }
    Estimate(across > along)
}

/// Whether an iteration loads three or more elements of one array, each by a subscript of its own.
pub fn is_stencil(definitions: &Definitions, body: &[Stmt]) -> Estimate<bool> {
    let mut loads = HashMap::<Operand, usize>::new();
    for load in body.iter().filter(|stmt| matches!(stmt.op, Op::Load(_))) {
        let element = definitions.definition(load.args[0]).filter(|it| it.op == Op::Pure(Pure::Offset));
        element.filter(|it| it.args[1].as_int().is_none()).inspect(|it| *loads.entry(it.args[0]).or_default() += 1);
    }
    Estimate(loads.into_values().any(|count| count >= 3))
}
