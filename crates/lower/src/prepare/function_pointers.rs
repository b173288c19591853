//! Turns function pointers into numbers, and calls through them into switches.
//!
//! Leaves: only direct calls, so the call graph is exact. That sizes every stack, and lets a function that is
//! called through a pointer hold constructs. A host function's address becomes a fault that names the call.

use std::collections::BTreeSet;

use heddle_ir::{Block, Builder, EntityRef, FuncId, Function, Module, Op, Operand, Stmt, Type, walk_mut};

use crate::library::{self, Library};

/// Even, because C++ marks a pointer to a virtual member by its lowest bit.
fn number(function: FuncId) -> u64 {
    0x1000 + 16 * function.index() as u64
}

struct Candidate {
    id: FuncId,
    params: Vec<Type>,
    results: Vec<Type>,
}

pub fn run(module: &mut Module, library: &Library) {
    let candidates: Vec<_> = number_addresses(module)
        .into_iter()
        .map(|id| {
            let function = &module.functions[id];
            let params = function.params.iter().map(|param| function.vars[param.var].ty).collect();
            Candidate { id, params, results: function.results.clone() }
        })
        .collect();
    for id in module.functions.keys() {
        let mut function = std::mem::take(&mut module.functions[id]);
        if let Some(mut body) = function.body.take() {
            Dispatcher { module, library, candidates: &candidates }.rewrite(&mut function, &mut body);
            function.body = Some(body);
        }
        module.functions[id] = function;
    }
}

/// Returns the functions whose addresses are taken.
fn number_addresses(module: &mut Module) -> BTreeSet<FuncId> {
    let mut taken = BTreeSet::new();
    for global in module.globals.values_mut() {
        global.pointers.retain(|pointer| {
            let Operand::Function(id) = pointer.target else { return true };
            taken.insert(id);
            let at = pointer.offset as usize;
            global.data.resize(global.data.len().max(at + 8), 0);
            global.data[at..at + 8].copy_from_slice(&number(id).wrapping_add_signed(pointer.addend).to_le_bytes());
            false
        });
    }
    for body in module.functions.values_mut().filter_map(|function| function.body.as_mut()) {
        walk_mut(body, &mut |stmt| {
            let callee = usize::from(stmt.op == Op::Call);
            for operand in stmt.operands_mut().into_iter().skip(callee) {
                if let Operand::Function(id) = *operand {
                    taken.insert(id);
                    *operand = Operand::Const(Type::Ptr, number(id).into());
                }
            }
        });
    }
    taken
}

struct Dispatcher<'a> {
    module: &'a mut Module,
    library: &'a Library,
    candidates: &'a [Candidate],
}

impl Dispatcher<'_> {
    fn rewrite(&mut self, function: &mut Function, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            if stmt.op == Op::Call && stmt.callee().is_none() {
                block.extend(self.dispatch(function, &stmt));
            } else {
                stmt.blocks_mut().into_iter().for_each(|inner| self.rewrite(function, inner));
                block.push(stmt);
            }
        }
    }

    fn dispatch(&mut self, function: &mut Function, call: &Stmt) -> Block {
        let params: Vec<_> = call.args[1..].iter().map(|arg| function.type_of(*arg)).collect();
        let results: Vec<_> = call.results.iter().map(|var| function.vars[*var].ty).collect();
        let mut code = Builder { function, block: Block::new(), location: call.location };
        let fitting = self.candidates.iter().filter(|it| it.params == params && it.results == results);
        let callees: Vec<_> = fitting.map(|it| (it.id, code.new_label())).collect();
        let (default, end) = (code.new_label(), code.new_label());

        let pointer = code.convert(call.args[0], Type::I64, false);
        let cases = callees.iter().map(|(id, label)| (number(*id).into(), *label)).collect();
        code.emit(&[], Op::Switch { cases, default }, &[pointer]);
        code.place(default);
        let place = library::describe(self.module, call.location);
        let message = format!("the call at {place} goes through a pointer that is no device function of that type");
        let message = library::text(&mut self.module.globals, &message);
        code.emit(&[], Op::Call, &[Operand::Function(self.library.fault), message]);
        code.emit(&[], Op::Trap, &[]);
        for (id, label) in callees {
            code.place(label);
            code.emit(&call.results, Op::Call, &[&[Operand::Function(id)], &call.args[1..]].concat());
            code.jump(end);
        }
        code.place(end);
        code.block
    }
}
