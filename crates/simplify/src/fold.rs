//! Numbered values, and the algebra on them. Floating-point arithmetic is left to LLVM.

use std::collections::HashMap;

use heddle_ir::{Function, Operand, Pure, Type, Var};

use crate::dominator_walk::memory_var;

pub type Value = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Expression {
    pub op: Pure,
    pub args: Vec<Value>,
}

pub enum Folded {
    Value(Value),
    Expression(Expression),
}

struct Facts {
    ty: Type,
    /// The constant that it is, or a variable that has held it.
    home: Operand,
    expression: Option<Expression>,
}

pub struct Values {
    facts: Vec<Facts>,
    constants: HashMap<Operand, Value>,
}

impl Values {
    /// One value for each variable and for memory, with its index.
    pub fn on_entry(function: &Function) -> Values {
        let mut values = Values { facts: Vec::new(), constants: HashMap::new() };
        for (var, variable) in &function.vars {
            values.unknown(variable.ty, var);
        }
        values.unknown(Type::Ptr, memory_var(function));
        values
    }

    pub fn unknown(&mut self, ty: Type, home: Var) -> Value {
        self.facts.push(Facts { ty, home: home.into(), expression: None });
        self.facts.len() - 1
    }

    pub fn constant(&mut self, ty: Type, constant: Operand) -> Value {
        *self.constants.entry(constant).or_insert_with(|| {
            self.facts.push(Facts { ty, home: constant, expression: None });
            self.facts.len() - 1
        })
    }

    pub fn home(&self, value: Value) -> Operand {
        self.facts[value].home
    }

    pub fn set_home(&mut self, value: Value, home: Var) {
        self.facts[value].home = home.into();
    }

    pub fn define(&mut self, value: Value, expression: Expression) {
        self.facts[value].expression = Some(expression);
    }

    /// The first argument, if that operation made the value.
    pub fn argument_of(&self, op: Pure, value: Value) -> Option<Value> {
        self.facts[value].expression.as_ref().filter(|it| it.op == op).map(|it| it.args[0])
    }

    pub fn base_and_offset(&self, address: Value) -> (Value, i128) {
        let offset = self.facts[address].expression.as_ref().filter(|it| it.op == Pure::Offset);
        offset.and_then(|it| Some((it.args[0], self.home(it.args[1]).as_int()?))).unwrap_or((address, 0))
    }

    pub fn fold(&mut self, ty: Type, expression: &Expression) -> Option<Folded> {
        let Expression { op, ref args } = *expression;
        let homes: Vec<Operand> = args.iter().map(|&arg| self.home(arg)).collect();
        if let Some(constant) = evaluate(op, ty, &homes) {
            return Some(Folded::Value(self.constant(ty, constant)));
        }
        match (op, &args[..]) {
            (Pure::Move, &[value]) => Some(Folded::Value(value)),
            (Pure::Select, &[_, yes, no]) if yes == no => Some(Folded::Value(yes)),
            (Pure::Select, &[_, yes, no]) => homes[0].as_int().map(|it| Folded::Value(if it == 0 { no } else { yes })),
            (Pure::Not, &[value]) => self.argument_of(Pure::Not, value).map(Folded::Value),
            (Pure::Convert | Pure::ConvertUnsigned | Pure::Bitcast, &[value]) => self.fold_conversion(op, ty, value),
            (Pure::Offset, &[address, _]) => self.fold_offset(address, homes[1].as_int()?),
            (Pure::Eq | Pure::Ne, &[a, b]) => self.fold_equality(op, a, b).or_else(|| self.fold_equality(op, b, a)),
            (Pure::Sub, &[a, b]) if let Some(distance) = self.distance(a, b).filter(|_| ty == Type::I64) => {
                Some(Folded::Value(self.constant(ty, Operand::int(ty, distance))))
            }
            (_, &[a, b]) if ty.is_integer() && !op.is_comparison() => self.fold_identity(op, a, b).map(Folded::Value),
            _ => None,
        }
    }

    /// How far one address lies past another, where both have become integers.
    fn distance(&self, to: Value, from: Value) -> Option<i128> {
        let place = |value| Some(self.base_and_offset(self.argument_of(Pure::ConvertUnsigned, value)?));
        let ((base, to), (same_base, from)) = (place(to)?, place(from)?);
        (base == same_base).then_some(to - from)
    }

    /// Undoes a conversion that lost nothing.
    fn fold_conversion(&self, op: Pure, ty: Type, value: Value) -> Option<Folded> {
        let middle = self.facts[value].ty;
        if middle == ty {
            return Some(Folded::Value(value));
        }
        let original = if op == Pure::Bitcast {
            self.argument_of(Pure::Bitcast, value)
        } else {
            let lossless = !ty.is_float() && !middle.is_float() && middle.bits() >= ty.bits();
            self.extended(value).filter(|_| lossless)
        };
        original.filter(|&original| self.facts[original].ty == ty).map(Folded::Value)
    }

    fn extended(&self, value: Value) -> Option<Value> {
        self.argument_of(Pure::Convert, value).or_else(|| self.argument_of(Pure::ConvertUnsigned, value))
    }

    fn fold_offset(&mut self, address: Value, bytes: i128) -> Option<Folded> {
        let (base, earlier) = self.base_and_offset(address);
        if earlier + bytes == 0 {
            return Some(Folded::Value(base));
        }
        let total = self.constant(Type::I64, Operand::int(Type::I64, earlier + bytes));
        (base != address).then(|| Folded::Expression(Expression { op: Pure::Offset, args: vec![base, total] }))
    }

