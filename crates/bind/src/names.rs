//! Renames what the compiler has named by counting, so that an edit to one file leaves the others' code as it was.

use std::collections::{BTreeMap, HashSet};

use heddle_ir::analysis::CallGraph;
use heddle_ir::{GlobalId, GlobalKind, Module, Operand, walk, walk_mut};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// Needs a lowered module.
pub fn stabilize_names(module: &mut Module) {
    name_constants(module);
    renumber_by_user(module);
}

/// They are named by their contents, and equal ones become one.
fn name_constants(module: &mut Module) {
    let (mut by_name, mut merged) = (BTreeMap::<String, GlobalId>::new(), BTreeMap::new());
    for id in module.globals.keys() {
        // What a constant points to is made before it.
        let mut pointers = std::mem::take(&mut module.globals[id].pointers);
        pointers.iter_mut().for_each(|pointer| redirect(&mut pointer.target, &merged));
        let global = &module.globals[id];
        if global.kind == GlobalKind::Constant && global.name.starts_with("heddle.") && stem(&global.name).is_some() {
            let name_of = |target| if let Operand::Global(to) = target { &*module.globals[to].name } else { "" };
            let targets: Vec<_> = pointers.iter().map(|it| (it.offset, name_of(it.target), it.addend)).collect();
            let contents = [format!("{:?}", (global.bytes, global.align, targets)).as_bytes(), &global.data].concat();
            let name = format!("heddle.constant.x{:032x}", xxh3_128(&contents));
            match by_name.get(&name) {
                Some(&first) => drop(merged.insert(id, first)),
                None => {
                    by_name.insert(name.clone(), id);
                    module.globals[id].name = name;
                }
            }
        }
        module.globals[id].pointers = pointers;
    }
    let pointers = module.globals.values_mut().flat_map(|global| &mut global.pointers);
    pointers.for_each(|pointer| redirect(&mut pointer.target, &merged));
    for body in module.functions.values_mut().filter_map(|function| function.body.as_mut()) {
        walk_mut(body, &mut |stmt| stmt.operands_mut().into_iter().for_each(|operand| redirect(operand, &merged)));
    }
}

fn redirect(operand: &mut Operand, merged: &BTreeMap<GlobalId, GlobalId>) {
    if let Operand::Global(id) = operand {
        *id = *merged.get(id).unwrap_or(id);
    }
}

/// Lowering's copies of functions, and its variables, get numbers that depend only on the first kernel to use them.
fn renumber_by_user(module: &mut Module) {
    let (calls, mut counted, mut seen) = (CallGraph::new(module), BTreeMap::<String, Vec<_>>::new(), HashSet::new());
    for (kernel, function) in module.functions.iter().filter(|(_, function)| function.kernel.is_some()) {
        for body in calls.reachable([kernel]).into_iter().filter_map(|id| module.functions[id].body.as_ref()) {
            walk(body, &mut |stmt| {
                for &operand in stmt.operands() {
                    let stem = match operand {
                        Operand::Function(id) => stem(&module.functions[id].name),
                        Operand::Global(id) => stem(&module.globals[id].name).filter(|it| it.ends_with(".heddle")),
                        _ => None,
                    };
                    if let Some(stem) = stem.filter(|_| seen.insert(operand)) {
                        counted.entry(stem.into()).or_default().push((operand, xxh3_64(function.name.as_bytes())));
                    }
                }
            });
        }
    }
    for (stem, members) in counted {
        for user in members.chunk_by(|a, b| a.1 == b.1) {
            for (&(operand, digest), ordinal) in user.iter().zip(0..) {
                let name = format!("{stem}.{}", if members.len() == 1 { 0 } else { digest.wrapping_add(ordinal) });
                match operand {
                    Operand::Function(id) => module.functions[id].name = name,
                    Operand::Global(id) => module.globals[id].name = name,
                    _ => {}
                }
            }
        }
    }
}

/// A name without the count at its end, if it has one.
fn stem(name: &str) -> Option<&str> {
    // The names of a file's own symbols end in a digest of 12 digits.
    name.rsplit_once('.').filter(|(_, last)| last.len() < 12 && last.parse::<u32>().is_ok()).map(|(stem, _)| stem)
}
