//! `async` and `wait`. Each queue is a stream.

use std::sync::Once;

use super::{ASYNC_NO_VALUE, ASYNC_SYNC, devices, on_device};
use crate::device::{self, Context};
use crate::driver::Handle;
use crate::error::{Result, error, is_ending};
use crate::queue::{QueueName, Queues};
use crate::session::Session;
use crate::source::Source;

#[derive(Clone, Copy)]
pub enum Awaited<'a> {
    All,
    Queues(&'a [i32]),
}

impl<'a> Awaited<'a> {
    /// GCC passes a `wait` clause without arguments as `acc_async_noval`.
    pub fn of_clause(queues: &'a [i32]) -> Awaited<'a> {
        if queues.contains(&ASYNC_NO_VALUE) { Awaited::All } else { Awaited::Queues(queues) }
    }

    /// Those that exist, with their streams.
    fn streams(self, queues: &Queues) -> Result<Vec<(i32, Handle)>> {
        let queues = &queues.asynchronous;
        let Awaited::Queues(numbers) = self else {
            return Ok(queues.iter().map(|(&number, queue)| (number, queue.stream)).collect());
        };
        numbers.iter().try_for_each(|&number| name(number).map(drop))?;
        Ok(numbers.iter().filter_map(|number| Some((*number, queues.get(number)?.stream))).collect())
    }
}

pub fn name(queue: i32) -> Result<QueueName> {
    match queue {
        ASYNC_SYNC => Ok(QueueName::Default),
        ASYNC_NO_VALUE.. => {
            // Handlers run in reverse order, so this one runs before the driver's own.
            static AT_EXIT: Once = Once::new();
            // SAFETY: the library is never unloaded.
            AT_EXIT.call_once(|| _ = unsafe { libc::atexit(finish_all) });
            Ok(QueueName::Async(queue))
        }
        _ => Err(error!("{queue} is not a valid argument for `async` or `wait`")),
    }
}

/// The output and the faults of work that the program never waited for must not be lost.
extern "C" fn finish_all() {
    let source = Source::routine("exit");
    for context in device::in_use().filter(|_| !is_ending()) {
        source.run(|| {
            context.cleanup(&source, QueueName::Default, |session| {
                session.began = None;
                session.wait_for_async_queues()
            })
        });
    }
}

/// Makes a queue wait, or the calling thread if `waiter` is `acc_async_sync`.
pub fn wait(context: &Context, source: &Source, waiter: i32, awaited: Awaited) -> Result<()> {
    if matches!(awaited, Awaited::Queues([])) {
        return Ok(());
    }
    let (waiter, streams) = (name(waiter)?, awaited.streams(&context.state.lock().unwrap().queues)?);
    if streams.is_empty() {
        return Ok(());
    }
    let mut session = Session::open(context, source, waiter)?;
    for (number, stream) in streams {
        if session.is_asynchronous() {
            session.step(|session| session.queue.follow(session.gpu, stream))?;
            continue;
        }
        let issued = |session: &Session| session.state.queues.asynchronous.get(&number).map(|queue| queue.issued);
        let before = issued(&session);
        session = session.wait_unlocked(stream)?;
        // Another thread may have added to the queue meanwhile.
        if issued(&session) == before {
            session.step(|session| session.retire_async_queue(number))?;
        }
    }
    session.close()
}

pub fn wait_on_current_device(source: &Source, waiter: i32, awaited: Awaited) {
    source.run(|| devices::current()?.map_or(Ok(()), |context| wait(context, source, waiter, awaited)));
}

fn are_idle(routine: &'static str, awaited: Awaited) -> i32 {
    let test = |session: &mut Session| {
        for (number, stream) in awaited.streams(&session.state.queues)? {
            if !session.gpu.is_idle(stream)? {
                return Ok(false);
            }
            session.retire_async_queue(number)?;
        }
        Ok(true)
    };
    on_device(routine, ASYNC_SYNC, test).unwrap_or(true).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_async_test(queue: i32) -> i32 {
    are_idle("acc_async_test", Awaited::Queues(&[queue]))
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_async_test_all() -> i32 {
    are_idle("acc_async_test_all", Awaited::All)
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait(queue: i32) {
    wait_on_current_device(&Source::routine("acc_wait"), ASYNC_SYNC, Awaited::Queues(&[queue]));
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait_async(queue: i32, waiter: i32) {
    wait_on_current_device(&Source::routine("acc_wait_async"), waiter, Awaited::Queues(&[queue]));
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait_all() {
    wait_on_current_device(&Source::routine("acc_wait_all"), ASYNC_SYNC, Awaited::All);
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait_all_async(waiter: i32) {
    wait_on_current_device(&Source::routine("acc_wait_all_async"), waiter, Awaited::All);
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_wait(queue: i32) {
    acc_wait(queue);
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_wait_all() {
    acc_wait_all();
}

/// A queue that has not been used has no stream yet.
#[unsafe(no_mangle)]
extern "C" fn acc_get_cuda_stream(queue: i32) -> Handle {
    let find = |session: &mut Session| Ok(session.state.queues.asynchronous.get(&queue).map(|queue| queue.stream));
    on_device("acc_get_cuda_stream", ASYNC_SYNC, find).flatten().unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn acc_set_cuda_stream(queue: i32, stream: Handle) -> i32 {
    if queue < ASYNC_NO_VALUE || stream == Handle::default() {
        return 0;
    }
    let replace = |session: &mut Session| {
        session.wait()?;
        session.queue.stream = stream;
        Ok(1)
    };
    on_device("acc_set_cuda_stream", queue, replace).unwrap_or(-1)
}
