//! One directive's use of a device: its lock, and a queue.
//!
//! While one host thread uses the device, a region keeps the lock from its first upload to its last download, and
//! waits once. When threads share the device, a region gives up the lock while its kernel runs. It then waits for
//! its uploads first, since others will find its data present, and unmaps only after the kernel has ended.

use std::sync::MutexGuard;
use std::time::Instant;

use crate::device::{Context, State};
use crate::driver::{self, Gpu};
use crate::error::{Error, Result};
use crate::memory::Traffic;
use crate::profile;
use crate::queue::{Queue, QueueName};
use crate::source::Source;

/// An asynchronous queue is drained when this much freed memory waits for it.
const GARBAGE_LIMIT: u64 = 256 << 20;

pub struct Session<'a> {
    pub context: &'a Context,
    pub gpu: &'a Gpu,
    pub state: MutexGuard<'a, State>,
    pub queue: Box<Queue>,
    pub queue_name: QueueName,
    pub source: &'a Source,
    pub traffic: Traffic,
    /// Whether the lock will be given up while a kernel runs.
    pub overlaps: bool,
    /// What the queue had been given before the uploads for the next kernel.
    pub issued_before: u64,
    /// Set only while profiling.
    pub began: Option<Instant>,
}

impl Context {
    /// Runs `work`, and then waits for it unless the queue is asynchronous.
    pub fn session<T>(
        &self,
        source: &Source,
        queue: QueueName,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let mut session = Session::open(self, source, queue)?;
        let value = session.step(work)?;
        session.close().map(|()| value)
    }

    /// A session whose work needs no doing once the driver has shut down, as it may have before the program's
    /// last destructors run.
    pub fn cleanup(
        &self,
        source: &Source,
        queue: QueueName,
        work: impl FnOnce(&mut Session) -> Result<()>,
    ) -> Result<()> {
        match self.session(source, queue, work) {
            Err(error) if error.driver_code() == Some(driver::DEINITIALIZED) => Ok(()),
            result => result,
        }
    }
}

impl<'a> Session<'a> {
    pub fn open(context: &'a Context, source: &'a Source, queue_name: QueueName) -> Result<Session<'a>> {
        Session::open_on(context, source, queue_name, None)
    }

    /// The same, with the queue of a suspended session if there is one.
    pub fn open_on(
        context: &'a Context,
        source: &'a Source,
        queue_name: QueueName,
        queue: Option<Box<Queue>>,
    ) -> Result<Session<'a>> {
        let gpu = &context.gpu;
        let overlaps = context.is_shared() && !matches!(queue_name, QueueName::Async(_));
        gpu.make_current()?;
        let mut state = context.state.lock().unwrap();
        let queue = queue.map_or_else(|| state.queues.take(gpu, queue_name), Ok)?;
        let issued_before = queue.issued;
        let traffic = Traffic::new(state.table.begin_directive());
        let mut session =
            Session { context, gpu, state, queue, queue_name, source, traffic, overlaps, issued_before, began: None };
        session.step(Session::catch_up_with_registry)?;
        session.step(Session::forget_deallocated_arrays)?;
        gpu.checker().inspect(|checker| checker.begin(source));
        session.began = profile::begin_directive();
        Ok(session)
    }

    /// Runs `work`, and blames a fault on the regions that were running.
    pub fn step<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        work(self).map_err(|error| self.explain(error))
    }

    pub fn close(mut self) -> Result<()> {
        self.step(Session::finish)?;
        self.observe_end();
        self.state.queues.put_back(self.queue_name, self.queue);
        Ok(())
    }

    /// Gives up the lock without waiting for the queue.
    pub fn suspend(self) -> (Box<Queue>, Traffic) {
        self.observe_end();
        (self.queue, self.traffic)
    }

    pub fn is_asynchronous(&self) -> bool {
        matches!(self.queue_name, QueueName::Async(_))
    }

    fn finish(&mut self) -> Result<()> {
        self.collect_results()?;
        self.complete_downloads()?;
        if self.is_asynchronous() && self.queue.garbage_bytes() < GARBAGE_LIMIT {
            return Ok(());
        }
        self.wait()?;
        if self.queue.garbage_bytes() > 0 {
            // Programs end a data region before they wait for the kernels in it, and `cuMemFree` lets them.
            if self.gpu.checker().is_none() {
                self.wait_for_async_queues()?;
            }
            self.queue.collect_garbage(self.gpu, &mut self.state.memory.pool)?;
        }
        Ok(())
    }

    /// Waits for the work on this session's queue.
    pub fn wait(&mut self) -> Result<()> {
        if self.queue.is_busy() {
            let stream = self.queue.stream;
            self.queue.await_stream(self.gpu, stream)?;
            self.drain_output()?;
            self.queue.mark_idle();
        }
        Ok(())
    }

    /// Waits for a stream while other threads use the device.
    pub fn wait_unlocked(mut self, stream: driver::Handle) -> Result<Self> {
        let is_busy = |queue: &Queue| queue.stream == stream && queue.is_busy();
        let is_busy = is_busy(&self.queue) || self.state.queues.asynchronous.values().any(|queue| is_busy(queue));
        drop(self.state);
        let outcome = if is_busy { self.queue.await_stream(self.gpu, stream) } else { self.gpu.synchronize(stream) };
        let mut session = Session { state: self.context.state.lock().unwrap(), ..self };
        session.step(|session| outcome.and_then(|()| session.drain_output()))?;
        if session.queue.stream == stream {
            session.queue.mark_idle();
        }
        Ok(session)
    }

    pub fn wait_for_async_queues(&mut self) -> Result<()> {
        let busy =
            self.state.queues.asynchronous.iter().filter(|(_, queue)| queue.is_busy() || queue.garbage_bytes() > 0);
        for (number, stream) in busy.map(|(&number, queue)| (number, queue.stream)).collect::<Vec<_>>() {
            self.gpu.synchronize(stream)?;
            self.retire_async_queue(number)?;
        }
        Ok(())
    }

    /// The work on an asynchronous queue is known to be done.
    pub fn retire_async_queue(&mut self, number: i32) -> Result<()> {
        self.drain_output()?;
        let state = &mut *self.state;
        state.queues.asynchronous.get_mut(&number).map_or(Ok(()), |queue| {
            queue.mark_idle();
            queue.collect_garbage(self.gpu, &mut state.memory.pool)
        })
    }

    fn drain_output(&self) -> Result<()> {
        self.context.services.drain().map_or(Ok(()), |stop| Err(Error::from_stop(stop)))
    }

    /// Device code ends the program by a trap, which fails whichever driver call comes next.
    #[cold]
    fn explain(&self, mut error: Error) -> Error {
        let is_fault = error.driver_code().is_some_and(|code| driver::FAULTS.contains(&code));
        if is_fault {
            error = match self.context.services.drain_after_fault() {
                Some(stop) => Error::from_stop(stop),
                None if self.gpu.checker().is_some() => error,
                None => error.help("`heddle check PROGRAM` names the access and the variable at fault"),
            };
        } else if !error.is_stop() {
            return error;
        }
        let queues = self.state.queues.asynchronous.values().chain([&self.queue]);
        let suspects: Vec<_> = queues.flat_map(|queue| &queue.running).map(|region| region.place()).collect();
        if suspects.is_empty() { error } else { error.at(format_args!("the region at {}", suspects.join(" or "))) }
    }
}
