//! What the iterations of a nest do with the variables that they assign.

use heddle_ir::analysis::{Liveness, VarSet};
use heddle_ir::{Block, Combiner, Function, Op, Pure, Reduction, Stmt, Target, Var, walk};

use crate::definitions::{Definitions, assigned, is_in};

/// Variables that are not listed are private to an iteration.
#[derive(Default)]
pub struct Scalars {
    pub accumulations: Vec<Accumulation>,
    /// Every iteration assigns these, and something after the loop reads them.
    pub always_set: Vec<Var>,
    /// The same where only some iterations may.
    pub sometimes_set: Vec<Var>,
}

/// Fails with a variable that one iteration may leave for another. `own` has those that the construct provides.
pub fn classify(
    function: &Function,
    definitions: &Definitions,
    body: &Block,
    own: &VarSet,
    live_after: &VarSet,
    is_asserted: bool,
) -> Result<Scalars, Var> {
    let written = assigned(body);
    let carried = Liveness::of(function, body, &VarSet::default()).before(0);
    let surviving = Liveness::of(function, body, &written).before(0);
    let mut escaping = live_after.clone();
    escaping.union_with(&carried);
    let mut scalars = Scalars::default();
    for var in written.iter().filter(|&var| !own.contains(var)) {
        if carried.contains(var) {
            match accumulation(body, var, &escaping) {
                Some(accumulation) => scalars.accumulations.push(accumulation),
                None if is_asserted && !live_after.contains(var) && is_local(definitions, body, var) => {}
                None => return Err(var),
            }
        } else if live_after.contains(var) {
            if surviving.contains(var) { &mut scalars.sometimes_set } else { &mut scalars.always_set }.push(var);
        }
    }
    Ok(scalars)
}

/// Whether it has no value before the loop, as a `private` copy that seems to be read before it is set.
fn is_local(definitions: &Definitions, body: &[Stmt], var: Var) -> bool {
    let mut inside = 0;
    walk(body, &mut |stmt| inside += u32::from(stmt.results.contains(&var)));
    inside == definitions.assignments(var)
}

/// The operation, and the variables that hold partial results on their way back to `var`.
pub struct Accumulation {
    pub var: Var,
    pub combiner: Combiner,
    pub partial: VarSet,
}

/// It holds if each new value is the old one combined with something that does not depend on it, and nothing else
/// looks at a partial result. `escaping` has the other variables that outlive an iteration.
fn accumulation(body: &[Stmt], var: Var, escaping: &VarSet) -> Option<Accumulation> {
    let mut partial = VarSet::from_iter([var]);
    let mut grew = true;
    while std::mem::take(&mut grew) {
        walk(body, &mut |stmt| {
            if let [result] = stmt.results[..]
                && stmt.args.iter().any(|&arg| is_in(&partial, arg))
                && !partial.contains(result)
            {
                partial.insert(result);
                grew = true;
            }
        });
    }
    let mut steps = Vec::new();
    walk(body, &mut |stmt| steps.extend(combinations(stmt, &partial)));
    let combiner = (*steps.first()?)?;
    let is_closed = partial.iter().all(|other| other == var || !escaping.contains(other));
    (is_closed && steps.iter().all(|&step| step == Some(combiner))).then_some(Accumulation { var, combiner, partial })
}

/// What a statement does to partial results, with `None` for what no reduction may.
fn combinations(stmt: &Stmt, partial: &VarSet) -> Vec<Option<Combiner>> {
    let read: Vec<usize> =
        (stmt.operands().into_iter().enumerate()).filter(|it| is_in(partial, *it.1)).map(|it| it.0).collect();
    if read.is_empty() && !stmt.results.iter().any(|&var| partial.contains(var)) {
        let inner = |reduction: &Reduction| match *reduction {
            Reduction::Scalar { combiner, target: Target::Var(var), .. } if partial.contains(var) => {
                Some(Some(match combiner {
                    Combiner::MinNumber => Combiner::Min,
                    Combiner::MaxNumber => Combiner::Max,
                    other => other,
                }))
            }
            _ => None,
        };
        return stmt.reductions().iter().filter_map(inner).collect();
    }
    let (&Op::Pure(op), &[position]) = (&stmt.op, &read[..]) else { return vec![None] };
    vec![match (op, position) {
        (Pure::Move, _) => return Vec::new(),
        (Pure::Add | Pure::AddExact, _) | (Pure::Sub | Pure::SubExact, 0) | (Pure::Fma, 2) => Some(Combiner::Add),
        (Pure::Mul | Pure::MulExact, _) => Some(Combiner::Mul),
        (Pure::Min, _) => Some(Combiner::Min),
        (Pure::Max, _) => Some(Combiner::Max),
        (Pure::MinUnsigned, _) => Some(Combiner::MinUnsigned),
        (Pure::MaxUnsigned, _) => Some(Combiner::MaxUnsigned),
        (Pure::And, _) => Some(Combiner::And),
        (Pure::Or, _) => Some(Combiner::Or),
        (Pure::Xor, _) => Some(Combiner::Xor),
        _ => None,
    }]
}
