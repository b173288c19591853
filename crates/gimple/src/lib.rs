//! The format in which the GCC plugin exports code.

mod record;

pub use record::*;
