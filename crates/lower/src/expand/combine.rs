//! The built-in reduction operators.

use heddle_ir::{Atomic, Combiner, Math, Op, Operand, Order, Pure, Type};

use super::Expander;

pub(super) fn number(ty: Type, value: i8) -> Operand {
    if ty.is_float() { Operand::float(ty, value.into()) } else { Operand::int(ty, value.into()) }
}

impl Expander<'_, '_> {
    pub(super) fn identity(&self, combiner: Combiner, ty: Type) -> Operand {
        let largest_float = match (self.source.math, ty) {
            (Math::Fast, Type::F32) => f32::MAX.into(),
            (Math::Fast, _) => f64::MAX,
            _ => f64::INFINITY,
        };
        let largest_integer = i128::MAX >> (128 - ty.bits());
        match combiner {
            Combiner::MinNumber | Combiner::MaxNumber if self.source.math != Math::Fast => Operand::float(ty, f64::NAN),
            Combiner::Min | Combiner::MinNumber if ty.is_float() => Operand::float(ty, largest_float),
            Combiner::Max | Combiner::MaxNumber if ty.is_float() => Operand::float(ty, -largest_float),
            Combiner::Min | Combiner::MinNumber => Operand::int(ty, largest_integer),
            Combiner::Max | Combiner::MaxNumber => Operand::int(ty, !largest_integer),
            Combiner::MinUnsigned | Combiner::And => number(ty, -1),
            Combiner::Mul | Combiner::LogicalAnd | Combiner::Equivalent => number(ty, 1),
            Combiner::Add | Combiner::MaxUnsigned | Combiner::Or | Combiner::Xor => number(ty, 0),
            Combiner::AtomicAdd | Combiner::LogicalOr | Combiner::NotEquivalent => number(ty, 0),
        }
    }

    pub(super) fn combine(&mut self, combiner: Combiner, a: Operand, b: Operand) -> Operand {
        let op = match (combiner.operations(), combiner) {
            (Some((op, _)), _) => return self.binary(op, a, b),
            (None, Combiner::LogicalAnd) => Pure::And,
            (None, Combiner::LogicalOr) => Pure::Or,
            (None, Combiner::Equivalent) => Pure::Eq,
            (None, _) => Pure::Ne,
        };
        let ty = self.function.type_of(a);
        let [a, b] = [a, b].map(|value| self.binary(Pure::Ne, value, number(ty, 0)));
        let truth = self.binary(op, a, b);
        self.convert(truth, ty, false)
    }

    pub(super) fn combine_into(&mut self, combiner: Combiner, address: Operand, value: Operand) {
        let ty = self.function.type_of(value);
        let original = self.load(ty, address);
        let total = self.combine(combiner, original, value);
        self.store(address, total);
    }

    /// The same while other teams do so too.
    pub(super) fn combine_atomically(&mut self, combiner: Combiner, address: Operand, value: Operand) {
        let ty = self.function.type_of(value);
        if matches!(ty, Type::Bool | Type::I128) {
            return self.locked(|this| this.combine_into(combiner, address, value));
        }
        if let Some((_, Some(atomic))) = combiner.operations() {
            return self.emit(&[], Op::Atomic(atomic, Order::Relaxed), &[address, value]);
        }
        let bits = Type::integer_of(ty.bytes()).expect("every type has the width of an integer");
        let first = self.value(bits, Op::Atomic(Atomic::Load, Order::Relaxed), &[address]);
        let seen = self.variable(first);
        let attempt = |this: &mut Self| {
            let expected = this.variable(seen.into()).into();
            let original = this.reinterpret(expected, ty);
            let total = this.combine(combiner, original, value);
            let desired = this.reinterpret(total, bits);
            this.emit(&[seen], Op::Atomic(Atomic::CompareExchange, Order::Relaxed), &[address, expected, desired]);
            this.binary(Pure::Ne, seen, expected)
        };
        self.repeat_while(attempt, |_| {});
    }

    /// Delivers the result of a reduction into [`heddle_ir::Target::Latest`].
    pub(super) fn store_latest(&mut self, address: Operand, ty: Type, result: Operand) {
        let was_set = self.binary(Pure::Le, Operand::int(Type::I128, 0), result);
        self.when(was_set, |this| {
            let value = this.convert(result, ty, false);
            this.store(address, value);
        });
    }

    pub(super) fn reinterpret(&mut self, value: Operand, ty: Type) -> Operand {
        if self.function.type_of(value) == ty { value } else { self.value(ty, Op::Pure(Pure::Bitcast), &[value]) }
    }
}
