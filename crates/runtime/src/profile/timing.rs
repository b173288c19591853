//! Times work on the device with pairs of events, which are read in batches so that queues keep overlapping.

use std::sync::Once;
use std::time::{Duration, Instant};

use super::profile;
use super::record::{Activity, Track};
use crate::device::{self, Context};
use crate::driver::Handle;
use crate::error::Result;
use crate::session::Session;

const BATCH: usize = 512;

#[derive(Default)]
pub struct Timers {
    spare: Vec<Handle>,
    pending: Vec<(Activity, Handle, [Handle; 2])>,
    /// An event from before the batch, and when it happened.
    anchor: Option<(Handle, Instant)>,
    idle_stream: Option<Handle>,
}

impl Session<'_> {
    pub(super) fn time(&mut self, activity: Activity, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let events = self.uncharged(|session| session.state.timers.prepare(session.context))?;
        self.gpu.record(events[0], self.queue.stream)?;
        work(self)?;
        self.gpu.record(events[1], self.queue.stream)?;
        self.state.timers.pending.push((activity, self.queue.stream, events));
        Ok(())
    }
}

impl Timers {
    fn event(&mut self, context: &Context) -> Result<Handle> {
        self.spare.pop().map_or_else(|| context.gpu.create_event(true), Ok)
    }

    fn prepare(&mut self, context: &Context) -> Result<[Handle; 2]> {
        // Handlers run in reverse order, so this one runs before the driver's own.
        static AT_EXIT: Once = Once::new();
        // SAFETY: the library is never unloaded.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(read_all) });
        if self.pending.len() >= BATCH {
            self.read(context)?;
        }
        if self.anchor.is_none() {
            let stream = self.idle_stream.map_or_else(|| context.gpu.create_stream(), Ok)?;
            let event = self.event(context)?;
            context.gpu.record(event, *self.idle_stream.insert(stream))?;
            context.gpu.wait_for_event(event)?;
            self.anchor = Some((event, Instant::now()));
        }
        Ok([self.event(context)?, self.event(context)?])
    }

    fn read(&mut self, context: &Context) -> Result<()> {
        let (gpu, Some((anchor, anchored))) = (&context.gpu, self.anchor.take()) else { return Ok(()) };
        let between =
            |start, end| gpu.seconds_between(start, end).map(|seconds| Duration::from_secs_f64(seconds.max(0.0)));
        for (activity, stream, [start, end]) in self.pending.drain(..) {
            gpu.wait_for_event(end)?;
            let track = Track::Stream { device: context.number, stream: stream.0 };
            profile().add_time(activity, track, anchored + between(anchor, start)?, between(start, end)?);
            self.spare.extend([start, end]);
        }
        self.spare.push(anchor);
        Ok(())
    }
}

/// A device that has failed or is still in use keeps its last times to itself.
pub extern "C" fn read_all() {
    for context in device::in_use() {
        if let Ok(mut state) = context.state.try_lock() {
            _ = context.gpu.make_current().and_then(|()| state.timers.read(context));
        }
    }
}
