//! Gives functions, type tables and variables the identities that they have in the whole process.
//!
//! Needs: a module whose initializers have become a region, and the import's [`Linkage`].
//! Leaves: only direct calls, so the call graph is exact. That sizes every stack, and lets a function that is called
//! through a pointer hold constructs. Every address that only the runtime knows is loaded from a variable that it sets.
//!
//! A pointer to a function is its host address. Inside the image a function also has a number, which is what the
//! image's copies of tables hold, and a call through a pointer is a switch over those numbers.

mod addresses;
mod dispatch;
mod names;
mod trace;

use std::collections::BTreeSet;

pub use heddle_abi::bindings::Bindings;
use heddle_abi::bindings::{Address, Counterpart};
pub use heddle_import::program::Linkage;
use heddle_import::tables::{DYNAMIC_CAST, FUNCTION_NUMBER, Marker};
use heddle_ir::analysis::CallGraph;
use heddle_ir::{FuncId, Global, GlobalId, GlobalKind, Module, Op, Operand, Pointer, Pure, Type, symbol, walk_mut};

use dispatch::Targets;
pub use names::stabilize_names;
use trace::Tracer;

/// Each round can resolve the calls in the methods that the one before has inlined.
const DEVIRTUALIZING_ROUNDS: usize = 4;

/// Finds the objects whose type is known, and lets `simplify` make their calls direct.
pub fn devirtualize(module: &mut Module, linkage: &Linkage, mut simplify: impl FnMut(&mut Module)) {
    for _ in 0..DEVIRTUALIZING_ROUNDS {
        if !fold_known_tables(module, linkage) {
            return;
        }
        simplify(module);
    }
}

fn fold_known_tables(module: &mut Module, linkage: &Linkage) -> bool {
    let (tables, markers, mut changed) = (tables(module, linkage), trace::markers(module), false);
    if markers.is_empty() {
        return false;
    }
    for function in module.functions.values_mut() {
        let tracer = Tracer::new(function, &markers, &tables);
        walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
            if let (Op::Pure(Pure::Convert | Pure::ConvertUnsigned), &[result]) = (&stmt.op, &stmt.results[..])
                && function.vars[result].ty == Type::Ptr
                && let Some((table, offset)) = tracer.known_table(stmt.args[0])
            {
                (stmt.op, stmt.args) = (Op::Pure(Pure::Offset), vec![Operand::Global(table), Operand::i64(offset)]);
                changed = true;
            }
        });
    }
    changed
}

/// `borrowed` is left for the caller, which knows the libraries' names.
pub fn bind(module: &mut Module, linkage: &Linkage) -> Bindings {
    let tables = tables(module, linkage);
    let targets = Targets::find(module, &tables);
    let dispatchers = dispatch::rewrite_calls(module, &targets, &tables);
    let mut bindings = addresses::resolve(module, linkage, &targets, &tables);

    let calls = CallGraph::new(module);
    let named = |names: &[&str]| names.iter().filter_map(|name| module.function_named(name)).collect::<BTreeSet<_>>();
    let readers = named(&[Marker::ToDevice.implementation(), Marker::ToHost.implementation(), DYNAMIC_CAST]);
    let reach = |region: &heddle_ir::Region| calls.reachable(region.stages.iter().map(|stage| stage.function));
    let mut reached = BTreeSet::new();
    for region in &module.regions {
        let functions = reach(region);
        if linkage.is_incomplete || functions.iter().any(|id| readers.contains(id) || dispatchers.contains(id)) {
            bindings.open_regions.push(region.name.clone());
        }
        reached.extend(functions);
    }
    let looks_up_functions = !named(&[FUNCTION_NUMBER]).is_disjoint(&reached);
    let is_public = |id: &FuncId| !linkage.private_functions.contains(&module.functions[*id].name);
    let functions: Vec<_> = targets.taken.iter().copied().filter(|id| looks_up_functions && is_public(id)).collect();
    let tables: Vec<_> = tables.into_iter().filter(|_| !readers.is_disjoint(&reached)).collect();
    add_counterparts(module, &mut bindings, &targets, &functions, &tables);
    bindings.rank = if linkage.is_incomplete { 0 } else { 1 + bindings.counterparts.len() as u32 };
    bindings.has_host_regions = linkage.has_host_regions;
    bindings.linked_names = linked_names(&bindings);
    bindings
}

fn tables(module: &Module, linkage: &Linkage) -> BTreeSet<GlobalId> {
    module.globals.iter().filter(|(_, global)| linkage.tables.contains(&global.name)).map(|(id, _)| id).collect()
}

/// Lists what the runtime puts in the directory: each function's number, and each table's address.
fn add_counterparts(
    module: &mut Module,
    bindings: &mut Bindings,
    targets: &Targets,
    functions: &[FuncId],
    tables: &[GlobalId],
) {
    let mut list =
        Global { name: "heddle.counterparts".into(), align: 8, kind: GlobalKind::Visible, ..Global::default() };
    for &id in functions {
        bindings.counterparts.push(Counterpart { name: module.functions[id].name.clone(), table_bytes: 0 });
        list.data.extend(targets.number(id).to_le_bytes());
    }
    for &id in tables {
        let table = &module.globals[id];
        bindings.counterparts.push(Counterpart { name: table.name.clone(), table_bytes: table.bytes });
        list.pointers.push(Pointer { offset: list.data.len() as u64, target: Operand::Global(id), addend: 0 });
        list.data.extend([0; 8]);
    }
    if !list.data.is_empty() {
        bindings.counterparts_symbol = symbol(&list.name);
        module.globals.push(Global { bytes: list.data.len() as u64, ..list });
    }
}

fn linked_names(bindings: &Bindings) -> Vec<String> {
    let relocated = bindings.relocations.iter().filter_map(|relocation| match &relocation.target {
        Address::Identity(name) | Address::HostVariable(name) => Some(name),
        Address::Shared(_) => None,
    });
    let names = relocated
        .chain(bindings.shared.iter().map(|it| &it.name))
        .chain(bindings.copies.iter().map(|it| &it.name))
        .chain(bindings.counterparts.iter().map(|it| &it.name));
    // A dot marks a file's own symbol, and `@` one that a library hides.
    names.filter(|name| !name.contains(['.', '@'])).cloned().collect::<BTreeSet<_>>().into_iter().collect()
}
