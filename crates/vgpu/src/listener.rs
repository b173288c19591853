//! What a launch tells those who watch it.
//!
//! A launch with a listener runs on one host thread, so events come in the order of their effects, and a seed
//! repeats them. Each event speaks for the lanes of one warp. A launch without one pays nothing.
//!
//! The executor follows bytes that were never written through registers, calls, shuffles and a thread's local
//! memory. The listener follows them through global and shared memory, and is told when one is used.

use std::ops::Range;

pub use crate::code::{Scope, Strength};
use crate::fault::Direction;
pub use crate::lanes::{LANES, each_lane};
use crate::memory::Allocation;

/// An operation of a program. [`crate::Kernel::location`] gives its function, file and line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: u32,
    pub pc: u32,
}

/// Some lanes of a warp at an operation. A lane is thread `32 * warp + lane` of its block.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<'a> {
    pub block: u64,
    pub warp: u32,
    pub mask: u32,
    pub site: Site,
    /// The calls that led there, the kernel's first.
    pub callers: &'a [Site],
}

/// An access to global or shared memory that has just happened. One that reaches no memory is a
/// [`crate::Fault`] instead. As on a real GPU, an allocation can be overrun by a few hundred bytes without one.
pub struct Access<'a> {
    pub lanes: Lanes<'a>,
    pub direction: Direction,
    pub strength: Strength,
    /// Where all these lanes went; `None` for the block's shared memory. Lanes that go elsewhere get another event.
    pub allocation: Option<&'a Allocation>,
    /// Generic addresses, aligned to `bytes`.
    pub addresses: &'a [u64; LANES],
    /// 1, 2, 4 or 8. A vector is an access for each element.
    pub bytes: u8,
    /// What was read or written, in the low bytes. For an update, the old value.
    pub values: &'a [u64; LANES],
    /// For an update, the lanes that changed the value.
    pub changed: u32,
    /// For each lane, a bit for each byte that holds no value. A write brings them, as when it copies padding.
    /// For a read or an update they start as 0, and the listener sets them.
    pub undefined: &'a mut [u8; LANES],
}

/// The read that fetched bytes which held no value.
#[derive(Clone, Copy, Debug, Default)]
pub struct UndefinedRead {
    pub site: Site,
    pub address: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// It decides a branch, or whether an instruction runs.
    Condition,
    Address,
    /// Something computed from it is stored. A mere copy is not a use.
    Result,
}

/// Lanes that met at a shuffle, vote or warp barrier. They may have come by different operations.
pub struct Rendezvous<'a> {
    pub parties: &'a [Lanes<'a>],
    /// Whether it orders their memory accesses, which only `bar.warp.sync` promises.
    pub orders_memory: bool,
    /// Lanes that the masks name but that had exited.
    pub exited: u32,
    /// Lanes that took part though their own mask leaves them out.
    pub unnamed: u32,
    /// Lanes whose shuffle read a lane that took no part.
    pub read_absent: u32,
}

#[allow(unused_variables)]
pub trait Listener {
    /// Several blocks may be under way at once. `shared` has the generic addresses of its static and dynamic
    /// shared memory, which are the same for every block of a launch.
    fn block_started(&mut self, block: u64, shared: &[Range<u64>; 2]) {}

    fn block_finished(&mut self, block: u64) {}

    fn access(&mut self, access: &mut Access) {}

    /// An access that releases comes after a fence, and one that acquires before one.
    fn fence(&mut self, lanes: &Lanes, scope: Scope) {}

    /// A barrier of the block opens. `exited` threads of the block will never come; `is_for_all` tells whether it
    /// was meant for the whole block or had a count.
    fn barrier(&mut self, parties: &[Lanes], is_for_all: bool, exited: u32) {}

    fn rendezvous(&mut self, rendezvous: &Rendezvous) {}

    fn undefined_used(&mut self, lanes: &Lanes, how: Use, origin: UndefinedRead) {}

    /// The built-in `malloc`, by one lane.
    fn allocated(&mut self, lanes: &Lanes, allocation: &Allocation) {}

    /// The built-in `free`, by one lane.
    fn freed(&mut self, lanes: &Lanes, allocation: &Allocation) {}
}
