//! LLVM's spelling of types and constants.

use std::fmt;

use heddle_ir::{Operand, Type};

/// Displayed with its type, as most instructions want it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub ty: Type,
    pub text: String,
}

pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "i1",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::I128 => "i128",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Ptr => "ptr",
    }
}

/// The integer type of the same width.
pub fn integer_like(ty: Type) -> Type {
    if ty.is_integer() { ty } else { Type::integer_of(ty.bytes()).expect("every width has an integer") }
}

impl Value {
    pub fn new(ty: Type, text: impl Into<String>) -> Value {
        Value { ty, text: text.into() }
    }

    pub fn constant(ty: Type, bits: u128) -> Value {
        let text = match ty {
            Type::Bool => (bits != 0).to_string(),
            Type::F32 => format!("bitcast (i32 {} to float)", bits as i32),
            Type::F64 => format!("0x{bits:016X}"),
            Type::Ptr if bits == 0 => "null".into(),
            Type::Ptr => format!("inttoptr (i64 {} to ptr)", bits as i64),
            _ => Operand::Const(ty, bits).as_int().unwrap_or_default().to_string(),
        };
        Value { ty, text }
    }

    pub fn int(ty: Type, value: i128) -> Value {
        Value::new(ty, value.to_string())
    }

    pub fn is_constant(&self) -> bool {
        !self.text.starts_with('%')
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", type_name(self.ty), self.text)
    }
}
