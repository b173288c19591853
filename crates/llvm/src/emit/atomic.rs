//! Writes atomic operations: relaxed ones, with fences around them where they order more.
//!
//! What the target has no instruction for becomes a compare-and-swap loop on the word around the value. `atom` faults
//! on a thread's own memory, which no other thread can reach, so there a plain load and store do.

use heddle_ir::{Access, Atomic, Order, Pure, Type};

use super::function::FunctionWriter;
use super::machine::PURE;
use super::value::{Value, integer_like, type_name};

const RELAXED: &str = "syncscope(\"device\") monotonic";

fn plain(ty: Type) -> Access {
    Access::aligned(ty.bytes() as u32)
}

fn volatile(ty: Type) -> Access {
    Access { volatile: true, ..plain(ty) }
}

/// Where a value lies in the word that is swapped.
struct Field {
    word: Type,
    address: Value,
    shift: Value,
}

impl FunctionWriter<'_, '_> {
    pub fn atomic(
        &mut self,
        op: Atomic,
        order: Order,
        args: &[Value],
        result: Option<Type>,
        may_be_private: bool,
    ) -> Option<Value> {
        let (address, operands) = (&args[0], &args[1..]);
        if matches!(order, Order::Release | Order::Sequential) {
            self.fence();
        }
        let old = match op {
            Atomic::Load => result.map(|ty| self.load(ty, address, volatile(ty))),
            Atomic::Store => {
                self.store(address, &operands[0], volatile(operands[0].ty));
                None
            }
            _ if may_be_private => Some(self.update_anywhere(op, address, operands)),
            _ => Some(self.update(op, address, operands)),
        };
        if matches!(order, Order::Acquire | Order::Sequential) {
            self.fence();
        }
        old
    }

    fn update(&mut self, op: Atomic, address: &Value, operands: &[Value]) -> Value {
        self.native_update(op, address, operands).unwrap_or_else(|| self.swap_loop(op, address, operands))
    }

    fn update_anywhere(&mut self, op: Atomic, address: &Value, operands: &[Value]) -> Value {
        let ty = operands[0].ty;
        let [own, common, done] = ["own", "common", "done"].map(|name| self.new_name(name));
        let is_own = self.intrinsic(Type::Bool, "nvvm.isspacep.local", std::slice::from_ref(address));
        self.branch(&is_own, &own, &common);

        self.start_block(&own);
        let own_old = self.load(ty, address, plain(ty));
        let new = self.updated(op, &own_old, operands);
        self.store(address, &new, plain(ty));
        self.end_block(format_args!("br label %{done}"));

        self.start_block(&common);
        // If LLVM knew the address to be the thread's own, it would fail on this path instead of dropping it.
        let hidden =
            self.compute(Type::Ptr, format_args!("call ptr asm \"mov.b64 $0, $1;\", \"=l,l\"({address}) {PURE}"));
        let old = self.update(op, &hidden, operands);
        let common_end = self.end_block(format_args!("br label %{done}"));
        self.start_block(&done);
        self.compute(
            ty,
            format_args!("phi {} [ {}, %{own} ], [ {}, %{common_end} ]", type_name(ty), own_old.text, old.text),
        )
    }

    /// The value that the operation leaves in memory.
    fn updated(&mut self, op: Atomic, old: &Value, operands: &[Value]) -> Value {
        let operand = operands[0].clone();
        let combiner = match op {
            Atomic::Load | Atomic::Store | Atomic::Exchange => return operand,
            Atomic::CompareExchange => {
                let (found, expected) = (self.as_integer(old), self.as_integer(&operand));
                let same = self.compare(Pure::Eq, &found, &expected);
                return self.pure(Pure::Select, &[same, operands[1].clone(), old.clone()], old.ty);
            }
            _ => op.arithmetic().expect("the rest are arithmetic"),
        };
        self.pure(combiner, &[old.clone(), operand], old.ty)
    }

