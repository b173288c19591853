//! Names the levels of an `acc routine`'s loops as it is inlined, since its caller may have more to give.

use heddle_ir::{AccLevels, Block, Module, Op, Sharing, Stmt, walk};

/// Gang, worker, vector.
type Levels = [bool; 3];

fn as_array(levels: AccLevels) -> Levels {
    [levels.gang, levels.worker, levels.vector]
}

fn levels_of(stmt: &Stmt) -> Option<Levels> {
    let Op::Loop(it) = &stmt.op else { return None };
    let (Sharing::OpenAcc(levels) | Sharing::Auto(levels)) = it.sharing else { return None };
    Some(as_array(levels))
}

fn outermost(levels: Levels) -> usize {
    levels.iter().position(|&named| named).unwrap_or(levels.len())
}

pub fn name_levels(module: &Module, body: &mut Block, allowed: AccLevels) {
    name_from(module, body, outermost(as_array(allowed)));
}

fn name_from(module: &Module, list: &mut Block, first_free: usize) {
    for stmt in list {
        if levels_of(stmt) == Some([false; 3]) {
            let chosen = choose(module, stmt, first_free);
            let [gang, worker, vector] = chosen;
            if let Op::Loop(it) = &mut stmt.op {
                match &mut it.sharing {
                    Sharing::OpenAcc(levels) | Sharing::Auto(levels) if chosen.contains(&true) => {
                        *levels = AccLevels { gang, worker, vector };
                    }
                    sharing => *sharing = Sharing::Sequential,
                }
            }
        }
        let innermost = levels_of(stmt).and_then(|levels| levels.iter().rposition(|&named| named));
        let first_free = innermost.map_or(first_free, |level| level + 1);
        stmt.blocks_mut().into_iter().for_each(|inner| name_from(module, inner, first_free));
    }
}

/// All the free levels that nothing inside names, or the first of them if a loop inside can use the others.
fn choose(module: &Module, stmt: &Stmt, first_free: usize) -> Levels {
    let mut end = 3;
    for block in stmt.blocks() {
        walk(block, &mut |inner| {
            let routine = inner.callee().and_then(|callee| module.functions[callee].routine);
            match levels_of(inner) {
                Some([false, false, false]) => end = end.min(first_free + 1),
                named => end = end.min(named.or(routine.map(as_array)).map_or(end, outermost)),
            }
        });
    }
    std::array::from_fn(|level| (first_free..end).contains(&level))
}
