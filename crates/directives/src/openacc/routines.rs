//! `routine`, and the directives in a routine's body.

use crate::unit::Unit;

pub fn declare(unit: &mut Unit, index: usize) {
    if unit.directives[index].name != "routine" {
        return;
    }
    let name = unit.routine_name(&unit.directives[index]).to_owned();
    for clause in unit.directives[index].take("bind") {
        unit.needs.bindings.push((name.clone(), clause.argument.unwrap_or_default()));
        unit.error(clause.at, "`bind` is not supported");
    }
}

/// On the device there is only one memory, so a `data` construct has nothing to do there.
pub fn drop_data(unit: &mut Unit, index: usize) {
    let directive = &unit.directives[index];
    let in_region = directive.parent.and_then(|parent| unit.region(parent)).is_some();
    if directive.name == "data" && (in_region || unit.is_device_routine(directive.scope)) {
        unit.extension(directive.at, "`acc data` may not be in device code; it has no effect here");
        unit.directives[index].is_removed = true;
    }
}
