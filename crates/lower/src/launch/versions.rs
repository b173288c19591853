//! Adds versions of a stage for what only the runtime knows: which pointers lead into different mappings, and
//! which tables are small. The host tests that at each launch.

use std::collections::BTreeMap;

use heddle_abi::launch::{Operator, Step, Value};
use heddle_analysis::control::may_repeat;
use heddle_analysis::facts::{is_ordered_array, wants_lanes};
use heddle_analysis::memory::{Memory, Mode, Reference};
use heddle_analysis::origins::Root;
use heddle_analysis::survey::Survey;
use heddle_ir::{Function, Module, Op, Operand, Param, Reduction, Sharing, SlotKind, Stmt, Type, Var, walk_mut};
use heddle_target::tuning::{LARGEST_VERSIONED, MOST_TABLE_BYTES, WARP_TABLE_BYTES};
use heddle_transform::gather_atomics;

use super::arguments::Source;
use super::{StagePlan, Version};

/// Bounds the time that a launch spends on the test.
const MOST_PAIRS: usize = 256;

impl Version {
    /// The host's value of a parameter, if that is the address of mapped data.
    fn mapped(&self, function: &Function, var: Var) -> Option<Value> {
        let (_, source) = function.params.iter().zip(&self.sources).find(|(param, _)| param.var == var)?;
        (source.kind == SlotKind::Mapped).then_some(source.value)
    }
}

impl StagePlan {
    /// Puts a changed copy of the version at `at` before it.
    fn add_version(
        &mut self,
        module: &mut Module,
        at: usize,
        mut function: Function,
        sources: Vec<Source>,
        test: Value,
    ) {
        function.name = format!("{}.version{}", function.name, self.versions.len());
        let condition = self.host.binary(Operator::And, self.versions[at].condition, test);
        self.versions.insert(at, Version { function: module.functions.push(function), condition, sources });
    }

    /// Needs: one version.
    pub fn version_by_aliasing(&mut self, module: &mut Module, survey: &Survey) {
        let (around, general) = (self.surroundings(module, survey), &self.versions[0]);
        let function = &module.functions[general.function];
        let facts = around.facts(function.stmts());
        if self.next.is_some() || !facts.loops || facts.statements > LARGEST_VERSIONED {
            return;
        }
        let memory = around.memory(function);
        let is_mapped =
            |var: &Var| general.mapped(function, *var).is_some() && memory.definitions.is_never_assigned(*var);
        let candidates = function.params.iter().map(|param| param.var).filter(is_mapped).collect();
        let (separable, pairs) = memory.separable(function.stmts(), candidates);
        let is_parted = |a: &Reference, b: &Reference| match (&a.root, &b.root) {
            (&Root::Param(a), &Root::Param(b)) => pairs.contains(&(a.min(b), a.max(b))),
            _ => false,
        };
        if pairs.len() > MOST_PAIRS || !is_held_back(&memory, function.stmts(), &is_parted, &mut Vec::new()) {
            return;
        }
        let (host, mut test) = (&mut self.host, general.condition);
        for &(a, b) in &pairs {
            let starts = [a, b].map(|var| general.mapped(function, var));
            let [a, b] =
                starts.map(|it| host.step(Step::Mapping { address: it.expect("it is a candidate"), end: false }));
            let (lower, higher) = (host.min(a, b), host.max(a, b));
            let (are_known, differ) = (host.less(0, lower), host.less(lower, higher));
            test = [are_known, differ].into_iter().fold(test, |all, it| host.binary(Operator::And, all, it));
        }
        let (mut function, sources) = (function.clone(), general.sources.clone());
        function.params.iter_mut().for_each(|param| param.restrict |= separable.contains(&param.var));
        self.add_version(module, 0, function, sources, test);
    }

    pub fn version_by_table_size(&mut self, module: &mut Module, survey: &Survey) {
        // A slower version is not worth another copy, once a faster one has got one.
        _ = (0..self.versions.len()).any(|at| self.bound_tables(module, survey, at));
    }

