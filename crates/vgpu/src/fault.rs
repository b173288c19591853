//! What can go wrong on the device. A fault is an outcome of the program, not a failure of the executor.

use std::fmt;

use crate::source_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Read,
    Write,
    /// An atomic operation, which does both.
    Update,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    IllegalAddress {
        address: u64,
        bytes: u8,
        direction: Direction,
    },
    Misaligned {
        address: u64,
        bytes: u8,
        direction: Direction,
    },
    /// The instruction cannot reach the kind of memory that the address is in.
    WrongSpace {
        address: u64,
    },
    BadCall {
        address: u64,
    },
    BadFree {
        address: u64,
    },
    BadOperand(&'static str),
    Trap,
    Assertion {
        condition: String,
        file: String,
        line: u32,
    },
    StackOverflow {
        limit: u64,
    },
    /// Threads wait at a barrier that the others cannot reach.
    BarrierDeadlock,
    /// Lanes wait at a shuffle, vote or warp barrier that the others cannot reach.
    WarpDeadlock,
    /// Every thread that is left waits for memory that none will change.
    SpinDeadlock,
    /// Met only now, in a function that is called through a pointer.
    BadCode(heddle_ptx::Error),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub function: String,
    /// Absent where the PTX has no `.loc`.
    pub source: Option<(String, u32)>,
    pub ptx_line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub block: u64,
    pub thread: u32,
    /// The faulting instruction, then the calls that led there.
    pub chain: Vec<Location>,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Direction::Read => "read",
            Direction::Write => "write",
            Direction::Update => "atomic update",
        })
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            FaultKind::IllegalAddress { address, bytes, direction } => {
                write!(f, "illegal memory access: {bytes}-byte {direction} at {address:#x}, outside device memory")
            }
            FaultKind::Misaligned { address, bytes, direction } => {
                write!(f, "misaligned address: {bytes}-byte {direction} at {address:#x}")
            }
            FaultKind::WrongSpace { address } => {
                write!(f, "illegal memory access: {address:#x} is in a kind of memory that the operation cannot use")
            }
            FaultKind::BadCall { address } => write!(f, "call to {address:#x}, which is no device function"),
            FaultKind::BadFree { address } => write!(f, "free of {address:#x}, which the device did not allocate"),
            FaultKind::BadOperand(what) => write!(f, "illegal instruction: {what}"),
            FaultKind::Trap => f.write_str("the device code aborted"),
            FaultKind::Assertion { condition, file, line } => {
                write!(f, "{file}:{line}: assertion `{condition}` failed")
            }
            FaultKind::StackOverflow { limit } => {
                write!(f, "device stack overflow: the calls need more than a thread's {limit} bytes")
            }
            FaultKind::BarrierDeadlock => f.write_str("deadlock at a barrier that not all threads reach"),
            FaultKind::WarpDeadlock => f.write_str("deadlock at a shuffle or vote that not all its lanes reach"),
            FaultKind::SpinDeadlock => f.write_str("deadlock: every thread waits for memory that none will change"),
            FaultKind::BadCode(error) => error.fmt(f),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.source {
            Some((file, line)) => write!(f, "{file}:{line}"),
            None => write!(f, "PTX line {}", self.ptx_line),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} (team {}, thread {}", self.kind, self.block, self.thread)?;
        if let Some(location) = self.chain.first() {
            write!(f, ", in `{}` at {location}", source_name(&location.function))?;
        }
        for same in self.chain.get(1..).unwrap_or_default().chunk_by(|a, b| a == b) {
            let repeatedly = if same.len() > 1 { "repeatedly " } else { "" };
            write!(f, ", called {repeatedly}from `{}` at {}", source_name(&same[0].function), same[0])?;
        }
        f.write_str(")")
    }
}
