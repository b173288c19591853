//! Whether a loop's reduction may deliver its result only as a construct around the loop ends.

use heddle_ir::analysis::assigned_vars;
use heddle_ir::{Local, Op, Operand, Parallel, Stmt, Target, Var, walk};

use crate::control::may_repeat;
use crate::facts::{Facts, is_among_teams};
use crate::freedom::Freedom;
use crate::memory::{Memory, Reference};

/// Whether the statement runs once at most, and the list looks at no memory afterwards.
pub fn is_final(list: &[Stmt], at: usize) -> bool {
    let is_blind = |stmt: &Stmt| matches!(stmt.op, Op::Pure(_) | Op::Label(_) | Op::Jump(_) | Op::Barrier);
    list[at + 1..].iter().all(is_blind) && !may_repeat(list)[at]
}

/// For a target of the worksharing loop at `at` in the construct's body.
pub fn may_wait_for_parallel(parallel: &Parallel, at: usize, target: Target) -> bool {
    let among_teams = parallel.body[at].as_loop().is_some_and(is_among_teams);
    let is_shared = match (target, target.address()) {
        (Target::Var(var), _) => {
            let is_only_use = mentions(&parallel.body, var) == 1 && mentions(&parallel.finish, var) == 0;
            return parallel.shared.contains(&Local::Var(var)) && is_only_use;
        }
        (_, Some(Operand::Object(object))) => parallel.shared.contains(&Local::Object(object)),
        (_, Some(Operand::Var(var))) => !among_teams && !assigned_vars(&parallel.body).contains(&var),
        _ => !among_teams,
    };
    is_shared && is_final(&parallel.body, at)
}

fn mentions(list: &[Stmt], var: Var) -> usize {
    let mut count = 0;
    walk(list, &mut |stmt| {
        let read = stmt.operands().into_iter().filter_map(|operand| operand.as_var());
        count += read.chain(stmt.results.iter().copied()).chain(stmt.target_vars()).filter(|it| *it == var).count();
    });
    count
}

/// A stage with `Teams`.
pub struct Stage<'a> {
    pub memory: Memory<'a>,
    pub freedom: Freedom,
    pub facts: Facts,
    /// The construct, and what follows it.
    pub from_teams: &'a [Stmt],
}

impl Stage<'_> {
    /// For the write that a reduction makes in the statement at `at` of the construct's body.
    ///
    /// Teams do not wait for each other. So unless there may be just one, or they order their accesses themselves,
    /// a valid program does not look at the result by another name.
    pub fn may_wait_for_teams(&self, at: usize, write: &Reference) -> bool {
        let (Op::Teams(teams), after) = (&self.from_teams[0].op, &self.from_teams[1..]) else { return false };
        let before = if may_repeat(&teams.body)[at] { &teams.body[..at] } else { &[] };
        let mut others = self.memory.references(&self.from_teams[0]);
        for list in [before, &teams.body[at + 1..], &teams.finish, after] {
            others.extend(self.memory.references_in(list));
        }
        let may_use_alias = self.freedom.may_have_one_team() || self.facts.orders_memory;
        !others.iter().any(|other| (may_use_alias || other.root == write.root) && self.memory.may_overlap(write, other))
    }
}
