//! Gives each web, a set of assignments that reach common reads, a variable of its own.
//!
//! Variables that constructs name keep all their assignments.

use std::collections::HashMap;

use heddle_ir::analysis::VarSet;
use heddle_ir::{Block, EntityRef, Function, Operand, Var, walk, walk_mut};
use petgraph::unionfind::UnionFind;

use crate::dominator_walk::{Bindings, DominatorWalk, Step};

/// Versions are numbered: the variables' values on entry, then the phis, then the assignments.
struct Versions {
    first_phi: usize,
    count: usize,
    phi_inputs: Vec<Vec<usize>>,
    /// For each statement that can be reached, those of its variable operands and then of its results.
    mentioned: Vec<Vec<usize>>,
    read: Vec<usize>,
}

pub fn split_vars(function: &mut Function, body: &mut Block, racy: &VarSet) {
    let mut fixed = racy.clone();
    walk(body, &mut |stmt| {
        if stmt.is_construct() {
            fixed.extend(stmt.bound_vars().into_iter().chain(stmt.target_vars()));
        }
    });
    let versions = Versions::of(function, body);
    let webs = versions.webs();
    let mut names: HashMap<usize, Var> = HashMap::new();
    let mut taken = VarSet::new(function);
    for param in &function.params {
        names.insert(webs.find(param.var.index()), param.var);
        taken.insert(param.var);
    }
    let mut mentioned = versions.mentioned.into_iter();
    walk_mut(body, &mut |stmt| {
        let mut versions = mentioned.next().into_iter().flatten();
        let mut rename = |var: &mut Var| {
            let Some(version) = versions.next().filter(|_| !fixed.contains(*var)) else { return };
            *var = *names.entry(webs.find(version)).or_insert_with(|| {
                let name = if taken.contains(*var) { function.vars.push(function.vars[*var].clone()) } else { *var };
                taken.insert(name);
                name
            });
        };
        for operand in stmt.operands_mut() {
            if let Operand::Var(var) = operand {
                rename(var);
            }
        }
        stmt.results.iter_mut().for_each(rename);
    });
}

impl Versions {
    fn of(function: &Function, body: &Block) -> Versions {
        let order = DominatorWalk::new(function, body, &|_| false);
        let first_phi = function.vars.len() + 1;
        let mut versions = Versions {
            first_phi,
            count: first_phi + order.phis.len(),
            phi_inputs: vec![Vec::new(); order.phis.len()],
            mentioned: vec![Vec::new(); order.stmts],
            read: Vec::new(),
        };
        let mut current = Bindings::new(function);
        for step in order.steps {
            match step {
                Step::Enter { phis, .. } => {
                    current.enter();
                    phis.for_each(|phi| current.set(order.phis[phi], first_phi + phi));
                }
                Step::Stmt { number, stmt, .. } => {
                    let mentioned = &mut versions.mentioned[number];
                    mentioned.extend(stmt.operands().iter().filter_map(|it| it.as_var()).map(|var| current.get(var)));
                    versions.read.extend(mentioned.iter());
                    for &var in &stmt.results {
                        current.set(var, versions.count);
                        mentioned.push(versions.count);
                        versions.count += 1;
                    }
                }
                Step::Edge { phis, .. } => {
                    phis.for_each(|phi| versions.phi_inputs[phi].push(current.get(order.phis[phi])));
                }
                Step::Forget(_) => {}
                Step::Leave => current.leave(),
            }
        }
        versions
    }

    /// Joins the inputs of each phi that something reads.
    fn webs(&self) -> UnionFind<usize> {
        let mut webs = UnionFind::new(self.count);
        let mut joined = vec![false; self.phi_inputs.len()];
        let mut pending = self.read.clone();
        while let Some(version) = pending.pop() {
            let phi = version.wrapping_sub(self.first_phi);
            if phi < joined.len() && !std::mem::replace(&mut joined[phi], true) {
                for &input in &self.phi_inputs[phi] {
                    webs.union(version, input);
                    pending.push(input);
                }
            }
        }
        webs
    }
}
