//! The facts and the memory effects of every function, and what the work on one function knows about the rest.

use std::collections::BTreeSet;

use heddle_ir::analysis::CallGraph;
use heddle_ir::{
    Atomic, FuncId, Function, GlobalKind, Inlining, Machine, Module, Op, Operand, Order, Reduction, Region,
    SecondaryMap, Stmt, any_stmt, walk,
};
use heddle_target::limits::LARGEST_LOCAL_OBJECT;

use crate::effects::Summaries;
use crate::facts::{Facts, array_bytes, reduces_into_memory};
use crate::memory::Memory;

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub module: &'a Module,
    pub survey: &'a Survey,
    /// The one of which the function is a stage.
    pub region: Option<&'a Region>,
}

impl<'a> Surroundings<'a> {
    pub fn memory(self, function: &Function) -> Memory<'a> {
        self.memory_within(function, function.stmts())
    }

    /// For a function whose body has been taken out.
    pub fn memory_within(self, function: &Function, body: &[Stmt]) -> Memory<'a> {
        Memory::new(self.module, &self.survey.effects, self.region.map_or(&[], |it| &it.slots), function, body)
    }

    pub fn facts(self, stmts: &[Stmt]) -> Facts {
        self.survey.of_block(self.module, stmts)
    }
}

pub struct Survey {
    pub graph: CallGraph,
    pub facts: SecondaryMap<FuncId, Facts>,
    effects: Summaries,
}

impl Survey {
    pub fn of(module: &Module) -> Survey {
        let graph = CallGraph::new(module);
        let components = graph.components().to_vec();
        let mut survey = Survey { graph, facts: SecondaryMap::new(), effects: SecondaryMap::new() };
        for component in components {
            let recursive = survey.graph.is_recursive(component[0]);
            loop {
                let mut changed = false;
                for &id in &component {
                    changed |= survey.update(module, id, recursive);
                }
                if !(changed && recursive) {
                    break;
                }
            }
        }
        survey
    }

    /// Says whether anything changed.
    fn update(&mut self, module: &Module, id: FuncId, recursive: bool) -> bool {
        let function = &module.functions[id];
        let effects = Memory::new(module, &self.effects, &[], function, function.stmts()).summary(function);
        let mut facts = self.of_function(module, function);
        facts.effects = effects.is_observable();
        if recursive {
            facts.recursion = true;
            facts.recursive_barrier |= facts.barrier;
            facts.need_stack();
        }
        let changed = facts != self.facts[id] || effects != self.effects[id];
        (self.facts[id], self.effects[id]) = (facts, effects);
        changed
    }

    /// The functions that may hand memory to another thread. The heap and the printing order memory too, but only
    /// their own.
    pub fn synchronizing_functions(&self, module: &Module) -> BTreeSet<FuncId> {
        let mut found = BTreeSet::new();
        for &id in self.graph.components().iter().flatten() {
            let function = &module.functions[id];
            let synchronizes = |stmt: &Stmt| match stmt.callee() {
                Some(callee) => found.contains(&callee) || self.graph.is_recursive(callee),
                None => matches!(stmt.op, Op::Atomic(..) | Op::Fence) && self.of_stmt(module, stmt).orders_memory,
            };
            let is_service = function.service.is_some() && function.inlining == Inlining::Never;
            if !is_service && (self.facts[id].barrier || any_stmt(function.stmts(), synchronizes)) {
                found.insert(id);
            }
        }
        found
    }

    pub fn of_function(&self, module: &Module, function: &Function) -> Facts {
        let mut facts = self.of_block(module, function.body.as_deref().unwrap_or_default());
        if function.objects.values().any(|object| object.bytes > LARGEST_LOCAL_OBJECT) {
            facts.need_stack();
        }
        facts
    }

    pub fn of_stmt(&self, module: &Module, stmt: &Stmt) -> Facts {
        self.of_block(module, std::slice::from_ref(stmt))
    }

    pub fn of_block(&self, module: &Module, block: &[Stmt]) -> Facts {
        let mut facts = Facts::default();
        let mut placed = BTreeSet::new();
        walk(block, &mut |stmt| {
            if let Op::Label(label) = stmt.op {
                placed.insert(label);
            }
            facts.loops |= stmt.targets().iter().any(|label| placed.contains(*label));
            self.note(module, stmt, &mut facts);
        });
        facts
    }

    fn note(&self, module: &Module, stmt: &Stmt, facts: &mut Facts) {
        facts.statements += 1;
        facts.constructs |= stmt.is_construct();
        facts.block_memory |= stmt
            .args
            .iter()
            .any(|operand| matches!(operand, Operand::Global(id) if module.globals[*id].kind == GlobalKind::Shared));
        for reduction in stmt.reductions() {
            facts.effects |= reduces_into_memory(reduction);
            if matches!(reduction, Reduction::Array { .. })
                && array_bytes(reduction).is_none_or(|bytes| bytes > LARGEST_LOCAL_OBJECT)
            {
                facts.allocates = true;
                facts.need_stack();
            }
        }
        match &stmt.op {
            Op::Load(access) => {
                facts.reads |= !access.invariant;
                facts.effects |= access.volatile;
            }
            Op::Store(_) | Op::Fill { .. } | Op::Machine(Machine::Clock) => facts.effects = true,
            Op::Copy { .. } => (facts.reads, facts.effects) = (true, true),
            Op::Atomic(op, order) => {
                (facts.reads, facts.effects, facts.atomics) = (true, true, true);
                facts.orders_memory |= *order != Order::Relaxed || *op == Atomic::Load;
            }
            Op::Fence | Op::Machine(Machine::FenceSystem) => (facts.effects, facts.orders_memory) = (true, true),
            Op::Machine(Machine::Yield) => facts.spins = true,
            Op::Allocate | Op::StackMark | Op::StackRelease => {
                (facts.effects, facts.allocates) = (true, true);
                facts.need_stack();
            }
            Op::Ambient(ambient) => {
                facts.asks = true;
                facts.ambients.insert(*ambient);
            }
            Op::Barrier => facts.need_barrier(),
            Op::Scan(_) => [facts.scans, facts.reads, facts.effects] = [true; 3],
            Op::Accumulate(_) => [facts.accumulates, facts.reads, facts.effects] = [true; 3],
            Op::Call => {
                facts.calls = true;
                match stmt.callee() {
                    Some(callee) => facts.include(&self.facts[callee]),
                    None => [facts.asks, facts.reads, facts.effects, facts.atomics, facts.orders_memory] = [true; 5],
                }
            }
            Op::Parallel(_) => facts.parallel = true,
            Op::Loop(it) => {
                facts.loops = true;
                facts.note_loop(it);
            }
            _ => {}
        }
    }
}
