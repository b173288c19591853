//! Replaces direct calls by their callees' code, where later passes gain from seeing it.
//!
//! Large callees without constructs are left to LLVM, which keeps their `restrict` as it inlines.

use std::cell::LazyCell;

use heddle_analysis::columns::{Array, extents};
use heddle_analysis::definitions::Definitions;
use heddle_ir::analysis::{CallGraph, FlowGraph};
use heddle_ir::{
    Block, Builder, EntityRef, FuncId, Function, Inlining, Label, Module, ObjectId, Op, SecondaryMap, Service, Stmt,
    Type, Var, any_stmt, walk, walk_mut,
};

use crate::program::Signature;
use crate::routine_levels::name_levels;

/// Sizes, in statements.
const SMALL: usize = 80;
const LARGEST_CALLED_ONCE: usize = 600;
const LARGEST_WITH_CONSTRUCTS: usize = 4_000;
/// A caller of this size takes no more callees, and one of ten times the size not even those with constructs.
const LARGEST_CALLER: usize = 10_000;

#[derive(Clone, Default)]
struct Measures {
    size: usize,
    has_constructs: bool,
    has_floats: bool,
    allocates: bool,
    /// It has a loop, and pointers that are known not to overlap only while it is a function.
    profits_from_restrict: bool,
}

pub struct Inliner<'a> {
    calls: &'a CallGraph,
    mentions: SecondaryMap<FuncId, usize>,
    measures: SecondaryMap<FuncId, Measures>,
}

impl Measures {
    fn of(function: &Function) -> Measures {
        let body = function.body.as_deref().unwrap_or_default();
        let mut measures = Measures::default();
        let mut has_restrict = function.params.iter().any(|param| param.restrict);
        walk(body, &mut |stmt| {
            measures.size += 1;
            measures.has_constructs |= stmt.is_construct() || stmt.op == Op::Barrier;
            measures.allocates |= stmt.op == Op::Allocate;
            measures.has_floats |= matches!(stmt.op, Op::Pure(_) | Op::Call)
                && stmt.args.iter().any(|&arg| function.type_of(arg).is_float());
            has_restrict |= matches!(stmt.op, Op::Load(access) if access.restrict);
        });
        let jumps_back = |graph: FlowGraph| {
            graph.blocks.iter().enumerate().any(|(from, block)| block.successors.iter().any(|&to| to <= from))
        };
        measures.profits_from_restrict = has_restrict && jumps_back(FlowGraph::new(body));
        measures
    }
}

