//! The device memory through which a kernel's blocks hand each other their results.

use heddle_abi::launch::Query;
use heddle_ir::{Access, Atomic, Machine, Op, Operand, Order, Pure, Type};

use super::{Expander, Group};

/// Offsets in the part that is zero between kernels.
pub(super) const FINISHED_BLOCKS: i64 = 0;
pub(super) const TURN: i64 = 128;
/// A counter for all groups of blocks, followed by one for each.
pub(super) const FINISHED_GROUPS: i64 = 256;
/// Each partial result has a cell that any type fits.
pub(super) const CELL_BYTES: u64 = 16;

impl Expander<'_, '_> {
    pub(super) fn scratch(&mut self, offset: i64) -> Operand {
        self.kernel().uses_scratch = true;
        let scratch = self.argument(Type::Ptr, |host| host.query(Query::Scratch));
        self.offset(scratch, offset)
    }

    pub(super) fn load_published(&mut self, ty: Type, address: Operand) -> Operand {
        let stored = if ty == Type::Bool { Type::I8 } else { ty };
        let value =
            self.value(stored, Op::Load(Access { volatile: true, ..Access::aligned(ty.bytes() as u32) }), &[address]);
        self.convert(value, ty, false)
    }

    /// Counts this block in, once its leader has run `publish`. The last of the `expected` ones sees all that the
    /// others have written, and leaves the counter at 0.
    pub(super) fn is_last_to_arrive(
        &mut self,
        counter: Operand,
        expected: Operand,
        publish: impl FnOnce(&mut Self),
    ) -> Operand {
        let (is_leader, is_last) = (self.is_leader(Group::Block), self.variable(Operand::bool(false)));
        self.hardware_barrier(Group::Block);
        self.when(is_leader, |this| {
            publish(this);
            this.emit(&[], Op::Fence, &[]);
            let before = this.value(Type::I32, Op::Atomic(Atomic::Add, Order::Relaxed), &[counter, Operand::i32(1)]);
            let now = this.binary(Pure::Add, before, Operand::i32(1));
            this.emit(&[is_last], Op::Pure(Pure::Eq), &[now, expected]);
            this.when(is_last.into(), |this| {
                this.emit(&[], Op::Fence, &[]);
                this.emit(&[], Op::Atomic(Atomic::Store, Order::Relaxed), &[counter, Operand::i32(0)]);
            });
        });
        self.machine(Type::Bool, Machine::SyncBlockAny, &[is_last.into()])
    }
}
