//! Marks a called function's loads from memory that no kernel which may call it writes.
//!
//! Needs: direct calls only.

use std::collections::HashMap;

use heddle_analysis::facts::Facts;
use heddle_analysis::memory::Memory;
use heddle_analysis::origins::Root;
use heddle_analysis::survey::{Surroundings, Survey};
use heddle_ir::{Access, FuncId, Module, Op, Operand, walk, walk_mut};

/// `stages` has each version of each stage, with the index of its region.
pub fn run(module: &mut Module, survey: &Survey, stages: &HashMap<FuncId, usize>) {
    let mut search =
        Search { module, survey, stages, calls: HashMap::new(), memories: HashMap::new(), known: HashMap::new() };
    for caller in survey.graph.reachable(stages.keys().copied()) {
        walk(module.functions[caller].stmts(), &mut |stmt| {
            stmt.callee()
                .into_iter()
                .for_each(|it| search.calls.entry(it).or_default().push((caller, &stmt.args[1..])));
        });
    }
    let mut verdicts = Vec::new();
    for callee in Vec::from_iter(search.calls.keys().copied()) {
        let mut loads = Vec::new();
        walk(module.functions[callee].stmts(), &mut |stmt| {
            if let Op::Load(access) = stmt.op {
                loads.push(!access.volatile && search.is_invariant(callee, stmt.args[0], access.tbaa));
            }
        });
        verdicts.push((callee, loads.into_iter()));
    }
    for (callee, mut loads) in verdicts {
        walk_mut(module.functions[callee].body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
            if let Op::Load(access) = &mut stmt.op {
                access.invariant |= loads.next() == Some(true);
            }
        });
    }
}

struct Search<'a> {
    module: &'a Module,
    survey: &'a Survey,
    stages: &'a HashMap<FuncId, usize>,
    /// Each function's callers, with their arguments.
    calls: HashMap<FuncId, Vec<(FuncId, &'a [Operand])>>,
    memories: HashMap<FuncId, (Memory<'a>, Facts)>,
    known: HashMap<(FuncId, Operand, u32), bool>,
}

impl Search<'_> {
    /// Follows the address up through the callers, and asks the analysis in each stage.
    fn is_invariant(&mut self, id: FuncId, address: Operand, tbaa: u32) -> bool {
        let (function, region) = (&self.module.functions[id], self.stages.get(&id).map(|&at| &self.module.regions[at]));
        let around = Surroundings { module: self.module, survey: self.survey, region };
        let analyze = || (around.memory(function), around.facts(function.stmts()));
        let (memory, facts) = self.memories.entry(id).or_insert_with(analyze);
        if region.is_some() {
            return memory.is_invariant(facts, address, Access { tbaa, ..Access::aligned(1) });
        }
        let start = match memory.root(address) {
            // Lowering adds calls of its own to the library.
            _ if function.service.is_some() || self.survey.graph.is_recursive(id) => return false,
            Root::Param(var) => var.into(),
            Root::Global(global) => Operand::Global(global),
            _ => return false,
        };
        if let Some(&known) = self.known.get(&(id, start, tbaa)) {
            return known;
        }
        let position = function.params.iter().position(|param| start == param.var.into());
        let mut calls = self.calls.get(&id).cloned().unwrap_or_default().into_iter();
        let holds = calls.all(|(caller, args)| self.is_invariant(caller, position.map_or(start, |at| args[at]), tbaa));
        self.known.insert((id, start, tbaa), holds);
        holds
    }
}
