//! Keeps a reduction's initializer from reading `omp_orig` while another team merges its copy into it.
//!
//! Copies that are only bytes are merged once all teams have ended. For the others there is one team.

use heddle_analysis::survey::Surroundings;
use heddle_ir::{Function, Op, Operand, Reduction, Stmt};

pub fn run(function: &mut Function, around: Surroundings) {
    let merges = |teams: &Stmt| -> Vec<Stmt> {
        let eager = |it: &Reduction| {
            if let Reduction::Custom { merge, by_value: None } = it { merge.clone() } else { Vec::new() }
        };
        teams.reductions().iter().flat_map(eager).collect()
    };
    let is_in_question = |stmt: &Stmt| matches!(stmt.op, Op::Teams(_)) && !merges(stmt).is_empty();
    let Some(at) = function.stmts().iter().position(is_in_question) else { return };
    let (memory, teams) = (around.memory(function), &function.stmts()[at]);
    if memory.reads_what_is_written(teams.blocks()[0], &merges(teams))
        && let Some(Op::Teams(it)) = function.body.as_mut().map(|body| &mut body[at].op)
    {
        it.at_most = it.at_least.or(Some(Operand::i32(1)));
    }
}
