//! The passes, in the order in which they run.

use heddle_autopar as autopar;
use heddle_lower::Launches;
use heddle_transform::*;
use heddle_tune::{
    align_accesses, count_bits, expand_copies, inline_in_versions, read_only_calls, registers, share_addresses,
    unroll_strided,
};

use crate::compilation::Compilation;
use crate::pass::Run::{Functions, Module, Stages};
use crate::pass::{Pass, optional, required};

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    optional("simplify", Module(|it| heddle_simplify::simplify(it.module_mut()))),
    optional("devirtualize", Module(Compilation::devirtualize)),

    // Loops and their dependences.
    required("order-array-assignments", Module(|it| it.rewrite(autopar::order_array_assignments))),
    optional("spread-array-statements", Module(|it| it.rewrite(autopar::spread_array_statements))),
    optional("fuse", Module(|it| it.fuses = true)),
    optional("parallelize", Module(Compilation::parallelize)),
    required("order-gang-loops", Module(|it| it.rewrite(autopar::order_gang_loops))),
    optional("split-chunks", Module(|it| it.rewrite(autopar::split_chunks))),
    optional("collapse", Module(|it| it.rewrite(autopar::collapse))),
    required("serialize", Module(|it| autopar::serialize(it.module_mut()))),

    // Constructs.
    required("add-initializer", Module(Compilation::add_initializer)),
    required("bind", Module(Compilation::bind)),
    required("acc-levels", Module(|it| acc_levels::run(it.module_mut()))),
    required("omp-levels", Module(Compilation::choose_omp_levels)),
    required("single-exit", Functions(|function, _| single_exit::run(function))),
    optional("unused-results", Functions(|function, _| unused_results::run(function))),
    optional("free-schedules", Stages(|function, it| schedules::run(function, it.around))),
    optional("axis-order", Functions(|function, it| axis_order::run(function, it.around))),
    optional("update-in-place", Functions(|function, it| update_in_place::within_teams(function, it.around))),
    optional("reduce-in-parallel", Functions(|function, _| outer_reductions::move_to_parallel(function))),
    optional("share-columns", Stages(|function, it| share_columns::run(function, it.around))),
    required("share-in-memory", Functions(|function, _| shared_state::move_to_memory(function))),
    required("carry-between-teams", Module(|it| it.rewrite(shared_state::carry_between_teams))),

    // Launches.
    required("plan-launches", Module(|it| it.launches.plan(&mut it.module))),
    optional("team-arrays", Module(|it| it.launches.allow_team_arrays_on_stack())),
    optional("hoist-arguments", Module(|it| it.plan(Launches::hoist_arguments))),
    optional("bypass-heap", Module(|it| it.rewrite(short_lived::run))),
    optional("decide-on-host", Module(|it| it.launches.decide_on_host(&it.module))),
    required("order-initializers", Stages(|function, it| initializers::run(function, it.around))),
    optional("version-by-aliasing", Module(|it| it.plan(Launches::version_by_aliasing))),
    optional("remove-barriers", Stages(|function, it| barriers::run(function, it.around))),
    optional("reduce-in-teams", Stages(|function, it| outer_reductions::move_to_teams(function, it.around))),
    optional("invariant-loads", Stages(|function, it| invariant_loads::run(function, it.around))),
    optional("spread-parallel", Stages(|function, it| lone_parallel::spread(function, it.around))),
    optional("gather-atomics", Stages(|function, it| gather_atomics::run(function, it.around))),
    optional("version-by-table-size", Module(|it| it.plan(Launches::version_by_table_size))),
    optional("update-tables", Stages(|function, it| update_in_place::among_teams(function, it.around))),
    optional("warp-tables", Stages(|function, it| warp_tables::run(function, it.around))),
    required("simd-order", Functions(|function, it| it.diagnostics.extend(simd_order::run(function, it.around)))),
    optional("read-only-calls", Module(|it| it.plan(|launches, module, survey| read_only_calls::run(module, survey, &launches.functions().collect())))),
    optional("unroll-and-jam", Module(|it| it.plan(heddle_lower::Launches::version_by_tiling))),
    optional("unroll", Functions(|function, it| traversal::unroll(function, it.around))),
    optional("tile-rows", Functions(|function, it| traversal::tile_rows(function, it.around))),
    optional("interleave", Stages(|function, it| traversal::interleave(function, it.around))),
    optional("widen-indices", Stages(|function, _| wide_indices::run(function))),
    optional("small-teams", Module(|it| it.launches.allow_small_teams())),
    optional("single-trips", Module(|it| it.launches.allow_single_trips())),

    // Kernels.
    required("lower", Module(Compilation::expand)),
    optional("precompute", Module(|it| it.launches.precompute(&mut it.module))),
    required("finish-launches", Module(Compilation::finish_launches)),
    optional("count-bits", Module(|it| count_bits::run(it.module_mut()))),
    optional("inline-in-versions", Module(|it| inline_in_versions::run(it.module_mut()))),
    optional("limit-registers", Module(|it| registers::choose_limits(it.module_mut()))),
    optional("rematerialize", Module(|it| registers::mark_spilling(it.module_mut()))),
    optional("share-addresses", Module(|it| share_addresses::run(it.module_mut()))),
    optional("align-accesses", Module(|it| align_accesses::run(it.module_mut()))),
    required("expand-copies", Module(|it| expand_copies::run(it.module_mut()))),
    optional("unroll-strided", Module(|it| unroll_strided::run(it.module_mut()))),
    optional("stabilize-names", Module(|it| heddle_bind::stabilize_names(&mut it.module))),
];
