//! What a call may do to its caller's memory.

use std::collections::BTreeSet;

use heddle_ir::{FuncId, GlobalId, SecondaryMap};

pub type Summaries = SecondaryMap<FuncId, Effects>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    pub accesses: BTreeSet<CalleeAccess>,
    pub escaping_params: BTreeSet<usize>,
    /// It has fences, barriers or constructs, or asks the hardware. No access may move across it.
    pub is_fence: bool,
    /// A second call is not the same as one, even where nothing is written: it has atomic reads, say.
    pub unrepeatable: bool,
}

/// Some accesses of a callee, as its callers can place them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CalleeAccess {
    pub base: Base,
    pub writes: bool,
    pub tbaa: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Param(usize),
    Global(GlobalId),
    Unknown,
}

impl Effects {
    pub fn is_observable(&self) -> bool {
        self.unrepeatable || self.accesses.iter().any(|access| access.writes)
    }
}
