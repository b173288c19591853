//! Types, the indices of things, and operands.

use cranelift_entity::entity_impl;
use strum::{Display, EnumString};

macro_rules! index {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    };
}

index!(
    /// A scalar variable of a function. Reading it before any assignment gives an arbitrary value.
    Var, "v"
);
index!(
    /// Memory of fixed size that belongs to a call of a function.
    ObjectId, "o"
);
index!(Label, "l");
index!(FuncId, "f");
index!(GlobalId, "g");
index!(FileId, "file");

/// Integers have no sign; operations do. `Bool` is never in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    Ptr,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I8 => 8,
            Type::I16 => 16,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 | Type::Ptr => 64,
            Type::I128 => 128,
        }
    }

    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Type::Ptr
    }

    pub fn integer_of(bytes: u64) -> Option<Type> {
        [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128].into_iter().find(|ty| ty.bytes() == bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Var(Var),
    /// The value's bits, with zeros above the type's width.
    Const(Type, u128),
    /// The address of an object.
    Object(ObjectId),
    /// The address of a global.
    Global(GlobalId),
    /// A pointer to a function.
    Function(FuncId),
}

impl Operand {
    /// An integer, boolean or pointer constant, wrapped to the type.
    pub fn int(ty: Type, value: i128) -> Operand {
        Operand::Const(ty, value as u128 & (u128::MAX >> (128 - ty.bits())))
    }

    pub fn float(ty: Type, value: f64) -> Operand {
        Operand::Const(ty, if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits().into() })
    }

    pub fn bool(value: bool) -> Operand {
        Operand::Const(Type::Bool, value.into())
    }

    pub fn i32(value: i32) -> Operand {
        Operand::int(Type::I32, value.into())
    }

    pub fn i64(value: i64) -> Operand {
        Operand::int(Type::I64, value.into())
    }

    pub fn as_var(self) -> Option<Var> {
        if let Operand::Var(var) = self { Some(var) } else { None }
    }

    /// The value of a constant that is no float, read as signed.
    pub fn as_int(self) -> Option<i128> {
        match self {
            Operand::Const(ty, bits) if !ty.is_float() => {
                let unused = 128 - ty.bits();
                Some((bits as i128) << unused >> unused)
            }
            _ => None,
        }
    }
}

impl From<Var> for Operand {
    fn from(var: Var) -> Operand {
        Operand::Var(var)
    }
}

/// Line 0 means unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

impl Default for Location {
    fn default() -> Location {
        Location { file: FileId::from_u32(0), line: 0, column: 0 }
    }
}
