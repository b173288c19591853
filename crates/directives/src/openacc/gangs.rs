//! Gangs in several dimensions, which become one row.

use super::loops::take_argument;
use crate::directive::{Association, Directive, Model};
use crate::text;
use crate::unit::Unit;

/// The row has as many gangs as all dimensions together. The outermost gang loop is shared among them, so a gang loop
/// inside it has nothing left to share.
///
/// A gang routine cannot know that. Where a gang loop calls one, only the first dimension is kept.
pub fn flatten(unit: &mut Unit, index: usize) {
    let keeps_first = calls_gang_routine_in_gang_loop(unit, index);
    let is_spare = if keeps_first {
        is_beyond_first(&unit.directives[index])
    } else {
        unit.ancestors(index).any(|outer| is_beyond_first(&unit.directives[outer]))
    };
    let directive = &mut unit.directives[index];
    if let Some(sizes) = directive.clause_mut("num_gangs").and_then(|clause| clause.argument.as_mut())
        && let factors @ [first, _, ..] = &text::split(sizes, ',')[..]
    {
        *sizes = if keeps_first { (*first).to_owned() } else { format!("({})", factors.join(") * (")) };
    }
    if let Some(gang) = directive.clause_mut("gang") {
        take_argument(gang, |modifier| modifier == Some("dim"));
    }
    let is_loop = directive.association == Association::Loop;
    if is_loop && is_spare && !directive.take("gang").is_empty() && !directive.has_level() {
        directive.run_in_order();
    }
}

fn is_beyond_first(directive: &Directive) -> bool {
    let gangs = directive.written.clauses.iter().filter(|(clause, _)| clause.name == "gang");
    let mut dimensions = gangs.filter_map(|(clause, _)| take_argument(&mut clause.clone(), |it| it == Some("dim")));
    dimensions.any(|dimension| dimension != "1")
}

/// Asks about the region or the routine that holds the directive.
fn calls_gang_routine_in_gang_loop(unit: &Unit, index: usize) -> bool {
    let home = |n: usize| (unit.directives[n].scope, unit.region(n));
    let is_gang_routine = |it: &&Directive| it.is(Model::OpenAcc, "routine") && it.clause("gang").is_some();
    let calls_one = |outer: &Directive| {
        let names = unit.directives.iter().filter(is_gang_routine).map(|routine| unit.routine_name(routine));
        // Fortran's statements have lost their blanks.
        let mut words = names.flat_map(|name| [name.to_owned(), format!("call{name}")]);
        words.any(|word| unit.mentions(outer.body.clone(), &word).next().is_some())
    };
    let is_concerned =
        unit.directives[index].clauses.iter().any(|clause| matches!(&*clause.name, "gang" | "num_gangs"));
    let mut directives = unit.directives.iter().enumerate();
    is_concerned && directives.any(|(n, it)| is_beyond_first(it) && home(n) == home(index) && calls_one(it))
}
