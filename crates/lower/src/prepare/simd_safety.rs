//! Keeps a `simd` loop off the lanes when one iteration may depend on another.
//!
//! OpenMP lets a statement of a `simd` loop read what an earlier statement wrote in another iteration, because
//! vector units run in step. Lanes do not. So a loop that writes an array and touches it at another address too
//! runs in order.

use heddle_ir::{Function, Location, Loop, Op, Sharing, walk, walk_mut};

use crate::analysis::addresses::{Expressions, Stride, Strides, accesses};
use crate::analysis::definitions::{Definitions, MAX_DEPTH};

/// Returns where the loops are that it changed.
pub fn run(function: &mut Function) -> Vec<Location> {
    let definitions = Definitions::of(function);
    let mut verdicts = Vec::new();
    walk(function.body.as_deref().unwrap_or_default(), &mut |stmt| {
        if let Op::Loop(it) = &stmt.op {
            let is_simd = matches!(&it.sharing, Sharing::OpenMp(clauses) if clauses.simd.is_some() && clauses.workshare.is_none());
            verdicts.push(is_simd && may_carry_dependence(it, &definitions));
        }
    });
    let (mut verdicts, mut changed) = (verdicts.into_iter(), Vec::new());
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let Op::Loop(it) = &mut stmt.op
            && verdicts.next() == Some(true)
            && let Sharing::OpenMp(clauses) = &mut it.sharing
            && clauses.distribute.is_none()
        {
            clauses.simd = None;
            changed.push(stmt.location);
        }
    });
    changed
}

fn may_carry_dependence(it: &Loop, definitions: &Definitions) -> bool {
    let mut expressions = Expressions::new(definitions);
    let mut strides: Vec<_> = it.axes.iter().map(|axis| Strides::new(definitions, axis.var)).collect();
    let mut moving = Vec::new();
    for (address, is_store) in accesses(&it.body) {
        let steps: Vec<_> = strides.iter_mut().map(|strides| strides.of(address)).collect();
        if steps.iter().any(|stride| *stride != Stride::Known(0)) {
            let (element, field) = definitions.split(address);
            let size = if let Some(Stride::Known(size)) = steps.last() { size.abs().max(1) } else { 1 };
            let place = (expressions.number(element), field.div_euclid(size));
            moving.push((expressions.number(array_of(element, definitions)), place, is_store));
        }
    }
    let mut stores = moving.iter().filter(|(_, _, is_store)| *is_store);
    stores.any(|(array, place, _)| moving.iter().any(|other| other.0 == *array && other.1 != *place))
}

fn array_of(mut address: heddle_ir::Operand, definitions: &Definitions) -> heddle_ir::Operand {
    for _ in 0..MAX_DEPTH {
        match definitions.single(address) {
            Some(stmt) if matches!(stmt.op, Op::Pure(heddle_ir::Pure::Offset | heddle_ir::Pure::Move)) => {
                address = stmt.args[0]
            }
            _ => break,
        }
    }
    address
}
