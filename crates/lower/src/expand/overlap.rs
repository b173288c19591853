//! Starts several iterations of a loop together, so that their loads are in flight at once.

use std::collections::BTreeSet;

use heddle_analysis::freedom::may_load_early;
use heddle_ir::{Block, Op, Operand, Stmt, Var};
use heddle_target::tuning::MOST_EARLY_LOADS;

use super::Expander;

/// An iteration's code in two parts.
#[derive(Default)]
pub(super) struct Parts {
    early: Block,
    late: Block,
}

impl Expander<'_, '_> {
    /// `given` are the variables that are set for each iteration.
    pub(super) fn split_body(&self, body: &[Stmt], given: &[Var], is_interleaved: bool) -> Parts {
        let mut parts = Parts::default();
        let mut assigned = BTreeSet::new();
        let reassigned: BTreeSet<_> =
            body.iter().flat_map(|stmt| &stmt.results).filter(|var| !assigned.insert(**var)).collect();
        let is_worthwhile =
            is_interleaved && self.function.kernel.is_some() && body.iter().any(|it| matches!(it.op, Op::Store(_)));
        if !is_worthwhile || given.iter().any(|var| assigned.contains(var)) {
            return Parts { early: Block::new(), late: body.to_vec() };
        }
        let (mut ready, mut read_late) = (BTreeSet::new(), BTreeSet::new());
        let (mut is_straight, mut has_stored, mut loads) = (true, false, 0);
        for stmt in body {
            let is_ready =
                |operand: &Operand| operand.as_var().is_none_or(|var| !assigned.contains(&var) || ready.contains(&var));
            let is_own = |var: &Var| !reassigned.contains(var) && !read_late.contains(var);
            let may_move = match stmt.op {
                Op::Pure(_) => !has_stored,
                Op::Load(_) => {
                    loads += 1;
                    may_load_early(self.analysis(), stmt) && !has_stored && loads <= MOST_EARLY_LOADS
                }
                Op::Store(access) => {
                    (has_stored, is_straight) = (true, is_straight && !access.volatile);
                    false
                }
                _ => {
                    is_straight = false;
                    false
                }
            };
            if is_straight && may_move && stmt.args.iter().all(is_ready) && stmt.results.iter().all(is_own) {
                ready.extend(stmt.results.iter().copied());
                parts.early.push(stmt.clone());
            } else {
                read_late.extend(stmt.args.iter().filter_map(|operand| operand.as_var()));
                parts.late.push(stmt.clone());
            }
        }
        parts
    }

    /// Runs `count` iterations, each of which `begin` sets up by assigning the `given` variables.
    pub(super) fn overlapped(
        &mut self,
        parts: &Parts,
        given: &[Var],
        count: i64,
        mut begin: impl FnMut(&mut Self, i64),
    ) {
        let kept: Vec<_> = given.iter().chain(parts.early.iter().flat_map(|stmt| &stmt.results)).copied().collect();
        let start = |number: i64| -> Vec<Var> {
            begin(self, number);
            self.repeat(&parts.early);
            kept.iter().map(|var| self.variable((*var).into())).collect()
        };
        for saved in (0..count).map(start).collect::<Vec<_>>() {
            kept.iter().zip(saved).for_each(|(var, copy)| self.assign(*var, copy));
            self.repeat(&parts.late);
        }
    }
}
