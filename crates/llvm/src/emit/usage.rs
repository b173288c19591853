//! How a function uses its variables.

use heddle_ir::{Op, SecondaryMap, Stmt, Var};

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
