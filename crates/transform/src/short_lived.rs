//! Keeps off the heap the small blocks that are sure to be freed by the code that allocates them.
//!
//! gfortran makes automatic arrays and temporaries so. In a thread's local memory they cost no atomics, and a warp's
//! accesses to the same element are adjacent.

use std::collections::BTreeMap;

use heddle_analysis::definitions::Definitions;
use heddle_analysis::lifetimes::always_freed;
use heddle_analysis::survey::Survey;
use heddle_ir::{
    Block, Builder, FuncId, Function, Module, Object, Op, Operand, Pure, Service, Stmt, Type, Var, walk, walk_mut,
};
use heddle_target::tuning::local_room_for_each;

const ALIGNMENT: u32 = 16;

#[derive(Clone, Copy)]
struct Heap {
    allocate: FuncId,
    free: FuncId,
    is_watched: FuncId,
}

pub fn run(module: &mut Module, survey: &Survey) {
    let services = [Service::Allocate, Service::Free, Service::HeapIsWatched].map(|it| module.service(it));
    let [Some(allocate), Some(free), Some(is_watched)] = services else { return };
    let heap = Heap { allocate, free, is_watched };
    // Another thread could not reach a block in local memory.
    let synchronizing = survey.synchronizing_functions(module);
    for (id, function) in &mut module.functions {
        if survey.graph.callees(id).contains(&allocate)
            && !synchronizing.contains(&id)
            && !survey.graph.is_recursive(id)
        {
            heap.bypass_in(function);
        }
    }
}

impl Heap {
    fn bypass_in(self, function: &mut Function) {
        let (body, definitions) = (function.body.as_deref().unwrap_or_default(), Definitions::of(function));
        let mut blocks = self.short_lived(body, &definitions);
        walk(body, &mut |stmt| {
            blocks.extend(stmt.blocks().into_iter().flat_map(|it| self.short_lived(it, &definitions)))
        });
        let Some(bytes) = local_room_for_each(blocks.len()) else { return };
        let known = function.objects.next_key();
        let mut room = || function.objects.push(Object { bytes, align: ALIGNMENT, name: String::new() });
        let rooms: BTreeMap<Var, Operand> = blocks.into_iter().map(|it| (it, Operand::Object(room()))).collect();
        let mut body = function.body.take().unwrap_or_default();
        walk_mut(&mut body, &mut |stmt| {
            stmt.blocks_mut().into_iter().for_each(|list| self.rewrite(function, list, &rooms, bytes));
        });
        self.rewrite(function, &mut body, &rooms, bytes);
        heddle_ir::declare_objects(&mut body, |object| object >= known);
        function.body = Some(body);
    }

    /// The variables for the blocks that this list allocates, and frees on every path that goes on.
    fn short_lived(self, list: &[Stmt], definitions: &Definitions) -> Vec<Var> {
        if list.iter().any(|stmt| matches!(stmt.op, Op::Teams(_))) {
            return Vec::new();
        }
        let is_plain = |&at: &usize| {
            list[at].callee() == Some(self.allocate)
                && list[at].args[1].as_int().is_some_and(|alignment| alignment <= ALIGNMENT.into())
        };
        let starts = always_freed(definitions, list, self.free, (0..list.len()).filter(is_plain).collect());
        starts.into_iter().map(|at| list[at].results[0]).collect()
    }

    fn rewrite(self, function: &mut Function, list: &mut Block, rooms: &BTreeMap<Var, Operand>, bytes: u64) {
        let mut code = Builder::new(function);
        for stmt in std::mem::take(list) {
            code.location = stmt.location;
            let room_of = |block: Option<Var>| block.and_then(|it| rooms.get(&it)).copied();
            let uses_heap = if let Some(room) = room_of(stmt.results.first().copied()) {
                code.assign(stmt.results[0], room);
                let is_large = code.binary(Pure::LtUnsigned, Operand::i64(bytes as i64), stmt.args[2]);
                let word = code.value(Type::I32, Op::Call, &[Operand::Function(self.is_watched)]);
                let is_watched = code.binary(Pure::Ne, word, Operand::i32(0));
                code.binary(Pure::Or, is_large, is_watched)
            } else if stmt.callee() == Some(self.free)
                && let Some(room) = room_of(stmt.args[1].as_var())
            {
                code.binary(Pure::Ne, stmt.args[1], room)
            } else {
                code.block.push(stmt);
                continue;
            };
            code.when(uses_heap, |code| code.block.push(stmt));
        }
        *list = code.block;
    }
}
