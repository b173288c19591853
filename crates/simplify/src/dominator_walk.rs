//! A walk down a function's dominator tree, through its constructs, that says where phis would stand.
//!
//! It gives what static single assignment would, and leaves the code as it is. Every construct has an edge that
//! skips it, so nothing assigned inside is taken for certain after it: the thread that goes on may be another.

use std::collections::HashMap;
use std::ops::Range;

use heddle_ir::analysis::{BasicBlock, Dominators, FlowGraph};
use heddle_ir::{EntityRef, Function, Label, Loop, Op, Stmt, Var};

#[derive(Clone)]
pub enum Step<'a> {
    /// Starts a block, which dominates all until the matching `Leave`.
    Enter {
        block: usize,
        phis: Range<usize>,
        entry: Entry,
    },
    /// `number` counts in the order of [`heddle_ir::walk`]; `list` tells the statement lists apart.
    Stmt {
        number: usize,
        list: usize,
        stmt: &'a Stmt,
    },
    /// A construct sets the variable.
    Forget(Var),
    Edge {
        to: usize,
        label: Option<Label>,
        phis: Range<usize>,
    },
    Leave,
}

/// Whether all the edges into a block come before it in the walk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    AllSeen,
    /// The others come from blocks that it dominates.
    LoopHeader,
    Irregular,
}

pub struct DominatorWalk<'a> {
    pub steps: Vec<Step<'a>>,
    /// The variable of each phi.
    pub phis: Vec<Var>,
    pub blocks: usize,
    pub stmts: usize,
}

/// A variable beyond the function's own that stands for all memory.
pub fn memory_var(function: &Function) -> Var {
    Var::new(function.vars.len())
}

impl<'a> DominatorWalk<'a> {
    pub fn new(function: &Function, body: &'a [Stmt], changes_memory: &dyn Fn(&Stmt) -> bool) -> DominatorWalk<'a> {
        let memory = memory_var(function);
        let mut flat = Flattener { memory, changes_memory, blocks: Vec::new(), current: 0, stmts: 0, lists: 0 };
        flat.new_block(None);
        flat.add_list(body);
        let graph = flat.graph();
        let dominators = Dominators::new(&graph);
        let joined = phi_vars(function, &flat.blocks, &graph, &dominators);
        let mut order =
            DominatorWalk { steps: Vec::new(), phis: Vec::new(), blocks: flat.blocks.len(), stmts: flat.stmts };
        let number_phis = |vars: Vec<Var>| {
            order.phis.extend(&vars);
            order.phis.len() - vars.len()..order.phis.len()
        };
        let phis: Vec<Range<usize>> = joined.into_iter().map(number_phis).collect();
        let mut preorder = dominators.order.clone();
        preorder.sort_by_key(|&block| dominators.subtree[block].start);
        let mut open = Vec::new();
        for block in preorder {
            while open.pop_if(|above| !dominators.dominates(*above, block)).is_some() {
                order.steps.push(Step::Leave);
            }
            open.push(block);
            let entry = entry_of(block, &graph, &dominators);
            order.steps.push(Step::Enter { block, phis: phis[block].clone(), entry });
            order.steps.append(&mut flat.blocks[block].steps);
            let edge = |&to: &usize| Step::Edge { to, label: flat.blocks[to].label, phis: phis[to].clone() };
            order.steps.extend(graph.blocks[block].successors.iter().map(edge));
        }
        order
    }
}

fn entry_of(block: usize, graph: &FlowGraph, dominators: &Dominators) -> Entry {
    let kind = |&from: &usize| match () {
        _ if dominators.dominates(block, from) => Entry::LoopHeader,
        _ if dominators.subtree[from].start > dominators.subtree[block].start => Entry::Irregular,
        _ => Entry::AllSeen,
    };
    graph.blocks[block].predecessors.iter().map(kind).max().unwrap_or(Entry::AllSeen)
}

struct FlatBlock<'a> {
    label: Option<Label>,
    steps: Vec<Step<'a>>,
    successors: Vec<usize>,
}

struct Flattener<'a, 'b> {
    memory: Var,
    changes_memory: &'b dyn Fn(&Stmt) -> bool,
    blocks: Vec<FlatBlock<'a>>,
    current: usize,
    stmts: usize,
    lists: usize,
}

