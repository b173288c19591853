//! Gives each thread a tile of a nest's iterations, and runs their inner loops as one.
//!
//! What neighbouring rows or columns both load, as in a product or a filter, is then loaded once and kept in a
//! register. A tile's rows are adjacent, and its columns a warp apart, so that lanes still reach adjacent elements.
//! The warps of a block lie one below the other, and share their columns through its cache.
//!
//! A tile that would cross the nest's edge moves back inside, and leaves out the writes of the iterations that it
//! repeats. So the nest must be at least one tile large, and the result is a version for large nests only.

mod jam;
mod variation;
mod widen;

use std::collections::HashMap;

use heddle_analysis::definitions::{Definitions, assigned, is_in, reads};
use heddle_analysis::facts::is_among_teams;
use heddle_analysis::freedom::{Freedom, writes_only_common_memory};
use heddle_analysis::survey::Surroundings;
use heddle_ir::analysis::{Liveness, VarSet};
use heddle_ir::{
    Axis, Builder, Function, Location, Loop, Op, Operand, Pure, Sharing, Stmt, Type, any_stmt, rewrite_loops, walk,
};
use heddle_target::WARP;
use jam::Jammer;
use variation::{Reuse, Variation};

/// A smaller nest needs all the threads that it can get.
const FEWEST_ITERATIONS: i64 = 1 << 19;
/// In statements.
const LARGEST_BODY: usize = 250;
/// For the values that a tile carries through its inner loops.
const ACCUMULATOR_REGISTERS: u64 = 32;

pub struct Tiled {
    pub function: Function,
    /// `bool`: whether the nest is large enough. It depends on the nest's counts alone.
    pub condition: Operand,
    /// Hints for the inner loops, by the locations of their tests.
    pub unroll_counts: Vec<(Location, u32)>,
    pub location: Location,
    pub rows: i64,
    pub columns: i64,
}

/// For a stage with one nest among its teams.
pub fn tiled_version(function: &Function, around: Surroundings) -> Option<Tiled> {
    let mut nests = Vec::new();
    walk(function.stmts(), &mut |stmt| {
        nests.extend(stmt.as_loop().filter(|it| is_among_teams(it)).map(|it| (stmt, it)))
    });
    let [(nest, it)] = nests[..] else { return None };
    let [.., row, column] = it.axes[..] else { return None };
    let is_simple =
        |axis: &Axis| function.vars[axis.var].ty != Type::Ptr && axis.step.as_int().is_some_and(|it| it.abs() < 64);
    (is_simple(&row) && is_simple(&column) && has_plain_body(it, around)).then_some(())?;
    let variation = Variation::of(function, &it.body, row.var, column.var)?;
    let Reuse { across_rows, across_columns, accumulator_registers, unroll_counts } =
        variation.reuse(function, &it.body);
    let shapes: &[(i64, i64)] = match (across_rows, across_columns) {
        (true, true) => &[(8, 4), (4, 4), (4, 2), (2, 2)],
        (true, false) => &[(8, 1), (4, 1)],
        (false, _) => return None,
    };
    let fits = |(rows, columns): &&(i64, i64)| (rows * columns) as u64 * accumulator_registers <= ACCUMULATOR_REGISTERS;
    let &(rows, columns) = shapes.iter().find(fits)?;
    may_jam(function, around, nest, it).then_some(())?;

    let (mut tiled, mut condition) = (function.clone(), Operand::bool(false));
    let definitions = Definitions::of(function);
    let rewrite = |code: &mut Builder, it: &mut Loop, ()| {
        widen::widen(&definitions, code.function, &mut it.body, &mut HashMap::new());
        if let Some(variation) = Variation::of(code.function, &it.body, row.var, column.var) {
            condition = tile(code, it, &variation, rows, columns);
        }
    };
    rewrite_loops(&mut tiled, |_, _, it| is_among_teams(it).then_some(()), rewrite);
    Some(Tiled { function: tiled, condition, unroll_counts, location: nest.location, rows, columns })
}

