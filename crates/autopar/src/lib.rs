//! Finds the parallel loops of OpenACC `kernels` regions, settles `loop auto`, and widens the nests of other regions.
//!
//! Needs: a simplified module, in which each `kernels` region is one stage without `Teams`.
//! Leaves: no [`Sharing::Auto`], and a stage with `Teams` for each parallel nest of such a region.

mod allocated;
mod calls;
mod carry;
mod dependence;
mod facts;
mod guarded;
mod hoist;
mod induction;
mod maxval;
mod memory;
mod plan;
mod poly;
mod promote;
mod recover;
mod reductions;
mod report;
mod rewrite;
mod scalars;
mod scopes;
mod settle;
mod stages;
mod subscripts;
mod versions;
mod widen;

use heddle_ir::analysis::VarSet;
use heddle_ir::{
    AccLevels, Block, Builder, Diagnostic, Function, Label, Module, Op, Operand, Param, RegionKind, Sharing, Slot,
    Stage, Stmt, Teams, Type, walk_mut,
};
use heddle_simplify::Program;

use allocated::Presumption;
use carry::{Carry, Values};
use facts::{Facts, any_stmt};
use memory::Memory;
use plan::as_loop;
use report::Report;
use settle::{Scope, Settler, is_parallel};

/// Each round recovers or tightens one level of a nest.
const MOST_ROUNDS: usize = 64;

/// What the work on one function knows about the rest.
struct Context<'a> {
    module: &'a Module,
    program: &'a Program<'a>,
    effects: &'a calls::Effects,
    /// Empty unless the function is a stage.
    slots: &'a [Slot],
    is_routine: bool,
    has_workers: bool,
}

/// A function while it is being changed.
#[derive(Clone)]
struct Draft {
    function: Function,
    body: Block,
}

pub fn parallelize(module: &mut Module) -> Vec<Diagnostic> {
    let is_auto = |stmt: &Stmt| as_loop(stmt).is_some_and(|it| matches!(it.sharing, Sharing::Auto(_)));
    let stages =
        module.regions.iter().enumerate().flat_map(|(at, it)| it.stages.iter().map(move |it| (it.function, at)));
    let regions: std::collections::HashMap<_, _> = stages.collect();
    let (program, effects) = (Program::new(module), calls::Effects::of(module));
    let (mut outcomes, mut diagnostics) = (Vec::new(), Vec::new());
    for (id, function) in &module.functions {
        let region = regions.get(&id).map(|&at| &module.regions[at]);
        let is_kernels = region.is_some_and(|region| region.kind == RegionKind::AccKernels);
        let body = function.body.as_deref().unwrap_or_default();
        let has_auto = any_stmt(body, is_auto);
        if !is_kernels && !has_auto && !region.is_some_and(|region| widen::may_suit(module, region, body)) {
            continue;
        }
        let context = Context {
            module,
            program: &program,
            effects: &effects,
            slots: region.map_or(&[], |it| &it.slots),
            is_routine: region.is_none(),
            has_workers: region.is_some() || function.routine.is_some_and(|it| it.worker),
        };
        let mut function = function.clone();
        let draft = Draft { body: function.body.take().unwrap_or_default(), function };
        let (stages, carry_bytes, report) = match () {
            _ if is_kernels => draft.kernels(&context),
            _ if has_auto => draft.other(&context),
            _ => match widen::widen(draft, &context) {
                Some((draft, report)) => (vec![(draft.finish(&context), false)], 0, report),
                None => continue,
            },
        };
        diagnostics.extend(report.into_diagnostics(module));
        outcomes.push((id, stages, carry_bytes));
    }
    for (id, stages, carry_bytes) in outcomes {
        let mut list = Vec::new();
        for (mut function, branches) in stages {
            if list.is_empty() {
                module.functions[id] = function;
                list.push(Stage { function: id, branches });
            } else {
                function.name = format!("{}.stage{}", function.name, list.len());
                list.push(Stage { function: module.functions.push(function), branches });
            }
        }
        if let Some(&at) = regions.get(&id) {
            (module.regions[at].stages, module.regions[at].carry_bytes) = (list, carry_bytes);
        }
    }
    module.functions.values_mut().flat_map(|function| &mut function.body).for_each(scopes::remove_marks);
    diagnostics
}

/// The functions and whether each branches, the size of the carried memory, and what there is to say.
type Outcome = (Vec<(Function, bool)>, u64, Report);

impl Draft {
    fn other(mut self, context: &Context) -> Outcome {
        self.make_nests(context, None);
        let report = self.settle(context, Scope::Redundant { repeats: context.is_routine });
        (vec![(self.finish(context), false)], 0, report)
    }

    /// With two versions, the stages are: the test, the quick version, a jump to the end, and the general version.
    fn kernels(self, context: &Context) -> Outcome {
        let Some(Presumption { test, fails, version }) = allocated::presume(&self, context) else {
            return self.launches(context, 0);
        };
        let (quick, quick_carry_bytes, report) = version.launches(context, 1);
        if !quick.iter().any(|(function, _)| any_stmt(function.body.as_deref().unwrap_or_default(), is_parallel)) {
            return self.launches(context, 0);
        }
        let first_general = quick.len() + 2;
        let (general, general_carry_bytes, _) = self.launches(context, first_general);
        let after_general = first_general + general.len();
        let leave = Draft { function: test.function.clone(), body: Block::new() }.choose(context, after_general, None);
        let test = test.choose(context, 1, Some((fails, first_general)));
        let carry_bytes = quick_carry_bytes.max(general_carry_bytes).max(Type::I32.bytes());
        let mut stages = [vec![(test, true)], quick, vec![(leave, true)], general].concat();
        for (function, _) in stages.iter_mut().filter(|(function, _)| function.params.len() == context.slots.len()) {
            Carry::receive(function);
        }
        (stages, carry_bytes, report)
    }

