//! Levels of parallelism that contradict each other. NVIDIA's compilers settle these in silence, and GCC refuses them.

use crate::directive::{Association, Directive, LEVELS, Model};
use crate::unit::Unit;

pub fn settle(unit: &mut Unit, index: usize) {
    let directive = &unit.directives[index];
    if directive.association != Association::Loop || !directive.has_level() {
        return;
    }
    if directive.clause("seq").is_some() {
        unit.extension(directive.at, "`seq` contradicts this loop's level; it runs in order");
        return unit.directives[index].run_in_order();
    }
    // Heddle chooses the level of a loop that it proves parallel.
    if directive.clause("auto").is_some() {
        return unit.directives[index].clauses.retain(|clause| !LEVELS.contains(&&*clause.name));
    }
    let is_kernels = unit.region(index).is_some_and(|region| unit.directives[region].has_word("kernels"));
    for (level, name) in LEVELS.into_iter().enumerate() {
        let Some(at) = unit.directives[index].clause(name).map(|clause| clause.at) else { continue };
        let outer = unit.ancestors(index).find(|&outer| innermost(&unit.directives[outer]) >= Some(level));
        let is_allowed = unit.region(index).is_some() || routine_level(unit, index) <= level;
        let gives_way = |outer: &Directive| {
            is_kernels && level > 0 && outer.clause("gang").is_some() && innermost(outer) == Some(level)
        };
        match outer {
            None if is_allowed => continue,
            // In `kernels`, `gang vector` on each loop of a nest asks for a grid. The innermost loop is to get the lanes.
            Some(outer) if gives_way(&unit.directives[outer]) => drop(unit.directives[outer].take(name)),
            _ => drop(unit.directives[index].take(name)),
        }
        let holder = if outer.is_some() { "a loop around this one" } else { "the caller of this routine" };
        unit.extension(at, format!("`{name}` is taken by {holder}; only one of them gets it"));
    }
    if !unit.directives[index].has_level() && !is_kernels {
        unit.directives[index].run_in_order();
    }
}

fn innermost(directive: &Directive) -> Option<usize> {
    LEVELS.iter().rposition(|level| directive.clause(level).is_some())
}

/// The outermost level that the routine around a loop may use. It is 0 if no directive is known to say.
fn routine_level(unit: &Unit, index: usize) -> usize {
    let name = &unit.scopes[unit.directives[index].scope].name;
    let routines = unit.directives.iter().filter(|it| it.is(Model::OpenAcc, "routine"));
    // Overloads in C++ share a name.
    let levels = routines
        .filter(|it| unit.same_name(unit.routine_name(it), name))
        .map(|it| innermost(it).unwrap_or(LEVELS.len()));
    levels.min().filter(|_| !name.is_empty()).unwrap_or(0)
}
