//! What the offloading of OpenMP 5.2 has beyond GCC 12's, other than data clauses.

mod loop_reductions;
mod loops;
mod selectors;

pub use self::selectors::kind_for_gcc;
use crate::directive::{Clause, Directive, Model};
use crate::text;
use crate::unit::Unit;

/// As in the plugin's `host_regions.cc`.
const ANCESTOR_DEVICE: &str = "2128477697";

pub fn rewrite(unit: &mut Unit) {
    for index in unit.indices(Model::OpenMp) {
        number_initial_device(unit, index);
        loops::name_teams(unit, index);
        loops::limit_collapse(unit, index);
        loops::leave_threads_to_inner(unit, index);
        loop_reductions::rewrite(unit, index);
        match &*unit.directives[index].name {
            "requires" => require(unit, index),
            "declare target" | "begin declare target" => declare_target(unit, index),
            "declare variant" | "begin declare variant" | "metadirective" | "begin metadirective" => {
                selectors::rewrite(unit, index);
            }
            "target" if has_ancestor(&unit.directives[index]) => reverse_offload(unit, index),
            _ => drop_predefined_allocators(unit, index),
        }
    }
}

/// GCC does not see these requirements, since its libgomp would hide the devices of a program that has them.
fn require(unit: &mut Unit, index: usize) {
    let directive = &mut unit.directives[index];
    let count = directive.clauses.len();
    for name in ["unified_shared_memory", "unified_address", "self_maps"] {
        unit.needs.unified_memory |= !directive.take(name).is_empty();
    }
    directive.take("reverse_offload");
    directive.is_removed = count > 0 && directive.clauses.is_empty();
}

/// `omp_initial_device` is -1, which GCC 12 passes on as its own number for the default device. Its host is -2.
fn number_initial_device(unit: &mut Unit, index: usize) {
    let (is_fortran, is_old) = (unit.is_fortran(), unit.options.gcc_major < 13);
    let Some(clause) = unit.directives[index].clause_mut("device").filter(|_| is_old) else { return };
    let (None, number) = text::split_modifiers(clause.argument.as_deref().unwrap_or_default()) else { return };
    // Only these can be evaluated twice.
    if number == text::leading_name(number) && !number.starts_with(|it: char| it.is_ascii_digit()) {
        clause.argument = Some(match is_fortran {
            true => format!("merge(-2, int({number}), {number} == -1)"),
            false => format!("(int) {number} == -1 ? -2 : {number}"),
        });
    }
}

/// A region may use these allocators anyway, and most GCCs do not know the clause.
fn drop_predefined_allocators(unit: &mut Unit, index: usize) {
    let is_predefined = |name: &&str| {
        name.to_ascii_lowercase().starts_with("omp_") && name.to_ascii_lowercase().ends_with("_mem_alloc")
    };
    unit.directives[index]
        .clauses
        .retain(|clause| clause.name != "uses_allocators" || !clause.list().1.iter().all(is_predefined));
}

fn has_ancestor(directive: &Directive) -> bool {
    let modifier = directive.clause("device").and_then(|device| device.list().0);
    modifier.is_some_and(|it| it.trim().eq_ignore_ascii_case("ancestor"))
}

/// GCC 12 refuses `ancestor`, so a device number stands for it.
fn reverse_offload(unit: &mut Unit, index: usize) {
    let device = unit.directives[index].take("device").remove(0);
    if device.list().1.iter().any(|it| it.trim().parse::<i64>().is_ok_and(|number| number != 1)) {
        unit.error(device.at, "the only ancestor is 1, the host");
    }
    let is_allowed = |it: &&Clause| ["map", "defaultmap", "private", "firstprivate"].contains(&&*it.name);
    if let Some(other) = unit.directives[index].clauses.iter().find(|it| !is_allowed(it)).cloned() {
        unit.error(other.at, format!("`{}` is not allowed with `device(ancestor: 1)`", other.name));
    }
    unit.directives[index].add("device", Some(ANCESTOR_DEVICE.into()));
}

pub fn runs_on_host(directive: &Directive) -> bool {
    directive.clause("device").is_some_and(|it| it.argument.as_deref() == Some(ANCESTOR_DEVICE))
}

fn declare_target(unit: &mut Unit, index: usize) {
    let (is_fortran, gcc_major) = (unit.is_fortran(), unit.options.gcc_major);
    let directive = &mut unit.directives[index];
    // Any function of the device can be called through its address on the host.
    directive.take("indirect");
    if gcc_major >= 13 {
        return;
    }
    directive.clauses.iter_mut().filter(|clause| clause.name == "enter").for_each(|clause| clause.name = "to".into());
    let has_list = directive.argument.is_some() || ["to", "link"].iter().any(|it| directive.clause(it).is_some());
    if !has_list {
        // Both versions of the procedure are made, which is more than `device_type` asks.
        let is_for_host = directive.take("device_type").iter().any(|it| it.list().1[0].eq_ignore_ascii_case("host"));
        directive.is_removed = is_for_host && is_fortran;
        directive.name = "declare target".into();
    }
}
