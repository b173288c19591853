//! The format in which the GCC plugin exports code: GIMPLE as it is before `omplower`, with layouts worked out.
//!
//! Tree codes, built-in functions and clauses go by GCC's names, so that the format is the same for every GCC.

mod code;
mod construct;
mod record;
mod statement;

pub use code::*;
pub use construct::*;
pub use record::*;
pub use statement::*;
