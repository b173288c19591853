//! Shortens chains of jumps, and removes unreachable code, needless jumps and unused labels.

use std::collections::{HashMap, HashSet};

use heddle_ir::analysis::FlowGraph;
use heddle_ir::{Block, Label, Op};

/// Returns whether a conditional jump has gone, or code that assigned something.
pub fn tidy(list: &mut Block) -> bool {
    let mut changed = false;
    for inner in list.iter_mut().flat_map(|stmt| stmt.blocks_mut()) {
        changed |= tidy(inner);
    }
    if list.iter().all(|stmt| stmt.falls_through() && !matches!(stmt.op, Op::Label(_))) {
        return changed;
    }
    loop {
        let length = list.len();
        changed |= shorten_jumps(list);
        changed |= remove_unreachable(list);
        remove_jumps_to_next(list);
        remove_unused_labels(list);
        if list.len() == length {
            return changed;
        }
    }
}

fn shorten_jumps(list: &mut Block) -> bool {
    let mut forward = HashMap::new();
    for pair in list.windows(2) {
        if let (Op::Label(from), Op::Label(to) | Op::Jump(to)) = (&pair[0].op, &pair[1].op) {
            forward.insert(*from, *to);
        }
    }
    let mut decided = false;
    for stmt in list.iter_mut().filter(|stmt| !stmt.falls_through()) {
        stmt.targets_mut().into_iter().for_each(|label| *label = destination(&mut forward, *label));
        if let [&first, ref others @ ..] = stmt.targets()[..]
            && !stmt.args.is_empty()
            && others.iter().all(|&&other| other == first)
        {
            (stmt.op, stmt.args, decided) = (Op::Jump(first), Vec::new(), true);
        }
    }
    decided
}

/// Follows a chain to its end, or once round if it is an endless loop, and shortens it for the next time.
fn destination(forward: &mut HashMap<Label, Label>, mut label: Label) -> Label {
    let mut passed = Vec::new();
    while let Some(next) = forward.remove(&label) {
        passed.push(std::mem::replace(&mut label, next));
    }
    forward.extend(passed.into_iter().filter(|&from| from != label).map(|from| (from, label)));
    label
}

fn remove_unreachable(list: &mut Block) -> bool {
    let graph = FlowGraph::new(list);
    let mut reached = vec![false; list.len()];
    for block in graph.reverse_postorder() {
        reached[graph.blocks[block].stmts.clone()].fill(true);
    }
    let assigned = list.iter().zip(&reached).any(|(stmt, reached)| !reached && !stmt.results.is_empty());
    let mut reached = reached.into_iter();
    list.retain(|_| reached.next() == Some(true));
    assigned
}

fn remove_jumps_to_next(list: &mut Block) {
    let mut kept = Block::with_capacity(list.len());
    for stmt in list.drain(..) {
        if let Op::Label(label) = stmt.op {
            kept.pop_if(|last| last.op == Op::Jump(label));
        }
        kept.push(stmt);
    }
    *list = kept;
}

fn remove_unused_labels(list: &mut Block) {
    let used: HashSet<Label> = list.iter().flat_map(|stmt| stmt.targets()).copied().collect();
    list.retain(|stmt| !matches!(stmt.op, Op::Label(label) if !used.contains(&label)));
}
