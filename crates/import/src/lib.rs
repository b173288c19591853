//! Links exported GIMPLE into one IR module.
//!
//! `sources` finds each symbol's definition, `link` follows what the regions reach, and a `Translator` turns one
//! function or region into IR. Of the constructs only `Teams`, `Parallel`, `Loop` and `Barrier` remain: data-sharing
//! clauses become renaming and ordinary code.

mod aliasing;
mod atomic;
mod builtin;
mod call;
mod complex;
mod data;
mod expression;
mod function;
mod host_only;
mod host_region;
mod link;
mod nest;
mod openacc;
mod openmp;
mod place;
mod privatize;
pub mod program;
mod reduction;
mod region;
mod services;
mod sources;
mod statement;
mod statics;
pub mod tables;
mod thunk;
mod translator;
mod types;

use heddle_ir::{Diagnostic, Module};

use program::{Linkage, Program};

/// The device that `declare variant` selectors are matched against.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// 70 for `sm_70`.
    pub isa: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub diagnostics: Vec<Diagnostic>,
    /// The symbols without a device definition. An archive may have them.
    pub missing: Vec<String>,
}

/// Why the current statement cannot be compiled.
#[derive(Clone, Debug)]
struct Refusal {
    message: String,
    /// The symbol that lacks a definition, if that is why.
    missing: Option<String>,
}

type Result<T, E = Refusal> = std::result::Result<T, E>;

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Refusal { message: message.into(), missing: None })
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    refuse(format!("{what} is not supported in device code"))
}

/// Imports what the regions and variables of the program reach, and the library's services.
pub fn import(program: &Program, target: Target) -> Result<(Module, Linkage), Failure> {
    link::link(&sources::Sources::new(program), target, false)
}
