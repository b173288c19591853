//! Writes global variables.
//!
//! LLVM cannot print initializers that form a cycle. A pointer inside one names a forward declaration, which LLVM
//! takes for another variable, and which gets its true name once the PTX is written.

use std::collections::BTreeSet;

use heddle_ir::{Global, GlobalId, GlobalKind, Module, Operand, Pointer, symbol};
use petgraph::graphmap::DiGraphMap;

use super::{listed, quoted};

/// No symbol contains it.
pub const FORWARD_SUFFIX: &str = "$$forward";

fn address_space(global: &Global) -> u32 {
    if global.kind == GlobalKind::Shared { 3 } else { 1 }
}

/// The generic address, as a constant.
pub fn address(global: &Global) -> String {
    suffixed_address(global, "")
}

fn suffixed_address(global: &Global, suffix: &str) -> String {
    format!("addrspacecast (ptr addrspace({}) @\"{}{suffix}\" to ptr)", address_space(global), symbol(&global.name))
}

fn pointee(pointer: &Pointer) -> GlobalId {
    let Operand::Global(id) = pointer.target else { unreachable!("lowering has numbered the functions") };
    id
}

fn on_cycles(module: &Module) -> BTreeSet<GlobalId> {
    let edges = module.globals.iter().flat_map(|(id, it)| it.pointers.iter().map(move |to| (id, pointee(to))));
    let graph = DiGraphMap::<GlobalId, ()>::from_edges(edges);
    let components = petgraph::algo::kosaraju_scc(&graph).into_iter();
    components.filter(|members| members.len() > 1 || graph.contains_edge(members[0], members[0])).flatten().collect()
}

pub fn definitions(module: &Module) -> String {
    let cyclic = on_cycles(module);
    let mut text = String::new();
    for (id, global) in &module.globals {
        let (name, space) = (symbol(&global.name), address_space(global));
        let (linkage, kind) = match global.kind {
            // The optimizer must not see through a forward declaration, nor miss the uses that go through it.
            _ if cyclic.contains(&id) => ("", "externally_initialized global"),
            GlobalKind::Visible | GlobalKind::Link => ("", "externally_initialized global"),
            GlobalKind::Constant => ("internal ", "constant"),
            GlobalKind::Internal | GlobalKind::Shared => ("internal ", "global"),
        };
        let forward = |target| cyclic.contains(&id) && cyclic.contains(&target);
        // Narrow atomics work on the whole word around their value.
        let align = global.align.max(if global.pointers.is_empty() { 4 } else { 8 });
        let value = initializer(module, global, forward);
        text += &format!("@\"{name}\" = {linkage}addrspace({space}) {kind} {value}, align {align}\n");
        if cyclic.contains(&id) {
            text += &format!("@\"{name}{FORWARD_SUFFIX}\" = external addrspace(1) global i8\n");
        }
    }
    text
}

fn initializer(module: &Module, global: &Global, forward: impl Fn(GlobalId) -> bool) -> String {
    if global.kind == GlobalKind::Shared {
        return format!("[{} x i8] undef", global.bytes.max(1));
    }
    let (mut fields, mut at) = (Vec::new(), 0);
    for pointer in &global.pointers {
        fields.extend(data_fields(global, at, pointer.offset));
        let target = pointee(pointer);
        let base = suffixed_address(&module.globals[target], if forward(target) { FORWARD_SUFFIX } else { "" });
        fields.push(("ptr".into(), format!("getelementptr (i8, ptr {base}, i64 {})", pointer.addend)));
        at = pointer.offset + 8;
    }
    // Before version 7.1, PTX has addresses only in arrays of whole words.
    let end = if global.pointers.is_empty() { global.bytes.max(1) } else { global.bytes.next_multiple_of(8) };
    fields.extend(data_fields(global, at, end));
    let types = listed(fields.iter().map(|(ty, _)| ty));
    format!("<{{ {types} }}> <{{ {} }}>", listed(fields.iter().map(|(ty, value)| format!("{ty} {value}"))))
}

/// The types and values of the bytes between two offsets.
fn data_fields(global: &Global, start: u64, end: u64) -> impl Iterator<Item = (String, String)> {
    let data = global.data.get(start as usize..global.data.len().min(end as usize)).unwrap_or_default();
    let data = &data[..data.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let given = data.len() as u64;
    let fields = [(given, format!("c{}", quoted(data))), (end - start - given, "zeroinitializer".into())];
    fields.into_iter().filter(|(bytes, _)| *bytes > 0).map(|(bytes, value)| (format!("[{bytes} x i8]"), value))
}
