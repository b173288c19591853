//! How the addresses in a loop's body move with its variables.

use std::collections::HashMap;

use heddle_ir::{Op, Operand, Pure, Stmt, Var, walk};

use super::definitions::{Definitions, MAX_DEPTH};

/// How much a value changes when a variable grows by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Known(i64),
    Unknown,
}

pub struct Strides<'a> {
    definitions: &'a Definitions<'a>,
    var: Var,
    known: HashMap<Operand, Stride>,
}

impl<'a> Strides<'a> {
    pub fn new(definitions: &'a Definitions<'a>, var: Var) -> Strides<'a> {
        Strides { definitions, var, known: HashMap::new() }
    }

    /// An estimate: variables that are assigned several times count as still.
    pub fn of(&mut self, value: Operand) -> Stride {
        self.follow(value, MAX_DEPTH)
    }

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

/// The address of each load and store, and whether it is a store.
pub fn accesses(block: &[Stmt]) -> Vec<(Operand, bool)> {
    let mut found = Vec::new();
    walk(block, &mut |stmt| match stmt.op {
        Op::Load(_) => found.push((stmt.args[0], false)),
        Op::Store(_) | Op::Fill { .. } => found.push((stmt.args[0], true)),
        Op::Copy { .. } => found.extend([(stmt.args[0], true), (stmt.args[1], false)]),
        _ => {}
    });
    found
}

/// Gives the same number to operands that are the same expression.
pub struct Expressions<'a> {
    definitions: &'a Definitions<'a>,
    numbers: HashMap<Operand, usize>,
    shapes: HashMap<(Option<Pure>, Vec<usize>), usize>,
}

impl<'a> Expressions<'a> {
    pub fn new(definitions: &'a Definitions<'a>) -> Expressions<'a> {
        Expressions { definitions, numbers: HashMap::new(), shapes: HashMap::new() }
    }

    pub fn number(&mut self, value: Operand) -> usize {
        if let Some(number) = self.numbers.get(&value) {
            return *number;
        }
        // Numbered before its inputs, so that a variable that is defined by itself ends the descent.
        let mut number = self.numbers.len();
        self.numbers.insert(value, number);
        if let Some(stmt) = self.definitions.single(value) {
            let inputs = |this: &mut Self| stmt.args.iter().map(|arg| this.number(*arg)).collect::<Vec<_>>();
            let shape = match stmt.op {
                Op::Pure(op) => Some((Some(op), inputs(self))),
                Op::Load(_) => Some((None, inputs(self))),
                _ => None,
            };
            if let Some(shape) = shape {
                number = *self.shapes.entry(shape).or_insert(number);
                self.numbers.insert(value, number);
            }
        }
        number
    }
}
