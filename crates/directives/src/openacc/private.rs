//! `private` and `firstprivate`: sections, and names that are listed twice.

use crate::Language;
use crate::directive::{Association, Code};
use crate::text::{self, leading_name};
use crate::unit::Unit;

pub fn rewrite(unit: &mut Unit, index: usize) {
    let mut clauses = unit.directives[index].clauses.clone();
    let mut listed: Vec<String> = unit.directives[index].reduced_items().map(str::to_owned).collect();
    for kind in ["firstprivate", "private"] {
        for clause in clauses.iter_mut().filter(|clause| clause.name == kind) {
            let written: Vec<String> = text::split(clause.argument.as_deref().unwrap_or_default(), ',')
                .into_iter()
                .map(str::to_owned)
                .collect();
            let mut items = Vec::new();
            for item in &written {
                let name = leading_name(item);
                if !name.is_empty() && listed.iter().any(|other| unit.same_name(other, name)) {
                    unit.extension(clause.at, format!("`{name}` is listed more than once; it gets one copy"));
                    continue;
                }
                listed.extend((name == item).then(|| name.to_owned()));
                items.push(match item[name.len()..].trim_start().chars().next() {
                    // A copy of the whole array holds the section.
                    Some('(') if unit.is_fortran() && !item.contains('%') => name.to_owned(),
                    Some('[') if !unit.is_fortran() => copy_section(unit, index, item, kind == "firstprivate"),
                    _ => item.clone(),
                });
            }
            if items != written {
                clause.argument = Some(items.join(", "));
            }
        }
    }
    clauses.retain(|clause| clause.argument.as_deref() != Some(""));
    unit.directives[index].clauses = clauses;
}

/// Declares an array that GCC can privatize, and a pointer into it that hides the variable. Returns the array's name.
fn copy_section(unit: &mut Unit, index: usize, item: &str, is_initialized: bool) -> String {
    let name = leading_name(item);
    let (first, count) = text::first_element(item);
    let (copy, position) = (format!("__heddle_copy_{name}"), format!("__heddle_position_{name}"));
    let mut before = vec![
        format!("char {copy}[({count}) * sizeof {first}] __attribute__((aligned(__alignof__({first}))));"),
        format!("const long {position} = (const char *) &{first} - (const char *) &{name}[0];"),
        format!("typedef __typeof__(&{name}[0]) __heddle_type_{name};"),
    ];
    before.extend(is_initialized.then(|| format!("__builtin_memcpy({copy}, &{first}, sizeof {copy});")));
    if text::nesting(item).filter(|&(_, character, depth)| character == '[' && depth == 0).count() > 1 {
        let is_cxx = unit.options.language == Language::Cxx;
        let (assertion, is_same) =
            if is_cxx { ("static_assert", "__is_same") } else { ("_Static_assert", "__builtin_types_compatible_p") };
        before.push(format!(
            "{assertion}(!{is_same}(__typeof__({name}[0]), __typeof__(&{name}[0][0])), \"a private section must be contiguous\");"
        ));
    }
    let pointer =
        Code::Statement(format!("__heddle_type_{name} {name} = (__heddle_type_{name}) ({copy} - {position});"));
    let directive = &mut unit.directives[index];
    directive.before.extend(before.into_iter().map(Code::Statement));
    if directive.association == Association::Loop { &mut directive.iteration_start } else { &mut directive.body_start }
        .push(pointer);
    copy
}
