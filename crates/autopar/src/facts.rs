//! What is known about a function's variables without following its control flow.

use std::collections::HashMap;

use heddle_ir::analysis::{Liveness, VarSet, assigned_vars};
use heddle_ir::{Function, ObjectId, Op, Operand, Pure, SecondaryMap, Stmt, Var, walk};

/// A snapshot. Variables made after it count as unsteady.
pub struct Facts {
    /// The statements of the steady variables: those with one assignment, which comes before every read.
    definitions: HashMap<Var, Stmt>,
    /// How many statements have the variable as a result.
    assignments: SecondaryMap<Var, u32>,
    /// Those that a construct or another thread may change.
    changing: VarSet,
    read: VarSet,
    known_vars: usize,
}

impl Facts {
    pub fn of(function: &Function, body: &[Stmt]) -> Facts {
        let mut assignments = SecondaryMap::<Var, u32>::new();
        let [mut changing, mut bound, mut read] = std::array::from_fn(|_| VarSet::default());
        walk(body, &mut |stmt| {
            stmt.results.iter().for_each(|&var| assignments[var] += 1);
            changing.extend(stmt.target_vars());
            read.extend(stmt.operands().into_iter().filter_map(|it| it.as_var()).chain(stmt.target_vars()));
            bound.extend(stmt.bound_vars());
            changing.extend(stmt.shared().iter().filter_map(|local| match *local {
                heddle_ir::Local::Var(var) => Some(var),
                heddle_ir::Local::Object(_) => None,
            }));
        });
        let read_early = Liveness::of(function, body, &VarSet::default()).before(0);
        let mut definitions = HashMap::new();
        walk(body, &mut |stmt| {
            if let [var] = stmt.results[..]
                && assignments[var] == 1
                && [&read_early, &changing, &bound].iter().all(|set| !set.contains(var))
            {
                definitions.insert(var, stmt.clone());
            }
        });
        Facts { definitions, assignments, changing, read, known_vars: function.vars.len() }
    }

    pub fn definition(&self, operand: Operand) -> Option<&Stmt> {
        self.definitions.get(&operand.as_var()?)
    }

    pub fn is_steady(&self, var: Var) -> bool {
        self.definitions.contains_key(&var)
    }

    /// Whether it still has the value that it had when a steady variable in reach was computed from it.
    pub fn is_stable(&self, operand: Operand) -> bool {
        operand.as_var().is_none_or(|var| {
            let unassigned = (var.as_u32() as usize) < self.known_vars && self.assignments[var] == 0;
            self.is_steady(var) || (unassigned && !self.changing.contains(var))
        })
    }

    pub fn is_read(&self, var: Var) -> bool {
        self.read.contains(var)
    }

    pub fn assignments(&self, var: Var) -> u32 {
        self.assignments[var]
    }

    /// Takes constant offsets off an address.
    pub fn base_and_offset(&self, address: Operand) -> (Operand, i64) {
        match self.definition(address).map(|it| (&it.op, &it.args[..])) {
            Some((Op::Pure(Pure::Offset), &[base, bytes @ Operand::Const(..)])) if self.is_stable(base) => {
                let (base, earlier) = self.base_and_offset(base);
                (base, earlier.wrapping_add(bytes.as_int().unwrap_or(0) as i64))
            }
            _ => match crate::guarded::unguarded(self, address) {
                Some((_, address)) if self.is_stable(address) => self.base_and_offset(address),
                _ => (address, 0),
            },
        }
    }
}

pub fn object_mentions<'a>(stmts: impl IntoIterator<Item = &'a Stmt>) -> HashMap<ObjectId, usize> {
    let mut mentions = HashMap::new();
    for stmt in stmts {
        walk(std::slice::from_ref(stmt), &mut |stmt| {
            for operand in stmt.operands() {
                if let Operand::Object(object) = operand {
                    *mentions.entry(*object).or_default() += 1;
                }
            }
        });
    }
    mentions
}

/// The variables that the statements may set.
pub fn assigned(stmts: &[Stmt]) -> VarSet {
    assigned_vars(stmts).into_iter().collect()
}

pub fn is_in(set: &VarSet, operand: Operand) -> bool {
    operand.as_var().is_some_and(|var| set.contains(var))
}

pub fn any_stmt(stmts: &[Stmt], mut holds: impl FnMut(&Stmt) -> bool) -> bool {
    let mut found = false;
    walk(stmts, &mut |stmt| found = found || holds(stmt));
    found
}

/// Whether anything here has the variable as an operand or as a reduction's target.
pub fn reads(stmts: &[Stmt], var: Var) -> bool {
    any_stmt(stmts, |stmt| stmt.operands().contains(&&Operand::Var(var)) || stmt.target_vars().contains(&var))
}

pub fn replace_var(stmts: &mut [Stmt], old: Var, new: Var) {
    for stmt in stmts {
        stmt.rename(&mut |var| if var == old { new } else { var }, &mut |object| object, &mut |label| label);
    }
}

/// Another variable of the same type and name.
pub fn twin(function: &mut Function, var: Var) -> Var {
    function.vars.push(function.vars[var].clone())
}
