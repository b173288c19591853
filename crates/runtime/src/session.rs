//! One directive's use of a device: its lock, and a queue.
//!
//! While one host thread uses the device, a region keeps the lock from its first upload to its last download, and
//! waits once. When threads share the device, a region gives up the lock while its kernel runs. It then waits for
//! its uploads first, since others will find its data present, and unmaps only after the kernel has ended.
//!
//! A lone thread's session may leave even its one wait to a later session: see [`waits`].

use std::sync::MutexGuard;
use std::time::Instant;

use crate::device::{Context, State};
use crate::driver::{self, Gpu};
use crate::error::{Error, Result};
use crate::memory::Traffic;
use crate::profile::{self, nvtx};
use crate::queue::{Queue, QueueName};
use crate::settings::SETTINGS;
use crate::source::Source;
use crate::{unified, waits};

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
    /// Whether it may end without waiting for work that cannot be observed.
    pub may_defer: bool,
    /// What the queue had been given before the uploads for the next kernel.
    pub issued_before: u64,
    /// Set only while profiling.
    pub began: Option<Instant>,
    _range: Option<nvtx::Range>,
}

impl Context {
    /// `cudaDeviceReset` has ended all that the runtime had on the device, so the next use starts afresh.
    fn recover_from_reset(&self, state: &mut State) -> Result<()> {
        let incarnation = self.gpu.incarnation()?;
        if incarnation.is_some() && state.incarnation != incarnation {
            *state = State { incarnation, ..State::default() };
            self.services.reset();
        }
        Ok(())
    }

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
        let may_defer = waits::is_permitted()
            && !matches!(queue_name, QueueName::Async(_))
            && SETTINGS.defers_waits
            && !SETTINGS.profile.is_on()
            && context.gpu.checker().is_none()
            && !unified::is_on();
        Session::start(context, source, queue_name, None, may_defer)
    }

    /// For a session that may be suspended, with the queue of one that was if there is one.
    pub fn open_on(
        context: &'a Context,
        source: &'a Source,
        queue_name: QueueName,
        queue: Option<Box<Queue>>,
    ) -> Result<Session<'a>> {
        Session::start(context, source, queue_name, queue, false)
    }

    fn start(
        context: &'a Context,
        source: &'a Source,
        queue_name: QueueName,
        queue: Option<Box<Queue>>,
        may_defer: bool,
    ) -> Result<Session<'a>> {
        waits::before_session(context.number);
        let (gpu, is_shared) = (&context.gpu, context.is_shared());
        let (overlaps, may_defer) = (is_shared && !matches!(queue_name, QueueName::Async(_)), may_defer && !is_shared);
        let mut state = context.state.lock().unwrap();
        context.recover_from_reset(&mut state).and_then(|()| gpu.make_current()).map_err(explain_start)?;
        let deferred = state.deferred.take().filter(|&name| !may_defer || name != queue_name);
        let (first, queue) = match (deferred, queue) {
            (None, Some(queue)) => (queue, None),
            (_, queue) => (state.queues.take(gpu, deferred.unwrap_or(queue_name))?, queue),
        };
        state.residency.begin_directive();
        let traffic = Traffic::new(state.table.begin_directive());
        let mut session = Session {
            context,
            gpu,
            state,
            queue: first,
            queue_name,
            source,
            traffic,
            overlaps,
            may_defer,
            issued_before: 0,
            began: None,
            _range: nvtx::Range::begin(source),
        };
        if let Some(name) = deferred {
            session.step(Session::wait_and_collect)?;
            let finished = std::mem::take(&mut session.queue);
            session.state.queues.put_back(name, finished);
            session.queue = queue.map_or_else(|| session.state.queues.take(gpu, queue_name), Ok)?;
        }
        session.issued_before = session.queue.issued;
        session.step(Session::catch_up_with_registry)?;
        session.step(Session::follow_allocations)?;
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
        if unified::is_on() {
            self.update_quarantine();
            self.state.residency.end_directive();
        }
        if self.queue.is_busy() && !self.traffic.pins.is_empty() {
            self.queue.pins.push(self.traffic.pins);
        }
        self.state.memory.pool.watch_if_large(self.context.number);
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
        if self.is_asynchronous() && self.queue.garbage_bytes() < GARBAGE_LIMIT && !self.traffic.uses_stack {
            return Ok(());
        }
        if self.may_defer && self.queue.is_busy() && self.queue.can_run_unobserved() {
            self.state.deferred = Some(self.queue_name);
            waits::owe(self.context.number);
            return Ok(());
        }
        self.wait_and_collect()
    }

    fn wait_and_collect(&mut self) -> Result<()> {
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
}

#[cold]
fn explain_start(error: Error) -> Error {
    match error.driver_code() {
        Some(driver::NOT_INITIALIZED) => {
            error.note("a child of `fork` cannot use a device once its parent has used one")
        }
        _ => error,
    }
}
