//! Finds memory for objects: local to a hardware thread, shared by a block, or on the stack in device memory.

use std::collections::BTreeSet;

use heddle_ir::{Ambient, GlobalKind, Object, ObjectId, Op, Operand, Pure, Stmt, Type, Var, any_stmt, walk};
use heddle_target::WARP;
use heddle_target::limits::{LARGEST_LOCAL_OBJECT, SHARED_BYTES_FOR_OBJECTS, SHARED_BYTES_FOR_REDUCTIONS};
use heddle_target::tuning::local_room_for_each;

use super::{Expander, Group};
use crate::library;

const STACK_ALIGNMENT: u64 = crate::stack::ALIGNMENT as u64;

impl Expander<'_, '_> {
    pub(super) fn place_objects_of(&mut self, construct: &Stmt) {
        self.place_objects(construct.private().iter().copied().collect());
    }

    /// Gives the current group one of each object.
    pub(super) fn place_objects(&mut self, objects: BTreeSet<ObjectId>) {
        for id in objects {
            self.moved[id] = self.memory_elsewhere(&self.source.objects[id]);
        }
    }

    /// New memory for the current group.
    pub(super) fn memory(&mut self, bytes: u64, name: &str) -> Operand {
        let object = Object { bytes, align: STACK_ALIGNMENT as u32, name: name.to_owned() };
        self.memory_elsewhere(&object).unwrap_or_else(|| Operand::Object(self.function.objects.push(object)))
    }

    /// `None` if the thread's local memory will do.
    fn memory_elsewhere(&mut self, object: &Object) -> Option<Operand> {
        let padded = object.bytes.max(1).next_multiple_of(object.align.max(1).into());
        if self.nesting.group == Group::Solo {
            // A recursive function's activations all live in one frame of the hardware's stack.
            if object.bytes <= LARGEST_LOCAL_OBJECT && !self.recursive {
                return None;
            }
        } else if let Some(address) = self.block_memory(object, padded) {
            return Some(address);
        }
        if !self.nesting.ambients.contains_key(&Ambient::StackTop) {
            self.kernel().lacks_stack = true;
            return None;
        }
        let slack = u64::from(object.align).saturating_sub(STACK_ALIGNMENT);
        self.fixed_stack_bytes += padded + slack + STACK_ALIGNMENT;
        let address = self.allocate_for_group(Operand::i64((padded + slack) as i64));
        if slack == 0 {
            return Some(address);
        }
        let bits = self.convert(address, Type::I64, false);
        let distance = self.pure(Pure::Neg, &[bits]);
        let distance = self.binary(Pure::And, distance, Operand::i64(i64::from(object.align) - 1));
        Some(self.binary(Pure::Offset, address, distance))
    }

    fn block_memory(&mut self, object: &Object, padded: u64) -> Option<Operand> {
        let group = self.nesting.group;
        let reduces = |stmt: &Stmt| {
            !stmt.reductions().is_empty() || stmt.callee().is_some_and(|it| self.program.survey.facts[it].constructs)
        };
        let has_buffer = any_stmt(self.source.stmts(), reduces) && !self.facts(self.source.stmts()).accumulates;
        let is_alone = self.function.kernel.is_some() && !has_buffer;
        let room = SHARED_BYTES_FOR_OBJECTS - if is_alone { 0 } else { SHARED_BYTES_FOR_REDUCTIONS };
        let kernel = self.kernel();
        let copies = if group == Group::Warp { u64::from(kernel.layout.max_threads) / WARP as u64 } else { 1 };
        if kernel.shared_bytes + padded * copies > room {
            return None;
        }
        kernel.shared_bytes += padded * copies;
        // A narrow atomic works on the whole word around its value.
        let bytes = (padded * copies).next_multiple_of(Type::I32.bytes());
        let base = self.program.global(&object.name, GlobalKind::Shared, bytes, object.align);
        let copy = self.member(group, Group::Block).index;
        Some(if group == Group::Warp { self.element(base, copy, padded) } else { base })
    }

    /// Takes memory from the leader's stack.
    pub(super) fn allocate_for_group(&mut self, bytes: Operand) -> Operand {
        let address = self.function.new_var(Type::Ptr);
        self.on_leader(|this| {
            let found = this.allocate(bytes);
            this.assign(address, found);
        });
        self.broadcast(self.nesting.group, Operand::i32(0), &[address]);
        address.into()
    }

    pub(super) fn stack_top(&self) -> Var {
        self.ambient(Ambient::StackTop).as_var().expect("the stack's top is a variable")
    }

    /// A thread's own array of variable length goes to local memory if it fits. That is interleaved, so a warp's
    /// accesses to the same element are adjacent, where on the stacks they lie far apart.
    pub(super) fn allocate_nearby(&mut self, bytes: Operand) -> Operand {
        let Some(room) = self.local_room_for_each_allocation() else { return self.allocate(bytes) };
        let local =
            self.function.objects.push(Object { bytes: room, align: STACK_ALIGNMENT as u32, name: String::new() });
        let (claim, top) = (self.function.new_var(Type::I64), self.stack_top());
        self.local_claims.push(claim);
        // A claim keeps a little of the stack, so the top is back below it only once the array's scope has ended.
        let top = self.convert(top.into(), Type::I64, false);
        let is_free = self.binary(Pure::LeUnsigned, top, claim);
        let fits = self.binary(Pure::LeUnsigned, bytes, Operand::i64(room as i64));
        let is_local = self.binary(Pure::And, is_free, fits);
        self.emit(&[claim], Op::Pure(Pure::Select), &[is_local, top, claim.into()]);
        let taken = self.select(is_local, Operand::i64(STACK_ALIGNMENT as i64), bytes);
        let on_stack = self.allocate(taken);
        self.select(is_local, Operand::Object(local), on_stack)
    }

    /// `None` where other threads may reach such arrays, which they cannot in local memory.
    fn local_room_for_each_allocation(&self) -> Option<u64> {
        let (body, mut allocations) = (self.source.body.as_deref().unwrap_or_default(), 0);
        walk(body, &mut |stmt| allocations += usize::from(stmt.op == Op::Allocate));
        let facts = self.facts(body);
        let is_private = !(self.nesting.is_delegate || facts.barrier || facts.orders_memory);
        local_room_for_each(allocations).filter(|_| is_private && !self.recursive)
    }

    fn allocate(&mut self, bytes: Operand) -> Operand {
        let stack = self.stack();
        let place =
            format!("in '{}' at {}", self.source.source_name, library::describe(self.program.source, self.location));
        let overflow = self.program.overflow_call(&place);
        stack.push(&mut self.code, bytes, overflow)
    }

    pub(super) fn stack(&self) -> crate::stack::Stack {
        let [end, bytes] = [Ambient::StackEnd, Ambient::StackBytes].map(|it| self.ambient(it));
        crate::stack::Stack { top: self.stack_top(), end, bytes }
    }

    /// Gives back, afterwards, what the code took from each thread's stack.
    pub(super) fn keeping_stack(&mut self, expand: impl FnOnce(&mut Self)) {
        let Some(top) = self.nesting.ambients.get(&Ambient::StackTop).copied() else { return expand(self) };
        let mark = self.variable(top);
        expand(self);
        let top = self.stack_top();
        self.assign(top, mark);
    }
}
