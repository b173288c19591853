//! Moves data to the GPU ahead of a kernel, which is several times faster than the kernel's own page faults.
//!
//! A prefetch of data that is there already would cost more than many a kernel, so it is repeated only if the host has
//! taken the data back.

use super::Support;
use super::heap::{self, Kind};
use super::residency::bytes_on_host;
use crate::error::Result;
use crate::host::{self, HostRange};
use crate::memory::bulk::Direction;
use crate::session::Session;

/// Less is left to page faults.
const LEAST_BYTES: usize = 16 << 10;
/// The hardware's pages are the system's, and it moves busy ones by itself.
const LEAST_BYTES_FOR_HARDWARE: usize = 2 << 20;

/// The block that can migrate, and the part of it that is meant: all, if the range is empty.
fn movable(range: HostRange, support: Support) -> Option<(usize, HostRange)> {
    if heap::kind_at(range.start) != Some(Kind::Managed) {
        let is_large = range.len() >= LEAST_BYTES_FOR_HARDWARE && !host::is_on_stack(range.start);
        return (support == Support::Hardware && is_large).then_some((range.start, range));
    }
    let block = heap::block_at(range.start)?;
    let part = if range.is_empty() { block } else { HostRange { end: range.end.min(block.end), ..range } };
    Some((block.start, part))
}

impl Session<'_> {
    /// A kernel is about to use the memory. `slot` has its name.
    pub(super) fn send_ahead(&mut self, range: HostRange, slot: Option<usize>, support: Support) -> Result<()> {
        let Some((block, range)) = movable(range, support).filter(|(_, it)| it.len() >= LEAST_BYTES || slot.is_some())
        else {
            return Ok(());
        };
        let (directive, is_profiled) = (self.traffic.directive, self.began.is_some());
        let residency = &mut self.state.residency;
        let earlier = residency.sent(block);
        // A kernel's argument stands for the whole block only if no clause has said which part is used.
        if earlier.is_some_and(|it| it.directive == directive && (slot.is_none() || it.range.contains(range))) {
            return Ok(());
        }
        residency.note_use(block, range, directive);
        let sent = earlier.filter(|it| it.range.contains(range));
        let has_stayed = |it| support == Support::Hardware || !residency.may_have_been_touched(it);
        if range.len() < LEAST_BYTES || sent.is_some_and(has_stayed) {
            return Ok(());
        }
        let is_due = sent.is_none_or(|it| residency.seems_taken_back(it, range));
        if is_profiled && support == Support::Runtime {
            let bytes = self.uncharged(|_| bytes_on_host(range)).or(sent.is_none().then_some(range.len()));
            if let Some(bytes @ 1..) = bytes {
                return self
                    .observe_migration(slot, bytes, sent.is_some(), |it| it.prefetch(range, Direction::ToDevice));
            }
        }
        if is_due { self.prefetch(range, Direction::ToDevice) } else { Ok(()) }
    }

    /// The host is about to read the memory.
    pub(super) fn fetch_back(&mut self, range: HostRange, support: Support) -> Result<()> {
        let Some((block, range)) = movable(range, support).filter(|_| range.len() >= LEAST_BYTES) else {
            return Ok(());
        };
        match support {
            Support::Hardware => self.state.residency.forget(block),
            Support::Runtime => self.state.residency.note_fetch(block),
        }
        self.prefetch(range, Direction::ToHost)
    }

    fn prefetch(&mut self, range: HostRange, direction: Direction) -> Result<()> {
        self.gpu.prefetch(range, direction == Direction::ToDevice, self.queue.enqueue())
    }
}
