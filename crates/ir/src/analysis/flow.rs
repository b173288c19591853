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
