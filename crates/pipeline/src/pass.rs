//! What a pass is.

use std::collections::HashMap;

use heddle_analysis::survey::Surroundings;
use heddle_ir::{Diagnostic, Function};

use crate::compilation::Compilation;

pub struct Pass {
    pub name: &'static str,
    /// It only makes code faster.
    pub is_optional: bool,
    run: Run,
}

/// A pass over functions must leave what callers know of their effects true.
pub(crate) enum Run {
    Module(fn(&mut Compilation)),
    /// Each function that has a body.
    Functions(fn(&mut Function, &mut Context)),
    /// Each version of each stage.
    Stages(fn(&mut Function, &mut Context)),
}

pub(crate) struct Context<'a> {
    pub around: Surroundings<'a>,
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

pub(crate) const fn required(name: &'static str, run: Run) -> Pass {
    Pass { name, is_optional: false, run }
}

pub(crate) const fn optional(name: &'static str, run: Run) -> Pass {
    Pass { name, is_optional: true, run }
}

impl Pass {
    pub fn run(&self, compilation: &mut Compilation) {
        let (run, is_for_all) = match self.run {
            Run::Module(run) => return run(compilation),
            Run::Functions(run) => (run, true),
            Run::Stages(run) => (run, false),
        };
        compilation.update_survey();
        let Compilation { module, survey: Some(survey), launches, diagnostics, .. } = compilation else { return };
        let stages =
            module.regions.iter().enumerate().flat_map(|(at, it)| it.stages.iter().map(move |it| (it.function, at)));
        let regions: HashMap<_, _> = stages.chain(launches.functions()).collect();
        for id in module.functions.keys() {
            if module.functions[id].body.is_some() && (is_for_all || regions.contains_key(&id)) {
                let mut function = std::mem::take(&mut module.functions[id]);
                let around = Surroundings { module, survey, region: regions.get(&id).map(|&at| &module.regions[at]) };
                run(&mut function, &mut Context { around, diagnostics });
                module.functions[id] = function;
            }
        }
    }
}
