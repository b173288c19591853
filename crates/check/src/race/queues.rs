//! The order of launches and copies. Queues are few, so each has a vector clock.

use std::sync::Arc;

use heddle_findings::Directive;
use heddle_vgpu::Kernel;
use rustc_hash::FxHashMap;

use super::Time;

/// A stream or an event, by the driver's handle.
pub type Handle = u64;

/// For each queue, the time before which its work is known to be done.
#[derive(Clone, Default)]
struct Clock(FxHashMap<Handle, Time>);

impl Clock {
    fn get(&self, queue: Handle) -> Time {
        self.0.get(&queue).copied().unwrap_or(0)
    }

    fn join(&mut self, other: &Clock) {
        for (&queue, &time) in &other.0 {
            self.0.insert(queue, time.max(self.get(queue)));
        }
    }
}

/// A launch or a copy.
pub struct Operation {
    pub start: Time,
    pub queue: Handle,
    pub kernel: Option<Arc<Kernel>>,
    pub directive: Option<Arc<Directive>>,
}

#[derive(Default)]
pub struct Queues {
    /// What the host has waited for.
    host: Clock,
    /// Only those with work that the host has not waited for.
    busy: FxHashMap<Handle, Clock>,
    events: FxHashMap<Handle, Clock>,
    /// All since the host last had waited for everything.
    operations: Vec<Operation>,
    /// What comes before the last of them.
    current: Clock,
}

impl Queues {
    /// Returns the time before which everything is ordered with `operation`.
    pub fn begin(&mut self, operation: Operation) -> Time {
        self.current.clone_from(&self.host);
        self.busy.get(&operation.queue).inspect(|clock| self.current.join(clock));
        let unordered = self.busy.iter().filter(|&(&queue, clock)| self.current.get(queue) < clock.get(queue));
        let ordered_until = unordered.map(|(&queue, _)| self.current.get(queue)).min().unwrap_or(operation.start);
        self.operations.push(operation);
        ordered_until
    }

    pub fn end(&mut self, now: Time) {
        let queue = self.last().queue;
        self.current.0.insert(queue, now);
        self.busy.entry(queue).or_default().join(&self.current);
    }

    pub fn last(&self) -> &Operation {
        self.operations.last().expect("an operation has begun")
    }

    pub fn operation_at(&self, time: Time) -> &Operation {
        &self.operations[self.operations.partition_point(|operation| operation.start <= time) - 1]
    }

    /// Whether the earlier operation that was running at `time` comes before the last one.
    pub fn precedes(&self, time: Time) -> bool {
        time < self.current.get(self.operation_at(time).queue)
    }

    /// Whether the host has waited for everything.
    pub fn are_idle(&self) -> bool {
        self.busy.is_empty()
    }

    pub fn record(&mut self, event: Handle, queue: Handle) {
        self.events.insert(event, self.busy.get(&queue).cloned().unwrap_or_default());
    }

    pub fn wait_for_event(&mut self, queue: Handle, event: Handle) {
        self.events.get(&event).inspect(|clock| self.busy.entry(queue).or_default().join(clock));
    }

    /// Later work on `queue` follows the work now on `other`.
    pub fn follow(&mut self, queue: Handle, other: Handle) {
        if let Some(clock) = self.busy.get(&other).cloned() {
            self.busy.entry(queue).or_default().join(&clock);
        }
    }

    pub fn host_waits_for_queue(&mut self, queue: Handle) {
        self.busy.remove(&queue).inspect(|clock| self.host.join(clock));
    }

    pub fn host_waits_for_event(&mut self, event: Handle) {
        self.events.remove(&event).inspect(|clock| self.host.join(clock));
    }

    /// Forgets the past if the host has waited for all of it, and says so.
    pub fn settle(&mut self) -> bool {
        self.busy.retain(|_, clock| clock.0.iter().any(|(&queue, &time)| self.host.get(queue) < time));
        if self.busy.is_empty() {
            *self = Queues::default();
        }
        self.busy.is_empty()
    }
}
