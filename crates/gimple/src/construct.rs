//! OpenMP's and OpenACC's constructs and clauses.

use serde::Deserialize;

use crate::{Block, Expr, Id, TypeId};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Construct {
    /// Such as `teams`, `for` or `acc_loop`.
    pub name: String,
    pub clauses: Vec<Clause>,
    pub body: Block,
    /// A loop nest, outermost first.
    pub axes: Vec<Axis>,
    /// Computes the nest's bounds.
    pub before: Block,
    /// The nest is part of a composite construct, and its body holds the next part.
    pub combined: bool,
    /// The name of a `critical`.
    pub lock: String,
}

/// `for (index = first; index test limit; index += step)`
#[derive(Debug, Deserialize)]
pub struct Axis {
    pub index: Id,
    pub first: Bound,
    pub limit: Bound,
    /// A comparison's tree code.
    pub test: String,
    pub step: Expr,
    #[serde(default)]
    pub subtracts: bool,
}

#[derive(Debug, Deserialize)]
pub struct Bound {
    /// An outer index, and its factor.
    pub outer: Option<(Id, Expr)>,
    pub offset: Expr,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Clause {
    pub name: String,
    pub modifiers: Vec<String>,
    /// Its argument; for `linear`, the step.
    pub value: Option<Expr>,
    /// The lower bound of `num_teams`, or the alignment of `allocate`.
    pub second: Option<Expr>,
    pub allocator: Option<Expr>,
    pub item: Option<Item>,
}

/// A variable of which a clause makes copies.
#[derive(Debug, Deserialize)]
pub struct Item {
    pub var: Id,
    /// Of what is copied; for a section, of an element.
    #[serde(rename = "type")]
    pub ty: TypeId,
    pub bytes: Option<Expr>,
    /// `var` points to what is copied.
    #[serde(default)]
    pub by_reference: bool,
    /// That pointer may be null.
    #[serde(default)]
    pub optional: bool,
    /// The code reaches an array of variable length through this pointer.
    pub pointer: Option<Id>,
    pub section: Option<Section>,
    pub reduction: Option<Reduction>,
    pub hooks: Option<Hooks>,
    /// Runs before a `lastprivate` or `linear` copy is copied out.
    #[serde(default)]
    pub finish: Block,
}

#[derive(Debug, Deserialize)]
pub struct Section {
    /// `var` itself if it is a pointer, else its address, or what it refers to.
    pub base: Expr,
    /// The first element.
    pub start: Expr,
    /// The length less one.
    pub last: Expr,
}

#[derive(Debug, Deserialize)]
pub struct Reduction {
    /// A tree code.
    pub operator: String,
    /// For a user-defined reduction, and for Fortran's arrays.
    pub code: Option<ReductionCode>,
}

#[derive(Debug, Deserialize)]
pub struct ReductionCode {
    /// Stands for the original, or for an element of it.
    pub original: Id,
    /// For a section: stands for an element of the copy.
    pub element: Option<Id>,
    pub init: Block,
    pub merge: Block,
}

/// The front end's code for an item. Where there is none, bytes are copied or nothing is done.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Hooks {
    /// The pointers through which the code works.
    pub to: Id,
    pub from: Id,
    /// `construct` is the copy constructor.
    pub copies: bool,
    pub construct: Option<Block>,
    pub assign: Option<Block>,
    /// Works on `to`.
    pub destroy: Option<Block>,
}

impl Construct {
    pub fn clause(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    /// The argument of a clause.
    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.clause(name)?.value.as_ref()
    }
}

impl Clause {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|it| it == modifier)
    }
}
