//! The loops that a lowered function's jumps form.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::analysis::{Dominators, FlowGraph};
use heddle_ir::{Function, Label, Machine, Op, Operand, Pure, Stmt, Type, Var};

pub struct NaturalLoop {
    pub header: Label,
    /// The positions of its statements, each block before its successors, starting with the header.
    pub positions: Vec<usize>,
    /// The positions of the statements after which control may return to the header.
    pub latches: Vec<usize>,
    /// The positions of the branches that may leave it.
    pub exits: Vec<usize>,
    pub is_innermost: bool,
}

pub fn natural_loops(body: &[Stmt]) -> Vec<NaturalLoop> {
    let graph = FlowGraph::new(body);
    let dominators = Dominators::new(&graph);
    let (mut latches, mut rank) = (BTreeMap::<usize, Vec<usize>>::new(), vec![0; graph.blocks.len()]);
    for (position, &block) in dominators.order.iter().enumerate() {
        rank[block] = position;
        for &header in graph.blocks[block].successors.iter().filter(|&&to| dominators.dominates(to, block)) {
            latches.entry(header).or_default().push(block);
        }
    }
    let last = |block: &usize| graph.blocks[*block].stmts.end - 1;
    let describe = |(&header, own_latches): (&usize, &Vec<usize>)| {
        let (mut members, mut pending) = (BTreeSet::from([header]), own_latches.clone());
        while let Some(block) = pending.pop() {
            if dominators.is_reached(block) && members.insert(block) {
                pending.extend(&graph.blocks[block].predecessors);
            }
        }
        let mut blocks = Vec::from_iter(members.iter().copied());
        blocks.sort_by_key(|&block| rank[block]);
        let Op::Label(label) = body[graph.blocks[header].stmts.start].op else { return None };
        let leaves = |block: &&usize| graph.blocks[**block].successors.iter().any(|to| !members.contains(to));
        Some(NaturalLoop {
            header: label,
            positions: blocks.iter().flat_map(|&block| graph.blocks[block].stmts.clone()).collect(),
            latches: own_latches.iter().map(last).collect(),
            exits: blocks.iter().filter(leaves).map(last).collect(),
            is_innermost: blocks[1..].iter().all(|block| !latches.contains_key(block)),
        })
    };
    latches.iter().filter_map(describe).collect()
}

/// The `i64` variables that lowering gives a number worked out from the thread's or the block's. The counters among
/// them deal out a construct's iterations.
pub fn hardware_indices(function: &Function, body: &[Stmt]) -> BTreeSet<Var> {
    let (mut assignments, mut indices) = (BTreeMap::<Var, usize>::new(), BTreeSet::new());
    body.iter().flat_map(|stmt| &stmt.results).for_each(|&var| *assignments.entry(var).or_default() += 1);
    for stmt in body {
        let is_index = |arg: &Operand| arg.as_var().is_some_and(|var| indices.contains(&var) && assignments[&var] == 1);
        let follows = match stmt.op {
            Op::Machine(op) => matches!(op, Machine::ThreadIndex | Machine::BlockIndex),
            // A signed conversion is the program's own.
            Op::Pure(op) => op != Pure::Convert && stmt.args.iter().any(is_index),
            _ => false,
        };
        indices.extend(stmt.results.iter().filter(|_| follows));
    }
    indices.retain(|&var| function.vars[var].ty == Type::I64);
    indices
}
