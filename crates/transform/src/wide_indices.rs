//! Counts loops in 64 bits where their `int` variables are widened for addressing.
//!
//! LLVM cannot see that `(long)(i + 1)` is `(long)i + 1` once `i` is cut from an iteration's number. Knowing it,
//! it finds the neighbours of an element at constant offsets.

use std::collections::HashMap;

use heddle_ir::analysis::assigned_vars;
use heddle_ir::{Block, Builder, Function, Op, Operand, Pure, SecondaryMap, Stmt, Type, Var, walk};

pub fn run(function: &mut Function) {
    let Some(body) = function.body.take() else { return };
    let mut widener = Widener { assignments: SecondaryMap::new(), twins: HashMap::new() };
    walk(&body, &mut |stmt| {
        let set = stmt.results.iter().copied().chain(stmt.bound_vars()).chain(stmt.target_vars());
        set.for_each(|var| widener.assignments[var] += 1);
    });
    function.params.iter().for_each(|param| widener.assignments[param.var] += 1);
    function.body = Some(widener.list(function, body));
}

/// Whether it is multiplied as an `int`, as in `a[i * n + j]`. That needs the narrow variable to be known to count.
fn is_scaled(body: &[Stmt], var: Var) -> bool {
    let (mut sums, mut is_scaled) = (vec![Operand::Var(var)], false);
    walk(body, &mut |stmt| match stmt.op {
        _ if !stmt.args.iter().any(|arg| sums.contains(arg)) => {}
        Op::Pure(Pure::Move | Pure::AddExact | Pure::SubExact) => sums.push(stmt.results[0].into()),
        ref op => is_scaled |= *op == Op::Pure(Pure::MulExact),
    });
    is_scaled
}

struct Widener {
    assignments: SecondaryMap<Var, u32>,
    /// The same number as an `i64`.
    twins: HashMap<Operand, Operand>,
}

impl Widener {
    fn list(&mut self, function: &mut Function, block: Block) -> Block {
        let mut code = Builder::new(function);
        for mut stmt in block {
            code.location = stmt.location;
            let narrow = self.widen_axes(&mut code, &mut stmt);
            for inner in stmt.blocks_mut() {
                *inner = self.list(code.function, std::mem::take(inner));
            }
            narrow.iter().for_each(|var| _ = self.twins.remove(&(*var).into()));
            self.follow(&mut code, &mut stmt);
            code.block.push(stmt);
        }
        code.block
    }

    /// Returns the variables that have twins while the loop runs.
    fn widen_axes(&mut self, code: &mut Builder, stmt: &mut Stmt) -> Vec<Var> {
        let Op::Loop(it) = &mut stmt.op else { return Vec::new() };
        let (assigned, mut narrow) = (assigned_vars(&it.body), Vec::new());
        for axis in &mut it.axes {
            // A variable step may stand for its negative plus 2³², as in `i -= n`.
            let is_plain = axis.exact && axis.step.as_int().is_some_and(|step| step.abs() < 1 << 30);
            if is_plain
                && code.function.vars[axis.var].ty == Type::I32
                && !assigned.contains(&axis.var)
                && !is_scaled(&it.body, axis.var)
            {
                let wide = code.function.new_var(Type::I64);
                it.body.insert(0, Stmt::new(vec![axis.var], Op::Pure(Pure::Convert), vec![wide.into()], stmt.location));
                self.twins.insert(axis.var.into(), wide.into());
                narrow.push(axis.var);
                (axis.var, axis.first, axis.step) = (wide, self.wide(code, axis.first), self.wide(code, axis.step));
            }
        }
        narrow
    }

    fn wide(&self, code: &mut Builder, operand: Operand) -> Operand {
        match (operand.as_int(), self.twins.get(&operand)) {
            (Some(value), _) => Operand::int(Type::I64, value),
            (None, Some(twin)) => *twin,
            (None, None) => code.convert(operand, Type::I64, true),
        }
    }

    fn follow(&mut self, code: &mut Builder, stmt: &mut Stmt) {
        let (Op::Pure(op), &[result]) = (&stmt.op, &stmt.results[..]) else { return };
        if !stmt.args.iter().any(|arg| self.twins.contains_key(arg)) {
            return;
        }
        match op {
            Pure::Convert if code.function.vars[result].ty == Type::I64 => {
                (stmt.op, stmt.args[0]) = (Op::Pure(Pure::Move), self.twins[&stmt.args[0]]);
            }
            Pure::Move | Pure::AddExact | Pure::SubExact if self.assignments[result] == 1 => {
                let args: Vec<_> = stmt.args.iter().map(|arg| self.wide(code, *arg)).collect();
                self.twins.insert(result.into(), code.pure(*op, &args));
            }
            _ => {}
        }
    }
}
