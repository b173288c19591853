//! Gives each web, a set of assignments that reach common reads, a variable of its own.
//!
//! Variables that constructs name keep all their assignments.

use std::collections::HashMap;

use heddle_ir::analysis::VarSet;
use heddle_ir::{Block, EntityRef, Function, Operand, Var, walk, walk_mut};
use petgraph::unionfind::UnionFind;

use crate::tour::{Bindings, Step, Tour};

/// Versions are numbered: the variables' values on entry, then the merges, then the assignments.
struct Versions {
    first_merge: usize,
    count: usize,
    merge_inputs: Vec<Vec<usize>>,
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
        let tour = Tour::new(function, body, &|_| false);
        let first_merge = function.vars.len() + 1;
        let mut versions = Versions {
            first_merge,
            count: first_merge + tour.merges.len(),
            merge_inputs: vec![Vec::new(); tour.merges.len()],
            mentioned: vec![Vec::new(); tour.stmts],
            read: Vec::new(),
        };
        let mut current = Bindings::new(function);
        for step in tour.steps {
            match step {
                Step::Enter { merges, .. } => {
                    current.enter();
                    merges.for_each(|merge| current.set(tour.merges[merge], first_merge + merge));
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
                Step::Edge { merges, .. } => {
                    merges.for_each(|merge| versions.merge_inputs[merge].push(current.get(tour.merges[merge])));
                }
                Step::Forget(_) => {}
                Step::Leave => current.leave(),
            }
        }
        versions
    }

    /// Joins the inputs of each merge that something reads.
    fn webs(&self) -> UnionFind<usize> {
        let mut webs = UnionFind::new(self.count);
        let mut joined = vec![false; self.merge_inputs.len()];
        let mut pending = self.read.clone();
        while let Some(version) = pending.pop() {
            let merge = version.wrapping_sub(self.first_merge);
            if merge < joined.len() && !std::mem::replace(&mut joined[merge], true) {
                for &input in &self.merge_inputs[merge] {
                    webs.union(version, input);
                    pending.push(input);
                }
            }
        }
        webs
    }
}
