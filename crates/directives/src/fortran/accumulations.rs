//! Finds the numbers that an OpenACC loop only updates.

use std::collections::BTreeSet;

use super::{Program, declarations, locality};
use crate::directive::{Association, Model};
use crate::unit::Unit;

pub fn find(unit: &mut Unit, program: &Program) {
    for index in unit.indices(Model::OpenAcc) {
        let directive = &unit.directives[index];
        if directive.association != Association::Loop || directive.is_concurrent {
            continue;
        }
        let accumulation = |name: &str| {
            let declaration = declarations::find(unit, program, program.extents[index].first, name)?;
            let is_number = !declaration.is_array && !declaration.is_derived && !declaration.has("pointer");
            let statements = unit.statements[directive.body.clone()].iter().map(|statement| &statement.text);
            let uses = statements.filter(|text| locality::mention_count(text, name) > 0);
            let mut operators = uses.map(|text| locality::update_operator(text, name));
            let operator = operators.next()??;
            (is_number && operators.all(|other| other == Some(operator))).then(|| (operator, name.to_owned()))
        };
        let names: BTreeSet<&str> = locality::assigned(unit, directive.body.clone()).collect();
        unit.directives[index].accumulated = names.into_iter().filter_map(accumulation).collect();
    }
}