    fn native_update(&mut self, op: Atomic, address: &Value, operands: &[Value]) -> Option<Value> {
        let (ty, isa) = (operands[0].ty, self.shared.target.isa);
        let name = match op {
            _ if ty.bits() < 32 => return None,
            Atomic::CompareExchange => {
                let (expected, desired) = (self.as_integer(&operands[0]), self.as_integer(&operands[1]));
                let old = self.compare_and_swap(address, &expected, &desired);
                return Some(self.reinterpret(&old, ty));
            }
            Atomic::Exchange => "xchg",
            Atomic::Add if ty == Type::F32 || (ty == Type::F64 && isa >= 60) => "fadd",
            _ if ty.is_float() => return None,
            Atomic::Add => "add",
            _ if ty.bits() == 64 && isa < 32 => return None,
            Atomic::Min => "min",
            Atomic::Max => "max",
            Atomic::MinUnsigned => "umin",
            Atomic::MaxUnsigned => "umax",
            Atomic::And => "and",
            Atomic::Or => "or",
            Atomic::Xor => "xor",
            Atomic::Load | Atomic::Store => return None,
        };
        let operand = if name == "fadd" { operands[0].clone() } else { self.as_integer(&operands[0]) };
        let old = self
            .compute(operand.ty, format_args!("atomicrmw {name} {address}, {operand} {RELAXED}, align {}", ty.bytes()));
        Some(self.reinterpret(&old, ty))
    }

    fn compare_and_swap(&mut self, address: &Value, expected: &Value, desired: &Value) -> Value {
        let (ty, align) = (expected.ty, expected.ty.bytes());
        let pair =
            self.named(format_args!("cmpxchg {address}, {expected}, {desired} {RELAXED} monotonic, align {align}"));
        self.compute(ty, format_args!("extractvalue {{ {}, i1 }} {pair}, 0", type_name(ty)))
    }

    fn field(&mut self, address: &Value, ty: Type) -> Field {
        if ty.bits() >= 32 {
            let word = integer_like(ty);
            return Field { word, address: address.clone(), shift: Value::int(word, 0) };
        }
        let bits = self.as_integer(address);
        let byte = self.binary("and", &bits, &Value::int(Type::I64, 3));
        let back = self.pure(Pure::Neg, std::slice::from_ref(&byte), Type::I64);
        let byte = self.convert(&byte, Type::I32, false);
        let shift = self.binary("shl", &byte, &Value::int(Type::I32, 3));
        Field { word: Type::I32, address: self.pure(Pure::Offset, &[address.clone(), back], Type::Ptr), shift }
    }

    fn swap_loop(&mut self, op: Atomic, address: &Value, operands: &[Value]) -> Value {
        let ty = operands[0].ty;
        let Field { word, address, shift } = self.field(address, ty);
        let [attempt, swap, done, found] = ["attempt", "swap", "done", "%found"].map(|name| self.new_name(name));
        let first = self.load(word, &address, volatile(word));
        let before = self.end_block(format_args!("br label %{attempt}"));

        self.start_block(&attempt);
        let seen = self
            .compute(word, format_args!("phi {} [ {}, %{before} ], [ {found}, %{swap} ]", type_name(word), first.text));
        let shifted = self.binary("lshr", &seen, &shift);
        let old_bits = self.convert(&shifted, integer_like(ty), false);
        let old = self.reinterpret(&old_bits, ty);
        let new = self.updated(op, &old, operands);
        let new_bits = self.as_integer(&new);
        let unchanged = self.compare(Pure::Eq, &new_bits, &old_bits);
        self.branch(&unchanged, &done, &swap);

        self.start_block(&swap);
        let flips = self.binary("xor", &new_bits, &old_bits);
        let flips = self.convert(&flips, word, false);
        let flips = self.binary("shl", &flips, &shift);
        let desired = self.binary("xor", &seen, &flips);
        let swapped_out = self.compare_and_swap(&address, &seen, &desired);
        self.instruction(format_args!("{found} = freeze {swapped_out}"));
        let succeeded = self.compare(Pure::Eq, &swapped_out, &seen);
        self.branch(&succeeded, &done, &attempt);
        self.start_block(&done);
        old
    }
}
