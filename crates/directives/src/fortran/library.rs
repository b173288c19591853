//! What the run-time libraries of Fortran need beyond their modules.

use super::classify::{self, Kind};
use super::{Extent, Program};
use crate::directive::{Association, Code, Directive, Model};
use crate::source::{Line, Source};
use crate::text::{self, leading_name, parenthesized};
use crate::unit::Unit;

/// GCC 12's `omp_lib` lacks these, so a file that names one uses a module that has them all.
pub fn complete_omp_lib(unit: &Unit, program: &mut Program) {
    const NEWER: [&str; 6] = [
        "omp_initial_device",
        "omp_invalid_device",
        "omp_target_is_accessible",
        "omp_get_mapped_ptr",
        "omp_target_memcpy_async",
        "omp_target_memcpy_rect_async",
    ];
    let texts = || unit.statements.iter().map(|statement| &statement.text);
    let is_own = |name: &str| {
        texts().any(|text| text.contains(&format!("function{name}")) || text.contains(&format!("::{name}")))
    };
    if unit.options.gcc_major >= 13
        || !NEWER.iter().any(|name| texts().any(|it| it.contains(name)))
        || NEWER.into_iter().any(is_own)
    {
        return;
    }
    for (item, text) in program.items.iter_mut().zip(texts()).filter(|(item, _)| item.kind == Kind::Preamble) {
        let module = text.split_once("::").map_or(text.trim_start_matches("use"), |(_, module)| module);
        if leading_name(module) == "omp_lib" {
            item.replacement = Some(vec![Code::Statement(format!("use heddle_{module}"))]);
        }
    }
}

const USE_OPENACC: &str = "use openacc";

fn is_from_openacc_header(line: &Line) -> bool {
    line.file.ends_with("/openacc_lib.h\"") && !line.is_marker
}

/// GCC's `openacc_lib.h` is as incomplete as its module, so its text becomes a `use` of Heddle's module.
pub fn replace_openacc_header(source: &mut Source) {
    for line in source.lines.iter_mut().filter(|line| is_from_openacc_header(line)) {
        line.text = if line.number == 1 { format!("      {USE_OPENACC}") } else { String::new() };
    }
}

/// Moves that `use` to the start of its scope.
pub fn move_openacc_header(unit: &Unit, program: &mut Program) {
    for n in 0..program.items.len() {
        if !is_from_openacc_header(&unit.source.lines[unit.statements[n].at.line]) {
            continue;
        }
        let (scope, statement) = (program.items[n].scope, Code::Statement(USE_OPENACC.into()));
        program.items[n].replacement = Some(Vec::new());
        let Some(first) = program.items.iter_mut().find(|item| item.scope == scope) else { continue };
        if matches!(first.kind, Kind::BeginScope { .. }) {
            first.after.push(statement);
        } else {
            first
                .replacement
                .get_or_insert_with(|| vec![Code::Statement(first.text.string.clone())])
                .insert(0, statement);
        }
    }
}

/// Calls of `acc_attach` and its like become directives, since a procedure is not told where a pointer lies.
pub fn attach_by_directives(unit: &mut Unit, program: &mut Program) {
    for n in 0..program.items.len() {
        let Some(directive) = directive_for(unit, program, n) else { continue };
        program.items[n].replacement = Some(Vec::new());
        program.add(unit, directive, Extent { written: None, first: n, last: n, end_clauses: None });
    }
}

fn directive_for(unit: &Unit, program: &Program, n: usize) -> Option<Directive> {
    let (statement, item) = (&unit.statements[n], &program.items[n]);
    let action = classify::action(&statement.text);
    let call = action.strip_prefix("call").filter(|_| unit.options.openacc && item.label.is_none())?;
    let routine = leading_name(call);
    let (name, clause) = match routine.trim_end_matches("_async") {
        "acc_attach" => ("enter data", "attach"),
        "acc_detach" | "acc_detach_finalize" => ("exit data", "detach"),
        _ => return None,
    };
    let is_in_openmp = item.construct.is_some_and(|outer| unit.directives[outer].model == Model::OpenMp);
    if is_in_openmp || unit.scopes.iter().any(|scope| scope.name == routine) {
        return None;
    }
    let (arguments, _) = parenthesized(&call[routine.len()..])?;
    let (mut directive, mut arguments) =
        (Directive::new(Model::OpenAcc, name, Association::Standalone, statement.at), text::split(arguments, ','));
    arguments.sort_by_key(|argument| argument.starts_with("async") && classify::assignment(argument).is_some());
    for (clause, argument) in [clause, "async"].into_iter().zip(arguments) {
        directive.add(clause, Some(classify::assignment(argument).map_or(argument, |(_, value)| value).into()));
    }
    if routine.contains("finalize") {
        directive.add("finalize", None);
    }
    let guard = &statement.text[..statement.text.len() - action.len()];
    if !guard.is_empty() {
        directive.before.push(Code::Statement(format!("{guard} then")));
        directive.after.push(Code::Statement("end if".into()));
    }
    Some(directive)
}
