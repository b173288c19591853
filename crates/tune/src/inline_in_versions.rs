//! Has LLVM inline a function that the source calls once, in each kernel that was made of its caller.
//!
//! Needs: a lowered module.
//!
//! LLVM inlines a large function only if it has one call. Left apart, it reaches its arguments through generic
//! pointers, and its scalars through memory.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::{FuncId, Inlining, Location, Module};

pub fn run(module: &mut Module) {
    let mut calls = BTreeMap::<FuncId, Vec<(FuncId, Location)>>::new();
    for (caller, function) in &module.functions {
        for stmt in function.stmts() {
            stmt.callee().into_iter().for_each(|callee| calls.entry(callee).or_default().push((caller, stmt.location)));
        }
    }
    for (callee, sites) in calls {
        let (callers, place) = (BTreeSet::from_iter(sites.iter().map(|&(caller, _)| caller)), sites[0].1);
        let is_version = |&(caller, at): &(FuncId, Location)| at == place && module.functions[caller].kernel.is_some();
        let is_one_call =
            sites.len() > 1 && callers.len() == sites.len() && place.line != 0 && sites.iter().all(is_version);
        let function = &mut module.functions[callee];
        if is_one_call && function.body.is_some() && function.inlining == Inlining::Auto {
            function.inlining = Inlining::Always;
        }
    }
}
