//! Statements and expressions.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Construct, Id, Location, TypeId};

pub type Block = Vec<(Location, Statement)>;
pub type LabelId = u32;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statement {
    Assign(Expr, Expr),
    Call(Box<Call>),
    Label(LabelId),
    Goto(LabelId),
    Branch(Expr, LabelId, LabelId),
    /// The value, the cases' ranges, and the default.
    Switch(Expr, Vec<(Expr, Expr, LabelId)>, LabelId),
    Return(Option<Expr>),
    /// The second block runs however control leaves the first.
    Finally(Block, Block),
    /// In OpenACC code: the scope of a local in memory starts here.
    Declare(Id),
    /// In a region's prologue: the body's variable is this object.
    Receive(Id, Expr),
    /// A temporary and an address. The statements up to the next `AtomicStore` are one atomic operation.
    /// The flag says that the temporary is used after them.
    AtomicLoad(Expr, Expr, MemoryOrder, bool),
    AtomicStore(Expr),
    Construct(Box<Construct>),
    /// `target device(ancestor: 1)`: the key of a [`HostRegion`](crate::HostRegion), and each clause's address and size.
    HostRegion(u32, Vec<(Expr, Expr)>),
    /// Says what it is.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Call {
    /// `None` for GCC's internal functions, and where there are variants.
    pub callee: Option<Expr>,
    /// For `declare variant`: the callee for each ISA that a selector names, and under `""` for all others.
    pub variants: BTreeMap<String, Id>,
    /// GCC's name for a built-in function in lower case, or for an internal one in upper case.
    pub builtin: String,
    pub arguments: Vec<Expr>,
    /// How many arguments come before `...`.
    pub fixed: Option<usize>,
    pub chain: Option<Expr>,
    pub result: Option<Expr>,
    pub returns: TypeId,
    /// The callee may build its result directly in `result`.
    pub in_place: bool,
    pub noreturn: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    Var(Id),
    /// Its bits: the low half and the high half.
    Number(TypeId, u64, u64),
    /// A constant array that starts with these bytes and goes on with zeros.
    Bytes(TypeId, Vec<u8>),
    /// An aggregate that is zero but for these elements.
    Constructor(TypeId, Vec<Element>),
    Address(Box<Expr>),
    /// A function's address.
    Function(Id),
    Reference(Box<Reference>),
    /// A tree code, the result's type and the operands.
    Operation(String, TypeId, Vec<Expr>),
    /// In a region's prologue: an element of `hostaddrs`.
    Slot(usize),
    /// Has the tree code.
    Unsupported(String),
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Element {
    pub bit: u64,
    /// 0 unless it is a bit-field.
    pub width: u32,
    /// How many copies follow each other.
    pub repeat: u64,
    pub value: Expr,
}

/// A part of an object, or of what a pointer points to.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Reference {
    #[serde(rename = "type")]
    pub ty: TypeId,
    pub base: Expr,
    /// `base` is the pointer.
    #[serde(default)]
    pub indirect: bool,
    /// The constant part of the offset.
    #[serde(default)]
    pub bit: i64,
    /// 0 unless it is a bit-field.
    #[serde(default)]
    pub width: u32,
    #[serde(default)]
    pub terms: Vec<Term>,
    pub align: u32,
    /// The language's type-based aliasing rule holds for it.
    #[serde(default)]
    pub typed: bool,
    /// It is the pointer of an allocatable component.
    #[serde(default)]
    pub owning: bool,
    #[serde(default)]
    pub volatile: bool,
}

/// Adds `(index - low) * scale` bytes to an offset.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Term {
    pub index: Expr,
    pub low: Expr,
    pub scale: Expr,
}