impl<'a> Flattener<'a, '_> {
    fn new_block(&mut self, label: Option<Label>) -> usize {
        self.blocks.push(FlatBlock { label, steps: Vec::new(), successors: Vec::new() });
        self.blocks.len() - 1
    }

    fn link(&mut self, to: usize) {
        self.blocks[self.current].successors.push(to);
    }

    fn go_to(&mut self, block: usize) {
        self.link(block);
        self.current = block;
    }

    fn go_to_new_block(&mut self) -> usize {
        let block = self.new_block(None);
        self.go_to(block);
        block
    }

    /// Also forgets memory, which other participants may have written by now.
    fn forget(&mut self, vars: impl IntoIterator<Item = Var>) {
        self.blocks[self.current].steps.extend(vars.into_iter().chain([self.memory]).map(Step::Forget));
    }

    fn add_list(&mut self, stmts: &'a [Stmt]) {
        self.lists += 1;
        let list = self.lists;
        let mut labelled = HashMap::new();
        for stmt in stmts {
            if let Op::Label(label) = stmt.op {
                labelled.insert(label, self.new_block(Some(label)));
            }
        }
        for stmt in stmts {
            if let Op::Label(label) = stmt.op {
                self.go_to(labelled[&label]);
            }
            self.blocks[self.current].steps.push(Step::Stmt { number: self.stmts, list, stmt });
            self.stmts += 1;
            if stmt.is_construct() {
                self.add_construct(stmt);
            } else if !stmt.falls_through() {
                stmt.targets().into_iter().for_each(|label| self.link(labelled[label]));
                self.current = self.new_block(None);
            } else if (self.changes_memory)(stmt) {
                self.forget([]);
            }
        }
    }

    fn add_construct(&mut self, stmt: &'a Stmt) {
        let set: Vec<Var> = stmt.bound_vars().into_iter().chain(stmt.target_vars()).collect();
        let (blocks, after) = (stmt.blocks(), self.new_block(None));
        self.forget(set.clone());
        self.link(after);
        self.go_to_new_block();
        self.add_list(blocks[0]);
        let mut rest = &blocks[1..];
        if let Op::Loop(it) = &stmt.op {
            self.add_iterations(it);
            rest = &blocks[3..];
        }
        for block in rest {
            self.forget(set.clone());
            self.add_list(block);
        }
        self.go_to(after);
        self.forget(set);
    }

    fn add_iterations(&mut self, it: &'a Loop) {
        let indices = || it.axes.iter().map(|axis| axis.var).chain(it.iteration);
        let done = self.new_block(None);
        let header = self.go_to_new_block();
        self.link(done);
        self.go_to_new_block();
        self.forget(indices());
        self.add_list(&it.body);
        self.forget(indices());
        self.link(header);
        self.go_to_new_block();
        self.add_list(&it.last);
        self.go_to(done);
    }

    fn graph(&self) -> FlowGraph {
        let mut blocks = vec![BasicBlock::default(); self.blocks.len()];
        for (from, block) in self.blocks.iter().enumerate() {
            let mut successors = block.successors.clone();
            successors.sort();
            successors.dedup();
            successors.iter().for_each(|&to| blocks[to].predecessors.push(from));
            blocks[from].successors = successors;
        }
        FlowGraph { blocks }
    }
}

/// For each block, the variables whose assignments meet there.
fn phi_vars(function: &Function, blocks: &[FlatBlock], graph: &FlowGraph, dominators: &Dominators) -> Vec<Vec<Var>> {
    let frontiers = frontiers(graph, dominators);
    let mut joined = vec![Vec::new(); blocks.len()];
    for (var, mut pending) in assignments_needing_phis(function, blocks, dominators) {
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if joined[join].last() != Some(&var) {
                    joined[join].push(var);
                    pending.push(join);
                }
            }
        }
    }
    joined
}

/// The blocks that assign each variable, unless it has one assignment that dominates its reads.
fn assignments_needing_phis(
    function: &Function,
    blocks: &[FlatBlock],
    dominators: &Dominators,
) -> Vec<(Var, Vec<usize>)> {
    let mut assigned = vec![Vec::new(); function.vars.len() + 1];
    let mut read_early = vec![false; assigned.len()];
    for var in function.params.iter().map(|param| param.var).chain([memory_var(function)]) {
        assigned[var.index()].push(0);
    }
    for &block in &dominators.order {
        for step in &blocks[block].steps {
            match step {
                Step::Stmt { stmt, .. } => {
                    for var in stmt.operands().into_iter().filter_map(|operand| operand.as_var()) {
                        let first = assigned[var.index()].first();
                        read_early[var.index()] |= !first.is_some_and(|&first| dominators.dominates(first, block));
                    }
                    stmt.results.iter().for_each(|var| assigned[var.index()].push(block));
                }
                Step::Forget(var) => assigned[var.index()].push(block),
                _ => {}
            }
        }
    }
    let needing = assigned.into_iter().enumerate().filter(|(var, blocks)| blocks.len() > 1 || read_early[*var]);
    needing.map(|(var, blocks)| (Var::new(var), blocks)).collect()
}

fn frontiers(graph: &FlowGraph, dominators: &Dominators) -> Vec<Vec<usize>> {
    let mut frontiers = vec![Vec::new(); graph.blocks.len()];
    for &join in &dominators.order {
        for &from in graph.blocks[join].predecessors.iter().filter(|&&from| dominators.is_reached(from)) {
            let mut runner = Some(from);
            while let Some(block) = runner.filter(|_| runner != dominators.parent[join]) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
                runner = dominators.parent[block];
            }
        }
    }
    frontiers
}

/// A number for each variable, which goes back to what it was when the walk leaves a block.
pub struct Bindings {
    current: Vec<usize>,
    earlier: Vec<(Var, usize)>,
    marks: Vec<usize>,
}

impl Bindings {
    /// Each variable, and memory, starts with its own index.
    pub fn new(function: &Function) -> Bindings {
        Bindings { current: (0..=function.vars.len()).collect(), earlier: Vec::new(), marks: Vec::new() }
    }

    pub fn get(&self, var: Var) -> usize {
        self.current[var.index()]
    }

    pub fn set(&mut self, var: Var, value: usize) {
        self.earlier.push((var, std::mem::replace(&mut self.current[var.index()], value)));
    }

    pub fn enter(&mut self) {
        self.marks.push(self.earlier.len());
    }

    pub fn leave(&mut self) {
        let mark = self.marks.pop().unwrap_or(0);
        for (var, value) in self.earlier.drain(mark..).rev() {
            self.current[var.index()] = value;
        }
    }
}
