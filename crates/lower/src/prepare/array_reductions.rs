//! Gives arrays that many threads add into one copy for each team, updated by atomics in block memory.
//!
//! That replaces both a private copy for each thread and contended atomics on device memory. A reduction of reals is
//! left alone, since its result would depend on the order.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::{
    Atomic, Block, Builder, Combiner, Function, Op, Operand, Order, Pure, Reduction, Stmt, Type, Var, walk, walk_mut,
};

use crate::analysis::addresses::Expressions;
use crate::analysis::definitions::Definitions;
use crate::analysis::facts::{Facts, array_bytes};

/// Up to this length a thread's own copy is cheaper than atomics.
const SHORT_ARRAY: i128 = 8;
/// More would leave room for too few blocks.
const MOST_BLOCK_BYTES: u64 = 16 << 10;
const COMBINERS: [Combiner; 8] = {
    use Combiner::*;
    [Add, Min, Max, MinUnsigned, MaxUnsigned, And, Or, Xor]
};

/// Has the threads and lanes of a construct update the copy around it, innermost construct first.
pub fn update_in_place(function: &mut Function) {
    while drop_one_copy(function, |stmt, _| !matches!(stmt.op, Op::Teams(_))) {}
}

pub fn run_in_stage(function: &mut Function, facts: &Facts, sizes: &[(Var, u64)]) {
    let has_block = facts.parallel || facts.has_inner_acc_loop();
    let fits = |reduction: &Reduction| has_block && array_bytes(reduction).is_some_and(|it| it <= MOST_BLOCK_BYTES);
    while drop_one_copy(function, |stmt, reduction| matches!(stmt.op, Op::Teams(_)) && !fits(reduction)) {}
    if has_block && facts.team_loop && facts.atomics && !facts.orders_memory && !facts.barrier {
        let mut room = MOST_BLOCK_BYTES;
        for &(param, bytes) in sizes {
            if bytes <= room && gather_atomics(function, param, bytes) {
                room -= bytes;
            }
        }
    }
}

/// The statements that use memory through `base` or keep it, and the variables that point into that memory.
fn users(body: &[Stmt], base: Var) -> (Vec<&Stmt>, BTreeSet<Operand>) {
    let (mut derived, mut known) = (BTreeSet::from([Operand::Var(base)]), 0);
    let derives = |stmt: &Stmt| matches!(stmt.op, Op::Pure(Pure::Move | Pure::Offset));
    while derived.len() > known {
        known = derived.len();
        walk(body, &mut |stmt| {
            if derives(stmt) && derived.contains(&stmt.args[0]) {
                derived.insert(stmt.results[0].into());
            }
        });
    }
    let mut users = Vec::new();
    walk(body, &mut |stmt| {
        let mixes = stmt.results.iter().any(|var| derived.contains(&(*var).into()));
        let is_derivation = derives(stmt) && derived.contains(&stmt.args[0]);
        if !is_derivation && (mixes || stmt.operands().into_iter().any(|operand| derived.contains(operand))) {
            users.push(stmt);
        }
    });
    (users, derived)
}

fn is_plain_atomic(stmt: &Stmt, atomic: Atomic) -> bool {
    stmt.op == Op::Atomic(atomic, Order::Relaxed) && stmt.results.is_empty()
}

/// An update `*address = *address op value`, by the variables that hold the old and the new element.
struct Update {
    old: Var,
    value: Operand,
    negated: bool,
}

/// Says whether it found a reduction that `may_drop` allows and whose copy is only ever updated.
fn drop_one_copy(function: &mut Function, may_drop: impl Fn(&Stmt, &Reduction) -> bool) -> bool {
    let mut found = None;
    walk(function.body.as_deref().unwrap_or_default(), &mut |stmt| {
        for reduction in stmt.reductions().iter().filter(|reduction| may_drop(stmt, reduction)) {
            if let Reduction::Array { combiner, element: ty @ (Type::I32 | Type::I64), count, private, .. } = *reduction
                && count.as_int().is_none_or(|count| count > SHORT_ARRAY)
                && let Some((op, Some(atomic))) = combiner.operations()
                && let Some(updates) = updates(function, private, ty, op, atomic)
            {
                found = Some((private, atomic, updates));
            }
        }
    });
    let Some((private, atomic, updates)) = found else { return false };
    let body = function.body.take().unwrap_or_default();
    function.body = Some(rewrite_updates(function, body, private, atomic, &updates));
    true
}

/// By the variable that each stores; `None` if the array has any other use.
fn updates(function: &Function, private: Var, ty: Type, op: Pure, atomic: Atomic) -> Option<BTreeMap<Var, Update>> {
    let body = function.body.as_deref().unwrap_or_default();
    let definitions = Definitions::of(function);
    let mut expressions = Expressions::new(&definitions);
    let mut uses = BTreeMap::<Operand, usize>::new();
    walk(body, &mut |stmt| stmt.operands().into_iter().for_each(|operand| *uses.entry(*operand).or_default() += 1));
    let (users, derived) = users(body, private);
    let (mut updates, mut loads) = (BTreeMap::new(), 0);
    for stmt in users {
        match stmt.op {
            Op::Load(_) => loads += 1,
            Op::Store(_) if function.type_of(stmt.args[1]) == ty => {
                let sum = definitions.single(stmt.args[1]).filter(|_| uses[&stmt.args[1]] == 1)?;
                let negated = op == Pure::Add && matches!(sum.op, Op::Pure(Pure::Sub | Pure::SubExact));
                let is_alike = sum.op == Op::Pure(op) || (op == Pure::Add && sum.op == Op::Pure(Pure::AddExact));
                let address = expressions.number(stmt.args[0]);
                let mut is_old = |operand: Operand| {
                    let load =
                        definitions.single(operand).filter(|it| matches!(it.op, Op::Load(_)) && uses[&operand] == 1);
                    load.is_some_and(|load| {
                        derived.contains(&load.args[0]) && expressions.number(load.args[0]) == address
                    })
                };
                let side =
                    (0..if negated { 1 } else { 2 }).find(|side| (negated || is_alike) && is_old(sum.args[*side]))?;
                let update = Update { old: sum.args[side].as_var()?, value: sum.args[1 - side], negated };
                updates.insert(sum.results[0], update);
            }
            _ if is_plain_atomic(stmt, atomic) && function.type_of(stmt.args[1]) == ty => {}
            _ => return None,
        }
    }
    (loads == updates.len()).then_some(updates)
}

