//! How to launch a kernel: a small program that the compiler writes and the runtime evaluates.
//!
//! The compiler thus owns the choice of shape, and can move a kernel's prologue to the host. For one stage
//! the runtime
//!
//! 1. takes the first [`Kernel`] whose `condition` is not 0;
//! 2. evaluates `threads`, then `blocks`, then `scratch_bytes`, then the arguments;
//! 3. launches a one-dimensional grid.
//!
//! A kernel that has a stack is right for any number of blocks from 1 to `blocks`, so for such a kernel the
//! runtime may lower that number before it answers [`Query::Blocks`].

use serde::{Deserialize, Serialize};

/// Further arguments go into device memory, 8 bytes each, and their address becomes one more parameter.
pub const MAX_DIRECT_ARGUMENTS: usize = 480;
/// This much of [`Query::Scratch`] is zero when a kernel starts, and the kernel leaves it so.
pub const SCRATCH_ZEROED_BYTES: u64 = 4096;
/// As a [`Stage::next`]: the stage would have trapped.
pub const TRAP: i64 = -1;

/// The index of a [`Step`], standing for its 64-bit value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Value(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// Evaluated on demand, each at most once. A step refers only to earlier ones.
    pub steps: Vec<Step>,
    /// Versions of the same code. The last one's condition always holds.
    pub kernels: Vec<Kernel>,
    /// The kernel leaves the index of the next stage as a `u32` at the start of [`Query::Carry`], and the
    /// runtime waits to read it. An index past the last stage ends the region.
    pub branches: bool,
    /// For a stage without kernels: the index of the next one.
    #[serde(default)]
    pub next: Option<Value>,
    #[serde(default)]
    pub load_places: Vec<LoadPlace>,
    /// Evaluated first. Not 0 if the stage would fault at one of the loads that the host makes for it.
    #[serde(default)]
    pub fault: Option<Value>,
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// All of a kernel's `scratch_bytes` are zero when it starts.
    #[serde(default)]
    pub clears_scratch: bool,
}

/// Printed once, before the first launch for which `unless` is 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub unless: Value,
    pub file: String,
    pub line: u32,
    pub message: String,
}

/// For `heddle check`: where the source reads what a [`Step::Load`] does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadPlace {
    pub load: Value,
    pub file: String,
    pub line: u32,
    /// No condition guards it, other than that loops have iterations.
    pub is_certain: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name in the PTX.
    pub symbol: String,
    pub condition: Value,
    /// Hardware threads in a block: from 1 to [`Query::MaxThreads`].
    pub threads: Value,
    /// The most blocks that are of use: from 1 to 2³¹ - 1.
    pub blocks: Value,
    pub scratch_bytes: Value,
    /// Each is one 64-bit parameter.
    pub arguments: Vec<Argument>,
    /// The least size for [`Query::StackBytes`] unless the user sets one; 0 if the kernel has no such stack.
    pub stack_bytes: u64,
    /// What each block needs of [`Query::Stack`] beyond its threads' usual stacks. Evaluated after `threads`.
    #[serde(default)]
    pub extra_stack_bytes: Option<Value>,
    /// What each block is known to take from the heap. Such a kernel is right for any number of blocks.
    #[serde(default)]
    pub heap_bytes: Option<Value>,
    /// Its teams call a routine that shares loops and allocates, so each may hold arrays for all its threads.
    #[serde(default)]
    pub wants_large_heap: bool,
    /// The arguments through which it reaches memory, if it is known to use no other pointer.
    #[serde(default)]
    pub pointers: Option<Vec<Value>>,
    /// Its blocks wait for each other, so all must run at once. It is right for any number of them.
    #[serde(default)]
    pub is_cooperative: bool,
    /// What an OpenACC launch really uses. The runtime says so once if that is less than was asked.
    pub fitted: Option<Fitted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fitted {
    /// 0 where the kernel has no loop of that level, so that the request does not matter.
    pub workers: Value,
    pub vector_length: Value,
    /// What was asked, by the program or through a `Query`; 0 for nothing.
    pub asked_workers: Value,
    pub asked_vector_length: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub value: Value,
    pub access: Access,
}

