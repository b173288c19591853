//! Spreads a `target parallel for` without `teams` over the whole device, where nothing can tell.
//!
//! That holds if the region is one worksharing loop whose threads neither ask who they are nor wait for each other.

use heddle_ir::{
    Builder, Function, Module, Op, Operand, Pure, Reduction, Schedule, Sharing, Stmt, Target, Teams, walk,
};

use super::outer_reductions::interpose;
use crate::analysis::facts::Survey;

/// A team takes whole chunks, enough for a block of the usual size.
const CHUNKS_PER_TEAM: i64 = 256;

/// Needs the loads of unchanging memory to be marked.
pub fn spread(function: &mut Function, module: &Module, survey: &Survey) {
    let body = function.body.as_deref().unwrap_or_default();
    let Some(position) = body.iter().position(Stmt::is_construct) else { return };
    let is_inert = |list: &[Stmt]| {
        let facts = survey.of_block(module, list);
        !(facts.reads || facts.effects || facts.constructs || facts.loops) && facts.ambients.is_empty()
    };
    let (before, after) = (&body[..position], &body[position + 1..]);
    let runs_once = after.iter().all(|stmt| stmt.targets().is_empty());
    if !(runs_once && is_inert(before) && is_inert(after) && may_spread(&body[position], module, survey)) {
        return;
    }
    let mut body = function.body.take().unwrap_or_default();
    let mut parallel = body.remove(position);
    // 0 leaves the number of teams free, though the host asks for one.
    let mut teams = Teams { at_most: Some(Operand::i32(0)), ..Teams::default() };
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

fn may_spread(construct: &Stmt, module: &Module, survey: &Survey) -> bool {
    let Op::Parallel(parallel) = &construct.op else { return false };
    let is_workshare = |stmt: &Stmt| matches!(&stmt.op, Op::Loop(it) if matches!(&it.sharing, Sharing::OpenMp(clauses) if clauses.workshare.is_some()));
    let (mut loops, mut can_tell) = (0, false);
    walk(std::slice::from_ref(construct), &mut |stmt| {
        loops += usize::from(is_workshare(stmt));
        can_tell |= match &stmt.op {
            Op::Ambient(_) => true,
            Op::Loop(it) => {
                matches!(&it.sharing, Sharing::OpenMp(clauses) if clauses.ordered || clauses.distribute.is_some())
            }
            _ => stmt.callee().is_some_and(|callee| survey.facts[callee].knows_its_place()),
        };
    });
    let facts = survey.of_stmt(module, construct);
    let is_plain = |reduction: &Reduction| {
        matches!(reduction, Reduction::Scalar { target: Target::Memory(_), .. } | Reduction::Array { .. })
    };
    loops == 1
        && parallel.body.iter().any(is_workshare)
        && parallel.num_threads.is_none()
        && parallel.shared.iter().all(|local| matches!(local, heddle_ir::Local::Var(_)))
        && parallel.reductions.iter().all(is_plain)
        && !(can_tell || facts.barrier || facts.spins || facts.orders_memory || facts.block_memory)
}
