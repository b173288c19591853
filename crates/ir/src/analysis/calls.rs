//! Who calls whom directly. Calls through pointers are not edges.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{EntityRef, FuncId, Module, Op, Operand, SecondaryMap, Stmt, walk};

pub struct CallGraph {
    callees: SecondaryMap<FuncId, Vec<FuncId>>,
    recursive: SecondaryMap<FuncId, bool>,
    components: Vec<Vec<FuncId>>,
}

impl Stmt {
    /// The function that a direct call names.
    pub fn callee(&self) -> Option<FuncId> {
        match (&self.op, self.args.first()) {
            (Op::Call, Some(Operand::Function(callee))) => Some(*callee),
            _ => None,
        }
    }
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let mut callees = SecondaryMap::<FuncId, Vec<FuncId>>::new();
        let mut graph = DiGraph::<FuncId, ()>::new();
        for id in module.functions.keys() {
            graph.add_node(id);
        }
        for (id, function) in &module.functions {
            let list = &mut callees[id];
            walk(function.body.as_deref().unwrap_or_default(), &mut |stmt| list.extend(stmt.callee()));
            list.sort();
            list.dedup();
            for callee in list {
                graph.add_edge(NodeIndex::new(id.index()), NodeIndex::new(callee.index()), ());
            }
        }
        let components: Vec<Vec<FuncId>> =
            kosaraju_scc(&graph).into_iter().map(|nodes| nodes.into_iter().map(|node| graph[node]).collect()).collect();
        let mut recursive = SecondaryMap::new();
        for component in &components {
            for &id in component {
                recursive[id] = component.len() > 1 || callees[id].contains(&id);
            }
        }
        CallGraph { callees, recursive, components }
    }

    /// Sorted, each once.
    pub fn callees(&self, function: FuncId) -> &[FuncId] {
        &self.callees[function]
    }

    pub fn is_recursive(&self, function: FuncId) -> bool {
        self.recursive[function]
    }

    /// The strongly connected components, callees first.
    pub fn components(&self) -> &[Vec<FuncId>] {
        &self.components
    }

    /// The roots and all that they call, sorted. The time depends only on what is reached.
    pub fn reachable(&self, roots: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
        let mut reached = std::collections::BTreeSet::new();
        let mut pending = Vec::from_iter(roots);
        while let Some(function) = pending.pop() {
            if reached.insert(function) {
                pending.extend(self.callees(function));
            }
        }
        reached.into_iter().collect()
    }
}
