//! What the parser produces.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// 63 for PTX 6.3.
    pub version: u32,
    /// 70 for `sm_70`.
    pub target: u32,
    pub files: BTreeMap<u32, String>,
    pub variables: Vec<Variable>,
    /// Definitions only: a declaration says nothing that a call does not.
    pub functions: Vec<Function>,
    pub aliases: Vec<Alias>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: String,
    pub target: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    Internal,
    Visible,
    Weak,
    Extern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub fn from_name(name: &str) -> Option<Space> {
        Some(match name {
            "global" => Space::Global,
            "const" => Space::Const,
            "shared" | "shared::cta" => Space::Shared,
            "local" => Space::Local,
            "param" | "param::func" | "param::entry" => Space::Param,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Bits,
    Unsigned,
    Signed,
    Float,
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub class: Class,
    pub bits: u8,
}

impl Type {
    pub const PREDICATE: Type = Type { class: Class::Predicate, bits: 1 };

    pub fn from_name(name: &str) -> Option<Type> {
        if name == "pred" {
            return Some(Type::PREDICATE);
        }
        let (class, bits) = name.split_at_checked(1)?;
        let class = match class {
            "b" => Class::Bits,
            "u" => Class::Unsigned,
            "s" => Class::Signed,
            "f" => Class::Float,
            _ => return None,
        };
        let bits = match bits {
            "8" if class != Class::Float => 8,
            "16" => 16,
            "32" => 32,
            "64" => 64,
            _ => return None,
        };
        Some(Type { class, bits })
    }

    pub fn bytes(self) -> u8 {
        self.bits.div_ceil(8)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub line: u32,
    pub linkage: Linkage,
    pub space: Space,
    pub bytes: u64,
    pub alignment: u64,
    /// The first bytes of its initial value. The rest are zero.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// Part of an initial value that is `bytes` bytes of `(address of symbol + addend) >> shift`.
#[derive(Clone, Debug, PartialEq)]
pub struct Relocation {
    pub offset: usize,
    pub bytes: u8,
    pub shift: u32,
    pub symbol: String,
    pub addend: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: String,
    pub line: u32,
    pub linkage: Linkage,
    pub is_kernel: bool,
    /// Indices into `variables`.
    pub parameters: Vec<u32>,
    pub results: Vec<u32>,
    /// From `.maxntid` or `.reqntid`.
    pub max_threads: Option<u32>,
    /// From `.maxnreg`.
    pub max_registers: Option<u32>,
    /// From `.minnctapersm`.
    pub min_blocks: Option<u32>,
    pub registers: Vec<Type>,
    pub variables: Vec<Variable>,
    pub instructions: Vec<Instruction>,
}

/// From `.loc`. Line 0 stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub line: u32,
    pub source: SourceLine,
    pub guard: Option<Guard>,
    /// With its modifiers, as in `ld.global.f32`.
    pub opcode: Box<str>,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub register: u32,
    pub negated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Register(u32),
    /// `!p`
    Negated(u32),
    Integer(i64),
    /// The bits of a `0f` literal.
    Single(u32),
    /// The bits of a `0d` or decimal literal.
    Double(u64),
    /// One of the function's own variables.
    Variable(u32),
    /// A name from outside the function, or a special register such as `%tid.x`.
    Symbol(Box<str>),
    /// The index of the instruction that follows the label.
    Label(u32),
    /// `name+4`
    Offset(Box<Operand>, i64),
    /// `[base+4]`
    Address(Box<Operand>, i64),
    /// `{a, b}`, a vector register, or the labels of `.branchtargets`.
    Vector(Vec<Operand>),
    /// `(a, b)`
    List(Vec<Operand>),
    /// `a|p`
    Pair(Box<[Operand; 2]>),
    /// `_`, or a call's prototype.
    Sink,
}
