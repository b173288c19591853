//! Passes that suit code to the GPU's registers and memories.

pub mod align_accesses;
mod alignment;
pub mod expand_copies;
pub mod natural_loops;
pub mod unroll_strided;
