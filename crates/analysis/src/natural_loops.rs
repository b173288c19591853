//! The loops that a lowered function's jumps form.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::analysis::{Dominators, FlowGraph};
use heddle_ir::{Function, Label, Machine, Op, Operand, Pure, Stmt, Type, Var};

use crate::control::{Cycle, cycles};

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
    let (cycles, mut rank) = (cycles(&graph, &dominators), vec![0; graph.blocks.len()]);
    dominators.order.iter().enumerate().for_each(|(position, &block)| rank[block] = position);
    let headers = BTreeSet::from_iter(cycles.iter().map(|cycle| cycle.header));
    let last = |block: &usize| graph.blocks[*block].stmts.end - 1;
    let describe = |cycle: &Cycle| {
        let mut blocks = Vec::from_iter(cycle.blocks.iter().copied());
        blocks.sort_by_key(|&block| rank[block]);
        let Op::Label(header) = body[graph.blocks[cycle.header].stmts.start].op else { return None };
        let leaves = |block: &&usize| graph.blocks[**block].successors.iter().any(|to| !cycle.blocks.contains(to));
        Some(NaturalLoop {
            header,
            positions: blocks.iter().flat_map(|&block| graph.blocks[block].stmts.clone()).collect(),
            latches: cycle.latches.iter().map(last).collect(),
            exits: blocks.iter().filter(leaves).map(last).collect(),
            is_innermost: blocks[1..].iter().all(|block| !headers.contains(block)),
        })
    };
    cycles.iter().filter_map(describe).collect()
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
