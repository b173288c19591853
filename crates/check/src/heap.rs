//! Learns the blocks of the device library's heap, which to the driver is one allocation.
//!
//! The library has a variable of four words. Once the first is set, `malloc` stores the size of each block to the
//! second and then its address to the third, and `free` stores its argument to the fourth.

use heddle_findings::{Action, Directive, Finding, Problem, Storage, Variable};
use heddle_vgpu::listener::{Access, Lanes, each_lane};
use rustc_hash::FxHashMap;

use crate::Checker;
use crate::area::Extent;

pub const NOTES: &str = "__heddle_heap_notes_v1";
const SIZE: u64 = 8;
const ALLOCATED: u64 = 16;

#[derive(Default)]
pub struct HeapNotes {
    /// By block, warp and lane.
    sizes: FxHashMap<(u64, u32, usize), u64>,
}

impl HeapNotes {
    /// `access` stores to the variable at `base`.
    pub fn take(&mut self, checker: &mut Checker, access: &Access, base: u64) {
        let Checker { areas, ended, races, log, .. } = checker;
        // The program knows nothing of the inside of `malloc` and `free`.
        let (site, callers) = access.lanes.callers.split_last().unwrap_or((&access.lanes.site, &[]));
        let call = Lanes { site: *site, callers, ..access.lanes };
        for lane in each_lane(call.mask) {
            let (thread, value) = ((call.block, call.warp, lane), access.values[lane]);
            let event = races.queues.last().lane_event(&call, lane, Action::Free);
            match (access.addresses[lane] - base, areas.base_of(value).and_then(|base| areas.touch(base))) {
                (SIZE, _) => drop(self.sizes.insert(thread, value)),
                (ALLOCATED, Some(area)) => {
                    let bytes = self.sizes.remove(&thread).unwrap_or(0);
                    let origin = Some(Directive { name: "malloc".into(), place: event.place });
                    area.is_heap = true;
                    area.add_part(Extent::new(value, Variable { origin, ..Variable::unnamed(Storage::Heap, bytes) }));
                    let offsets = area.offsets(value, bytes);
                    area.mark_unwritten(offsets.clone());
                    area.history.forget(offsets);
                }
                (_, area) => match area.filter(|area| area.is_heap).and_then(|area| area.remove(value)) {
                    Some(block) => ended.add(block, event),
                    None => {
                        let earlier = ended.holding(value).map(|(_, end)| end.clone());
                        log.report(Finding::new(Problem::BadFree, event).after(earlier));
                    }
                },
            }
        }
    }
}
