//! Keeps off the heap the small blocks that are sure to be freed by the code that allocates them.
//!
//! gfortran makes automatic arrays and temporaries so. In a thread's local memory they cost no atomics, and a warp's
//! accesses to the same element are adjacent.

use std::collections::BTreeMap;

use heddle_analysis::definitions::{Definitions, NULL};
use heddle_analysis::survey::Survey;
use heddle_ir::analysis::FlowGraph;
use heddle_ir::{
    Block, Builder, FuncId, Function, Module, Object, Op, Operand, Pure, Service, Stmt, Type, Var, walk, walk_mut,
};
use heddle_target::tuning::local_room_for_each;

/// `heddle check` sets its first word, and then wants to hear of every block.
const HEAP_NOTES: &str = "__heddle_heap_notes_v1";
const ALIGNMENT: u32 = 16;

#[derive(Clone, Copy)]
struct Heap {
    allocate: FuncId,
    free: FuncId,
    notes: Operand,
}

pub fn run(module: &mut Module, survey: &Survey) {
    let notes = module.globals.iter().find(|(_, global)| global.name == HEAP_NOTES).map(|(id, _)| Operand::Global(id));
    let (Some(allocate), Some(free), Some(notes)) =
        (module.service(Service::Allocate), module.service(Service::Free), notes)
    else {
        return;
    };
    let heap = Heap { allocate, free, notes };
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
        let is_plain = |stmt: &Stmt| {
            stmt.callee() == Some(self.allocate)
                && stmt.args[1].as_int().is_some_and(|alignment| alignment <= ALIGNMENT.into())
                && stmt.results.first().is_some_and(|&block| definitions.single(block.into()).is_some())
        };
        if !list.iter().any(is_plain) || list.iter().any(|stmt| matches!(stmt.op, Op::Teams(_))) {
            return Vec::new();
        }
        let graph = FlowGraph::with_longest_block(list, 1);
        let starts = (0..list.len()).filter(|&at| is_plain(&list[at]) && self.is_freed(list, &graph, at, definitions));
        starts.map(|at| list[at].results[0]).collect()
    }

    /// Such a block cannot be freed elsewhere too. In `graph`, each statement is a block.
    fn is_freed(self, list: &[Stmt], graph: &FlowGraph, start: usize, definitions: &Definitions) -> bool {
        let block = Operand::Var(list[start].results[0]);
        let test =
            |stmt: &Stmt| definitions.single(stmt.args[0]).filter(|it| it.args == [block, NULL]).map(|it| &it.op);
        let (mut seen, mut pending) = (vec![false; list.len()], vec![start + 1]);
        while let Some(at) = pending.pop() {
            let Some(stmt) = list.get(at).filter(|stmt| at != start && stmt.op != Op::Return) else { return false };
            if std::mem::replace(&mut seen[at], true) || stmt.callee() == Some(self.free) && stmt.args[1] == block {
                continue;
            }
            let if_allocated = match stmt.op {
                Op::Branch(yes, _) if test(stmt) == Some(&Op::Pure(Pure::Ne)) => Some(yes),
                Op::Branch(_, no) if test(stmt) == Some(&Op::Pure(Pure::Eq)) => Some(no),
                _ => None,
            };
            let is_taken = |next: &&usize| if_allocated.is_none_or(|it| list[**next].op == Op::Label(it));
            pending.extend(graph.blocks[at].successors.iter().filter(is_taken));
        }
        true
    }

    fn rewrite(self, function: &mut Function, list: &mut Block, rooms: &BTreeMap<Var, Operand>, bytes: u64) {
        let mut code = Builder::new(function);
        for stmt in std::mem::take(list) {
            code.location = stmt.location;
            let room_of = |block: Option<Var>| block.and_then(|it| rooms.get(&it)).copied();
            let uses_heap = if let Some(room) = room_of(stmt.results.first().copied()) {
                code.assign(stmt.results[0], room);
                let is_large = code.binary(Pure::LtUnsigned, Operand::i64(bytes as i64), stmt.args[2]);
                let word = code.load(Type::I64, self.notes);
                let is_watched = code.binary(Pure::Ne, word, Operand::i64(0));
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