    /// Says whether it has added a version, in which the tables fit in block memory.
    fn bound_tables(&mut self, module: &mut Module, survey: &Survey, at: usize) -> bool {
        let (around, version) = (self.surroundings(module, survey), &self.versions[at]);
        let original = &module.functions[version.function];
        let Some(teams) = original.stmts().iter().find(|stmt| matches!(stmt.op, Op::Teams(_))) else { return false };
        let arrays: Vec<_> = teams.reductions().iter().filter(|it| matches!(it, Reduction::Array { .. })).collect();
        let mut tables = if arrays.is_empty() { gather_atomics::tables(original, around) } else { Vec::new() };
        let is_known_large = |table: &gather_atomics::Table| {
            let slot =
                original.params.iter().position(|it| it.var == table.param).and_then(|at| around.region?.slots.get(at));
            slot.is_some_and(|slot| slot.bytes > MOST_TABLE_BYTES)
        };
        tables.retain(|table| !is_known_large(table));
        let facts = around.facts(original.stmts());
        if tables.len() + arrays.len() == 0 || !facts.has_block() || facts.statements > LARGEST_VERSIONED {
            return false;
        }
        let room = MOST_TABLE_BYTES / (tables.len() + arrays.len()) as u64;
        let (mut function, mut sources, mut tests) = (original.clone(), version.sources.clone(), Vec::new());
        for table in tables {
            let Some(address) = version.mapped(original, table.param) else { continue };
            let (host, most) = (&mut self.host, room / table.element.bytes());
            let end = host.step(Step::Mapping { address, end: true });
            let bytes = host.binary(Operator::Subtract, end, address);
            let count = host.binary(Operator::Divide, bytes, table.element.bytes() as i64);
            tests.extend([host.less(0, count), host.less(count, most as i64 + 1)]);
            let var = function.new_var(Type::I64);
            function.params.push(Param { var, restrict: false });
            sources.push(Source { value: count, kind: SlotKind::Value });
            let memory = around.memory(&function);
            gather_atomics::gather(&mut function, &memory, table, var.into(), Some(most));
        }
        let (memory, mut bounds) = (around.memory(original), BTreeMap::new());
        let mut evaluator = version.evaluator(original, &mut self.host);
        walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
            let is_teams = matches!(stmt.op, Op::Teams(_));
            for reduction in stmt.reductions_mut() {
                let is_ordered = is_ordered_array(reduction);
                let Reduction::Array {
                    element,
                    count: count @ Operand::Var(_),
                    at_most: at_most @ None,
                    private,
                    target,
                    ..
                } = reduction
                else {
                    continue;
                };
                if !is_teams {
                    // A copy is no larger than the one that it is merged into.
                    *at_most = bounds.get(&memory.root(*target)).copied().filter(|_| is_ordered);
                } else if let Some(count) = evaluator.value(*count) {
                    let room = if is_ordered { WARP_TABLE_BYTES / arrays.len() as u64 } else { room };
                    tests.push(evaluator.host.less(count, *at_most.insert(room / element.bytes()) as i64 + 1));
                }
                bounds.extend(at_most.map(|most| (Root::Stack(*private), most)));
            }
        });
        let Some(test) = tests.into_iter().reduce(|a, b| self.host.binary(Operator::And, a, b)) else { return false };
        self.add_version(module, at, function, sources, test);
        true
    }
}

/// Whether an access must wait for a write only because `is_parted` pairs may overlap. `writes` has those so far.
fn is_held_back(
    memory: &Memory,
    list: &[Stmt],
    is_parted: &impl Fn(&Reference, &Reference) -> bool,
    writes: &mut Vec<Reference>,
) -> bool {
    let repeats = may_repeat(list);
    list.iter().enumerate().any(|(at, stmt)| {
        if repeats[at] && (at == 0 || !repeats[at - 1]) {
            writes.extend(memory.writes_in(&list[at..at + repeats[at..].iter().take_while(|&&it| it).count()]));
        }
        // The iterations of other loops are free of each other anyway.
        let is_ordered = |it: &heddle_ir::Loop| match &it.sharing {
            Sharing::OpenMp(clauses) => wants_lanes(it) && clauses.workshare.is_none(),
            sharing => *sharing == Sharing::Sequential,
        };
        if stmt.as_loop().is_some_and(is_ordered) {
            writes.extend(memory.writes_in(std::slice::from_ref(stmt)));
        }
        let references = memory.references(stmt);
        let waits =
            references.iter().any(|read| read.mode == Mode::Read && writes.iter().any(|write| is_parted(write, read)));
        let waits = waits || stmt.blocks().into_iter().any(|inner| is_held_back(memory, inner, is_parted, writes));
        writes.extend(references.into_iter().filter(|it| it.mode != Mode::Read));
        waits
    })
}
