//! Turns a stage into its kernels, and the program with which the host launches them.

mod arguments;
mod decision;
pub mod host;
pub mod layout;
mod precompute;
mod read_only;
mod results;
mod shape;
mod workload;

use heddle_abi::launch::{self, LoadPlace, Operator, Query, SCRATCH_ZEROED_BYTES};
use heddle_ir::{Function, Location, Region, Stage, symbol};

use crate::analysis::facts::Facts;
use crate::expand::{KernelState, Program};
use crate::prepare::{array_reductions, lone_parallel, outer_reductions, wide_indices};
use arguments::Receiver;
use shape::Shape;
use workload::Workload;

/// A kernel whose need for stack is not yet known in full.
pub struct Draft {
    pub function: heddle_ir::FuncId,
    pub facts: Facts,
    /// The most hardware threads of any launch, if that is few.
    pub few_threads: Option<u64>,
}

pub fn lower_stage(program: &mut Program, region: &Region, stage: Stage) -> (launch::Stage, Vec<Draft>) {
    let (module, survey) = (program.source, program.survey);
    let mut receiver = Receiver::new(module.functions[stage.function].clone(), region);
    receiver.move_loads_to_host(program.cleaner, survey, &survey.facts[stage.function]);
    let located = |&(load, at, is_certain): &(_, Location, _)| LoadPlace {
        load,
        file: module.file_of(at).into(),
        line: at.line,
        is_certain,
    };
    let load_places = receiver.load_places.iter().map(located).collect();
    if let Some(carry) = receiver.carry.filter(|_| stage.branches)
        && let (function, mut evaluator) = receiver.evaluator()
        && let next @ Some(_) =
            decision::next_stage(function.body.as_deref().unwrap_or_default(), carry, &mut evaluator)
    {
        let steps = std::mem::take(evaluator.host).into_steps();
        return (launch::Stage { steps, next, load_places, ..launch::Stage::default() }, Vec::new());
    }
    outer_reductions::move_to_teams(&mut receiver.function);
    read_only::mark_loads(&mut receiver.function, &survey.facts[stage.function], survey);
    if region.sizes.workers == 0 {
        lone_parallel::spread(&mut receiver.function, module, survey);
    }
    let (sizes, facts) = (receiver.known_sizes(), survey.of_function(module, &receiver.function));
    array_reductions::run_in_stage(&mut receiver.function, &facts, &sizes);
    let facts = survey.of_function(module, &receiver.function);
    let workload = Workload::of(&mut receiver, region.sizes, program);
    wide_indices::run(&mut receiver.function);
    let (function, mut host, arguments) = receiver.finish(survey);

    let (mut kernels, mut drafts, mut layouts) = (Vec::new(), Vec::new(), Vec::new());
    for mut shape in Shape::choices(region.kind, &workload, &facts, program.isa, &mut host) {
        let name = format!("{}.{}", function.name, program.output.functions.len());
        let (id, mut state, grid) = loop {
            let grid = shape.grid(&workload, &mut host);
            let mut state = KernelState::new(grid.layout.clone(), host, arguments.clone(), facts.clone());
            let id = program.expand_kernel(&function, name.clone(), &mut state);
            host = std::mem::take(&mut state.host);
            if !state.lacks_stack {
                break (id, state, grid);
            }
            program.output.functions[id] = discarded(&name);
            shape.has_stack = true;
        };
        layouts.push(grid.layout);
        if facts.team_loop {
            precompute::run(&mut program.output.functions[id], &mut state.arguments, &mut host);
        }
        arguments::spill(&mut program.output.functions[id]);
        let scratch_bytes = if state.uses_scratch {
            let blocks = host.query(Query::Blocks);
            let partials = host.binary(Operator::Multiply, blocks, state.scratch_per_block as i64);
            host.binary(Operator::Add, partials, SCRATCH_ZEROED_BYTES as i64)
        } else {
            host.constant(0)
        };
        kernels.push(launch::Kernel {
            symbol: symbol(&name),
            condition: shape.condition,
            threads: grid.threads,
            blocks: grid.blocks,
            scratch_bytes,
            arguments: state.arguments,
            stack_bytes: shape.has_stack.into(),
            fitted: grid.fitted,
            ..launch::Kernel::default()
        });
        drafts.push(Draft { function: id, facts: facts.clone(), few_threads: grid.few_threads });
    }
    program.note_region(region.location, &layouts, workload.has_teams);
    let (steps, branches) = (host.into_steps(), stage.branches);
    (launch::Stage { steps, kernels, branches, load_places, ..launch::Stage::default() }, drafts)
}

fn discarded(name: &str) -> Function {
    Function { name: format!("{name}.unused"), body: Some(Vec::new()), ..Function::default() }
}
