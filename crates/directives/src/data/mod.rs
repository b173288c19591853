//! Data clauses.

use crate::unit::Unit;

/// Runs after all other rewriting. GCC gets the data clauses as they were written.
pub fn rewrite(_unit: &mut Unit) {}
