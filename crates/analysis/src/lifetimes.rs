//! The blocks of the heap that the code which allocates them is sure to free.

use heddle_ir::analysis::FlowGraph;
use heddle_ir::{FuncId, Op, Operand, Pure, Stmt};

use crate::definitions::{Definitions, NULL};

/// Of the allocations at these positions, those whose blocks the list frees on every path that goes on. Such a
/// block cannot be freed elsewhere too.
pub fn always_freed(definitions: &Definitions, list: &[Stmt], free: FuncId, mut starts: Vec<usize>) -> Vec<usize> {
    if !starts.is_empty() {
        let graph = FlowGraph::with_longest_block(list, 1);
        starts.retain(|&start| is_freed(definitions, list, &graph, free, start));
    }
    starts
}

/// In `graph`, each statement is a block.
fn is_freed(definitions: &Definitions, list: &[Stmt], graph: &FlowGraph, free: FuncId, start: usize) -> bool {
    let Some(block) = list[start].results.first().map(|&var| Operand::Var(var)) else { return false };
    let test = |stmt: &Stmt| definitions.single(stmt.args[0]).filter(|it| it.args == [block, NULL]).map(|it| &it.op);
    let (mut seen, mut pending) = (vec![false; list.len()], vec![start + 1]);
    while let Some(at) = pending.pop() {
        let Some(stmt) = list.get(at).filter(|stmt| at != start && stmt.op != Op::Return) else { return false };
        if std::mem::replace(&mut seen[at], true) || stmt.callee() == Some(free) && stmt.args[1] == block {
            continue;
        }
        let if_allocated = match stmt.op {
            Op::Branch(yes, _) if test(stmt) == Some(&Op::Pure(Pure::Ne)) => Some(yes),
            Op::Branch(_, no) if test(stmt) == Some(&Op::Pure(Pure::Eq)) => Some(no),
            _ => None,
        };
        let is_taken = |next: &&usize| if_allocated.is_none_or(|it| list[**next].op == Op::Label(it));
        pending.extend(graph.blocks[at].successors.iter().filter(is_taken));
    }
    definitions.single(block).is_some()
}
