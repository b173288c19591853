//! Regions that have been started on one stream, and whose ends are still to be done.

use super::Call;
use crate::device::Context;
use crate::error::Result;
use crate::mapping::enter::{Construct, Mapped};
use crate::memory::Traffic;
use crate::queue::{Queue, QueueName};
use crate::session::Session;
use crate::source::Source;

pub struct Chain {
    pub context: &'static Context,
    queue: Option<Box<Queue>>,
    started: Vec<(Source, Mapped, Traffic)>,
    /// Whether the regions' ends copy and free nothing, so that a successor need only follow on the device.
    pub ends_quietly: bool,
}

impl Chain {
    pub fn new(context: &'static Context) -> Chain {
        Chain { context, queue: None, started: vec![], ends_quietly: true }
    }

    pub fn len(&self) -> usize {
        self.started.len()
    }

    /// Starts a region after those of this chain and of `others`.
    pub fn start(&mut self, source: Source, call: &Call, others: &[&Chain]) -> Result<()> {
        let mut session = Session::open_on(self.context, &source, QueueName::Private, self.queue.take())?;
        session.overlaps = true;
        let mapped = session.step(|session| {
            for other in others.iter().filter_map(|chain| chain.queue.as_ref()) {
                session.queue.follow(session.gpu, other.stream)?;
            }
            session.issued_before = session.queue.issued;
            let region = session.state.modules.region(call.host_function)?;
            let mut mapped = session.map(&call.items, call.model, Construct::Compute)?;
            session.run_in_order(&region, &mapped.slots, call.request)?;
            session.unmap_transients(&mut mapped)?;
            self.ends_quietly &= session.ends_quietly(&mapped);
            Ok(mapped)
        })?;
        let (queue, traffic) = session.suspend();
        self.queue = Some(queue);
        self.started.push((source, mapped, traffic));
        Ok(())
    }

    /// Waits for the regions, and ends them. An error ends the program.
    pub fn complete(mut self, stack_is_gone: bool) {
        let count = self.len();
        for (position, (source, mut mapped, traffic)) in self.started.into_iter().enumerate() {
            if stack_is_gone {
                mapped.copy_nothing_to_stack();
            }
            source.run(|| {
                let mut session = Session::open_on(self.context, &source, QueueName::Private, self.queue.take())?;
                session.traffic = traffic;
                if session.queue.is_busy() {
                    let stream = session.queue.stream;
                    session = session.wait_unlocked(stream)?;
                }
                session.step(|session| session.unmap(mapped).and_then(|()| session.complete_downloads()))?;
                if position + 1 == count {
                    return session.close();
                }
                self.queue = Some(session.suspend().0);
                Ok(())
            });
        }
    }
}
