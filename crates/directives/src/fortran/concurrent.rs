use super::Program;
use crate::unit::Unit;
pub fn rewrite(_unit: &mut Unit, _program: &mut Program) {}
