//! The statements that Fortran's data directives need away from their own places.

use super::classify::{self, Kind};
use super::{Program, declarations};
use crate::data::DUMMY;
use crate::directive::{Clause, Code, Directive, Model};
use crate::text::{self, leading_name};
use crate::unit::{ScopeKind, Unit};

/// A `block` that declared the dummy would hide implicit interfaces from the body of the construct.
pub fn import_dummy(unit: &Unit, program: &mut Program) {
    for item in program.items.iter_mut().filter(|item| matches!(item.kind, Kind::BeginScope { .. })) {
        if unit.directives.iter().any(|it| it.scope == item.scope && crate::data::imports_dummy(unit, it)) {
            item.after.insert(0, Code::Statement(format!("use heddle_marks, only: {DUMMY}")));
        }
    }
}

/// What `declare` says of data that the procedure does not own becomes a `data` directive before its first executable
/// statement, which lasts until it returns. gfortran refuses much of that, such as sections and assumed shapes.
pub fn start_declared_data(unit: &mut Unit, program: &mut Program) {
    for index in unit.indices(Model::OpenAcc) {
        let (directive, extent) = (unit.directives[index].clone(), program.extents[index].clone());
        let scope = &unit.scopes[directive.scope];
        let is_for_host = scope.kind == ScopeKind::Procedure && !unit.is_device_routine(directive.scope);
        if directive.name != "declare" || !is_for_host || scope.is_pure {
            continue;
        }
        let Some(first) = first_executable(unit, program, extent.first) else { continue };
        let is_foreign = |clause: &Clause, item: &str| {
            let name = leading_name(item).to_ascii_lowercase();
            let is_mapped = !item.starts_with('/') && !matches!(&*clause.name, "link" | "device_resident");
            let is_there = matches!(&*clause.name, "present" | "deviceptr");
            is_mapped && (is_there || item.contains('%') || is_argument(unit, program, directive.scope, &name))
        };
        let foreign = directive.with_items(is_foreign);
        if foreign.is_empty() {
            continue;
        }
        let own = directive.with_items(|clause, item| !is_foreign(clause, item));
        // The earlier of two directives at one statement is written first, so the old one moves.
        let moved = &mut unit.directives[index];
        (moved.name, moved.clauses) = ("data".into(), foreign);
        (program.extents[index].first, program.extents[index].last) = (first, first);
        if !own.is_empty() {
            unit.directives.push(Directive { clauses: own, ..directive });
            program.extents.push(super::Extent { written: None, ..extent });
        }
    }
}

/// An allocatable one may be allocated later, which GCC's clause allows for.
fn is_argument(unit: &Unit, program: &Program, scope: usize, name: &str) -> bool {
    let Some(header) = declarations::header(program, scope) else { return false };
    let end = program.items.iter().rposition(|item| item.scope == scope).unwrap_or(header);
    let is_allocatable = declarations::find(unit, program, end, name).is_some_and(|it| it.has("allocatable"));
    unit.mentions(header..header + 1, name).next().is_some() && !is_allocatable
}

/// `None` if `entry` statements give the procedure other starts.
fn first_executable(unit: &Unit, program: &Program, from: usize) -> Option<usize> {
    let scope = program.items[from].scope;
    let mut own = (0..program.items.len()).filter(|&n| program.items[n].scope == scope);
    let is_entry = |n: usize| program.items[n].kind == Kind::Other && unit.statements[n].text.starts_with("entry");
    if own.clone().any(is_entry) {
        return None;
    }
    own.find(|&n| n >= from && !is_specification(unit, program, n))
}

fn is_specification(unit: &Unit, program: &Program, n: usize) -> bool {
    const STATEMENTS: &str = "integer real complex logical character double byte type class procedure dimension \
        codimension allocatable pointer target save intent value common parameter equivalence external intrinsic \
        namelist optional volatile asynchronous contiguous bind data format enum endenum sequence private moduleprocedure";
    const DIRECTIVES: &str = "declare routine threadprivate requires assumes";
    let (item, statement) = (&program.items[n], &unit.statements[n].text);
    let starts = |text: &str, words: &str| words.split_whitespace().any(|word| text.starts_with(word));
    match item.kind {
        _ if item.model.is_some() => starts(&text::squeeze(&item.text.string), DIRECTIVES),
        Kind::Preamble | Kind::BeginInterface | Kind::EndInterface | Kind::EndType => true,
        Kind::Other => classify::split_construct_name(statement).0.is_none() && starts(statement, STATEMENTS),
        // A statement function.
        Kind::Assignment => {
            let target = classify::designator(statement);
            target.ends_with(')')
                && !target.contains([':', '%'])
                && declarations::find(unit, program, n, leading_name(target)).is_some_and(|it| !it.is_array)
        }
        _ => false,
    }
}
