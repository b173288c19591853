//! Finds the variables that are assigned once, whose definitions can be followed.

use heddle_ir::{Function, Op, Operand, Pure, SecondaryMap, Stmt, Var, walk};

#[derive(Clone, Copy, Default)]
enum Definition<'a> {
    #[default]
    None,
    One(&'a Stmt),
    Many,
}

pub struct Definitions<'a>(SecondaryMap<Var, Definition<'a>>);

impl<'a> Definitions<'a> {
    pub fn of(function: &'a Function) -> Definitions<'a> {
        let mut table = SecondaryMap::new();
        walk(function.body.as_deref().unwrap_or_default(), &mut |stmt| {
            for &var in &stmt.results {
                table[var] = if let Definition::None = table[var] { Definition::One(stmt) } else { Definition::Many };
            }
            for var in stmt.bound_vars().into_iter().chain(stmt.target_vars()) {
                table[var] = Definition::Many;
            }
        });
        for param in &function.params {
            if let Definition::One(_) = table[param.var] {
                table[param.var] = Definition::Many;
            }
        }
        Definitions(table)
    }

    pub fn is_never_assigned(&self, var: Var) -> bool {
        matches!(self.0[var], Definition::None)
    }

    pub fn single(&self, operand: Operand) -> Option<&'a Stmt> {
        match self.0[operand.as_var()?] {
            Definition::One(stmt) => Some(stmt),
            _ => None,
        }
    }

    /// An address as a base and a constant offset from it.
    pub fn split(&self, mut address: Operand) -> (Operand, i64) {
        let mut offset = 0i64;
        // Bounded, because code that reads a variable before assigning it can define it by itself.
        for _ in 0..MAX_DEPTH {
            let Some(stmt) = self.single(address) else { break };
            match (&stmt.op, stmt.args.get(1).and_then(|bytes| bytes.as_int())) {
                (Op::Pure(Pure::Move), _) => {}
                (Op::Pure(Pure::Offset), Some(bytes)) => offset = offset.wrapping_add(bytes as i64),
                _ => break,
            }
            address = stmt.args[0];
        }
        (address, offset)
    }
}

/// How far a chain of definitions is followed.
pub const MAX_DEPTH: usize = 48;
