//! The table that pairs host addresses with device code.
//!
//! The plugin puts [`Entry`] records in the section [`SECTION`] of every object. The device link adds a
//! constructor and a destructor to each executable or shared library, which call
//!
//! ```c
//! void heddle_register_image_v2 (const void *image, size_t bytes, const struct entry *begin, const struct entry *end,
//!                                const void *const *addresses);
//! void heddle_unregister_image (const void *image);
//! ```
//!
//! `addresses` are those of [`Bindings::linked_names`](crate::bindings::Bindings::linked_names). Images before version
//! 3 come through `heddle_register_image`, which lacks them.
//!
//! A second table, [`SYMBOLS_SECTION`], is found through an ELF note, so that a library can lend functions and
//! constants to device code without needing the runtime.

use std::ffi::{c_char, c_void};

use serde::{Deserialize, Serialize};

/// A C identifier, so that the linker defines `__start_` and `__stop_` symbols for it.
pub const SECTION: &str = "heddle_entries";
pub const VERSION: u32 = 1;

/// Holds the [`SYMBOL`] and [`UNIT`] entries.
pub const SYMBOLS_SECTION: &str = "heddle_symbols";
/// The section of the note, whose data are two 32-bit distances: from each of them to an end of [`SYMBOLS_SECTION`].
pub const NOTE_SECTION: &str = ".note.heddle";
pub const NOTE_OWNER: &[u8] = b"Heddle\0";

/// 32 bytes, aligned to 8. A record whose version is 0 is the linker's padding.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub version: u32,
    pub kind: u32,
    pub address: *const c_void,
    pub size: u64,
    pub text: *const c_char,
}

/// `address` is a region's host function and `text` its [`Region::name`](crate::image::Region::name).
pub const REGION: u32 = 1;
/// `address` and `size` are a `declare target` variable's, and `text` is its
/// [`Variable::name`](crate::image::Variable::name). Several objects may list the same one.
pub const VARIABLE: u32 = 2;
/// `address` is the `kinds` array that one directive passes to the runtime, and `text` a [`Site`] in JSON.
pub const SITE: u32 = 3;
/// `address` is that of an exported function, table or variable, and `text` its name in the exported code.
pub const SYMBOL: u32 = 4;
/// `text` is the checksum of one object's exported code, in decimal.
pub const UNIT: u32 = 5;

/// `address` is the descriptor of an allocatable that is also listed as a [`VARIABLE`]. `text` is not a string: it is
/// a table of the type, as the runtime's `form.rs` defines it, and then the name.
pub const ALLOCATABLE: u32 = 6;
/// `address` is gfortran's table of an extended type, and `text` a table of its components in the same format.
pub const TYPE: u32 = 7;

/// The address in the only `depend` clause of a region whose own clauses the front end may have dropped.
pub const UNKNOWN_DEPENDENCE: usize = 1;

/// A directive in the programmer's terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub file: String,
    pub line: u32,
    /// Such as `omp target data` or `acc update`.
    pub directive: String,
    /// The variable behind each slot of `hostaddrs`; empty where there is none.
    pub names: Vec<String>,
}
