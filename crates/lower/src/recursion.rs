//! Turns recursion into a loop over frames on the checked stack.
//!
//! The functions of a cycle become one, in which a call saves the caller's live variables and jumps. The
//! hardware's stack is then never deeper than the driver can work out, and running out is an error with a name.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::analysis::{CallGraph, Liveness, VarSet};
use heddle_ir::{Builder, FuncId, Function, Inlining, Label, Op, Operand, Param, Pure, Stmt, Type, Var};

use crate::expand::Program;
use crate::library;
use crate::stack::{ALIGNMENT, Stack};

/// The depth for which there is room without a setting, and the bounds on that room.
const PROMISED_DEPTH: u64 = 12_000;
const LEAST_BYTES: u64 = 256 << 10;
const MOST_BYTES: u64 = 32 << 20;
/// A frame starts with the address of the one before and the number of the call.
const SITE_OFFSET: i64 = 8;
const HEADER_BYTES: u64 = 12;

/// Needs the last three parameters of each recursive function to be the stack's.
pub fn remove(program: &mut Program) {
    let graph = CallGraph::new(&program.output);
    for cycle in graph.components().iter().filter(|component| graph.is_recursive(component[0])) {
        merge(program, cycle);
    }
}

/// A function of the cycle, in the merged one's terms.
struct Member {
    entry: Label,
    params: Vec<Var>,
    results: Vec<Var>,
    body: Vec<Stmt>,
    source_name: String,
}

struct Merger<'a, 's> {
    code: Builder<'a>,
    program: &'a mut Program<'s>,
    members: BTreeMap<FuncId, Member>,
    /// The innermost saved frame; null in the outermost call.
    frame: Var,
    returning: Label,
    resumptions: Vec<Label>,
    largest_frame: u64,
}

fn merge(program: &mut Program, cycle: &[FuncId]) {
    let first = &program.output.functions[cycle[0]];
    let mut merged = Function {
        name: format!("{}.cycle", first.name),
        source_name: first.source_name.clone(),
        location: first.location,
        math: cycle.iter().map(|id| program.output.functions[*id].math).min().unwrap_or_default(),
        inlining: Inlining::Never,
        ..Function::default()
    };
    let which = merged.new_var(Type::I32);
    merged.params.push(Param { var: which, restrict: false });
    let members: BTreeMap<_, _> =
        cycle.iter().map(|id| (*id, absorb(&mut merged, &mut program.output.functions[*id]))).collect();
    let (frame, returning, exit) = (merged.new_var(Type::Ptr), merged.new_label(), merged.new_label());
    let code = Builder::new(&mut merged);
    let mut merger = Merger { code, program, members, frame, returning, resumptions: Vec::new(), largest_frame: 0 };

    merger.code.assign(frame, Operand::int(Type::Ptr, 0));
    let cases = (0..).zip(cycle.iter().map(|id| merger.members[id].entry)).collect();
    merger.code.emit(&[], Op::Switch { cases, default: exit }, &[which.into()]);
    cycle.iter().for_each(|id| merger.rewrite(*id));
    let Merger { mut code, members, resumptions, largest_frame, .. } = merger;
    code.place(returning);
    let has_caller = code.binary(Pure::Ne, frame, Operand::int(Type::Ptr, 0));
    code.jump_unless(has_caller, exit);
    let site = code.offset(frame.into(), SITE_OFFSET);
    let site = code.load(Type::I32, site);
    code.emit(&[], Op::Switch { cases: (0..).zip(resumptions).collect(), default: exit }, &[site]);
    code.place(exit);
    let results: Vec<_> = cycle.iter().flat_map(|id| &members[id].results).map(|var| Operand::Var(*var)).collect();
    code.emit(&[], Op::Return, &results);
    merged.body = Some(code.block);

    let merged = program.output.functions.push(merged);
    let objects = cycle.iter().map(|id| std::mem::take(&mut program.fixed_stack_bytes[*id])).max().unwrap_or(0);
    let room = (objects + largest_frame).saturating_mul(PROMISED_DEPTH).clamp(LEAST_BYTES, MOST_BYTES);
    program.fixed_stack_bytes[merged] = room.max(2 * objects);
    (0..cycle.len()).for_each(|at| forward(program, cycle, at, merged));
}

/// Moves a function's variables, labels and statements into the merged one.
fn absorb(merged: &mut Function, function: &mut Function) -> Member {
    let (first_var, first_label) = (merged.vars.len() as u32, merged.labels);
    function.vars.values().for_each(|variable| _ = merged.vars.push(variable.clone()));
    merged.labels += function.labels;
    let mut var = |var: Var| Var::from_u32(first_var + var.as_u32());
    let mut body = function.body.take().unwrap_or_default();
    for stmt in &mut body {
        stmt.rename(&mut var, &mut |object| object, &mut |label| Label::from_u32(first_label + label.as_u32()));
    }
    let params: Vec<_> = function.params.iter().map(|param| var(param.var)).collect();
    merged.params.extend(params.iter().map(|&var| Param { var, restrict: false }));
    merged.results.extend(&function.results);
    let results = function.results.iter().map(|ty| merged.new_var(*ty)).collect();
    Member { entry: merged.new_label(), params, results, body, source_name: function.source_name.clone() }
}

