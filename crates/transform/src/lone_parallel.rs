//! Spreads a `target parallel for` without `teams` over the whole device, where nothing can tell.

use heddle_analysis::freedom::Freedom;
use heddle_analysis::survey::Surroundings;
use heddle_ir::{Builder, Function, Op, Operand, Pure, Schedule, Sharing, Stmt, Teams};
use heddle_target::tuning::USUAL_BLOCK;

use crate::outer_reductions::interpose;

/// A team takes whole chunks, enough for a block of the usual size.
const CHUNKS_PER_TEAM: i64 = USUAL_BLOCK;

/// Needs the loads of unchanging memory to be marked.
pub fn spread(function: &mut Function, around: Surroundings) {
    let body = function.stmts();
    let Some(position) = Freedom::of(around, body).spreadable(around, body) else { return };
    let mut body = function.body.take().unwrap_or_default();
    let mut parallel = body.remove(position);
    // 0 leaves the number of teams free, though the host asks for one.
    let mut teams = Teams { at_most: Some(Operand::i32(0)), ..Teams::default() };
    // The threads of a scan exchange values, so none of a block may be left idle.
    if let (true, Op::Parallel(it)) = (around.facts(std::slice::from_ref(&parallel)).scans, &mut parallel.op) {
        it.num_threads = Some(Operand::i32(USUAL_BLOCK as i32));
        teams.thread_limit = it.num_threads;
    }
    for reduction in parallel.reductions_mut() {
        teams.reductions.push(interpose(function, reduction));
    }
    for list in parallel.blocks_mut() {
        let mut code = Builder::new(function);
        for mut stmt in std::mem::take(list) {
            if let Op::Loop(it) = &mut stmt.op
                && let Sharing::OpenMp(clauses) = &mut it.sharing
            {
                match clauses.workshare {
                    Some(Schedule::Chunks(size)) if size.as_int() != Some(1) => {
                        let size = code.binary(Pure::Max, size, Operand::i64(1));
                        let size = code.binary(Pure::Min, size, Operand::i64(i64::MAX / 4 / CHUNKS_PER_TEAM));
                        let share = code.binary(Pure::Mul, size, Operand::i64(CHUNKS_PER_TEAM));
                        clauses.distribute = Some(Schedule::Chunks(share));
                    }
                    Some(_) => (clauses.distribute, clauses.workshare) = (Some(Schedule::Any), Some(Schedule::Any)),
                    None => {}
                }
            }
            code.block.push(stmt);
        }
        *list = code.block;
    }
    let location = parallel.location;
    teams.body.push(parallel);
    body.insert(position, Stmt::new(Vec::new(), Op::Teams(Box::new(teams)), Vec::new(), location));
    function.body = Some(body);
}
