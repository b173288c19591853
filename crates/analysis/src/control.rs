//! The cycles and the jumps of one statement list.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::analysis::{Dominators, FlowGraph};
use heddle_ir::{Label, Location, Op, Operand, Pure, Stmt, any_stmt};

/// A natural loop.
pub struct Cycle {
    pub header: usize,
    pub latches: Vec<usize>,
    pub blocks: BTreeSet<usize>,
}

/// Inner ones first.
pub fn cycles(graph: &FlowGraph, dominators: &Dominators) -> Vec<Cycle> {
    let mut cycles = Vec::new();
    for &header in &dominators.order {
        let mut latches = graph.blocks[header].predecessors.clone();
        latches.retain(|&from| dominators.dominates(header, from));
        let (mut blocks, mut pending) = (BTreeSet::from([header]), latches.clone());
        while let Some(block) = pending.pop() {
            if dominators.is_reached(block) && blocks.insert(block) {
                pending.extend(&graph.blocks[block].predecessors);
            }
        }
        if !latches.is_empty() {
            cycles.push(Cycle { header, latches, blocks });
        }
    }
    cycles.sort_by_key(|cycle| cycle.blocks.len());
    cycles
}

impl Cycle {
    pub fn location(&self, graph: &FlowGraph, list: &[Stmt]) -> Location {
        let stmts = &list[graph.blocks[self.header].stmts.clone()];
        stmts.iter().rev().map(|stmt| stmt.location).find(|location| location.line != 0).unwrap_or_default()
    }
}

/// For each statement, whether every run of the list comes to it.
pub fn always_run(list: &[Stmt]) -> Vec<bool> {
    let graph = FlowGraph::new(list);
    let dominators = Dominators::new(&graph);
    let never_stops = !any_stmt(list, |stmt| matches!(stmt.op, Op::Trap | Op::Unreachable));
    let always = |block| if never_stops { dominators.dominates(block, graph.end()) } else { block == 0 };
    (0..list.len()).map(|at| always(graph.block_of(at))).collect()
}

/// Whether it may divide by 0, or overflow in dividing.
pub fn is_division(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Pure(Pure::Div | Pure::Rem | Pure::DivUnsigned | Pure::RemUnsigned))
        && !matches!(stmt.args[1], Operand::Const(..) if stmt.args[1].as_int().is_none_or(|divisor| divisor > 0))
}

pub fn label_positions(list: &[Stmt]) -> BTreeMap<Label, usize> {
    let label_at = |(at, stmt): (usize, &Stmt)| if let Op::Label(label) = stmt.op { Some((label, at)) } else { None };
    list.iter().enumerate().filter_map(label_at).collect()
}

/// Each jump, as its own position and that of its label.
pub fn jumps(list: &[Stmt]) -> Vec<(usize, usize)> {
    let positions = label_positions(list);
    let from = |(at, stmt): (usize, &Stmt)| Vec::from_iter(stmt.targets().into_iter().map(|to| (at, positions[to])));
    list.iter().enumerate().flat_map(from).collect()
}

/// For each statement, whether a jump from it or from further on leads to it or further back.
pub fn may_repeat(list: &[Stmt]) -> Vec<bool> {
    let mut repeats = vec![false; list.len()];
    jumps(list).into_iter().filter(|(from, to)| to <= from).for_each(|(from, to)| repeats[to..=from].fill(true));
    repeats
}

pub fn has_cycle(list: &[Stmt]) -> bool {
    let graph = FlowGraph::new(list);
    !cycles(&graph, &Dominators::new(&graph)).is_empty()
}

/// For each statement, whether it leads straight to the end of the kernel, as a failure does.
pub fn is_doomed(list: &[Stmt]) -> Vec<bool> {
    let mut is_doomed = false;
    let step = |stmt: &Stmt| {
        is_doomed = matches!(stmt.op, Op::Trap | Op::Unreachable) || is_doomed && stmt.falls_through();
        let own = is_doomed;
        is_doomed &= !matches!(stmt.op, Op::Label(_));
        own
    };
    let mut doomed: Vec<bool> = list.iter().rev().map(step).collect();
    doomed.reverse();
    doomed
}
