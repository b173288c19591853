//! Passes that rewrite constructs into simpler or faster ones, before any is expanded.

mod acc_levels;
pub mod array_reductions;
mod axis_order;
mod function_pointers;
pub mod lone_parallel;
pub mod outer_reductions;
mod schedules;
mod shared_state;
mod short_lived;
mod simd_safety;
mod single_exit;
mod unused_results;
pub mod wide_indices;

use heddle_ir::{Diagnostic, Module, Severity};

use crate::analysis::facts::Survey;
use crate::library::Library;

pub fn run(module: &mut Module, library: &Library) -> Vec<Diagnostic> {
    function_pointers::run(module, library);
    acc_levels::run(module);
    let mut serial = Vec::new();
    for function in module.functions.values_mut() {
        single_exit::run(function);
        unused_results::run(function);
        schedules::run(function);
        serial.extend(simd_safety::run(function));
        axis_order::run(function);
        array_reductions::update_in_place(function);
        outer_reductions::move_to_parallel(function);
        shared_state::move_to_memory(function);
    }
    let survey = Survey::of(module);
    short_lived::run(module, &survey);
    shared_state::carry_between_teams(module, &survey);
    let message = "simd loop runs in order: an iteration may use what another writes";
    serial.into_iter().map(|location| module.diagnostic(Severity::Remark, location, message)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files() {
        heddle_ir::filetest::run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes"), |pass, module| {
            let run: fn(&mut heddle_ir::Function) = match pass {
                "acc-levels" => {
                    acc_levels::run(module);
                    |_| {}
                }
                "axis-order" => axis_order::run,
                "reductions-to-parallel" => outer_reductions::move_to_parallel,
                "reductions-to-teams" => outer_reductions::move_to_teams,
                "share-in-memory" => shared_state::move_to_memory,
                "simd-safety" => |function| drop(simd_safety::run(function)),
                "wide-indices" => wide_indices::run,
                "update-in-place" => array_reductions::update_in_place,
                _ => panic!("no pass is called {pass}"),
            };
            module.functions.values_mut().for_each(run);
            String::new()
        });
    }
}
