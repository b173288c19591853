//! Heddle's intermediate representation, one for OpenMP and OpenACC.
//!
//! A function's body is a list of statements with labels and jumps. Three statements, the constructs, hold
//! lists of their own, and no jump enters or leaves such a list. Variables are scalars that may be assigned
//! many times; all else is memory. Lowering removes the constructs and brings in [`Machine`] operations.

pub mod analysis;
mod builder;
mod construct;
mod diagnostic;
pub mod filetest;
mod module;
mod op;
mod ownership;
mod stmt;
mod text;
mod value;
mod verify;

pub use builder::*;
pub use construct::*;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use diagnostic::*;
pub use module::*;
pub use op::*;
pub use ownership::*;
pub use stmt::*;
pub use text::{ParseError, parse};
pub use value::*;
pub use verify::{VerifyError, verify, verify_lowered};
