//! Finds OpenMP barriers that only some threads of a `parallel` reach.
//!
//! The hardware's barrier is always complete, because threads outside the `parallel` exit or answer it in a loop. So
//! the compiler has each thread store 1 to a shared variable as it enters, and 0 as it leaves.

use heddle_vgpu::Kernel;
use heddle_vgpu::listener::{Access, LANES, Lanes, each_lane};

/// How its symbol starts.
pub const MARKER: &str = "inparallel$2eheddle";

#[derive(Default)]
pub struct Attendance {
    /// For each warp.
    inside: [u32; LANES],
    has_leavers: bool,
    /// The block's threads say when they enter and leave.
    is_marked: bool,
    /// One of OpenMP's barriers may be two of the hardware's, and is to be reported once.
    is_reported: bool,
}

impl Attendance {
    pub fn mark(&mut self, access: &Access) {
        self.is_marked = true;
        for lane in each_lane(access.lanes.mask) {
            let (inside, enters) = (&mut self.inside[access.lanes.warp as usize], access.values[lane] & 1 != 0);
            *inside = *inside & !(1 << lane) | u32::from(enters) << lane;
            self.has_leavers |= !enters;
        }
    }

    /// Whether a thread that has exited should have come to the block's barriers.
    pub fn expects_all(&self) -> bool {
        !self.is_marked
    }

    /// The threads that wait in vain at a barrier, and those that wait at another one, if any do.
    pub fn check<'a>(&mut self, parties: &[Lanes<'a>], kernel: &Kernel) -> Option<(Lanes<'a>, Option<Lanes<'a>>)> {
        let inside =
            parties.iter().map(|party| Lanes { mask: party.mask & self.inside[party.warp as usize], ..*party });
        let mut inside = inside.filter(|party| party.mask != 0);
        let Some(first) = inside.next() else {
            self.has_leavers = false;
            return None;
        };
        if self.is_reported {
            return None;
        }
        let line = |party: &Lanes| kernel.location(party.site).source;
        // The optimizer may have copied one barrier, or merged two and lost their lines.
        let is_elsewhere =
            |party: &Lanes| party.site != first.site && line(party).zip(line(&first)).is_some_and(|(a, b)| a != b);
        let elsewhere = inside.find(is_elsewhere);
        self.is_reported = self.has_leavers || elsewhere.is_some();
        self.is_reported.then_some((first, elsewhere))
    }
}