fn rewrite_updates(
    function: &mut Function,
    block: Block,
    array: Var,
    atomic: Atomic,
    updates: &BTreeMap<Var, Update>,
) -> Block {
    let mut code = Builder::new(function);
    for mut stmt in block {
        code.location = stmt.location;
        let reductions = match &mut stmt.op {
            Op::Teams(it) => &mut it.reductions,
            Op::Parallel(it) => &mut it.reductions,
            Op::Loop(it) => &mut it.reductions,
            _ => &mut Vec::new(),
        };
        reductions.retain(|reduction| match *reduction {
            Reduction::Array { private, target, .. } if private == array => {
                code.assign(private, target);
                false
            }
            _ => true,
        });
        for inner in stmt.blocks_mut() {
            *inner = rewrite_updates(code.function, std::mem::take(inner), array, atomic, updates);
        }
        // The variable for the new element now holds what is to be added to it.
        match stmt.results.first() {
            Some(result) if updates.values().any(|update| update.old == *result) => {}
            Some(result) if let Some(update) = updates.get(result) => {
                code.emit(&[*result], Op::Pure(if update.negated { Pure::Neg } else { Pure::Move }), &[update.value]);
            }
            None if matches!(stmt.op, Op::Store(_))
                && stmt.args[1].as_var().is_some_and(|it| updates.contains_key(&it)) =>
            {
                code.emit(&[], Op::Atomic(atomic, Order::Relaxed), &stmt.args);
            }
            _ => code.block.push(stmt),
        }
    }
    code.block
}

/// Where `teams` only ever combine into a small mapped array by one kind of atomic, makes that a reduction.
fn gather_atomics(function: &mut Function, param: Var, bytes: u64) -> bool {
    let body = function.body.as_deref().unwrap_or_default();
    let Some(position) = body.iter().position(|stmt| matches!(stmt.op, Op::Teams(_))) else { return false };
    let (users, derived) = users(body, param);
    let Some(&first) = users.first().filter(|first| matches!(first.op, Op::Atomic(..)) && first.args.len() == 2) else {
        return false;
    };
    let element = function.type_of(first.args[1]);
    let is_like = |stmt: &Stmt, atomic| is_plain_atomic(stmt, atomic) && function.type_of(stmt.args[1]) == element;
    let suits = |combiner: &Combiner| {
        combiner.operations().and_then(|it| it.1).is_some_and(|atomic| users.iter().all(|stmt| is_like(stmt, atomic)))
    };
    let combiners = match element {
        _ if !bytes.is_multiple_of(element.bytes()) => return false,
        Type::I32 | Type::I64 => &COMBINERS[..],
        Type::F32 | Type::F64 => &[Combiner::AtomicAdd],
        _ => return false,
    };
    let Some(combiner) = combiners.iter().copied().find(suits) else { return false };

    let (mut body, private) = (function.body.take().unwrap_or_default(), function.new_var(Type::Ptr));
    walk_mut(&mut body[position..=position], &mut |construct| {
        for list in construct.blocks_mut() {
            let mut code = Builder::new(function);
            for stmt in std::mem::take(list) {
                if matches!(stmt.op, Op::Atomic(..)) && derived.contains(&stmt.args[0]) {
                    redirect(&mut code, stmt, param, private, bytes);
                } else {
                    code.block.push(stmt);
                }
            }
            *list = code.block;
        }
    });
    if let Op::Teams(teams) = &mut body[position].op {
        let count = Operand::i64((bytes / element.bytes()) as i64);
        teams.reductions.push(Reduction::Array { combiner, element, count, private, target: param.into() });
    }
    function.body = Some(body);
    true
}

/// A program may map a short section of an array that is present in full, and reach beyond it.
fn redirect(code: &mut Builder, atomic: Stmt, original: Var, private: Var, bytes: u64) {
    code.location = atomic.location;
    let [address, start] = [atomic.args[0], original.into()].map(|it| code.convert(it, Type::I64, false));
    let offset = code.binary(Pure::Sub, address, start);
    let is_inside = code.binary(Pure::LtUnsigned, offset, Operand::i64(bytes as i64));
    let (outside, done) = (code.new_label(), code.new_label());
    code.jump_unless(is_inside, outside);
    let copy = code.binary(Pure::Offset, private, offset);
    code.emit(&[], atomic.op.clone(), &[copy, atomic.args[1]]);
    code.jump(done);
    code.place(outside);
    // Keeps LLVM from merging the two into one atomic on a generic address.
    let address = code.machine(Type::Ptr, heddle_ir::Machine::AssumeGlobal, &[atomic.args[0]]);
    code.emit(&[], atomic.op, &[address, atomic.args[1]]);
    code.place(done);
}
