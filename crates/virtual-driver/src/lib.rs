//! The CUDA driver API on the virtual GPU. Installed as `libcuda.so.1`, it stands in for NVIDIA's.
//!
//! Each call is as NVIDIA's manual describes it, which is also the contract for its pointers. Handles are numbers
//! in tables, so that a stale one is an error. A fault poisons its context, and `cuGetErrorString` then tells the
//! whole story.

#![allow(non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]

/// Defines exported calls whose bodies give a [`status::Result`].
macro_rules! api {
    ($($(#[$meta:meta])* fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        $(#[$meta])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($parameter: $ty),*) -> $crate::Status {
            let body = || -> $crate::status::Result { $body };
            $crate::process::refuse_child().and_then(|()| body()).err().unwrap_or($crate::Status::SUCCESS)
        }
    )*};
}

mod check;
mod context;
mod copy;
mod crash;
mod device;
mod event;
mod foreign;
mod graph;
mod handle;
mod launch;
mod memory;
mod module;
mod process;
mod queue;
mod status;
mod stream;

pub use context::*;
pub use copy::*;
pub use device::*;
pub use event::*;
pub use foreign::Out;
pub use graph::*;
pub use handle::Handle;
pub use launch::*;
pub use memory::*;
pub use module::*;
pub use status::{Status, cuGetErrorName, cuGetErrorString};
pub use stream::*;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