    fn fold_equality(&mut self, op: Pure, value: Value, other: Value) -> Option<Folded> {
        let other = self.home(other).as_int()?;
        if other == 0 && matches!(self.home(value), Operand::Object(_) | Operand::Global(_) | Operand::Function(_)) {
            return Some(Folded::Value(self.constant(Type::Bool, Operand::bool(op == Pure::Ne))));
        }
        let is_bool = |value: &Value| self.facts[*value].ty == Type::Bool;
        let truth = Some(value).filter(is_bool).or_else(|| self.extended(value).filter(is_bool))?;
        if other != 0 && other != 1 && truth != value {
            return None;
        }
        if (other == 0) == (op == Pure::Ne) {
            Some(Folded::Value(truth))
        } else {
            Some(Folded::Expression(Expression { op: Pure::Not, args: vec![truth] }))
        }
    }

    fn fold_identity(&self, op: Pure, a: Value, b: Value) -> Option<Value> {
        use Pure::*;
        let on_the_right = |value: Value, constant: Value| match (op, self.home(constant).as_int()?) {
            (Add | AddExact | Sub | SubExact | Or | Xor | Shl | Shr | ShrUnsigned | MaxUnsigned, 0) => Some(value),
            (Mul | MulExact | Div | DivUnsigned, 1) | (And, -1) => Some(value),
            (Mul | MulExact | And, 0) | (Or, -1) => Some(constant),
            _ => None,
        };
        let commutes = matches!(op, Add | AddExact | Mul | MulExact | And | Or | Xor);
        let repeats = a == b && matches!(op, And | Or | Min | Max | MinUnsigned | MaxUnsigned);
        on_the_right(a, b).or_else(|| on_the_right(b, a).filter(|_| commutes)).or(repeats.then_some(a))
    }
}

/// The result, of type `ty`, of an operation on integer constants; `None` where it is undefined.
pub fn evaluate(op: Pure, ty: Type, args: &[Operand]) -> Option<Operand> {
    let number = |arg: &Operand| match *arg {
        Operand::Const(ty, bits) => Some(Number { signed: arg.as_int()?, bits, width: ty.bits() }),
        _ => None,
    };
    let value = match args {
        &[Operand::Const(_, bits)] if op == Pure::Bitcast => return Some(Operand::Const(ty, bits)),
        _ if ty.is_float() => return None,
        [a] => unary(op, number(a)?)?,
        [a, b] => binary(op, number(a)?, number(b)?)?,
        _ => return None,
    };
    Some(Operand::int(ty, value))
}

#[derive(Clone, Copy)]
struct Number {
    signed: i128,
    bits: u128,
    width: u32,
}

fn unary(op: Pure, a: Number) -> Option<i128> {
    Some(match op {
        Pure::Convert if a.width > 1 => a.signed,
        Pure::Move | Pure::Convert | Pure::ConvertUnsigned => a.bits as i128,
        Pure::Neg => a.signed.wrapping_neg(),
        Pure::Abs => a.signed.wrapping_abs(),
        Pure::Not => !a.signed,
        Pure::CountOnes => a.bits.count_ones().into(),
        Pure::LeadingZeros => (a.bits.leading_zeros() - (128 - a.width)).into(),
        Pure::TrailingZeros => a.bits.trailing_zeros().min(a.width).into(),
        Pure::SwapBytes => (a.bits.swap_bytes() >> (128 - a.width)) as i128,
        _ => return None,
    })
}

fn binary(op: Pure, a: Number, b: Number) -> Option<i128> {
    let shift = || u32::try_from(b.bits).ok().filter(|&count| count < a.width);
    Some(match op {
        Pure::Add | Pure::AddExact | Pure::Offset => a.signed.wrapping_add(b.signed),
        Pure::Sub | Pure::SubExact => a.signed.wrapping_sub(b.signed),
        Pure::Mul | Pure::MulExact => a.signed.wrapping_mul(b.signed),
        Pure::Div => a.signed.checked_div(b.signed)?,
        Pure::Rem => a.signed.checked_rem(b.signed)?,
        Pure::DivUnsigned => a.bits.checked_div(b.bits)? as i128,
        Pure::RemUnsigned => a.bits.checked_rem(b.bits)? as i128,
        Pure::Min => a.signed.min(b.signed),
        Pure::Max => a.signed.max(b.signed),
        Pure::MinUnsigned => a.bits.min(b.bits) as i128,
        Pure::MaxUnsigned => a.bits.max(b.bits) as i128,
        Pure::And => a.signed & b.signed,
        Pure::Or => a.signed | b.signed,
        Pure::Xor => a.signed ^ b.signed,
        Pure::Shl => a.signed << shift()?,
        Pure::Shr => a.signed >> shift()?,
        Pure::ShrUnsigned => (a.bits >> shift()?) as i128,
        Pure::Eq => (a.bits == b.bits).into(),
        Pure::Ne => (a.bits != b.bits).into(),
        Pure::Lt => (a.signed < b.signed).into(),
        Pure::Le => (a.signed <= b.signed).into(),
        Pure::LtUnsigned => (a.bits < b.bits).into(),
        Pure::LeUnsigned => (a.bits <= b.bits).into(),
        _ => return None,
    })
}
