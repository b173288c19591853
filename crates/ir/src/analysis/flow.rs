//! The basic blocks of one statement list. A construct is one statement, which falls through.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Op, Stmt};

/// Blocks are numbered in the order of the list. The last one is empty, and stands for the list's end.
pub struct FlowGraph {
    pub blocks: Vec<BasicBlock>,
}

#[derive(Clone, Debug, Default)]
pub struct BasicBlock {
    pub stmts: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

impl FlowGraph {
    pub fn new(list: &[Stmt]) -> FlowGraph {
        FlowGraph::with_longest_block(list, usize::MAX)
    }

    pub fn with_longest_block(list: &[Stmt], longest: usize) -> FlowGraph {
        let mut blocks = Vec::<BasicBlock>::new();
        let mut labelled = HashMap::new();
        for (at, stmt) in list.iter().enumerate() {
            if let Op::Label(label) = stmt.op {
                labelled.insert(label, blocks.len());
            }
            let continues = at > 0 && list[at - 1].falls_through() && !matches!(stmt.op, Op::Label(_));
            match blocks.last_mut() {
                Some(block) if continues && block.stmts.len() < longest => block.stmts.end += 1,
                _ => blocks.push(BasicBlock { stmts: at..at + 1, ..BasicBlock::default() }),
            }
        }
        blocks.push(BasicBlock { stmts: list.len()..list.len(), ..BasicBlock::default() });
        for from in 0..blocks.len() - 1 {
            let last = &list[blocks[from].stmts.end - 1];
            let jumps = last.targets().into_iter().filter_map(|label| labelled.get(label).copied());
            let mut successors: Vec<usize> = jumps.chain(last.falls_through().then_some(from + 1)).collect();
            successors.sort();
            successors.dedup();
            for &to in &successors {
                blocks[to].predecessors.push(from);
            }
            blocks[from].successors = successors;
        }
        FlowGraph { blocks }
    }

    pub fn end(&self) -> usize {
        self.blocks.len() - 1
    }

    /// The block that holds a statement.
    pub fn block_of(&self, index: usize) -> usize {
        self.blocks.partition_point(|block| block.stmts.start <= index) - 1
    }

    /// The blocks that can be reached, each before its successors except around a cycle.
    pub fn reverse_postorder(&self) -> Vec<usize> {
        let mut seen = vec![false; self.blocks.len()];
        let (mut order, mut path) = (Vec::new(), vec![(0, self.blocks[0].successors.iter())]);
        seen[0] = true;
        while let Some((block, successors)) = path.last_mut() {
            match successors.next_back() {
                Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                    path.push((next, self.blocks[next].successors.iter()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

/// Which blocks lie on every path from the first block to another.
pub struct Dominators {
    /// The blocks that can be reached, in reverse postorder.
    pub order: Vec<usize>,
    /// `None` for the first block, and for those that cannot be reached.
    pub parent: Vec<Option<usize>>,
    /// The positions of each block's subtree in a preorder that takes children in reverse postorder.
    pub subtree: Vec<Range<usize>>,
}

impl Dominators {
    pub fn new(graph: &FlowGraph) -> Dominators {
        let order = graph.reverse_postorder();
        let parent = immediate_dominators(graph, &order);
        let mut sizes = vec![1; graph.blocks.len()];
        for &block in order.iter().rev() {
            if let Some(parent) = parent[block] {
                sizes[parent] += sizes[block];
            }
        }
        let mut subtree = vec![0..0; graph.blocks.len()];
        let mut next_child = vec![0; graph.blocks.len()];
        for &block in &order {
            let start = parent[block].map_or(0, |parent| next_child[parent]);
            subtree[block] = start..start + sizes[block];
            next_child[block] = start + 1;
            if let Some(parent) = parent[block] {
                next_child[parent] += sizes[block];
            }
        }
        Dominators { order, parent, subtree }
    }

    pub fn is_reached(&self, block: usize) -> bool {
        !self.subtree[block].is_empty()
    }

    /// A block that can be reached dominates itself.
    pub fn dominates(&self, above: usize, below: usize) -> bool {
        self.is_reached(below) && self.subtree[above].contains(&self.subtree[below].start)
    }
}

/// The iteration of Cooper, Harvey and Kennedy.
fn immediate_dominators(graph: &FlowGraph, order: &[usize]) -> Vec<Option<usize>> {
    let mut rank = vec![0; graph.blocks.len()];
    for (at, &block) in order.iter().enumerate() {
        rank[block] = at;
    }
    let mut parent = vec![None; graph.blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &order[1..] {
            let known = graph.blocks[block].predecessors.iter().filter(|&&from| from == 0 || parent[from].is_some());
            let common = known.copied().reduce(|mut a, mut b| {
                while a != b {
                    let deeper = if rank[a] > rank[b] { &mut a } else { &mut b };
                    *deeper = parent[*deeper].unwrap_or(0);
                }
                a
            });
            changed |= std::mem::replace(&mut parent[block], common) != common;
        }
    }
    parent
}
