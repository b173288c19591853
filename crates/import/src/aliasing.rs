//! What the languages promise about aliasing: types, `restrict`, and Fortran's rules for arguments and allocatables.

use heddle_gimple::{self as gimple, Code, Expr, Id, Kind, Reference, Region, Statement};
use heddle_ir::{FuncId, Module, Op, Operand, walk};
use rustc_hash::FxHashSet;

use crate::translator::Translator;
use crate::types::element;

/// One TBAA tag for each size of integer and of float, and one for all pointers. Characters alias everything.
pub fn tbaa(code: &Code, ty: gimple::Type, typed: bool) -> u32 {
    let ty = if ty.kind == Kind::Complex { element(code, ty) } else { ty };
    match (ty.kind, ty.bytes) {
        _ if !typed => 0,
        (Kind::Pointer, _) => 1,
        (Kind::Integer | Kind::Bool, Some(bytes @ 2..)) => 2 * bytes.ilog2(),
        (Kind::Real, Some(bytes @ 2..)) => 2 * bytes.ilog2() + 1,
        _ => 0,
    }
}

/// The variables of a region through whose `restrict` pointers alone their targets are reached.
///
/// `restrict` allows for other pointers that were derived from the restricted one before the region. In C any plain
/// pointer may be one. In Fortran only an associate name may, or GCC's second variable for the same dummy array.
pub fn restricted_variables(code: &Code, region: &Region) -> FxHashSet<Id> {
    let received = || {
        region.prologue.iter().filter_map(|(_, it)| if let Statement::Receive(id, _) = it { Some(*id) } else { None })
    };
    let may_be_derived = |id: Id| {
        let decl = &code.decls[&id];
        if code.fortran { decl.associate } else { code.types[decl.ty].holds_plain_pointer }
    };
    if received().any(may_be_derived) {
        return FxHashSet::default();
    }
    let stem = |id: Id| code.decls[&id].name.split('.').next().unwrap_or_default();
    let has_twin = |id: Id| received().any(|other| other != id && stem(other) == stem(id));
    received().filter(|&id| !stem(id).is_empty() && !has_twin(id)).collect()
}

impl Translator<'_, '_> {
    /// Whether it is the data pointer of an allocatable array that the region received.
    pub fn is_restricted(&self, reference: &Reference) -> bool {
        let is_fixed_pointer = self.code.types[reference.ty].restrict && reference.terms.is_empty();
        let Expr::Var(base) = reference.base else { return false };
        let is_original = self.restricted.contains(&base) && self.copies.iter().all(|&(copied, _)| copied != base);
        self.code.fortran
            && is_fixed_pointer
            && is_original
            && (!reference.indirect || self.type_of_decl(base).restrict)
    }
}

/// `restrict` speaks of one call. Where threads hand memory to each other, it would let accesses cross the handover.
/// A region keeps it across barriers, since all its threads are within the one call that makes the promise.
pub fn withdraw_promises(module: &mut Module, synchronizing: FxHashSet<FuncId>) {
    let (mut calls, mut waiting) = (Vec::new(), FxHashSet::default());
    for (id, function) in &module.functions {
        walk(function.stmts(), &mut |stmt| match (&stmt.op, stmt.args.first()) {
            (Op::Call, Some(&Operand::Function(callee))) => calls.push((id, callee)),
            (Op::Barrier, _) => drop(waiting.insert(id)),
            _ => {}
        });
    }
    let with_callers = |mut functions: FxHashSet<FuncId>| {
        while let Some(&(caller, _)) =
            calls.iter().find(|(caller, callee)| functions.contains(callee) && !functions.contains(caller))
        {
            functions.insert(caller);
        }
        functions
    };
    let mut waiting = with_callers(waiting);
    module.regions.iter().flat_map(|region| &region.stages).for_each(|stage| _ = waiting.remove(&stage.function));
    waiting.into_iter().chain(with_callers(synchronizing)).for_each(|id| module.functions[id].withdraw_restrict());
}