/// What a kernel may do with the memory that an argument points to. Only a [`Step::Slot`] or a [`Step::Load`],
/// or a [`Step::Select`] of one, can be the address of mapped data; other steps never compute one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// The kernel reads through it, and neither writes through it nor keeps it. Pointers found there may be
    /// used in any way.
    Read,
    /// One thread reads and writes it a few times, with no atomics, and does not keep it: a reduction's
    /// result, say. Host memory that the device can address serves as well as the device's own.
    Result,
    /// Anything, or it is no address at all.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Constant(i64),
    /// What libgomp would pass for this element of `hostaddrs`: a device address, or a firstprivate integer.
    Slot(u32),
    /// The 1, 2, 4 or 8 bytes that the device holds at `address + offset` when the kernel starts, extended with
    /// zeros. `address` is a `Slot` or a `Load`. The kernel might never have used the value, so an address
    /// outside device memory, such as an absent optional argument's, gives 0. A stage that would use it faults:
    /// see [`Step::IsUnreadable`].
    Load {
        address: Value,
        offset: u32,
        bytes: u8,
    },
    /// 1 if these bytes are valid device memory and a `Load` of them would have to wait for the device, else 0.
    IsDistant {
        address: Value,
        offset: u32,
        bytes: u8,
    },
    /// 1 if this `Load` has an address that the device cannot read, else 0.
    IsUnreadable(Value),
    /// The first device address of the mapping that a `Slot` or a `Load` belongs to, or the one past its last. It is a
    /// plain number, and 0 if not known. The members of a mapped structure count as one mapping.
    Mapping {
        address: Value,
        end: bool,
    },
    Query(Query),
    Binary(Operator, Value, Value),
    /// The low `bits` bits, extended.
    Extend {
        value: Value,
        bits: u8,
        signed: bool,
    },
    /// The second if the first is not 0, else the third.
    Select(Value, Value, Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Query {
    /// `num_teams` or `num_gangs` as the host knows it, else what OpenMP's environment or a routine set, else 0.
    RequestedTeams,
    /// `thread_limit` or `num_workers`, else what the environment or a routine set, else 0.
    RequestedThreads,
    /// `vector_length`, likewise.
    RequestedLanes,
    Multiprocessors,
    /// The driver's limit on a block of the chosen kernel. Not for `condition`.
    MaxThreads,
    /// How many blocks of the chosen kernel and size the device runs at once. Not for `condition` or `threads`.
    ResidentBlocks,
    /// The size of the grid. Only for `scratch_bytes` and arguments.
    Blocks,
    /// The address of `scratch_bytes` of device memory that no other running kernel uses, aligned to 256.
    Scratch,
    /// The address of device memory that lasts through the stages of a region, aligned to 256.
    Carry,
    /// The address of `StackBytes` of device memory for each hardware thread launched, aligned to 256.
    Stack,
    /// A multiple of 16.
    StackBytes,
    /// The gangs in `GOMP_OPENACC_DIM`, or 0. Unlike `num_gangs`, it is only for a kernel with a gang loop.
    DefaultGangs,
}

/// Arithmetic wraps, dividing by 0 gives 0, and comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideUnsigned,
    Min,
    Max,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Equal,
    Less,
    LessUnsigned,
}

impl Operator {
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Operator::Add => a.wrapping_add(b),
            Operator::Subtract => a.wrapping_sub(b),
            Operator::Multiply => a.wrapping_mul(b),
            Operator::Divide => a.checked_div(b).unwrap_or(0),
            Operator::DivideUnsigned => (a as u64).checked_div(b as u64).unwrap_or(0) as i64,
            Operator::Min => a.min(b),
            Operator::Max => a.max(b),
            Operator::And => a & b,
            Operator::Or => a | b,
            Operator::Xor => a ^ b,
            Operator::ShiftLeft => a.wrapping_shl(b as u32),
            Operator::ShiftRight => a.wrapping_shr(b as u32),
            Operator::ShiftRightUnsigned => (a as u64).wrapping_shr(b as u32) as i64,
            Operator::Equal => (a == b).into(),
            Operator::Less => (a < b).into(),
            Operator::LessUnsigned => ((a as u64) < b as u64).into(),
        }
    }
}

/// The value of [`Step::Extend`].
pub fn extend(value: i64, bits: u8, signed: bool) -> i64 {
    let unused = 64 - u32::from(bits.clamp(1, 64));
    if signed { value << unused >> unused } else { ((value as u64) << unused >> unused) as i64 }
}

impl Step {
    pub fn inputs(self) -> Vec<Value> {
        match self {
            Step::Constant(_) | Step::Slot(_) | Step::Query(_) => vec![],
            Step::Load { address: value, .. } | Step::IsDistant { address: value, .. } | Step::Extend { value, .. } => {
                vec![value]
            }
            Step::IsUnreadable(value) | Step::Mapping { address: value, .. } => vec![value],
            Step::Binary(_, a, b) => vec![a, b],
            Step::Select(condition, a, b) => vec![condition, a, b],
        }
    }
}

impl Kernel {
    fn values(&self) -> impl Iterator<Item = Value> {
        let fitted =
            self.fitted.iter().flat_map(|it| [it.workers, it.vector_length, it.asked_workers, it.asked_vector_length]);
        let arguments = self.arguments.iter().map(|argument| argument.value);
        let optional = [self.extra_stack_bytes, self.heap_bytes]
            .into_iter()
            .flatten()
            .chain(self.pointers.iter().flatten().copied())
            .chain(fitted);
        [self.condition, self.threads, self.blocks, self.scratch_bytes].into_iter().chain(optional).chain(arguments)
    }
}

impl Stage {
    /// Whether evaluation stays within `steps`, and ends.
    pub(crate) fn is_well_formed(&self) -> bool {
        let before = |value: Value, end: usize| (value.0 as usize) < end;
        self.steps.iter().enumerate().all(|(at, step)| step.inputs().into_iter().all(|input| before(input, at)))
            && self
                .kernels
                .iter()
                .flat_map(Kernel::values)
                .chain(self.next)
                .chain(self.fault)
                .chain(self.warnings.iter().map(|warning| warning.unless))
                .all(|value| before(value, self.steps.len()))
    }
}