impl Merger<'_, '_> {
    fn rewrite(&mut self, id: FuncId) {
        let member = self.members.get_mut(&id).expect("a member of the cycle");
        let (body, results) = (std::mem::take(&mut member.body), member.results.clone());
        let liveness = Liveness::of(self.code.function, &body, &VarSet::default());
        self.code.place(member.entry);
        for (at, stmt) in body.into_iter().enumerate() {
            self.code.location = stmt.location;
            if stmt.op == Op::Return {
                results.iter().zip(stmt.args).for_each(|(var, value)| self.code.assign(*var, value));
                self.code.jump(self.returning);
            } else if let Some(callee) = stmt.callee().filter(|callee| self.members.contains_key(callee)) {
                self.call(id, callee, &stmt, &liveness.after(at));
            } else {
                self.code.block.push(stmt);
            }
        }
        self.code.jump(self.returning);
    }

    fn call(&mut self, caller: FuncId, callee: FuncId, stmt: &Stmt, live: &VarSet) {
        let (code, callee) = (&mut self.code, &self.members[&callee]);
        let &[_, ref args @ .., top, end, bytes] = &stmt.args[..] else {
            unreachable!("recursive functions have a stack")
        };
        // The stack's end and size never change, and its top is where the frame will be.
        let unsaved: BTreeSet<_> =
            [top, end, bytes].iter().filter_map(|it| it.as_var()).chain(stmt.results.clone()).collect();
        let mut saved: Vec<_> = live.iter().filter(|var| !unsaved.contains(var)).collect();
        saved.sort_by_key(|var| code.function.vars[*var].ty.bytes());
        let mut size = HEADER_BYTES;
        let offset_of = |var: Var| {
            let bytes = code.function.vars[var].ty.bytes();
            size = size.next_multiple_of(bytes) + bytes;
            (var, (size - bytes) as i64)
        };
        let saved: Vec<_> = saved.into_iter().map(offset_of).collect();
        self.largest_frame = self.largest_frame.max(size.next_multiple_of(ALIGNMENT as u64));

        let at = library::describe(self.program.source, stmt.location);
        let overflow = self.program.overflow_call(&format!("in '{}' at {at}", self.members[&caller].source_name));
        let stack = Stack { top: code.variable(top), end, bytes };
        let frame = stack.push(code, Operand::i64(size as i64), overflow);
        let header = [(self.frame.into(), 0), (Operand::i32(self.resumptions.len() as i32), SITE_OFFSET)];
        for (value, offset) in saved.iter().map(|(var, offset)| (Operand::Var(*var), *offset)).chain(header) {
            let address = code.offset(frame, offset);
            code.store(address, value);
        }
        code.assign(self.frame, frame);
        let values: Vec<_> =
            args.iter().chain(&[stack.top.into(), end, bytes]).map(|arg| code.variable(*arg)).collect();
        callee.params.iter().zip(values).for_each(|(param, value)| code.assign(*param, value));
        code.jump(callee.entry);

        let resumption = code.new_label();
        self.resumptions.push(resumption);
        code.place(resumption);
        top.as_var().into_iter().for_each(|top| code.assign(top, self.frame));
        for (var, offset) in saved.into_iter().chain([(self.frame, 0)]) {
            let address = code.offset(self.frame.into(), offset);
            let value = code.load(code.function.vars[var].ty, address);
            code.assign(var, value);
        }
        stmt.results.iter().zip(&callee.results).for_each(|(var, result)| code.assign(*var, *result));
    }
}

/// Makes a function of the cycle a call of the merged one.
fn forward(program: &mut Program, cycle: &[FuncId], at: usize, merged: FuncId) {
    let functions = &mut program.output.functions;
    let (mut args, mut result_types, mut own_results) =
        (vec![Operand::Function(merged), Operand::i32(at as i32)], Vec::new(), 0..0);
    for &id in cycle {
        let function = &functions[id];
        let is_own = id == cycle[at];
        let argument =
            |param: &Param| if is_own { param.var.into() } else { Operand::Const(function.vars[param.var].ty, 0) };
        args.extend(function.params.iter().map(argument));
        if is_own {
            own_results = result_types.len()..result_types.len() + function.results.len();
        }
        result_types.extend(function.results.iter().copied());
    }
    let function = &mut functions[cycle[at]];
    // With no line of its own, the call takes its caller's once it is inlined.
    function.location.line = 0;
    let results: Vec<_> = result_types.into_iter().map(|ty| function.new_var(ty)).collect();
    let mut code = Builder::new(function);
    code.emit(&results, Op::Call, &args);
    code.emit(&[], Op::Return, &results[own_results].iter().map(|var| Operand::Var(*var)).collect::<Vec<_>>());
    function.body = Some(code.block);
}
