//! Facts about the IR that several passes need.

mod calls;
mod flow;
mod liveness;
mod mentions;

pub use calls::*;
pub use flow::*;
pub use liveness::*;
pub use mentions::*;
