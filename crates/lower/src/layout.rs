//! How a kernel's teams and threads sit on the hardware.

use heddle_abi::launch::Value;

/// The hardware threads that act as one. A block that works as a group is made of whole warps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Group {
    Solo,
    Warp,
    Block,
}

#[derive(Clone)]
pub struct Layout {
    pub team: Group,
    /// What one thread of an OpenMP `parallel` is.
    pub thread: Group,
    pub teams: TeamCount,
    /// No block is larger.
    pub max_threads: u32,
    /// A block of that size must fit, whatever it costs in registers.
    pub has_launch_bounds: bool,
    /// A `parallel` that asks for no number of threads gets all of the block.
    pub fills_block: bool,
    pub is_openmp: bool,
    pub has_stack: bool,
    /// How many lanes idle at the start of each row of the teams' nest, so that warps store to whole lines of memory.
    pub lead: Option<Value>,
    /// The grid is as large as its loops, so unrolling them is of no use.
    pub one_iteration_each: bool,
    /// The grid is as large as its loops once they are unrolled.
    pub one_batch_each: bool,
    /// Every launch has a team for each piece of its loops.
    pub covers_loops: bool,
    /// Each block has room in the scratch memory for its copies of the arrays that are merged in a fixed order.
    pub merges_tables: bool,
    /// No hardware thread has more than one piece of the teams' loop, if its schedule is free.
    pub is_single_trip: bool,
}

#[derive(Clone, Copy)]
pub enum TeamCount {
    OneForEachBlock,
    /// So many; the grid has a group for each, and perhaps a few idle ones.
    AtMostOneEach(Value),
    /// So many, or as many as the kernel works out. Each group runs one team after another.
    Several(Option<Value>),
}
