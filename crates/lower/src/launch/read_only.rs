//! Marks the loads from memory that nothing writes while the kernel runs.
//!
//! Those may go through the read-only cache, move freely, and be repeated by a group without a barrier.

use std::collections::BTreeSet;

use heddle_ir::{Ambient, Function, Op, walk_mut};

use crate::analysis::facts::{Facts, Survey};
use crate::analysis::memory::{Pointers, Root};

pub fn mark_loads(function: &mut Function, facts: &Facts, survey: &Survey) {
    // Such a kernel may read what the host or another kernel publishes meanwhile.
    if facts.orders_memory {
        return;
    }
    let pointers = Pointers::of(function, &survey.effects);
    let restricted: BTreeSet<_> = function.params.iter().filter(|param| param.restrict).map(|it| it.var).collect();
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        let Op::Load(access) = &mut stmt.op else { return };
        let root = pointers.root(stmt.args[0]);
        let is_users = match root {
            Root::Param(_) | Root::Global(_) => true,
            // Expansion writes contexts and private copies, unseen by the analysis.
            Root::Unknown => !facts.needs(Ambient::Context) && !pointers.has_escaped(Root::Fresh),
            Root::Object(_) | Root::Fresh => false,
        };
        let may_change =
            pointers.is_a_result(root) || pointers.may_change(root, access.class, |it| restricted.contains(&it));
        access.invariant |= is_users && !may_change && !access.volatile;
    });
}
