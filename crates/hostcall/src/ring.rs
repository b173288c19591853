//! The host's side of the ring of cells in which messages arrive.
//!
//! Device threads take numbered tickets, and each ticket owns one cell for one lap. The host reads in the order of
//! the tickets, which is each thread's own order.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

pub const CELLS: u64 = 8192;
const CELL_WORDS: usize = 14;

const SENT: u64 = 1;
const ANSWERED: u64 = 2;
const PHASES: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Part,
    Last,
    Question,
    More,
}

#[repr(C)]
struct Cell {
    turn: AtomicU64,
    message: AtomicU32,
    length: AtomicU16,
    role: AtomicU16,
    words: [AtomicU64; CELL_WORDS],
}

#[repr(C)]
pub struct Ring {
    cells: [Cell; CELLS as usize],
    written: AtomicU64,
}

/// A cell that the device has filled, and now waits for the host to release or answer.
pub struct Sent<'a> {
    cell: &'a Cell,
    lap: u64,
}

impl Ring {
    pub fn sent(&self, ticket: u64) -> Option<Sent<'_>> {
        let cell = &self.cells[(ticket % CELLS) as usize];
        let lap = ticket / CELLS * PHASES;
        (cell.turn.load(Acquire) == lap + SENT).then_some(Sent { cell, lap })
    }

    pub fn is_written(&self) -> bool {
        self.written.load(Acquire) != 0
    }

    pub fn clear_written(&self) {
        self.written.swap(0, SeqCst);
    }
}

impl Sent<'_> {
    pub fn message(&self) -> u32 {
        self.cell.message.load(Relaxed)
    }

    pub fn role(&self) -> Role {
        match self.cell.role.load(Relaxed) {
            0 => Role::Part,
            2 => Role::Question,
            3 => Role::More,
            _ => Role::Last,
        }
    }

    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        let words = self.cell.words.iter().take(self.cell.length.load(Relaxed).into());
        words.flat_map(|word| word.load(Relaxed).to_le_bytes())
    }

    pub fn release(self) {
        self.cell.turn.store(self.lap + PHASES, Release);
    }

    /// Takes as many words from `reply` as the cell holds.
    pub fn answer(self, reply: &mut impl Iterator<Item = u64>) {
        for word in &self.cell.words {
            word.store(reply.next().unwrap_or(0), Relaxed);
        }
        self.cell.turn.store(self.lap + ANSWERED, Release);
    }
}