    /// Makes a stage that names the `next` at its end, or another if it has jumped to that label.
    fn choose(mut self, context: &Context, next: usize, otherwise: Option<(Label, usize)>) -> Function {
        let carry = Carry::receive(&mut self.function);
        let mut out = Builder::new(&mut self.function);
        let end = out.new_label();
        out.store(carry.into(), Operand::i32(next as i32));
        if let Some((label, other)) = otherwise {
            out.jump(end);
            out.place(label);
            out.store(carry.into(), Operand::i32(other as i32));
        }
        out.place(end);
        self.body.extend(out.block);
        self.finish(context)
    }

    /// `first` stages of the region come before these.
    fn launches(mut self, context: &Context, first: usize) -> Outcome {
        let promoted = self.with_memory(context, promote::promote);
        self.clean(context);
        self.make_nests(context, Some(Sharing::Auto(AccLevels::default())));
        let unsettled = self.clone();
        let report = self.settle(context, Scope::Launches { repeats: false });
        if !self.body.iter().any(is_parallel) {
            return (vec![(self.finish(context), false)], 0, report);
        }
        if self.body.iter().any(|stmt| stmt.op == Op::Allocate) {
            return unsettled.on_one_gang(context);
        }
        let mut carry = Carry::new(&mut self.function);
        carry.take_objects(&mut self.function, &mut self.body);
        stages::separate_inputs(&mut self.function, &mut self.body);
        let (bodies, carry) = self.with_memory(context, |memory, function, body| {
            let mut values = Values::new(memory, function, body, &promoted, carry);
            (stages::cut(memory, function, body, &mut values, first), values.carry)
        });
        if carry.bytes != 0 {
            self.function.params.push(Param { var: carry.var, restrict: true });
        }
        let stage = |(body, branches)| {
            let mut stage = Draft { function: self.function.clone(), body };
            if carry.holds_addresses {
                stage.forget_restrict();
            }
            stage.clean(context);
            versions::separate(&mut stage.function, &mut stage.body);
            (stage.finish(context), branches)
        };
        (bodies.into_iter().map(stage).collect(), carry.bytes, report)
    }

    /// A stack does not last from one launch to the next.
    fn on_one_gang(mut self, context: &Context) -> Outcome {
        let mut report = self.settle(context, Scope::Kernels { free: true });
        report.one_gang(self.function.location);
        let teams = Teams { at_most: Some(Operand::i32(1)), body: self.body, ..Teams::default() };
        self.body = vec![Stmt::new(Vec::new(), Op::Teams(Box::new(teams)), Vec::new(), self.function.location)];
        (vec![(self.finish(context), false)], 0, report)
    }

    fn with_memory<T>(&mut self, context: &Context, work: impl FnOnce(&Memory, &mut Function, &mut Block) -> T) -> T {
        let facts = Facts::of(&self.function, &self.body);
        work(&Memory::new(context, &facts, &self.function, &self.body), &mut self.function, &mut self.body)
    }

    fn clean(&mut self, context: &Context) {
        self.function.body = Some(std::mem::take(&mut self.body));
        heddle_simplify::clean(context.program, &mut self.function);
        self.body = self.function.body.take().unwrap_or_default();
    }

    /// Plain loops get `sharing`. Without one, only those in `auto` loops are recovered.
    fn recover_loops(&mut self, context: &Context, sharing: Option<&Sharing>) {
        for _ in 0..MOST_ROUNDS {
            let changed = self.with_memory(context, |memory, function, body| {
                hoist::tighten(memory, function, body, &VarSet::default(), sharing.is_some())
                    || recover::recover(memory, function, body, sharing)
            });
            if !changed {
                break;
            }
            self.clean(context);
        }
        scopes::remove_marks(&mut self.body);
    }

    fn make_nests(&mut self, context: &Context, sharing: Option<Sharing>) {
        self.recover_loops(context, sharing.as_ref());
        let mut found = false;
        walk_mut(&mut self.body, &mut |stmt| {
            if as_loop(stmt).is_some_and(|it| matches!(it.sharing, Sharing::Auto(_)) || sharing.is_some()) {
                found |= reductions::find_extrema(&self.function, stmt);
            }
        });
        self.clean(context);
        if found {
            maxval::unify(&Facts::of(&self.function, &self.body), &mut self.function, &mut self.body);
            self.clean(context);
        }
    }

    fn settle(&mut self, context: &Context, scope: Scope) -> Report {
        let report = self.with_memory(context, |memory, function, body| {
            let mut settler = Settler { memory, references: memory.references_in(body), report: Report::default() };
            settler.settle(function, body, &VarSet::default(), scope);
            settler.report
        });
        self.clean(context);
        report
    }

    fn forget_restrict(&mut self) {
        self.function.params.iter_mut().for_each(|param| param.restrict = false);
        walk_mut(&mut self.body, &mut |stmt| {
            if let Op::Load(access) = &mut stmt.op {
                access.restrict = false;
            }
        });
    }

    fn finish(mut self, context: &Context) -> Function {
        guarded::expand(&mut self.function, &mut self.body);
        self.clean(context);
        self.function.body = Some(self.body);
        heddle_simplify::compact(&mut self.function);
        self.function
    }
}
