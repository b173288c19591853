//! The forms of loop constructs that GCC refuses, or shares out badly.

use crate::directive::{Clause, Directive};
use crate::unit::Unit;

/// Both `target loop` and NVIDIA's `bind(teams, parallel)` are Heddle's usual loop over the teams and their threads.
pub fn name_teams(unit: &mut Unit, index: usize) {
    let directive = &mut unit.directives[index];
    if directive.name == "target loop" {
        directive.name = "target teams loop".into();
    }
    let has_both = |it: &&mut Clause| it.list().1.join(",").eq_ignore_ascii_case("teams,parallel");
    if let Some(clause) = directive.clause_mut("bind").filter(has_both) {
        clause.argument = Some("teams".into());
        let at = clause.at;
        unit.extension(at, "`bind` takes one region; this loop is shared among teams and threads");
    }
}

/// Before version 14, GCC collapses no loops with code between them. In Fortran the inner indices stay private.
pub fn limit_collapse(unit: &mut Unit, index: usize) {
    let is_refused = unit.is_fortran() && unit.options.gcc_major < 14 && unit.region(index).is_some();
    let directive = &mut unit.directives[index];
    let (nested, asked) = (directive.nested_loops, directive.collapsed());
    let counts_all = ["ordered", "lastprivate", "linear"].iter().any(|it| directive.clause(it).is_some());
    if is_refused && !counts_all && asked != usize::MAX && (1..asked).contains(&nested) {
        let Some(clause) = directive.clause_mut("collapse") else { return };
        clause.argument = Some(nested.to_string());
        let at = clause.at;
        unit.warning(
            at,
            format!("collapsing loops with code between them needs GCC 14; this is taken for `collapse({nested})`"),
        );
    }
}

/// GCC shares such a loop among the threads too, which leaves none for the inner one. It becomes `distribute`.
pub fn leave_threads_to_inner(unit: &mut Unit, index: usize) {
    let directive = &unit.directives[index];
    let is_in_teams = directive.parent.is_some_and(|parent| unit.directives[parent].name.ends_with("teams"));
    if !(directive.name.ends_with("teams loop") || (directive.name == "loop" && is_in_teams)) {
        return;
    }
    let mut has_parallel = false;
    for inner in index + 1..unit.directives.len() {
        let directive = &unit.directives[inner];
        if directive.parent != Some(index) {
            continue;
        }
        if directive.name == "loop" && is_bound_to(directive, "parallel") {
            let message = "no `parallel` encloses this `loop bind(parallel)`; it is taken for `parallel loop`";
            unit.extension(directive.at, message);
            unit.directives[inner].take("bind");
            unit.directives[inner].name = "parallel loop".into();
        }
        has_parallel |= unit.directives[inner].name.starts_with("parallel");
    }
    let directive = &mut unit.directives[index];
    // `distribute` alone takes no reduction.
    if has_parallel && (directive.name != "loop" || directive.clause("reduction").is_none()) {
        directive.take("bind");
        directive.name = directive.name.replace("loop", "distribute");
    }
}

pub fn is_bound_to(directive: &Directive, region: &str) -> bool {
    let binding = directive.clause("bind").and_then(|clause| clause.argument.as_deref());
    binding.is_some_and(|it| it.eq_ignore_ascii_case(region))
}
