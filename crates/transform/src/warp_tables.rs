//! Gives a reduced array of reals one copy for each warp, in place of one for each thread.
//!
//! Atomics would add in another order on each run. So an iteration only notes its updates, and at its end the lanes
//! of the warp make them in their own order.

use heddle_analysis::control::may_repeat;
use heddle_analysis::facts::{array_bytes, is_among_teams, is_ordered_array};
use heddle_analysis::freedom::Freedom;
use heddle_analysis::memory::Memory;
use heddle_analysis::origins::Root;
use heddle_analysis::survey::Surroundings;
use heddle_analysis::updates::updates;
use heddle_ir::{
    Builder, Combiner, Function, Loop, Op, Operand, Pure, Reduction, RegionKind, Schedule, Sharing, Stmt, Teams, Type,
    Var, any_stmt,
};
use heddle_target::WARP;
use heddle_target::tuning::{MOST_NOTED_UPDATES, USUAL_BLOCK, WARP_TABLE_BYTES};

use crate::update_in_place::drop_one_copy;

pub fn run(function: &mut Function, around: Surroundings) {
    if function.stmts().iter().any(|stmt| is_teams(stmt) && stmt.reductions().iter().any(is_ordered_array))
        && let Some(changed) = with_warp_tables(function.clone(), around)
    {
        *function = changed;
    }
}

fn is_teams(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Teams(_))
}

fn with_warp_tables(mut function: Function, around: Surroundings) -> Option<Function> {
    while drop_one_copy(&mut function, around, |stmt, it| !is_teams(stmt) && is_ordered_array(it)) {}
    let position = function.stmts().iter().position(is_teams)?;
    let (memory, facts) = (around.memory(&function), around.facts(function.stmts()));
    let freedom = Freedom::of(around, function.stmts());
    let mut tables = Vec::new();
    for reduction in function.stmts()[position].reductions().iter().filter(|it| is_ordered_array(it)) {
        let Reduction::Array { combiner, element, private, .. } = *reduction else { continue };
        // Only the atomics that have replaced the threads' updates are left.
        updates(&memory, &function, private, element, combiner.operations()?.1?).filter(Vec::is_empty)?;
        tables.push((private, combiner));
    }
    let mut body = function.body.take()?;
    let is_update = |stmt: &Stmt| table_of(&memory, &tables, stmt).is_some();
    let Op::Teams(teams) = &mut body[position].op else { return None };
    let is_plain = !(facts.asks || facts.barrier || facts.spins || facts.simd || facts.scans);
    let it = only_shared_loop(teams, around).filter(|it| is_plain && freedom.is_concurrent(it))?;
    let count = it.body.iter().zip(may_repeat(&it.body)).filter(|(stmt, repeats)| is_update(stmt) && !repeats).count();
    if !(1..=MOST_NOTED_UPDATES).contains(&count) || it.body.iter().filter(|it| is_update(it)).count() != count {
        return None;
    }
    defer_updates(&mut Builder::new(&mut function), it, &memory, &tables);
    if any_stmt(&teams.body, is_update) {
        return None;
    }
    if around.region?.kind == RegionKind::Target {
        teams.thread_limit.get_or_insert(Operand::i32(USUAL_BLOCK as i32));
    }
    let mut before = Builder::new(&mut function);
    for reduction in teams.reductions.iter_mut().filter(|it| is_ordered_array(it)) {
        let is_large = array_bytes(reduction).is_some_and(|bytes| bytes * tables.len() as u64 > WARP_TABLE_BYTES);
        let Reduction::Array { per_warp, count, .. } = reduction else { continue };
        *per_warp = true;
        // A constant size would be reserved on the stack of every thread, and not of the team's leader alone.
        if is_large {
            *count = before.variable(*count).into();
        }
    }
    body.splice(position..position, before.block);
    function.body = Some(body);
    Some(function)
}

/// The loop, if it is all that the construct shares out, and whole warps take part in it.
fn only_shared_loop<'a>(teams: &'a mut Teams, around: Surroundings) -> Option<&'a mut Loop> {
    let is_whole = |size: Option<Operand>| {
        let is_whole = |size: i128| (1..=USUAL_BLOCK.into()).contains(&size) && size % i128::from(WARP) == 0;
        size.is_none_or(|size| size.as_int().is_some_and(is_whole))
    };
    let is_limited = around.region.is_some_and(|it| it.kind == RegionKind::Target && it.sizes.workers != 0);
    let construct = only_construct(&mut teams.body).filter(|_| is_whole(teams.thread_limit) && !is_limited)?;
    let stmt = match construct {
        Stmt { op: Op::Parallel(it), .. } => is_whole(it.num_threads).then(|| only_construct(&mut it.body))??,
        stmt => stmt,
    };
    let Op::Loop(it) = &mut stmt.op else { return None };
    let has_threads = match &it.sharing {
        Sharing::OpenMp(clauses) => clauses.workshare == Some(Schedule::Any),
        Sharing::OpenAcc(levels) => levels.vector,
        Sharing::Auto(_) | Sharing::Sequential => false,
    };
    let inside = around.facts(&it.body);
    (has_threads && is_among_teams(it) && !inside.has_block() && !inside.team_loop).then_some(it)
}

fn only_construct(list: &mut [Stmt]) -> Option<&mut Stmt> {
    let mut constructs = list.iter_mut().filter(|stmt| stmt.is_construct());
    constructs.next().filter(|_| constructs.next().is_none())
}

fn table_of(memory: &Memory, tables: &[(Var, Combiner)], stmt: &Stmt) -> Option<(Var, Combiner)> {
    let root = matches!(stmt.op, Op::Atomic(..)).then(|| memory.root(stmt.args[0]))?;
    tables.iter().copied().find(|&(copy, _)| root == Root::Stack(copy))
}

fn defer_updates(out: &mut Builder, it: &mut Loop, memory: &Memory, tables: &[(Var, Combiner)]) {
    let (mut resets, mut deferred) = (Vec::new(), Vec::new());
    for stmt in std::mem::take(&mut it.body) {
        let Some((copy, combiner)) = table_of(memory, tables, &stmt) else {
            out.block.push(stmt);
            continue;
        };
        out.location = stmt.location;
        let [address, start] = [stmt.args[0], copy.into()].map(|it| out.convert(it, Type::I64, false));
        let offset = out.binary(Pure::Sub, address, start);
        let [offset, value] = [offset, stmt.args[1]].map(|it| out.variable(it));
        let nothing = [(offset, Operand::i64(-1)), (value, Operand::Const(out.function.vars[value].ty, 0))];
        resets.extend(nothing.map(|(var, it)| Stmt::new(vec![var], Op::Pure(Pure::Move), vec![it], stmt.location)));
        let args = vec![copy.into(), offset.into(), value.into()];
        deferred.push(Stmt::new(Vec::new(), Op::Accumulate(combiner), args, stmt.location));
    }
    it.body = [resets, std::mem::take(&mut out.block), deferred].concat();
}
