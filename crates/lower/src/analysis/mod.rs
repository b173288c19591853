//! What lowering needs to know about the code.

pub mod addresses;
pub mod definitions;
pub mod facts;
pub mod memory;
