//! Arrays that code only accumulates into, so that the updates may be made elsewhere and in another order.

use heddle_ir::{Atomic, Function, Op, Operand, Order, Pure, Stmt, Type, Var, walk};

use crate::control::{jumps, may_repeat};
use crate::freedom::Freedom;
use crate::memory::{Memory, Mode, Reference};
use crate::origins::Root;

/// `*address = *address op value`
pub struct Update {
    /// Receives the old element, and is read only to make the new one.
    pub old: Var,
    /// Is read only to be stored.
    pub new: Var,
    pub value: Operand,
    pub negated: bool,
}

fn touches(memory: &Memory, stmt: &Stmt, root: &Root) -> bool {
    memory.references(stmt).iter().any(|reference| reference.root == *root)
}

fn is_plain_atomic(function: &Function, stmt: &Stmt, atomic: Atomic, ty: Type) -> bool {
    stmt.op == Op::Atomic(atomic, Order::Relaxed) && stmt.results.is_empty() && function.type_of(stmt.args[1]) == ty
}

/// The plain updates of a reduction's copy, if those and such atomics are all that happens to it.
pub fn updates(memory: &Memory, function: &Function, copy: Var, ty: Type, atomic: Atomic) -> Option<Vec<Update>> {
    let root = Root::Stack(copy);
    let mut lists = vec![function.stmts()];
    walk(function.stmts(), &mut |stmt| lists.extend(stmt.blocks().into_iter().map(Vec::as_slice)));
    let mut updates = Vec::new();
    for list in lists {
        let mut users = (0..list.len()).filter(|&at| touches(memory, &list[at], &root));
        // Each load is followed by its own store, with no other access to the array between.
        while let Some(at) = users.next() {
            if !is_plain_atomic(function, &list[at], atomic, ty) {
                let update = update(memory, list, at, users.next()?, atomic.arithmetic()?, &root)?;
                updates.push(Some(update).filter(|it| function.vars[it.new].ty == ty)?);
            }
        }
    }
    (!memory.origins.has_escaped(&root)).then_some(updates)
}

fn update(memory: &Memory, list: &[Stmt], first: usize, last: usize, op: Pure, root: &Root) -> Option<Update> {
    let (load, store, between, definitions) = (&list[first], &list[last], &list[first + 1..last], &memory.definitions);
    let (Op::Load(_), Op::Store(_)) = (&load.op, &store.op) else { return None };
    let (address, old, new) = (load.args[0], load.results[0], store.args[1].as_var()?);
    let sum = between.iter().find(|stmt| stmt.results == [new])?;
    let negated = op == Pure::Add && matches!(sum.op, Op::Pure(Pure::Sub | Pure::SubExact));
    let is_alike = sum.op == Op::Pure(op) || (op == Pure::Add && sum.op == Op::Pure(Pure::AddExact));
    let side = (0..if negated { 1 } else { 2 }).find(|&side| (negated || is_alike) && sum.args[side] == old.into())?;

    let inside = first + 1..=last;
    let is_entered = jumps(list).into_iter().any(|(from, to)| inside.contains(&to) && !inside.contains(&from));
    let is_kept = |stmt: &Stmt| {
        let is_untouched = |stmts: &[Stmt]| memory.references_in(stmts).iter().all(|it| it.root != *root);
        stmt.results.iter().all(|&var| address != var.into()) && stmt.blocks().into_iter().all(|it| is_untouched(it))
    };
    let is_temporary = |var: Var| definitions.is_single_assignment(var) && definitions.reads(var) == 1;
    (store.args[0] == address && is_temporary(old) && is_temporary(new) && !is_entered && between.iter().all(is_kept))
        .then_some(Update { old, new, value: sum.args[1 - side], negated })
}

/// The one kind of atomic that is all that a stage does through this parameter, if those atomics may wait until
/// their team ends: no thread goes on to touch the same memory in another way.
pub fn deferrable_atomics(
    memory: &Memory,
    freedom: &Freedom,
    function: &Function,
    param: Var,
) -> Option<(Atomic, Type)> {
    let (root, mut users) = (Root::Param(param), Vec::new());
    walk(function.stmts(), &mut |stmt| users.extend(touches(memory, stmt, &root).then_some(stmt)));
    let first = *users.first()?;
    let (&Op::Atomic(atomic, _), &[_, value]) = (&first.op, &first.args[..]) else { return None };
    let ty = function.type_of(value);
    if memory.origins.has_escaped(&root) || !users.iter().all(|stmt| is_plain_atomic(function, stmt, atomic, ty)) {
        return None;
    }
    let table = Reference { address: None, ..memory.references(first).pop().filter(|it| it.mode != Mode::Write)? };
    let search = Search { memory, freedom, table };
    search.is_unobserved(function.stmts(), &mut false).then_some((atomic, ty))
}

struct Search<'a> {
    memory: &'a Memory<'a>,
    freedom: &'a Freedom,
    table: Reference,
}

impl Search<'_> {
    fn updates(&self, stmts: &[Stmt]) -> bool {
        self.memory.references_in(stmts).iter().any(|it| it.root == self.table.root)
    }

    /// `is_pending` says whether an update may have been put off by now.
    fn is_unobserved(&self, list: &[Stmt], is_pending: &mut bool) -> bool {
        *is_pending |= may_repeat(list).contains(&true) && self.updates(list);
        list.iter().all(|stmt| {
            let whole = std::slice::from_ref(stmt);
            *is_pending |= stmt.as_loop().is_some_and(|it| {
                !(self.freedom.is_concurrent(it) && self.freedom.may_interleave(it)) && self.updates(whole)
            });
            let inside = stmt.blocks().into_iter().all(|inner| self.is_unobserved(inner, is_pending));
            *is_pending |= touches(self.memory, stmt, &self.table.root);
            inside && !(*is_pending && self.memory.conflicts(stmt, std::slice::from_ref(&self.table)))
        })
    }
}
