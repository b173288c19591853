//! Work that is done in order, while the host goes on.
//!
//! A queue gets a thread of its own when first needed. A host thread that waits for the work does it itself if that
//! thread has not begun, which saves waking one.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::handle::Handle;
use crate::status::{Result, Status};
use crate::{check, lock};

/// It is told whether the context is still healthy, and may poison it.
pub type Job = Box<dyn FnOnce(Result) -> Result + Send>;

#[derive(Default)]
struct State {
    jobs: VecDeque<(Vec<Mark>, Job)>,
    submitted: u64,
    completed: u64,
    is_running: bool,
    has_thread: bool,
    is_closed: bool,
}

pub struct Queue {
    /// Unique, for default streams too.
    pub id: Handle,
    /// Whether its work is ordered with that of the default stream.
    pub is_blocking: bool,
    poison: Arc<OnceLock<Status>>,
    state: Mutex<State>,
    has_work: Condvar,
    progressed: Condvar,
}

/// A point in a queue.
#[derive(Clone)]
pub struct Mark {
    pub queue: Arc<Queue>,
    jobs: u64,
}

impl Queue {
    pub fn new(poison: Arc<OnceLock<Status>>, is_blocking: bool) -> Arc<Queue> {
        let (state, has_work, progressed) = Default::default();
        Arc::new(Queue { id: Handle::unique(), is_blocking, poison, state, has_work, progressed })
    }

    pub fn health(&self) -> Result {
        self.poison.get().copied().map_or(Ok(()), Err)
    }

    /// After all that has been submitted.
    pub fn mark(self: &Arc<Self>) -> Mark {
        Mark { queue: self.clone(), jobs: lock(&self.state).submitted }
    }

    /// The job runs after the queue's earlier ones and after `marks`. A quick one runs at once if it can.
    pub fn submit(self: &Arc<Self>, mut marks: Vec<Mark>, is_quick: bool, job: Job) -> Mark {
        marks.retain(|mark| !mark.is_reached());
        let mut state = lock(&self.state);
        let runs_now = is_quick && marks.is_empty() && state.completed == state.submitted;
        state.jobs.push_back((marks, job));
        state.submitted += 1;
        let mark = Mark { queue: self.clone(), jobs: state.submitted };
        if runs_now {
            drop(self.run_next(state));
        } else if check::is_enabled() || !self.has_thread(&mut state) {
            drop(state);
            mark.wait();
        } else {
            self.has_work.notify_one();
        }
        mark
    }

    fn has_thread(self: &Arc<Self>, state: &mut State) -> bool {
        let queue = self.clone();
        let start = || std::thread::Builder::new().name("virtual GPU".into()).spawn(move || queue.serve());
        state.has_thread = state.has_thread || start().is_ok();
        state.has_thread
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        while !(state.is_closed && state.jobs.is_empty()) {
            state = if state.is_running || state.jobs.is_empty() {
                self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else {
                self.run_next(state)
            };
        }
        state.has_thread = false;
    }

    fn run_next<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let Some((marks, job)) = state.jobs.pop_front() else { return state };
        state.is_running = true;
        drop(state);
        marks.iter().for_each(Mark::wait);
        if let Err(status) = job(self.health()) {
            self.poison.get_or_init(|| status);
        }
        let mut state = lock(&self.state);
        (state.is_running, state.completed) = (false, state.completed + 1);
        self.progressed.notify_all();
        if !state.jobs.is_empty() || state.is_closed {
            self.has_work.notify_one();
        }
        state
    }

    pub fn is_finished(&self) -> bool {
        let state = lock(&self.state);
        state.is_closed && state.completed == state.submitted
    }

    /// Lets its thread end once the work is done.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.has_work.notify_one();
    }
}

impl Mark {
    pub fn is_reached(&self) -> bool {
        lock(&self.queue.state).completed >= self.jobs
    }

    pub fn wait(&self) {
        let mut state = lock(&self.queue.state);
        while state.completed < self.jobs {
            state = if state.is_running {
                self.queue.progressed.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else {
                self.queue.run_next(state)
            };
        }
    }

    /// The host waits.
    pub fn synchronize(&self) -> Result {
        self.wait();
        check::host_waited(self.queue.id);
        self.queue.health()
    }
}
