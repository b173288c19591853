//! What compiled programs and the runtime agree on.
//!
//! Linked programs hold these formats, so a released version is read for ever: add, never change.

pub mod bindings;
pub mod host_table;
pub mod image;
pub mod launch;

pub use image::{Image, ImageError};
