//! Which variables may be read before they are next assigned, in one statement list.
//!
//! A construct is one statement that assigns nothing for certain, and reads what is live on entry to it.
//! Only this thread's reads count: a `shared` variable may be dead here and yet be read by another thread.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::FlowGraph;
use crate::{EntityRef, Function, Op, Stmt, Var};

/// It grows as needed, so it also takes variables that are newer than itself.
#[derive(Clone, Debug, Default)]
pub struct VarSet(FixedBitSet);

impl VarSet {
    pub fn new(function: &Function) -> VarSet {
        VarSet(FixedBitSet::with_capacity(function.vars.len()))
    }

    pub fn contains(&self, var: Var) -> bool {
        self.0.contains(var.index())
    }

    pub fn insert(&mut self, var: Var) {
        self.0.grow_and_insert(var.index());
    }

    pub fn remove(&mut self, var: Var) {
        if self.contains(var) {
            self.0.remove(var.index());
        }
    }

    pub fn union_with(&mut self, other: &VarSet) {
        self.0.union_with(&other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    pub fn iter(&self) -> impl Iterator<Item = Var> + '_ {
        self.0.ones().map(Var::new)
    }
}

impl Extend<Var> for VarSet {
    fn extend<I: IntoIterator<Item = Var>>(&mut self, vars: I) {
        vars.into_iter().for_each(|var| self.insert(var));
    }
}

impl FromIterator<Var> for VarSet {
    fn from_iter<I: IntoIterator<Item = Var>>(vars: I) -> VarSet {
        let mut set = VarSet::default();
        set.extend(vars);
        set
    }
}

/// Bounds the statements that one query walks over.
const LONGEST_BLOCK: usize = 64;

pub struct Liveness {
    graph: FlowGraph,
    effects: Vec<Effect>,
    live_in: Vec<VarSet>,
}

struct Effect {
    reads: Vec<Var>,
    writes: Vec<Var>,
}

impl Liveness {
    pub fn of(function: &Function, block: &[Stmt], live_at_end: &VarSet) -> Liveness {
        let graph = FlowGraph::with_longest_block(block, LONGEST_BLOCK);
        let effect = |stmt: &Stmt| Effect { reads: read_vars(function, stmt), writes: stmt.results.clone() };
        let mut live_in = vec![VarSet::default(); graph.blocks.len()];
        live_in[graph.end()] = live_at_end.clone();
        let mut pending = BTreeSet::from_iter(0..graph.end());
        let mut liveness = Liveness { graph, effects: block.iter().map(effect).collect(), live_in };
        while let Some(number) = pending.pop_last() {
            let live = liveness.within(number, liveness.graph.blocks[number].stmts.start);
            if !live.0.is_subset(&liveness.live_in[number].0) {
                liveness.live_in[number] = live;
                pending.extend(&liveness.graph.blocks[number].predecessors);
            }
        }
        liveness
    }

    /// The list's length as `index` gives what is live at its end.
    pub fn before(&self, index: usize) -> VarSet {
        match self.graph.block_of(index) {
            number if number == self.graph.end() => self.live_in[number].clone(),
            number => self.within(number, index),
        }
    }

    /// After a jump, what is live at any of its targets.
    pub fn after(&self, index: usize) -> VarSet {
        self.within(self.graph.block_of(index), index + 1)
    }

    fn within(&self, number: usize, index: usize) -> VarSet {
        let block = &self.graph.blocks[number];
        let mut live = VarSet::default();
        for &next in &block.successors {
            live.union_with(&self.live_in[next]);
        }
        for effect in self.effects[index..block.stmts.end].iter().rev() {
            effect.writes.iter().for_each(|&var| live.remove(var));
            live.extend(effect.reads.iter().copied());
        }
        live
    }
}

/// The variables whose values before a statement it may read.
pub fn read_vars(function: &Function, stmt: &Stmt) -> Vec<Var> {
    if !stmt.is_construct() {
        return stmt.args.iter().filter_map(|operand| operand.as_var()).collect();
    }
    let mut live = live_inside(function, stmt, &VarSet::default()).on_entry;
    stmt.bound_vars().into_iter().for_each(|var| live.remove(var));
    live.extend(stmt.operands().into_iter().filter_map(|operand| operand.as_var()).chain(stmt.target_vars()));
    live.iter().collect()
}

/// What is live inside a construct.
pub struct LiveInside {
    /// As its first list starts; bound variables are included.
    pub on_entry: VarSet,
    /// At the end of each of [`Stmt::blocks`], not counting what the reductions themselves read.
    pub at_ends: Vec<VarSet>,
}

pub fn live_inside(function: &Function, construct: &Stmt, live_after: &VarSet) -> LiveInside {
    let is_loop = matches!(construct.op, Op::Loop(_));
    let blocks = construct.blocks();
    let mut at_ends = vec![VarSet::default(); blocks.len()];
    let (mut live, mut without_iterations) = (live_after.clone(), VarSet::default());
    for (number, block) in blocks.into_iter().enumerate().rev() {
        let on_entry = Liveness::of(function, block, &live).before(0);
        at_ends[number] = std::mem::replace(&mut live, on_entry);
        match number {
            // `last` runs in one participant at most.
            2 if is_loop => {
                without_iterations = at_ends[2].clone();
                live.union_with(&without_iterations);
            }
            // The body runs any number of times.
            1 if is_loop => {
                let mut next_iteration = live.clone();
                if let Op::Loop(it) = &construct.op {
                    it.axes.iter().map(|axis| axis.var).chain(it.iteration).for_each(|var| next_iteration.remove(var));
                }
                at_ends[1].union_with(&next_iteration);
                live.union_with(&without_iterations);
            }
            _ => {}
        }
    }
    LiveInside { on_entry: live, at_ends }
}
