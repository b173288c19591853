//! OpenMP's entry points.

mod devices;
mod directives;
mod memory;
mod tasks;
