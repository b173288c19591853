//! Lowers parallel constructs to code for blocks, warps and lanes.

use heddle_abi::image::{Region, Variable};
use heddle_ir::{Diagnostic, Module};

/// The functions of the device library that lowering may call.
pub const LIBRARY_ROOTS: &[&str] = &[
    "__heddle_begin_team",
    "__heddle_team_size",
    "__heddle_begin_parallel",
    "__heddle_stack_overflow",
    "__heddle_fault",
];

pub struct Options {
    /// 70 for `sm_70`.
    pub isa: u32,
}

#[derive(Debug, Default)]
pub struct Lowered {
    pub regions: Vec<Region>,
    pub variables: Vec<Variable>,
    pub initializer: Option<Region>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn lower(_module: &mut Module, _options: &Options) -> Lowered {
    unimplemented!()
}
