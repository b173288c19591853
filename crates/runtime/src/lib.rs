//! The offloading runtime that programs link before libgomp.
//!
//! It replaces libgomp's offload half, for OpenMP and OpenACC alike; libgomp keeps host threads and tasks.
//! From the top down:
//!
//! - [`openmp`] and [`openacc`] are the exported entry points;
//! - each opens a [`session::Session`] on a [`device`]: its lock and one [`queue`];
//! - [`mapping`] decides what is present, and [`launch`] runs the regions of the images in the [`registry`];
//! - [`memory`] moves bytes, and avoids doing so where it can prove that no kernel sees them;
//! - [`unified`] lets kernels use the host's memory instead, and [`waits`] lets the host run ahead of them;
//! - [`driver`] calls NVIDIA's library or the virtual GPU.
//!
//! The exported routines have the contracts that the OpenMP and OpenACC specifications give them.

mod blame;
mod checker;
mod device;
mod driver;
mod early_start;
mod error;
mod host;
mod host_region;
mod launch;
mod libgomp;
mod loaded;
mod mapping;
mod memory;
mod module;
mod openacc;
mod openmp;
mod profile;
mod queue;
mod registry;
mod session;
mod settings;
mod source;
mod unified;
mod waits;
