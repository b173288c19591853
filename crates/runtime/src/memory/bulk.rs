//! Large copies to and from pageable memory.
//!
//! The driver stages these through pinned memory on one thread, whose `memcpy` is several times slower than the
//! link. Here several threads each keep two pinned buffers going: one on the link, and one being filled or drained.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::driver::{Gpu, Handle};
use crate::error::Result;
use crate::host::HostRange;
use crate::unified;

const CHUNK_BYTES: usize = 2 << 20;
/// Each thread must have this much to do, to repay starting it.
const BYTES_PER_THREAD: usize = 2 * CHUNK_BYTES;
const MAX_THREADS: usize = 12;
/// MPI and `OMP_PROC_BIND` bind the calling thread to a core. Its few helpers then go wherever there is room.
const THREADS_OF_BOUND_PROCESS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Default)]
pub struct Bulk {
    lanes: Vec<Option<Lane>>,
}

/// What one thread works with.
struct Lane {
    stream: Handle,
    /// Each event marks the end of the last copy that used its buffer.
    buffers: [(HostRange, Handle); 2],
}

struct Job {
    host: HostRange,
    device: u64,
    next_offset: AtomicUsize,
}

impl Job {
    fn next_chunk(&self) -> Option<(HostRange, u64)> {
        let offset = self.next_offset.fetch_add(CHUNK_BYTES, Ordering::Relaxed);
        (offset < self.host.len()).then(|| (self.host.part(offset, CHUNK_BYTES), self.device + offset as u64))
    }
}

/// How many threads to copy with, if that beats the driver.
pub fn threads_for(gpu: &Gpu, host: HostRange) -> Option<usize> {
    let useful = (host.len() / BYTES_PER_THREAD).min(MAX_THREADS);
    // The driver refuses a range that is only partly pinned, and copies pinned memory after it has returned.
    if unified::is_on() && gpu.checker().is_none() {
        return Some(useful.clamp(1, THREADS_OF_BOUND_PROCESS));
    }
    // Memory that the driver knows is pinned already.
    if useful < 2 || gpu.checker().is_some() || gpu.allocation_at(host.start as u64).is_some() {
        return None;
    }
    // SAFETY: it has no preconditions.
    let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } as usize;
    Some(useful.min(own_cores().max(THREADS_OF_BOUND_PROCESS.min(online)))).filter(|&threads| threads > 1)
}

fn own_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Lets the calling thread run on any core that the process's control group allows.
fn unbind() {
    let all = [u64::MAX; 64];
    // SAFETY: the mask has that size.
    unsafe { libc::sched_setaffinity(0, size_of_val(&all), all.as_ptr().cast()) };
}

impl Bulk {
    /// Returns when the copy is complete. Earlier work on the device memory must be complete too.
    pub fn copy(
        &mut self,
        gpu: &Gpu,
        direction: Direction,
        host: HostRange,
        device: u64,
        threads: usize,
    ) -> Result<()> {
        self.lanes.resize_with(threads.max(self.lanes.len()), || None);
        let job = Job { host, device, next_offset: AtomicUsize::new(0) };
        let work = |lane: &mut Option<Lane>| {
            gpu.make_current()?;
            let lane = match lane {
                Some(lane) => lane,
                None => lane.insert(Lane::new(gpu)?),
            };
            if direction == Direction::ToDevice { lane.upload(gpu, &job) } else { lane.download(gpu, &job) }
        };
        let (own, others) = self.lanes[..threads].split_at_mut(1);
        let is_bound = threads > 1 && own_cores() < threads;
        let help = |lane| {
            if is_bound {
                unbind();
            }
            work(lane)
        };
        std::thread::scope(|scope| {
            // The rest take over the share of a thread that cannot be started.
            let start = |lane| std::thread::Builder::new().spawn_scoped(scope, || help(lane)).ok();
            let helpers: Vec<_> = others.iter_mut().filter_map(start).collect();
            if is_bound {
                // They start on this thread's core.
                helpers.iter().for_each(|_| std::thread::yield_now());
            }
            let outcome = work(&mut own[0]);
            helpers.into_iter().fold(outcome, |outcome, helper| outcome.and(helper.join().unwrap()))
        })
    }
}

impl Lane {
    fn new(gpu: &Gpu) -> Result<Lane> {
        let memory = gpu.allocate_pinned(2 * CHUNK_BYTES)?.host;
        let buffer = |offset| gpu.create_event(false).map(|event| (memory.part(offset, CHUNK_BYTES), event));
        Ok(Lane { stream: gpu.create_stream()?, buffers: [buffer(0)?, buffer(CHUNK_BYTES)?] })
    }

    fn upload(&self, gpu: &Gpu, job: &Job) -> Result<()> {
        for &(buffer, event) in self.buffers.iter().cycle() {
            let Some((host, device)) = job.next_chunk() else { break };
            let buffer = buffer.part(0, host.len());
            gpu.wait_for_event(event)?;
            buffer.store(host.bytes());
            gpu.upload(device, buffer, self.stream)?;
            gpu.record(event, self.stream)?;
        }
        gpu.synchronize(self.stream)
    }

    fn download(&self, gpu: &Gpu, job: &Job) -> Result<()> {
        let request = |(buffer, event): (HostRange, Handle)| -> Result<Option<HostRange>> {
            let Some((host, device)) = job.next_chunk() else { return Ok(None) };
            gpu.download(buffer.part(0, host.len()), device, self.stream)?;
            gpu.record(event, self.stream).map(|()| Some(host))
        };
        let [mut arriving, mut spare] = self.buffers;
        let mut destination = request(arriving)?;
        while let Some(host) = destination {
            destination = request(spare)?;
            gpu.wait_for_event(arriving.1)?;
            host.store(arriving.0.part(0, host.len()).bytes());
            std::mem::swap(&mut arriving, &mut spare);
        }
        Ok(())
    }
}
