//! Gives each participant its own copies of the variables that a loop assigns.

use heddle_analysis::scalars::{Accumulation, Scalars};
use heddle_ir::analysis::replace_var;
use heddle_ir::{Block, Builder, Combiner, Loop, Op, Operand, Pure, Reduction, Stmt, Target, Type, Var, walk_mut};

use crate::reductions::allow_wrapping;

/// The bits of a value that one reduction carries, below the number of the iteration that set it.
const PIECE_BITS: u32 = 24;

/// Rewrites a loop whose iterations are in their original order if any variable is only sometimes set. What must
/// come before and after it goes to `out` and to the result.
pub fn privatize(scalars: Scalars, out: &mut Builder, it: &mut Loop) -> Block {
    for Accumulation { var, combiner, partial } in scalars.accumulations {
        allow_wrapping(&mut it.body, &partial);
        let combiner = match (combiner, out.function.vars[var].ty.is_float()) {
            (Combiner::Min, true) => Combiner::MinNumber,
            (Combiner::Max, true) => Combiner::MaxNumber,
            _ => combiner,
        };
        let private = out.function.twin(var);
        replace_var(&mut it.body, var, private);
        it.reductions.push(Reduction::Scalar { combiner, private, target: Target::Var(var) });
    }
    for var in scalars.always_set {
        let private = out.function.twin(var);
        replace_var(&mut it.body, var, private);
        it.last.push(Stmt::new(vec![var], Op::Pure(Pure::Move), vec![private.into()], out.location));
    }
    scalars.sometimes_set.into_iter().flat_map(|var| keep_latest(out, it, var)).collect()
}

/// Finds the value from the last iteration that set one: the maximum of each piece of it, under that iteration's
/// number. The 39 bits left for the number are more than a launch can count to.
fn keep_latest(out: &mut Builder, it: &mut Loop, var: Var) -> Block {
    let ty = out.function.vars[var].ty;
    let bits = Type::integer_of(ty.bytes()).filter(|it| it.bits() > 64).unwrap_or(Type::I64);
    let shifts: Vec<u32> = (0..ty.bits()).step_by(PIECE_BITS as usize).collect();
    let totals: Vec<Var> = shifts.iter().map(|_| out.variable(Operand::i64(-1))).collect();
    let before = std::mem::take(&mut out.block);
    let mask = Operand::i64((1 << PIECE_BITS) - 1);

    let (private, is_set) = (out.function.twin(var), out.variable(Operand::bool(false)));
    replace_var(&mut it.body, var, private);
    mark_assignments(&mut it.body, private, is_set);
    out.block.append(&mut it.body);
    let iteration = *it.iteration.get_or_insert_with(|| out.function.new_var(Type::I64));
    out.when(is_set.into(), |out| {
        let value = reinterpret(out, private.into(), bits);
        let stamp = out.binary(Pure::Shl, iteration, Operand::i64(PIECE_BITS.into()));
        for (&shift, &total) in shifts.iter().zip(&totals) {
            let piece = out.binary(Pure::ShrUnsigned, value, Operand::int(bits, shift.into()));
            let piece = out.convert(piece, Type::I64, false);
            let piece = out.binary(Pure::And, piece, mask);
            let (stamped, latest) = (out.binary(Pure::Or, stamp, piece), out.function.new_var(Type::I64));
            out.emit(&[latest], Op::Pure(Pure::Max), &[latest.into(), stamped]);
            it.reductions.push(Reduction::Scalar {
                combiner: Combiner::Max,
                private: latest,
                target: Target::Var(total),
            });
        }
    });
    it.body = std::mem::take(&mut out.block);

    let value = shifts.iter().zip(&totals).fold(Operand::int(bits, 0), |value, (&shift, &total)| {
        let piece = out.binary(Pure::And, total, mask);
        let piece = out.convert(piece, bits, false);
        let piece = out.binary(Pure::Shl, piece, Operand::int(bits, shift.into()));
        out.binary(Pure::Or, value, piece)
    });
    let (value, was_set) = (reinterpret(out, value, ty), out.binary(Pure::Le, Operand::i64(0), totals[0]));
    out.emit(&[var], Op::Pure(Pure::Select), &[was_set, value, var.into()]);
    std::mem::replace(&mut out.block, before)
}

fn mark_assignments(body: &mut Block, var: Var, is_set: Var) {
    let mark = |list: &mut Block| {
        for stmt in std::mem::take(list) {
            let sets = stmt.results.contains(&var) || stmt.target_vars().contains(&var);
            let mark = Stmt::new(vec![is_set], Op::Pure(Pure::Move), vec![Operand::bool(true)], stmt.location);
            list.extend([stmt].into_iter().chain(sets.then_some(mark)));
        }
    };
    walk_mut(body, &mut |stmt| stmt.blocks_mut().into_iter().for_each(mark));
    mark(body);
}

/// Between any type and an integer that is at least as wide.
fn reinterpret(out: &mut Builder, mut value: Operand, to: Type) -> Operand {
    let same_width = |ty: Type| Type::integer_of(ty.bytes()).unwrap_or(ty);
    let from = out.function.type_of(value);
    if from.is_float() {
        value = out.value(same_width(from), Op::Pure(Pure::Bitcast), &[value]);
    }
    if !to.is_float() {
        return out.convert(value, to, false);
    }
    let value = out.convert(value, same_width(to), false);
    out.value(to, Op::Pure(Pure::Bitcast), &[value])
}
