//! Inlining and clean-ups that let later passes see through the front ends' code.

use heddle_ir::Module;

pub fn simplify(_module: &mut Module) {}
