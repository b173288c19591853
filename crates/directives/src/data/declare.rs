//! The items of OpenACC's `declare` that GCC refuses. The plugin takes over the others from GCC's own clauses.

use super::item::Item;
use crate::directive::Code;
use crate::text;
use crate::unit::{ScopeKind, Unit};

pub fn rewrite(unit: &mut Unit, index: usize) {
    let mut directive = unit.directives[index].clone();
    let (language, is_fortran) = (unit.options.language, unit.is_fortran());
    let in_module = unit.scopes[directive.scope].kind == ScopeKind::Module;
    let declarations = declarations_around(unit, index);
    let mut equivalenced = Vec::new();
    for clause in &mut directive.clauses {
        // gfortran ignores it in a procedure. The host keeps its copy either way.
        if is_fortran && clause.name == "device_resident" {
            clause.name = "create".into();
        }
        let (modifiers, written) = clause.list();
        if modifiers.is_some_and(|it| !it.eq_ignore_ascii_case("readonly")) {
            unit.error(clause.at, format!("`{}` cannot have this modifier in `declare`", clause.name));
        }
        let mut kept = Vec::new();
        for &text in &written {
            let item = Item::read(text, language).filter(|item| !item.path.contains('%'));
            // The whole array includes the section. What a pointer of C points to has no whole.
            let Some(Item { variable, .. }) = item.filter(|_| is_fortran) else {
                kept.push(text.to_owned());
                continue;
            };
            if declarations.iter().any(|it| declares_constant(it, &variable)) {
                unit.extension(
                    clause.at,
                    format!("`{variable}` is a constant, which the device has without `declare`"),
                );
            } else if in_module
                && declarations.iter().any(|it| it.starts_with("equivalence(") && mentions(it, &variable))
            {
                equivalenced.push(format!("`{variable}`"));
                directive.after.push(Code::Statement(format!("integer :: heddle_declares_{variable}")));
                directive.after.push(Code::Statement(format!("public :: heddle_declares_{variable}")));
            } else {
                kept.push(if text.contains('(') { variable } else { text.to_owned() });
            }
        }
        if modifiers.is_some() || kept != written {
            clause.argument = Some(kept.join(", "));
        }
    }
    if !equivalenced.is_empty() {
        let names = equivalenced.join(", ");
        unit.extension(directive.at, format!("`declare` applies to all that an `equivalence` joins with {names}"));
    }
    let count = directive.clauses.len();
    directive.clauses.retain(|clause| clause.argument.as_ref().is_none_or(|it| !it.is_empty()));
    directive.is_removed = count > 0 && directive.clauses.is_empty();
    unit.directives[index] = directive;
}

/// The statements around the directive that belong to its scope.
fn declarations_around(unit: &Unit, index: usize) -> Vec<String> {
    let position = unit.directives[index].body.start.min(unit.statements.len());
    let is_boundary = |text: &str| {
        ["contains", "endmodule", "endprogram", "end"]
            .iter()
            .any(|word| text == *word || word.len() > 8 && text.starts_with(word))
    };
    let is_end_of_procedure = |text: &str| text.starts_with("endsubroutine") || text.starts_with("endfunction");
    let (before, after) = unit.statements.split_at(position);
    let within = |it: &&crate::unit::Statement| !is_boundary(&it.text) && !is_end_of_procedure(&it.text);
    let own = before.iter().rev().take_while(within).chain(after.iter().take_while(within));
    own.filter(|_| unit.is_fortran()).map(|statement| statement.text.clone()).collect()
}

fn mentions(statement: &str, name: &str) -> bool {
    text::names(statement, true).any(|(_, word)| word == name)
}

fn declares_constant(statement: &str, name: &str) -> bool {
    let list = match statement.split_once("::") {
        Some((attributes, list)) => text::split(attributes, ',').contains(&"parameter").then_some(list),
        None => statement.strip_prefix("parameter").and_then(text::parenthesized).map(|(list, _)| list),
    };
    list.is_some_and(|list| text::split(list, ',').iter().any(|entity| text::leading_name(entity) == name))
}
