//! Divides a module into parts that LLVM can compile side by side.
//!
//! A part has some kernels, and its own copy of all that they call. The division depends on the code alone, so a build
//! gives the same PTX on any number of cores.

use std::collections::BTreeSet;

use heddle_ir::analysis::CallGraph;
use heddle_ir::{FuncId, GlobalId, GlobalKind, Module, Operand, walk};

/// In statements. Less would not repay LLVM's start on a module.
const SMALLEST_PART: usize = 60;
/// Roughly. It bounds the work that copies of the same function cause.
const MOST_PARTS: usize = 32;

#[derive(Default)]
pub struct Part {
    pub functions: BTreeSet<FuncId>,
    pub globals: BTreeSet<GlobalId>,
    statements: usize,
}

pub struct Division {
    /// At least one.
    pub parts: Vec<Part>,
    /// The variables that must exist once, and that several parts or the runtime use. The first part has them all.
    pub common: BTreeSet<GlobalId>,
}

pub fn divide(module: &Module) -> Division {
    let calls = CallGraph::new(module);
    let length = |id: FuncId| module.functions[id].body.as_ref().map_or(0, Vec::len);
    let kernels = || module.functions.keys().filter(|&id| module.functions[id].kernel.is_some());
    let share = module.functions.keys().map(length).sum::<usize>() / MOST_PARTS;
    let mut parts = vec![Part::default()];
    for kernel in kernels() {
        let (needed, last) = (calls.reachable([kernel]), &parts[parts.len() - 1]);
        let repeated: usize = needed.iter().filter(|id| last.functions.contains(id)).map(|&id| length(id)).sum();
        // A new part must be worth more than the functions that it copies.
        if last.statements >= SMALLEST_PART.max(2 * repeated) && last.statements + length(kernel) > share {
            parts.push(Part::default());
        }
        let part = parts.last_mut().expect("there is a first part");
        part.statements += needed.into_iter().filter(|&id| part.functions.insert(id)).map(length).sum::<usize>();
    }

    let is_named = |id: &GlobalId| matches!(module.globals[*id].kind, GlobalKind::Visible | GlobalKind::Link);
    let (mut common, mut seen) = (with_pointees(module, module.globals.keys().filter(is_named)), BTreeSet::new());
    for part in &mut parts {
        part.globals = with_pointees(module, globals_named_in(module, &part.functions));
        let lasting = part.globals.iter().filter(|&&id| module.globals[id].kind != GlobalKind::Shared);
        common.extend(lasting.filter(|&&id| !seen.insert(id)));
    }
    parts[0].globals.extend(&common);
    if parts.len() == 1 {
        common.retain(is_named);
    }
    Division { parts, common }
}

fn globals_named_in(module: &Module, functions: &BTreeSet<FuncId>) -> Vec<GlobalId> {
    let mut named = Vec::new();
    for &id in functions {
        walk(module.functions[id].body.as_deref().unwrap_or_default(), &mut |stmt| {
            named.extend(stmt.operands().into_iter().filter_map(as_global));
        });
    }
    named
}

fn as_global(operand: &Operand) -> Option<GlobalId> {
    if let Operand::Global(id) = *operand { Some(id) } else { None }
}

fn with_pointees(module: &Module, globals: impl IntoIterator<Item = GlobalId>) -> BTreeSet<GlobalId> {
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(globals));
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            pending.extend(module.globals[id].pointers.iter().filter_map(|pointer| as_global(&pointer.target)));
        }
    }
    reached
}