/// Single threads run it, and it is arithmetic, loads and stores in loops of its own.
fn has_plain_body(it: &Loop, around: Surroundings) -> bool {
    let has_threads = match &it.sharing {
        Sharing::OpenMp(clauses) => clauses.workshare.is_some(),
        sharing => matches!(sharing, Sharing::OpenAcc(levels) if levels.vector),
    };
    let is_bare = |it: &Loop| {
        it.private.is_empty()
            && it.iteration.is_none()
            && [&it.start, &it.last, &it.finish].iter().all(|it| it.is_empty())
    };
    let is_plain = |stmt: &Stmt| match &stmt.op {
        Op::Load(access) | Op::Store(access) => !access.volatile,
        Op::Pure(_) | Op::Label(_) | Op::Jump(_) | Op::Branch(..) => true,
        Op::Loop(inner) => {
            inner.sharing == Sharing::Sequential && is_bare(inner) && stmt.target_vars().len() == inner.reductions.len()
        }
        _ => false,
    };
    let facts = around.facts(&it.body);
    (has_threads && is_bare(it) && it.reductions.is_empty())
        && (facts.loops && facts.statements <= LARGEST_BODY && !any_stmt(&it.body, |stmt| !is_plain(stmt)))
}

/// Its iterations may be interleaved at will, and pass nothing to each other or to later code but through memory.
fn may_jam(function: &Function, around: Surroundings, nest: &Stmt, it: &Loop) -> bool {
    let (freedom, memory) = (Freedom::of(around, function.stmts()), around.memory(function));
    let (own, carried) = (assigned(&it.body), Liveness::of(function, &it.body, &VarSet::default()).before(0));
    let mut elsewhere = function.clone();
    rewrite_loops(&mut elsewhere, |_, _, it| is_among_teams(it).then_some(()), |_, it, ()| it.body.clear());
    (freedom.may_reorder(it) && freedom.may_interleave(it) && writes_only_common_memory(&memory, nest))
        && !it.axes.iter().any(|axis| is_in(&own, axis.var.into()))
        && !own.iter().any(|var| carried.contains(var) || reads(elsewhere.stmts(), var))
}

/// Returns the condition.
fn tile(code: &mut Builder, it: &mut Loop, variation: &Variation, rows: i64, columns: i64) -> Operand {
    let total = it.axes.iter().fold(Operand::i64(1), |total, axis| code.binary(Pure::Mul, total, axis.count));
    let mut condition = code.binary(Pure::Le, Operand::i64(FEWEST_ITERATIONS), total);
    let ([row, column], lanes) = ([1, 0].map(|back| it.axes[it.axes.len() - 1 - back]), i64::from(WARP));
    let [bands, strips] = [(row, rows), (column, columns * lanes)].map(|(axis, size)| {
        let is_long = code.binary(Pure::Le, Operand::i64(size), axis.count);
        condition = code.binary(Pure::And, condition, is_long);
        let padded = code.binary(Pure::Add, axis.count, Operand::i64(size - 1));
        code.binary(Pure::DivUnsigned, padded, Operand::i64(size))
    });
    let [strip, band, lane] = [strips, bands, Operand::i64(lanes)].map(|count| {
        let var = code.function.new_var(Type::I64);
        Axis { var, first: Operand::i64(0), step: Operand::i64(1), count, exact: true }
    });
    it.axes.splice(it.axes.len() - 2.., [strip, band, lane]);

    let mut body = Builder::new(code.function);
    body.location = code.location;
    let rows = positions(&mut body, row, band.var.into(), Operand::i64(0), rows, 1);
    let columns = positions(&mut body, column, strip.var.into(), lane.var.into(), columns, lanes);
    Jammer::new(&mut body, variation, (row.var, rows), (column.var, columns)).list(&it.body);
    it.body = body.block;
    condition
}

/// The axis's value at each of a tile's `count` positions, which are `apart`, and whether no earlier tile has it.
fn positions(
    code: &mut Builder,
    axis: Axis,
    tile: Operand,
    lane: Operand,
    count: i64,
    apart: i64,
) -> Vec<(Operand, Operand)> {
    let (ty, size) = (code.function.vars[axis.var].ty, Operand::i64(count * apart));
    let (nominal, last) = (code.binary(Pure::MulExact, tile, size), code.binary(Pure::SubExact, axis.count, size));
    let start = code.binary(Pure::Min, nominal, last);
    let start = code.binary(Pure::AddExact, start, lane);
    let narrow = code.convert(start, ty, false);
    let distance = code.binary(Pure::Mul, narrow, axis.step);
    let (first, step) = (code.binary(Pure::Add, axis.first, distance), axis.step.as_int().unwrap_or_default());
    let add = if axis.exact { Pure::AddExact } else { Pure::Add };
    let position = |n: i64| {
        let number = code.binary(Pure::AddExact, start, Operand::i64(n * apart));
        (
            code.binary(add, first, Operand::int(ty, i128::from(n * apart) * step)),
            code.binary(Pure::Le, nominal, number),
        )
    };
    (0..count).map(position).collect()
}
