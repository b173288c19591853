//! The bounds of a combined construct's loops, which gfortran evaluates on the host.
//!
//! That is wrong where the device has other values. Separate directives have them evaluated in the region.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::classify::{self, last_name};
use super::declarations::{self, Symbols, SymbolsCache};
use super::{Item, Program};
use crate::directive::{Association, Model};
use crate::text::{self, leading_name, parenthesized};
use crate::unit::Unit;

const INQUIRIES: [&str; 4] = ["size", "lbound", "ubound", "len"];

pub fn evaluate_on_device(unit: &mut Unit, program: &Program) {
    for index in with_stale_bounds(unit, program) {
        let directive = &mut unit.directives[index];
        let loop_directive = directive.split_loop();
        directive.body_start.push(loop_directive);
    }
}

fn with_stale_bounds(unit: &Unit, program: &Program) -> Vec<usize> {
    let written = LazyCell::new(|| written_on_device(unit, program));
    let cache = SymbolsCache::default();
    let is_written = |n: usize, designator: &str| {
        let mut alike = written.get(last_name(designator)).into_iter().flatten();
        alike.any(|&(m, other)| {
            let (name, is_assigned) =
                (leading_name(other), classify::assignment(classify::action(&unit.statements[m].text)).is_some());
            (is_assigned || is_in_data_clause(unit, name))
                && !is_own(Symbols { unit, program, cache: &cache }, m, name)
                && is_same(unit, program, [(n, designator), (m, other)])
        })
    };
    let differs = |&index: &usize| {
        let directive = &unit.directives[index];
        let is_combined = directive.is_compute() && directive.association == Association::Loop && !directive.is_removed;
        let loops = &unit.statements[directive.body.clone()];
        let controls = loops.iter().take(directive.collapsed().min(directive.nested_loops.max(1)));
        let mut read = controls.flat_map(|it| bounds(&it.text)).flat_map(variables_read);
        is_combined
            && directive.model == Model::OpenAcc
            && read.any(|it| is_written(directive.body.start, it) || was_listed(unit, index, "present", it))
    };
    (0..unit.directives.len()).filter(differs).collect()
}

/// What the file's regions and routines assign, or its regions pass to subroutines. By its last name, and with its item.
fn written_on_device<'a>(unit: &'a Unit, program: &Program) -> BTreeMap<&'a str, Vec<(usize, &'a str)>> {
    let routines = Vec::from_iter((0..unit.scopes.len()).map(|scope| unit.is_device_routine(scope)));
    let targets = |(n, item): (usize, &Item)| {
        let is_in_region = item.construct.and_then(|innermost| unit.region(innermost)).is_some();
        let action = classify::action(&unit.statements[n].text);
        let targets = match classify::assignment(action) {
            Some((target, _)) if is_in_region || routines[item.scope] => vec![target],
            None if is_in_region && action.starts_with("call") => passed_variables(action),
            _ => Vec::new(),
        };
        targets.into_iter().map(move |target| (n, target))
    };
    let mut written = BTreeMap::<_, Vec<_>>::new();
    for (n, target) in program.items.iter().enumerate().flat_map(targets) {
        written.entry(last_name(target)).or_default().push((n, target));
    }
    written
}

/// Whether the variable is private to the region or the routine that holds item `n`.
fn is_own(symbols: Symbols, n: usize, name: &str) -> bool {
    let Symbols { unit, program, .. } = symbols;
    match program.items[n].construct.filter(|&innermost| unit.region(innermost).is_some()) {
        Some(innermost) => was_listed(unit, innermost, "private", name),
        None => declarations::is_local(symbols, n, name),
    }
}

/// Most sizes that a region passes on are in none, and so have the host's value.
fn is_in_data_clause(unit: &Unit, name: &str) -> bool {
    let clauses = unit.directives.iter().flat_map(|it| &it.written.clauses).map(|(clause, _)| clause);
    let with_data = clauses.filter(|it| ["copy", "create", "present"].iter().any(|part| it.name.contains(part)));
    with_data.flat_map(|it| it.list().1).any(|item| unit.same_name(leading_name(item), name))
}

/// Whether the user put the name in such a clause of the directive, or of one around it.
fn was_listed(unit: &Unit, index: usize, clause: &str, name: &str) -> bool {
    let clauses = [index].into_iter().chain(unit.ancestors(index)).flat_map(|n| &unit.directives[n].written.clauses);
    clauses.filter(|(it, _)| it.name == clause).flat_map(|(it, _)| it.list().1).any(|item| unit.same_name(item, name))
}

/// For two designators that end in one name. Procedures may know a structure by different names.
fn is_same(unit: &Unit, program: &Program, designators: [(usize, &str); 2]) -> bool {
    let [one, other] = designators.map(|(n, designator)| {
        let scope =
            || declarations::find(unit, program, n, leading_name(designator)).map(|it| program.items[it.item].scope);
        (text::split(designator, '%').len() == 1).then(scope)
    });
    one == other
}

/// The variables and their elements among a call's arguments.
fn passed_variables(call: &str) -> Vec<&str> {
    let arguments = call.find('(').and_then(|open| parenthesized(&call[open..])).map_or("", |(inside, _)| inside);
    let actuals =
        text::split(arguments, ',').into_iter().map(|it| classify::assignment(it).map_or(it, |(_, actual)| actual));
    actuals.filter(|it| *it == classify::designator(it) && !it.contains('%')).collect()
}

/// For each index of a `do` statement, what follows its `=`. A mask is evaluated on the device anyway.
fn bounds(statement: &str) -> Vec<&str> {
    let control =
        classify::loop_control(classify::split_construct_name(statement).1).map_or("", |(_, control)| control);
    let axes = classify::concurrent_header(control).map_or(vec![control], |(axes, _)| text::split(axes, ','));
    let sides = axes.into_iter().filter_map(|axis| axis.split_once('='));
    sides
        .filter(|(index, rest)| !rest.starts_with('=') && index.ends_with(text::is_name_character))
        .map(|(_, rest)| rest)
        .collect()
}

/// The designators whose values a loop's bounds need. Shapes are the same on both sides.
fn variables_read(bounds: &str) -> Vec<&str> {
    let (mut found, mut inquiry_end) = (Vec::new(), 0);
    for (offset, name) in text::names(bounds, true) {
        let after = &bounds[offset + name.len()..];
        match parenthesized(after) {
            Some((_, rest)) if INQUIRIES.contains(&name) => inquiry_end = inquiry_end.max(bounds.len() - rest.len()),
            _ if offset < inquiry_end => {}
            _ => found.push(classify::designator(&bounds[offset..])),
        }
    }
    found
}
