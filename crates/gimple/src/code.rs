//! A unit's types, declarations, symbols and regions.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Block, Clause, Expr};

/// Names a declaration or a temporary in its unit.
pub type Id = u32;
/// An index into [`Code::types`].
pub type TypeId = usize;

/// An index into [`Code::files`], a line and a column.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Location(pub usize, pub u32, pub u32);

#[derive(Debug, Deserialize)]
pub struct Code {
    #[serde(default)]
    pub fortran: bool,
    pub files: Vec<String>,
    pub types: Vec<Type>,
    pub decls: BTreeMap<Id, Decl>,
    /// Functions, and the variables that have static storage.
    pub symbols: BTreeMap<Id, Symbol>,
    pub regions: Vec<Region>,
    #[serde(default)]
    pub host_regions: Vec<HostRegion>,
    /// The code that constructs `declare target` variables, in order.
    pub initializers: Vec<Function>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Void,
    Bool,
    Integer,
    Real,
    Pointer,
    Complex,
    Vector,
    Array,
    /// Only ever copied, or reached through a [`Reference`](crate::Reference).
    #[default]
    Opaque,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Type {
    pub kind: Kind,
    pub align: u32,
    /// `None` unless it is constant.
    pub bytes: Option<u64>,
    /// A number's precision.
    pub bits: u32,
    /// The bits of a real's significand, which tell `_Float16` from `__bf16`; 0 in format 1.
    pub digits: u32,
    pub signed: bool,
    pub element: Option<TypeId>,
    pub restrict: bool,
    /// It is, or has inside it, a pointer that is not `restrict`.
    pub holds_plain_pointer: bool,
    /// An array descriptor of Fortran's.
    pub descriptor: bool,
    /// Of such a descriptor, or of one that a pointer leads to; 0 if it is not known.
    pub rank: u32,
    /// An object's pointer to its virtual table, or to Fortran's table of its type.
    pub table_pointer: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Decl {
    #[serde(rename = "type")]
    pub ty: TypeId,
    pub name: String,
    /// More than the type's, if the programmer asked for it.
    pub align: u32,
    /// What it stands for wherever no clause has given it storage of its own.
    pub value: Option<Expr>,
    /// Made by Fortran's `associate` or `select type`.
    pub associate: bool,
    pub volatile: bool,
}

#[derive(Debug, Deserialize)]
pub struct Symbol {
    /// Unique in the program.
    pub name: String,
    #[serde(default)]
    pub source_name: String,
    pub at: Location,
    #[serde(default)]
    pub public: bool,
    #[serde(default)]
    pub weak: bool,
    /// A variable that is declared constant here, wherever it is defined.
    #[serde(default)]
    pub constant: bool,
    /// A variable that is `declare target` here, without `link`.
    #[serde(default)]
    pub declared: bool,
    pub definition: Option<Definition>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Definition {
    Function(Function),
    Variable(Variable),
    Thunk(Thunk),
    Alias(Id),
}

/// The flags that a function was compiled with.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    pub fast_math: bool,
    pub contract: bool,
    pub finite_math: bool,
    pub strict_aliasing: bool,
    pub wrapv: bool,
    /// 0 for the schoolbook formulas, 1 for division with scaling, 2 for C's rules about infinities too.
    pub complex_method: u8,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Function {
    pub options: Options,
    pub parameters: Vec<Id>,
    pub variadic: bool,
    /// A nested function's pointer to its parent's variables.
    pub chain: Option<Id>,
    pub result: Option<Id>,
    /// `result` is a pointer to where the result goes.
    pub result_by_reference: bool,
    pub always_inline: bool,
    pub noinline: bool,
    /// For an `acc routine`: 0 for gang, 1 for worker, 2 for vector, 3 for seq.
    pub routine_level: Option<u8>,
    pub body: Block,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub bytes: u64,
    pub initial: Option<Expr>,
    pub read_only: bool,
    pub artificial: bool,
    pub thread_local: bool,
    /// It is `declare target`, with `link` or without.
    pub declared: bool,
    pub link: bool,
    /// The function in which it is a static variable.
    pub owner: Option<Id>,
    pub section: String,
    /// The host's table has it.
    pub listed: bool,
}

/// A virtual method that adjusts `this`, or the result, around another.
#[derive(Debug, Deserialize)]
pub struct Thunk {
    pub target: Id,
    /// Its mangled name, which has the adjustments.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegionKind {
    Target,
    AccParallel,
    AccSerial,
    AccKernels,
}

#[derive(Debug, Deserialize)]
pub struct Region {
    /// Its name in the host's table.
    pub name: String,
    pub kind: RegionKind,
    pub at: Location,
    /// The function that holds it.
    pub function: String,
    pub options: Options,
    pub slots: Vec<Slot>,
    /// GCC's code for receiving the slots. It has a `Receive` for each variable of the body that comes from outside.
    pub prologue: Block,
    /// OpenACC's `private` and `reduction`.
    #[serde(default)]
    pub clauses: Vec<Clause>,
    /// OpenACC's gangs, workers and vector length, where they are constant; else 0.
    #[serde(default)]
    pub sizes: [u32; 3],
    /// From `-fopenacc-dim`. Its other sizes are in `sizes`.
    #[serde(default)]
    pub default_gangs: u32,
    pub body: Block,
}

/// A region that the host runs for the device.
#[derive(Debug, Deserialize)]
pub struct HostRegion {
    /// Its name in the host's table.
    pub name: String,
    pub key: u32,
    /// The number of each one's clause, and its element of `kinds`.
    pub slots: Vec<(usize, u16)>,
}

/// An element of `hostaddrs`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Slot {
    pub name: String,
    /// GCC's `gomp_map_kind`.
    pub map: u8,
    /// 0 unless it is constant.
    pub bytes: u64,
    pub var: Option<Id>,
    /// It holds what `var` points to, or a part of it.
    pub is_section: bool,
    /// Other names may reach `var`: it is global, or its address was taken.
    pub escapes: bool,
}
