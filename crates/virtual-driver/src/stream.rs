//! Streams. The default one is ordered with all that were not created as non-blocking.

use std::sync::Arc;

use crate::context::{Context, IN_CALLBACK};
use crate::foreign::Out;
use crate::handle::{Handle, Table};
use crate::queue::{Job, Mark, Queue};
use crate::status::{Result, Status};
use crate::{check, lock};

const NON_BLOCKING: u32 = 1;
/// The null handle, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
const LAST_DEFAULT_HANDLE: Handle = Handle(2);

static STREAMS: Table<Stream> = Table::new();

#[derive(Clone)]
pub(crate) struct Stream {
    pub context: Arc<Context>,
    pub queue: Arc<Queue>,
}

impl Stream {
    pub fn get(handle: Handle) -> Result<Stream> {
        if handle <= LAST_DEFAULT_HANDLE {
            return Context::current().map(|context| Stream { queue: context.default_queue.clone(), context });
        }
        if IN_CALLBACK.get() {
            return Err(Status::NOT_PERMITTED);
        }
        let stream = STREAMS.get(handle)?;
        stream.queue.health().map(|()| Stream::clone(&stream))
    }

    /// The ends of the other queues that new work must follow.
    fn predecessors(&self) -> Vec<Mark> {
        let default = &self.context.default_queue;
        if Arc::ptr_eq(&self.queue, default) {
            lock(&self.context.queues).iter().filter(|queue| queue.is_blocking).map(Queue::mark).collect()
        } else {
            self.queue.is_blocking.then(|| default.mark()).into_iter().collect()
        }
    }

    /// Whether new work could start at once.
    pub fn is_idle(&self) -> bool {
        self.queue.mark().is_reached() && self.predecessors().iter().all(Mark::is_reached)
    }

    pub fn submit(&self, after: Option<Mark>, is_quick: bool, job: Job) -> Mark {
        let mut marks = self.predecessors();
        marks.iter().for_each(|mark| check::ordered(mark.queue.id, self.queue.id));
        marks.extend(after);
        self.queue.submit(marks, is_quick, job)
    }

    pub fn synchronize(&self) -> Result {
        self.submit(None, true, Box::new(|health| health)).synchronize()
    }

    fn call_back(&self, callback: impl FnOnce(Status) + Send + 'static) {
        let id = self.queue.id;
        let job = move |health: Result| {
            check::calling_back(id);
            let was_in_callback = IN_CALLBACK.replace(true);
            callback(health.err().unwrap_or(Status::SUCCESS));
            IN_CALLBACK.set(was_in_callback);
            health
        };
        self.submit(None, false, Box::new(job));
    }
}

api! {
    fn cuStreamCreate(stream: Out<Handle>, flags: u32) {
        let context = Context::current()?;
        let queue = Queue::new(context.poison.clone(), flags & NON_BLOCKING == 0);
        lock(&context.queues).push(queue.clone());
        stream.set(STREAMS.add(Stream { context, queue }))
    }

    fn cuStreamDestroy_v2(stream: Handle) {
        let stream = STREAMS.remove(stream)?;
        stream.queue.close();
        lock(&stream.context.queues).retain(|queue| !queue.is_finished());
        Ok(())
    }

    fn cuStreamSynchronize(stream: Handle) {
        Stream::get(stream)?.synchronize()
    }

    fn cuStreamQuery(stream: Handle) {
        let mark = Stream::get(stream)?.queue.mark();
        if mark.is_reached() { mark.synchronize() } else { Err(Status::NOT_READY) }
    }

    fn cuStreamAddCallback(stream: Handle, callback: Option<extern "C" fn(Handle, Status, usize)>, data: usize, _flags: u32) {
        let callback = callback.ok_or(Status::INVALID_VALUE)?;
        Stream::get(stream).map(|found| found.call_back(move |status| callback(stream, status, data)))
    }

    fn cuLaunchHostFunc(stream: Handle, callback: Option<extern "C" fn(usize)>, data: usize) {
        let callback = callback.ok_or(Status::INVALID_VALUE)?;
        Stream::get(stream)?.call_back(move |status| {
            if status == Status::SUCCESS {
                callback(data);
            }
        });
        Ok(())
    }
}