impl<'a> Inliner<'a> {
    pub fn new(module: &Module, calls: &'a CallGraph) -> Inliner<'a> {
        let mut inliner = Inliner { calls, mentions: SecondaryMap::new(), measures: SecondaryMap::new() };
        for (id, function) in &module.functions {
            inliner.measure(id, function);
            walk(function.body.as_deref().unwrap_or_default(), &mut |stmt| {
                stmt.callee().into_iter().for_each(|callee| inliner.mentions[callee] += 1);
            });
        }
        inliner
    }

    pub fn measure(&mut self, id: FuncId, function: &Function) {
        self.measures[id] = Measures::of(function);
    }

    /// The caller must have been taken out of the module. Returns whether it has changed.
    pub fn inline_calls(&self, module: &Module, caller: &mut Function) -> bool {
        let Some(mut body) = caller.body.take() else { return false };
        let mut size = 0;
        walk(&body, &mut |_| size += 1);
        let before = size;
        self.inline_in_list(module, caller, &mut body, &mut size, &mut Vec::new());
        caller.body = Some(body);
        size > before
    }

    /// The callees' own objects go to `private`, since each participant makes a call of its own.
    fn inline_in_list(
        &self,
        module: &Module,
        caller: &mut Function,
        list: &mut Block,
        size: &mut usize,
        private: &mut Vec<ObjectId>,
    ) {
        let mut out = Builder::new(caller);
        for mut stmt in list.drain(..) {
            let mut inner_private = Vec::new();
            for inner in stmt.blocks_mut() {
                self.inline_in_list(module, out.function, inner, size, &mut inner_private);
            }
            stmt.private_mut().into_iter().for_each(|it| it.append(&mut inner_private));
            match stmt.callee().filter(|&id| self.is_wanted(module, id, out.function, &stmt, *size)) {
                Some(id) => {
                    *size += self.measures[id].size + 1;
                    let (first_object, first_stmt) = (out.function.objects.len(), out.block.len());
                    expand(module, &mut out, &stmt, &module.functions[id], &self.measures[id]);
                    let declared = heddle_ir::private_objects(&out.block[first_stmt..]);
                    private.extend(out.function.objects.keys().skip(first_object).filter(|it| !declared.contains(it)));
                }
                None => out.block.push(stmt),
            }
        }
        *list = out.block;
    }

    fn is_wanted(&self, module: &Module, id: FuncId, caller: &Function, call: &Stmt, caller_size: usize) -> bool {
        let callee = &module.functions[id];
        let Measures { size, has_constructs, has_floats, profits_from_restrict, .. } = self.measures[id];
        if callee.body.is_none() || callee.inlining == Inlining::Never || self.calls.is_recursive(id) {
            return false;
        }
        let called_once = self.mentions[id] == 1;
        let wanted = if has_constructs {
            (called_once || size <= LARGEST_WITH_CONSTRUCTS) && caller_size < 10 * LARGEST_CALLER
        } else {
            let limit = if called_once && !profits_from_restrict { LARGEST_CALLED_ONCE } else { SMALL };
            let keeps_its_arithmetic = !has_floats || callee.math >= caller.math;
            (size <= limit || callee.inlining == Inlining::Always || called_once && works_on_a_column(module, callee))
                && keeps_its_arithmetic
                && caller_size < LARGEST_CALLER
        };
        wanted && Signature::of(callee).fits(caller, call)
    }
}

/// Whether it seems to use one column of its automatic arrays, which its caller's threads can then share.
fn works_on_a_column(module: &Module, function: &Function) -> bool {
    let [Some(allocate), Some(free)] = [Service::Allocate, Service::Free].map(|it| module.service(it)) else {
        return false;
    };
    let definitions = LazyCell::new(|| Definitions::of(function));
    any_stmt(function.stmts(), |stmt| match stmt.results[..] {
        [block] if stmt.callee() == Some(allocate) => {
            let array = LazyCell::new(|| Array::of(&definitions, function, block, free));
            let is_column = |extent| array.as_ref().is_some_and(|it| it.column_is_passed(extent).is_likely());
            extents(&definitions, stmt.args[2]).into_iter().any(is_column)
        }
        _ => false,
    })
}

fn expand(module: &Module, out: &mut Builder, call: &Stmt, callee: &Function, measures: &Measures) {
    if measures.has_floats {
        out.function.math = out.function.math.min(callee.math);
    }
    out.location = call.location;
    let (params, mut body) = adopt(out.function, callee);
    walk_mut(&mut body, &mut |stmt| {
        // The device library has no lines.
        if stmt.location.line == 0 {
            stmt.location = call.location;
        }
    });
    if let Some(levels) = callee.routine.filter(|levels| !levels.gang) {
        name_levels(module, &mut body, levels);
    }
    params.into_iter().zip(&call.args[1..]).for_each(|(param, &arg)| out.assign(param, arg));
    let mark = measures.allocates.then(|| out.value(Type::Ptr, Op::StackMark, &[]));
    let end = out.new_label();
    for stmt in body {
        if stmt.op == Op::Return {
            call.results.iter().zip(stmt.args).for_each(|(&result, value)| out.assign(result, value));
            out.jump(end);
        } else {
            out.block.push(stmt);
        }
    }
    out.place(end);
    if let Some(mark) = mark {
        out.emit(&[], Op::StackRelease, &[mark]);
    }
}

/// The callee's parameters and body, with new variables, objects and labels of the caller.
fn adopt(caller: &mut Function, callee: &Function) -> (Vec<Var>, Block) {
    let (vars, objects, labels) = (caller.vars.len(), caller.objects.len(), caller.labels as usize);
    callee.vars.values().for_each(|variable| _ = caller.vars.push(variable.clone()));
    callee.objects.values().for_each(|object| _ = caller.objects.push(object.clone()));
    caller.labels += callee.labels;
    let mut var = |var: Var| Var::new(vars + var.index());
    let mut body = callee.body.clone().unwrap_or_default();
    for stmt in &mut body {
        stmt.rename(&mut var, &mut |it| ObjectId::new(objects + it.index()), &mut |it| Label::new(labels + it.index()));
    }
    // The promise held for one call of the callee, not for all of the caller.
    heddle_ir::withdraw_restrict(&mut body);
    (callee.params.iter().map(|param| var(param.var)).collect(), body)
}
