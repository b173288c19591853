//! Finds OpenMP barriers that only some threads of a `parallel` reach.
//!
//! The hardware's barrier is always complete, because threads outside the `parallel` answer it in a loop. So the
//! compiler has each thread store 1 to a shared variable as it enters, and 0 as it leaves.

use heddle_vgpu::Kernel;
use heddle_vgpu::listener::{Access, LANES, Lanes, each_lane};

/// How its symbol starts.
pub const MARKER: &str = "inparallel$2eheddle";

#[derive(Default)]
pub struct Attendance {
    /// For each warp.
    inside: [u32; LANES],
    has_leavers: bool,
    /// One of OpenMP's barriers is two of the hardware's.
    is_halfway: bool,
}

impl Attendance {
    pub fn mark(&mut self, access: &Access) {
        for lane in each_lane(access.lanes.mask) {
            let (inside, enters) = (&mut self.inside[access.lanes.warp as usize], access.values[lane] & 1 != 0);
            *inside = *inside & !(1 << lane) | u32::from(enters) << lane;
            self.has_leavers |= !enters;
        }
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
        self.is_halfway = !self.is_halfway;
        if !self.is_halfway {
            return None;
        }
        let line = |party: &Lanes| kernel.location(party.site).source;
        // The optimizer may have copied one barrier, or merged two and lost their lines.
        let is_elsewhere =
            |party: &Lanes| party.site != first.site && line(party).zip(line(&first)).is_some_and(|(a, b)| a != b);
        let elsewhere = inside.find(is_elsewhere);
        (self.has_leavers || elsewhere.is_some()).then_some((first, elsewhere))
    }
}
