//! How a function uses its variables.

use heddle_ir::{Function, Machine, Op, Operand, Pure, SecondaryMap, Stmt, Var};

pub type VarSet = SecondaryMap<Var, bool>;

fn vars_read(stmt: &Stmt) -> impl Iterator<Item = Var> {
    stmt.args.iter().filter_map(|arg| arg.as_var())
}

/// The variables that some basic block reads before it assigns them. Only these need memory, which LLVM turns back
/// into registers; the rest are values from the start.
pub fn crossing_blocks(body: &[Stmt]) -> VarSet {
    let (mut crossing, mut assigned_in, mut block) = (VarSet::new(), SecondaryMap::<Var, usize>::new(), 1);
    for stmt in body {
        vars_read(stmt).for_each(|var| crossing[var] |= assigned_in[var] != block);
        stmt.results.iter().for_each(|&var| assigned_in[var] = block);
        block += usize::from(matches!(stmt.op, Op::Label(_)) || !stmt.falls_through());
    }
    crossing
}

/// The variables that may point into a thread's own memory.
pub fn maybe_private(function: &Function, body: &[Stmt]) -> VarSet {
    let mut private = VarSet::new();
    function.params.iter().for_each(|param| private[param.var] = function.kernel.is_none());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for stmt in body {
            let is_private = match (&stmt.op, &stmt.args[..]) {
                (Op::Pure(Pure::Move | Pure::Offset), &[base, ..]) => may_be_private(&private, base),
                (Op::Pure(Pure::Select), &[_, a, b]) => may_be_private(&private, a) || may_be_private(&private, b),
                (op, _) => *op != Op::Machine(Machine::AssumeGlobal),
            };
            for &var in stmt.results.iter().filter(|_| is_private) {
                changed |= !std::mem::replace(&mut private[var], true);
            }
        }
    }
    private
}

pub fn may_be_private(private: &VarSet, address: Operand) -> bool {
    address.as_var().map_or(matches!(address, Operand::Object(_)), |var| private[var])
}

/// The pointers through which memory may be written.
pub fn written_through(body: &[Stmt]) -> VarSet {
    let mut written = VarSet::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for stmt in body.iter().rev() {
            let result_is_written = stmt.results.iter().any(|&var| written[var]);
            let count = match stmt.op {
                Op::Load(_) | Op::Branch(..) | Op::Switch { .. } => 0,
                Op::Copy { .. } => 1,
                Op::Pure(op) if op.is_comparison() || !result_is_written => 0,
                Op::Pure(Pure::Offset) | Op::Machine(Machine::AssumeGlobal) => usize::from(result_is_written),
                _ => stmt.args.len(),
            };
            for var in stmt.args[..count].iter().filter_map(|arg| arg.as_var()) {
                changed |= !std::mem::replace(&mut written[var], true);
            }
        }
    }
    written
}
