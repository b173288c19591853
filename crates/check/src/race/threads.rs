//! The order that barriers, fences and atomics put between threads.
//!
//! Kernels have millions of threads, so none has a vector clock. One counter ticks at every synchronization. A
//! block and a warp remember their last barrier. A strong write after a fence *publishes* what its thread, warp and
//! block did before, and stamps its address with the time. A strong read of that address and a fence then give the
//! reader a *horizon*: all that anyone published up to that time comes before it.
//!
//! That is more order than PTX promises, never less. So a race is missed if its earlier side happens to be
//! published, by another lock say, before the later side's horizon. A fence's scope is ignored, and a barrier of
//! some lanes or warps counts as one of all.

use heddle_vgpu::listener::{LANES, each_lane};
use rustc_hash::FxHashMap;

use super::Time;
use super::history::{Cell, Record};

/// Older publications of one party are merged.
const PUBLICATIONS_KEPT: usize = 4;

#[derive(Clone, Default)]
struct LaneClocks {
    fenced: [Time; LANES],
    /// The latest stamp that the lane has read.
    seen: [Time; LANES],
    horizon: [Time; LANES],
}

#[derive(Clone, Default)]
pub struct Warp {
    /// Its last barrier or fence.
    epoch: Time,
    pub met: Time,
    horizon: Time,
    /// Most warps never synchronize through memory.
    lanes: Option<Box<LaneClocks>>,
}

impl Warp {
    fn latest_seen(&self) -> Time {
        self.lanes.iter().flat_map(|lanes| lanes.seen).max().unwrap_or(0)
    }
}

pub struct Block {
    /// Its last barrier, or its start.
    pub met: Time,
    /// Its own accesses have none below this.
    pub first_cell: Cell,
    horizon: Time,
    has_fenced: bool,
    pub warps: Vec<Warp>,
    /// The stamps of addresses in shared memory.
    stamps: FxHashMap<u64, Time>,
}

impl Block {
    pub fn new(now: Time, first_cell: Cell, threads: u32) -> Block {
        let warps = vec![Warp::default(); (threads as usize).div_ceil(LANES)];
        Block { met: now, first_cell, horizon: 0, has_fenced: false, warps, stamps: FxHashMap::default() }
    }

    /// The time that a warp's accesses carry.
    pub fn epoch(&self, warp: u32) -> Time {
        self.warps[warp as usize].epoch.max(self.met)
    }

    pub fn horizon(&self, warp: u32, lane: usize) -> Time {
        let warp = &self.warps[warp as usize];
        warp.lanes.as_ref().map_or(0, |lanes| lanes.horizon[lane]).max(warp.horizon).max(self.horizon)
    }

    pub fn barrier(&mut self, now: Time) {
        self.met = now;
        self.horizon = self.warps.iter().map(Warp::latest_seen).max().unwrap_or(0);
    }

    pub fn warp_barrier(&mut self, warp: u32, now: Time) {
        let warp = &mut self.warps[warp as usize];
        (warp.epoch, warp.met, warp.horizon) = (now, now, warp.latest_seen());
    }

    pub fn fence(&mut self, warp: u32, mask: u32, now: Time) {
        self.has_fenced = true;
        let warp = &mut self.warps[warp as usize];
        warp.epoch = now;
        let lanes = warp.lanes.get_or_insert_default();
        for lane in each_lane(mask) {
            (lanes.fenced[lane], lanes.horizon[lane]) = (now, lanes.seen[lane]);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Party {
    Block,
    Warp(u8),
    Thread(u8, u8),
}

/// What a party did before `until` was published at the time `at`.
#[derive(Clone, Copy)]
struct Publication {
    until: Time,
    at: Time,
}

/// A lane's strong access.
#[derive(Clone, Copy)]
pub struct Signal {
    /// When the launch started.
    pub launch: Time,
    pub block: u32,
    pub warp: u32,
    pub lane: usize,
    pub address: u64,
    pub is_shared: bool,
}

#[derive(Default)]
pub struct Releases {
    /// By launch, block and party, the oldest first.
    publications: FxHashMap<(Time, u32, Party), Vec<Publication>>,
    /// The stamps of addresses in global memory.
    stamps: FxHashMap<u64, Time>,
}

impl Releases {
    /// Whether strong accesses of this block can do nothing yet.
    pub fn are_idle(&self, block: &Block) -> bool {
        self.publications.is_empty() && !block.has_fenced
    }

    pub fn read(&self, block: &mut Block, signal: Signal) {
        let stamps = if signal.is_shared { &block.stamps } else { &self.stamps };
        if let Some(&stamp) = stamps.get(&signal.address) {
            let seen = &mut block.warps[signal.warp as usize].lanes.get_or_insert_default().seen[signal.lane];
            *seen = stamp.max(*seen);
        }
    }

    pub fn write(&mut self, block: &mut Block, signal: Signal, now: Time) {
        if !block.has_fenced {
            return;
        }
        let (warp, index) = (&block.warps[signal.warp as usize], signal.warp as u8);
        let fenced = warp.lanes.as_ref().map_or(0, |lanes| lanes.fenced[signal.lane]);
        let parties = [(Party::Thread(index, signal.lane as u8), fenced), (Party::Warp(index), warp.met)];
        for (party, until) in
            parties.into_iter().filter(|&(_, until)| until > block.met).chain([(Party::Block, block.met)])
        {
            let list = self.publications.entry((signal.launch, signal.block, party)).or_default();
            if list.last().is_none_or(|last| last.until < until) {
                if list.len() == PUBLICATIONS_KEPT {
                    list[0].until = list.remove(1).until;
                }
                list.push(Publication { until, at: now });
            }
        }
        (if signal.is_shared { &mut block.stamps } else { &mut self.stamps }).insert(signal.address, now);
    }

    pub fn is_published(&self, launch: Time, record: &Record, lane: usize, horizon: Time) -> bool {
        [Party::Thread(record.warp, lane as u8), Party::Warp(record.warp), Party::Block].into_iter().any(|party| {
            let mut list = self.publications.get(&(launch, record.block, party)).into_iter().flatten();
            list.any(|publication| record.time < publication.until && publication.at <= horizon)
        })
    }
}
