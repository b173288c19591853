//! Chooses gang, worker and vector for the OpenACC loops that name no level.
//!
//! The outermost loop gets the gangs and the innermost the lanes, so that neighbouring lanes touch neighbouring
//! data. A short inner loop would idle most lanes, so it runs in order and leaves them to the loop around it.

use heddle_analysis::facts::is_short;
use heddle_ir::{AccLevels, Block, Loop, Module, Op, RegionKind, Sharing, Stmt, walk, walk_mut};

const ALL: AccLevels = AccLevels { gang: true, worker: true, vector: true };
const NONE: AccLevels = AccLevels { gang: false, worker: false, vector: false };

pub fn run(module: &mut Module) {
    let mut free: Vec<_> = module.functions.values().map(|function| function.routine.map(downwards)).collect();
    for region in &module.regions {
        for stage in &region.stages {
            free[stage.function.as_u32() as usize] = (region.kind != RegionKind::AccSerial).then_some(ALL);
        }
    }
    for (id, free) in module.functions.keys().zip(free) {
        let Some(mut body) = module.functions[id].body.take() else { continue };
        match free {
            Some(free) => assign(module, &mut body, free, true),
            None => walk_mut(&mut body, &mut |stmt| match &mut stmt.op {
                Op::Loop(it) if it.sharing == Sharing::OpenAcc(NONE) => it.sharing = Sharing::Sequential,
                _ => {}
            }),
        }
        module.functions[id].body = Some(body);
    }
}

/// A routine may use its own level and those below.
fn downwards(levels: AccLevels) -> AccLevels {
    let worker = levels.gang || levels.worker;
    AccLevels { gang: levels.gang, worker, vector: worker || levels.vector }
}

fn assign(module: &Module, block: &mut Block, free: AccLevels, outermost: bool) {
    for stmt in block {
        let (mut free, mut outermost) = (free, outermost);
        if let Op::Loop(it) = &mut stmt.op {
            if it.sharing == Sharing::OpenAcc(NONE) {
                let levels = choose(module, it, free, outermost);
                it.sharing = if levels == NONE { Sharing::Sequential } else { Sharing::OpenAcc(levels) };
            }
            if let Sharing::OpenAcc(taken) = it.sharing {
                let worker = free.worker && !taken.worker && !taken.vector;
                (free, outermost) = (AccLevels { gang: false, worker, vector: free.vector && !taken.vector }, false);
            }
        }
        stmt.blocks_mut().into_iter().for_each(|inner| assign(module, inner, free, outermost));
    }
}

fn choose(module: &Module, it: &Loop, free: AccLevels, outermost: bool) -> AccLevels {
    if !outermost && is_short(it) {
        return NONE;
    }
    let (named, unnamed_inside) = levels_inside(module, &it.body);
    let gang = free.gang && !named.gang;
    let worker = free.worker && !named.worker;
    let vector = free.vector && !named.vector;
    match unnamed_inside && vector {
        true if gang => AccLevels { gang, ..NONE },
        true => AccLevels { worker, ..NONE },
        // A gang loop around a named vector loop leaves the whole team to that loop.
        false => AccLevels { gang, worker: worker && (vector || !gang), vector },
    }
}

/// The levels that inner loops and routines leave no room for, and whether a loop there still wants one.
fn levels_inside(module: &Module, block: &[Stmt]) -> (AccLevels, bool) {
    let (mut named, mut unnamed) = (NONE, false);
    walk(block, &mut |stmt| {
        let levels = match &stmt.op {
            Op::Loop(it) => match it.sharing {
                Sharing::OpenAcc(NONE) => return unnamed |= !is_short(it),
                Sharing::OpenAcc(levels) => levels,
                _ => return,
            },
            _ => stmt.callee().and_then(|callee| module.functions[callee].routine).unwrap_or(NONE),
        };
        let levels = downwards(levels);
        named.gang |= levels.gang;
        named.worker |= levels.worker;
        named.vector |= levels.vector;
    });
    (named, unnamed)
}
