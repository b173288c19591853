//! Lowers parallel constructs to code for blocks, warps and lanes.
//!
//! Needs: a simplified module without `Sharing::Auto`, which has the [`LIBRARY_ROOTS`].
//! Leaves: kernels and the functions that they call, with no constructs, no recursion and only direct calls.

mod analysis;
mod expand;
mod launch;
mod library;
mod prepare;
mod recursion;
mod stack;

use heddle_abi::image::{Region, Variable};
use heddle_ir::analysis::CallGraph;
use heddle_ir::{Builder, Diagnostic, Function, GlobalKind, Module, Op, Operand, RegionKind, Severity, Stage, symbol};

use analysis::facts::Survey;
use expand::Program;
pub use library::LIBRARY_ROOTS;
use library::Library;

pub struct Options {
    /// 70 for `sm_70`.
    pub isa: u32,
}

#[derive(Debug, Default)]
pub struct Lowered {
    pub regions: Vec<Region>,
    pub variables: Vec<Variable>,
    pub initializer: Option<Region>,
    /// After an error, the rest is of no use.
    pub diagnostics: Vec<Diagnostic>,
}

pub fn lower(module: &mut Module, options: &Options) -> Lowered {
    let library = match Library::find(module) {
        Ok(library) => library,
        Err(error) => return Lowered { diagnostics: vec![error], ..Lowered::default() },
    };
    let has_initializer = add_initializer_region(module);
    let mut diagnostics = prepare::run(module, &library);
    let (survey, cleaner) = (Survey::of(module), heddle_simplify::Program::new(module));
    diagnostics.extend(refusals(module, &survey, options.isa));

    let mut program = Program::new(module, &survey, &library, &cleaner, options.isa);
    let (mut regions, mut drafts) = (Vec::new(), Vec::new());
    for region in &module.regions {
        let mut stages = Vec::new();
        for stage in &region.stages {
            let (stage, kernels) = launch::lower_stage(&mut program, region, *stage);
            stages.push(stage);
            drafts.extend(kernels);
        }
        let (file, line) = (module.file_of(region.location).to_owned(), region.location.line);
        regions.push(Region { name: region.name.clone(), file, line, stages, carry_bytes: region.carry_bytes });
    }
    program.expand_called_functions();
    recursion::remove(&mut program);
    program.expand_called_functions();

    let needs = stack::static_needs(&CallGraph::new(&program.output), &program.fixed_stack_bytes);
    let kernels = regions.iter_mut().flat_map(|region| &mut region.stages).flat_map(|stage| &mut stage.kernels);
    for (kernel, draft) in kernels.zip(drafts).filter(|(kernel, _)| kernel.stack_bytes != 0) {
        kernel.stack_bytes = stack::size(needs[draft.function], &draft.facts, draft.few_threads);
    }
    let remarks = program.remarks.iter().map(|((at, _), text)| module.diagnostic(Severity::Remark, *at, text));
    diagnostics.extend(remarks);
    *module = program.output;
    let initializer = if has_initializer { regions.pop() } else { None };
    Lowered { regions, variables: variables(module), initializer, diagnostics }
}

/// Says whether there is anything to initialize.
fn add_initializer_region(module: &mut Module) -> bool {
    let Some(&first) = module.initializers.first() else { return false };
    let (name, location) = ("heddle.initialize".to_owned(), module.functions[first].location);
    let mut function =
        Function { name: name.clone(), source_name: "initializers".into(), location, ..Function::default() };
    let mut code = Builder::new(&mut function);
    module.initializers.drain(..).for_each(|id| code.emit(&[], Op::Call, &[Operand::Function(id)]));
    function.body = Some(code.block);
    let stages = vec![Stage { function: module.functions.push(function), branches: false }];
    let kind = RegionKind::Target;
    module.regions.push(heddle_ir::Region {
        name,
        location,
        kind,
        slots: Vec::new(),
        stages,
        carry_bytes: 0,
        sizes: Default::default(),
    });
    true
}

fn refusals(module: &Module, survey: &Survey, isa: u32) -> Vec<Diagnostic> {
    let is_refused = |region: &&heddle_ir::Region| {
        let facts = |stage: &Stage| &survey.facts[stage.function];
        isa < 70 && region.stages.iter().map(facts).any(|facts| facts.parallel && facts.recursive_barrier)
    };
    let message = "a barrier in a recursive function needs -misa=sm_70 or newer";
    module
        .regions
        .iter()
        .filter(is_refused)
        .map(|it| module.diagnostic(Severity::Error, it.location, message))
        .collect()
}

fn variables(module: &Module) -> Vec<Variable> {
    let visible = module.globals.values().filter(|it| matches!(it.kind, GlobalKind::Visible | GlobalKind::Link));
    visible
        .map(|it| Variable { name: it.name.clone(), symbol: symbol(&it.name), link: it.kind == GlobalKind::Link })
        .collect()
}
