//! What clauses do with unified memory, where they make no mapping.

use super::datum::{Datum, Motion};
use super::enter::{Construct, Mapped};
use super::shape::positions;
use crate::error::Result;
use crate::host::HostRange;
use crate::session::Session;

impl Session<'_> {
    pub(super) fn hold_in_place(&mut self, mapped: &mut Mapped, datum: &Datum) -> Result<()> {
        let (span, motion) = (datum.span(), datum.motion);
        if motion.zero && !span.is_empty() && !self.state.presence.overlaps(span) {
            let (bytes, dimensions) = datum.shape.runs();
            positions(span.start, dimensions).try_for_each(|start| self.fill(start as u64, 0, bytes))?;
        }
        self.count_in_place(mapped, span, motion, datum.name);
        self.use_in_place(span, Motion { from: false, ..motion }, datum.name)
    }

    pub(super) fn count_in_place(&mut self, mapped: &mut Mapped, span: HostRange, motion: Motion, slot: usize) {
        if mapped.construct != Construct::Compute {
            self.state.presence.enter(span);
        }
        if mapped.construct == Construct::Data {
            mapped.in_place.push((slot, span, motion));
        }
    }

    pub(super) fn leave_in_place(&mut self, span: HostRange, motion: Motion, slot: usize) -> Result<()> {
        self.state.presence.leave(span, motion.forced);
        if motion.from { self.use_in_place(span, Motion::FROM, slot) } else { Ok(()) }
    }
}
