//! Raises the alignment of accesses, so that neighbouring ones become one: the parts of a complex number, the fields
//! of a structure, the bytes of a packed one.
//!
//! Needs: a lowered module.
//!
//! Objects and globals are simply aligned to 16 bytes. A kernel gets a second body for arrays that turn out to be, as
//! nearly all are. The choice depends on parameters alone, so all threads take the same body.

use std::collections::BTreeSet;

use heddle_ir::analysis::{CallGraph, assigned_vars};
use heddle_ir::{Builder, FuncId, Function, Machine, Module, Op, Operand, Pure, Stmt, Type, Var};

use heddle_analysis::alignment::{Base, Residue, Residues, WIDEST};

/// In statements. A second copy of more would cost too much time in LLVM and the driver.
const LARGEST_BODY: usize = 1500;
/// LLVM inlines a larger function only if it is called once.
const LARGEST_CALLEES: usize = 300;

pub fn run(module: &mut Module) {
    let raise = |align: &mut u32, bytes: u64| *align = (*align).max(1 << bytes.clamp(1, WIDEST).ilog2());
    module.globals.values_mut().for_each(|global| raise(&mut global.align, global.bytes));
    let calls = CallGraph::new(module);
    for id in module.functions.keys() {
        let size = |id: FuncId| module.functions[id].stmts().len();
        let called = calls.reachable(calls.callees(id).iter().copied()).into_iter().map(size).sum::<usize>();
        let may_copy = size(id) <= LARGEST_BODY && called <= LARGEST_CALLEES;
        module.functions[id].objects.values_mut().for_each(|object| raise(&mut object.align, object.bytes));
        if let Some(function) = aligned(module, &module.functions[id], may_copy) {
            module.functions[id] = function;
        }
    }
}

fn aligned(module: &Module, function: &Function, may_copy: bool) -> Option<Function> {
    let (body, residues) = (function.body.as_deref()?, Residues::of(module, function));
    let with_bases = |bases: &BTreeSet<Var>| body.iter().map(|stmt| raised(stmt, &residues, bases)).collect::<Vec<_>>();
    let general = with_bases(&BTreeSet::new());
    let bases = if may_copy { worth_aligning(function, body, &residues) } else { BTreeSet::new() };
    if bases.is_empty() {
        return Some(Function { body: Some(general), ..function.clone() });
    }
    let (mut kernel, mut copy) = (function.clone(), with_bases(&bases));
    // With variables of its own, each body keeps its single assignments for the later passes.
    let mut own = BTreeSet::from_iter(assigned_vars(body));
    function.params.iter().for_each(|param| _ = own.remove(&param.var));
    kernel.rename_copy(&mut copy, own);
    let mut out = Builder::new(&mut kernel);
    let low_bits = bases.iter().fold(Operand::i64(0), |all, &base| {
        let bits = out.convert(base.into(), Type::I64, false);
        out.binary(Pure::Or, all, bits)
    });
    let low_bits = out.binary(Pure::And, low_bits, Operand::i64(WIDEST as i64 - 1));
    let (is_aligned, end, otherwise) =
        (out.binary(Pure::Eq, low_bits, Operand::i64(0)), out.new_label(), out.new_label());
    out.jump_unless(is_aligned, otherwise);
    // Without the fences LLVM would merge the two bodies again.
    out.emit(&[], Op::Machine(Machine::CompilerFence), &[]);
    for mut stmt in copy {
        if stmt.op == Op::Return {
            stmt.op = Op::Jump(end);
        }
        out.block.push(stmt);
    }
    out.place(end);
    out.emit(&[], Op::Machine(Machine::CompilerFence), &[]);
    out.emit(&[], Op::Return, &[]);
    out.place(otherwise);
    kernel.body = Some([out.block, general].concat());
    Some(kernel)
}

fn addresses(stmt: &Stmt) -> &[Operand] {
    match stmt.op {
        Op::Load(access) | Op::Store(access) if !access.volatile => &stmt.args[..1],
        Op::Fill { .. } => &stmt.args[..1],
        Op::Copy { .. } => &stmt.args[..2],
        _ => &[],
    }
}

/// The statement as it is where these parameters are aligned.
fn raised(stmt: &Stmt, residues: &Residues, bases: &BTreeSet<Var>) -> Stmt {
    let alignment = |residue: Residue| match residue.base {
        Base::Param(var) if !bases.contains(&var) => 1,
        _ => residue.alignment() as u32,
    };
    let proved = addresses(stmt).iter().map(|&address| alignment(residues.get(address))).min().unwrap_or(1);
    let mut stmt = stmt.clone();
    match &mut stmt.op {
        Op::Load(access) | Op::Store(access) => access.align = access.align.max(proved),
        Op::Copy { align, .. } | Op::Fill { align } => *align = proved.max(*align),
        _ => {}
    }
    stmt
}

/// The parameters through which an access is split for lack of alignment, or through which one basic block reaches
/// both halves of what could be one access.
fn worth_aligning(kernel: &Function, body: &[Stmt], residues: &Residues) -> BTreeSet<Var> {
    let param = |residue: Residue| if let Base::Param(var) = residue.base { Some(var) } else { None };
    let mut bases = BTreeSet::new();
    for block in body.split(|stmt| matches!(stmt.op, Op::Label(_))) {
        let mut halves = BTreeSet::new();
        for stmt in block {
            let places = || addresses(stmt).iter().map(|&address| residues.get(address));
            let (align, bytes) = match stmt.op {
                Op::Load(access) => (access.align, kernel.vars[stmt.results[0]].ty.bytes()),
                Op::Store(access) => (access.align, kernel.type_of(stmt.args[1]).bytes()),
                Op::Copy { align, .. } | Op::Fill { align } => (align, stmt.args[2].as_int().unwrap_or(0) as u64),
                _ => continue,
            };
            if places().map(Residue::alignment).min().is_some_and(|reach| reach.min(bytes) > align.into()) {
                bases.extend(places().filter_map(param));
            }
            if let (Op::Load(_) | Op::Store(_), Some(address)) = (&stmt.op, places().next())
                && let Some(base) = param(address).filter(|_| address.modulus >= 2 * bytes && u64::from(align) < WIDEST)
            {
                let (is_load, offset) = (matches!(stmt.op, Op::Load(_)), address.remainder % (2 * bytes));
                halves.insert((base, is_load, bytes, offset));
                if halves.contains(&(base, is_load, bytes, offset ^ bytes)) {
                    bases.insert(base);
                }
            }
        }
    }
    bases
}
