//! What OpenACC 3.3 has beyond GCC 12's OpenACC, other than data clauses.

mod devices;
mod gangs;
mod implied_reductions;
mod irregular;
mod levels;
mod loops;
mod private;
mod reductions;
mod routines;

use crate::directive::{Association, Model};
use crate::unit::Unit;

pub fn rewrite(unit: &mut Unit) {
    let indices = unit.indices(Model::OpenAcc);
    for &index in &indices {
        devices::select_clauses(unit, index);
        routines::bind(unit, index);
    }
    let mut each = |step| for_each(unit, &indices, step);
    each(check_placement);
    each(devices::call_library);
    each(devices::wait_for_queues);
    each(run_on_self);
    each(routines::drop_data);
    each(irregular::release);
    each(gangs::flatten);
    each(loops::simplify_clauses);
    each(levels::settle);
    each(implied_reductions::add);
    each(private::rewrite);
    reductions::rewrite(unit, &indices);
    for_each(unit, &indices, routines::disguise_in_pure);
}

fn for_each(unit: &mut Unit, indices: &[usize], step: fn(&mut Unit, usize)) {
    for &index in indices {
        if !unit.directives[index].is_removed {
            step(unit, index);
        }
    }
}

fn check_placement(unit: &mut Unit, index: usize) {
    let directive = &unit.directives[index];
    let (at, title) = (directive.at, directive.title());
    let region = directive.parent.and_then(|parent| unit.region(parent)).map(|n| unit.directives[n].title());
    let is_device_code = matches!(&*directive.name, "loop" | "atomic" | "cache" | "routine" | "declare");
    if directive.association != Association::Declaration && !unit.is_executable(directive.scope) {
        unit.error(at, format!("`{title}` is executable, so it must be among the statements of a procedure"));
    } else if let Some(region) = region.filter(|_| !is_device_code && directive.name != "data") {
        unit.error(at, format!("`{title}` cannot be inside `{region}`")).help("move it before or after the region");
    }
}

/// The thread that meets a region is the host's, so `self` is the opposite of `if`.
fn run_on_self(unit: &mut Unit, index: usize) {
    let is_fortran = unit.is_fortran();
    let directive = &mut unit.directives[index];
    if !directive.is_compute() {
        return;
    }
    let (not, and, always) = if is_fortran { (".not.", ".and.", ".true.") } else { ("!", "&&", "1") };
    for clause in directive.take("self") {
        let offloads = format!("{not}({})", clause.argument.as_deref().unwrap_or(always));
        match directive.clause_mut("if").and_then(|clause| clause.argument.as_mut()) {
            Some(condition) => *condition = format!("({condition}) {and} {offloads}"),
            None => directive.add("if", Some(offloads)),
        }
    }
}
