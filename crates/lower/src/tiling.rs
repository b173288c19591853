//! Cuts a nest into tiles of a few rows of one column. The host sizes the grid by the arithmetic that the kernel uses.

use heddle_abi::launch::{Operator, Value};
use heddle_ir::{Builder, Loop, Operand, Pure};
use heddle_target::WARP;
use heddle_target::tuning::{PADDED_FROM_INNER, ROWS, SCAN_DEPTH, TILED_FROM_INNER, TILED_FROM_TOTAL};

use crate::host::HostProgram;

/// On counts, which are 64 bits wide and not negative.
pub trait Arithmetic {
    type Number: Copy;

    fn number(&mut self, value: i64) -> Self::Number;
    fn add(&mut self, a: Self::Number, b: Self::Number) -> Self::Number;
    fn multiply(&mut self, a: Self::Number, b: Self::Number) -> Self::Number;
    fn pieces(&mut self, length: Self::Number, size: Self::Number) -> Self::Number;
    fn reaches(&mut self, value: Self::Number, least: i64) -> Self::Number;
    fn both(&mut self, a: Self::Number, b: Self::Number) -> Self::Number;
    fn choose(&mut self, condition: Self::Number, yes: Self::Number, no: Self::Number) -> Self::Number;

    fn product(&mut self, counts: &[Self::Number]) -> Self::Number {
        counts[1..].iter().fold(counts[0], |total, count| self.multiply(total, *count))
    }
}

pub struct Tiles<N> {
    /// In each tile: 1 if the nest is too small or too narrow.
    pub rows: N,
    /// The idle lanes at the start of each row.
    pub lead: N,
    /// The nest's counts, with bands of rows in place of rows, and with idle lanes among the columns.
    pub counts: Vec<N>,
    pub total: N,
}

/// `counts` are those of two axes or more. With a `lead`, long rows are padded to whole warps.
pub fn tiles<A: Arithmetic>(on: &mut A, counts: &[A::Number], lead: Option<A::Number>) -> Tiles<A::Number> {
    let [outer @ .., height, width] = counts else { unreachable!("a tiled nest has two axes") };
    let [zero, one, tall, warp] = [0, 1, ROWS, WARP.into()].map(|it| on.number(it));
    let iterations = on.product(counts);
    let (is_large, is_wide) = (on.reaches(iterations, TILED_FROM_TOTAL), on.reaches(*width, TILED_FROM_INNER));
    let is_tiled = on.both(is_large, is_wide);
    let rows = on.choose(is_tiled, tall, one);
    let tall_bands = on.pieces(*height, tall);
    let bands = on.choose(is_tiled, tall_bands, *height);
    let (lead, columns) = lead.map_or((zero, *width), |lead| {
        let is_long = on.reaches(*width, PADDED_FROM_INNER);
        let pads = on.both(is_tiled, is_long);
        let reach = on.add(*width, lead);
        let warps = on.pieces(reach, warp);
        let padded = on.multiply(warps, warp);
        (on.choose(pads, lead, zero), on.choose(pads, padded, *width))
    });
    let counts = [outer, &[bands, columns]].concat();
    Tiles { rows, lead, total: on.product(&counts), counts }
}

impl Arithmetic for HostProgram {
    type Number = Value;

    fn number(&mut self, value: i64) -> Value {
        self.constant(value)
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Operator::Add, a, b)
    }

    fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.times(a, b)
    }

    fn pieces(&mut self, length: Value, size: Value) -> Value {
        self.divide_up(length, size)
    }

    fn reaches(&mut self, value: Value, least: i64) -> Value {
        self.less(least - 1, value)
    }

    fn both(&mut self, a: Value, b: Value) -> Value {
        self.binary(Operator::And, a, b)
    }

    fn choose(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.select(condition, yes, no)
    }
}

impl Arithmetic for Builder<'_> {
    type Number = Operand;

    fn number(&mut self, value: i64) -> Operand {
        Operand::i64(value)
    }

    fn add(&mut self, a: Operand, b: Operand) -> Operand {
        self.binary(Pure::Add, a, b)
    }

    fn multiply(&mut self, a: Operand, b: Operand) -> Operand {
        self.binary(Pure::Mul, a, b)
    }

    fn pieces(&mut self, length: Operand, size: Operand) -> Operand {
        let padded = self.binary(Pure::Add, length, size);
        let padded = self.binary(Pure::Sub, padded, Operand::i64(1));
        self.binary(Pure::DivUnsigned, padded, size)
    }

    fn reaches(&mut self, value: Operand, least: i64) -> Operand {
        self.binary(Pure::Le, Operand::i64(least), value)
    }

    fn both(&mut self, a: Operand, b: Operand) -> Operand {
        self.binary(Pure::And, a, b)
    }

    fn choose(&mut self, condition: Operand, yes: Operand, no: Operand) -> Operand {
        self.select(condition, yes, no)
    }
}

/// How many iterations of a loop with `scan` each thread takes, all of which it holds between their two phases.
pub fn scan_depth(it: &Loop) -> i64 {
    if it.traversal.unrolled && it.private.is_empty() { SCAN_DEPTH } else { 1 }
}
