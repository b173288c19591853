//! OpenMP's entry points.

mod devices;
mod directives;
mod interop;
mod memory;
mod overlap;
mod tasks;

pub use overlap::complete_all;
