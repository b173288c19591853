//! Basic blocks, and the order in which a warp's diverged paths run.
//!
//! Blocks are ranked topologically, with each loop's blocks together and its back edges last. Running the path
//! of the lowest rank first thus makes lanes wait for each other at every join, latch and loop exit, however
//! the blocks were laid out.

use std::ops::Range;

use crate::code::{Code, Kind};

/// Loops deeper than this are ranked as part of the loop around them.
const DEEPEST_LOOP: usize = 24;

#[derive(Default)]
pub struct Block {
    pub ops: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

pub struct Graph {
    pub blocks: Vec<Block>,
    /// For each operation.
    pub block_of: Vec<usize>,
}

/// When a depth-first search entered and left a block. Both are 0 if it never came there.
#[derive(Clone, Copy, Default)]
struct Visit {
    entered: u32,
    left: u32,
}

impl Visit {
    fn encloses(self, other: Visit) -> bool {
        other.entered != 0 && self.entered <= other.entered && other.left <= self.left
    }
}

/// Lets a branch skip a block that only jumps on.
pub fn thread_jumps(code: &mut Code) {
    for pc in 0..code.ops.len() {
        let Kind::Branch(edges) = code.ops[pc].kind else { continue };
        code.ops[pc].kind = Kind::Branch(edges.map(|edge| match code.ops[edge.pc as usize] {
            crate::code::Op { kind: Kind::Branch([next, _]), guard: None, .. } => next,
            _ => edge,
        }));
    }
}

impl Graph {
    pub fn new(code: &mut Code) -> Graph {
        let (mut blocks, mut block_of) = (Vec::new(), Vec::with_capacity(code.ops.len()));
        let mut start = 0;
        for pc in 0..code.ops.len() {
            block_of.push(blocks.len());
            if let Some(edges) = code.edges(pc) {
                let successors = edges.iter().map(|edge| edge.pc as usize).collect();
                blocks.push(Block { ops: start..pc + 1, successors, predecessors: Vec::new() });
                start = pc + 1;
            }
        }
        for index in 0..blocks.len() {
            let mut successors: Vec<usize> = blocks[index].successors.iter().map(|&pc| block_of[pc]).collect();
            successors.dedup();
            successors.iter().for_each(|&successor| blocks[successor].predecessors.push(index));
            blocks[index].successors = successors;
        }
        Graph { blocks, block_of }
    }

    /// The visits, and the reachable blocks in reverse postorder.
    fn search(&self) -> (Vec<Visit>, Vec<usize>) {
        let (mut visits, mut order) = (vec![Visit::default(); self.blocks.len()], Vec::new());
        let mut stack = vec![(0, self.blocks[0].successors.iter())];
        let mut clock = 1;
        visits[0].entered = clock;
        while let Some((block, successors)) = stack.last_mut() {
            clock += 1;
            if let Some(&next) = successors.find(|&&next| visits[next].entered == 0) {
                visits[next].entered = clock;
                stack.push((next, self.blocks[next].successors.iter()));
            } else {
                visits[*block].left = clock;
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        (visits, order)
    }

    /// For each block, the positions in reverse postorder of the headers of its loops, and then its own.
    fn nesting(&self, visits: &[Visit], order: &[usize]) -> Vec<Vec<u32>> {
        let mut keys = vec![Vec::new(); self.blocks.len()];
        for (position, &header) in (0..).zip(order) {
            let inside = |block: &usize| visits[header].encloses(visits[*block]);
            keys[header].push(position);
            let mut pending: Vec<usize> = self.blocks[header].predecessors.iter().copied().filter(inside).collect();
            while let Some(block) = pending.pop().filter(|_| keys[header].len() <= DEEPEST_LOOP) {
                if keys[block].last() != Some(&position) && keys[block].len() < DEEPEST_LOOP {
                    keys[block].push(position);
                    pending.extend(self.blocks[block].predecessors.iter().copied().filter(inside));
                }
            }
        }
        keys
    }

    pub fn rank(&self, code: &mut Code) {
        let (visits, order) = self.search();
        let keys = self.nesting(&visits, &order);
        let mut sorted = order.clone();
        sorted.sort_by_key(|&block| &keys[block]);
        // The ranks between two blocks are for the back edges of the loops that end there, innermost first.
        let (mut ranks, mut latch_ranks) = (vec![0; keys.len()], vec![0; keys.len()]);
        let step = DEEPEST_LOOP as u32 + 2;
        for (position, &block) in (0..).zip(&sorted) {
            ranks[block] = position * step;
            for (depth, &header) in (1..).zip(&keys[block]) {
                latch_ranks[order[header as usize]] = ranks[block] + step - depth;
            }
        }
        code.ranks = self.block_of.iter().map(|&block| ranks[block]).collect();
        for (index, block) in self.blocks.iter().enumerate() {
            for edge in code.edges(block.ops.end - 1).unwrap_or_default() {
                let target = self.block_of[edge.pc as usize];
                edge.is_backward = visits[target].encloses(visits[index]);
                edge.rank = if edge.is_backward { latch_ranks[target] } else { ranks[target] };
            }
        }
    }
}
