//! `async` and `wait`. Each queue is a stream.

use std::cell::Cell;
use std::sync::Once;

use super::{ASYNC_DEFAULT, ASYNC_NO_VALUE, ASYNC_SYNC, devices, on_device};
use crate::device::{self, Context};
use crate::driver::Handle;
use crate::error::{Result, error, is_ending};
use crate::queue::{QueueName, Queues};
use crate::session::Session;
use crate::source::Source;

thread_local!(static DEFAULT_QUEUE: Cell<i32> = const { Cell::new(ASYNC_DEFAULT) });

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
        Ok(numbers
            .iter()
            .map(|&it| resolve(it))
            .filter_map(|number| Some((number, queues.get(&number)?.stream)))
            .collect())
    }
}

/// The queue that an argument stands for. The first default queue has the number of `acc_async_noval`.
fn resolve(queue: i32) -> i32 {
    let queue = if queue == ASYNC_NO_VALUE { DEFAULT_QUEUE.get() } else { queue };
    if queue == ASYNC_DEFAULT { ASYNC_NO_VALUE } else { queue }
}

pub fn name(queue: i32) -> Result<QueueName> {
    match resolve(queue) {
        ASYNC_SYNC => Ok(QueueName::Default),
        queue @ ASYNC_NO_VALUE.. => {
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

/// A queue cannot wait for another device, so then the thread does.
fn wait_on_device(routine: &'static str, device: i32, waiter: i32, awaited: Awaited) {
    let source = Source::routine(routine);
    source.run(|| {
        let Some(context) = devices::numbered(device)? else { return Ok(()) };
        let is_current = devices::current()?.is_some_and(|current| current.number == context.number);
        wait(context, &source, if is_current { waiter } else { ASYNC_SYNC }, awaited)
    });
}

/// Asks the device of this number, or else the thread's.
fn are_idle(routine: &'static str, device: Option<i32>, awaited: Awaited) -> i32 {
    let test = |session: &mut Session| {
        for (number, stream) in awaited.streams(&session.state.queues)? {
            if !session.gpu.is_idle(stream)? {
                return Ok(false);
            }
            session.retire_async_queue(number)?;
        }
        Ok(true)
    };
    let source = Source::routine(routine);
    let ask = |context: &Context| context.session(&source, QueueName::Default, test);
    source.run(|| device.map_or_else(devices::current, devices::numbered)?.map_or(Ok(true), ask)).into()
}

/// The index of a queue that is idle, once there is one. It is -1 if all are `acc_async_sync`.
///
/// # Safety
/// `queues` must point to `count` numbers.
unsafe fn first_idle(count: i32, queues: *const i32, device: Option<i32>) -> i32 {
    // SAFETY: the caller's promise.
    let queues = unsafe { crate::host::array(queues, count.max(0) as usize) };
    let candidates = (0..).zip(queues).filter(|&(_, &queue)| queue != ASYNC_SYNC);
    let is_idle = |&(_, &queue): &(i32, &i32)| {
        std::thread::yield_now();
        are_idle("acc_wait_any", device, Awaited::Queues(&[queue])) != 0
    };
    candidates.cycle().find(is_idle).map_or(-1, |(index, _)| index)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn acc_wait_any(count: i32, queues: *const i32) -> i32 {
    // SAFETY: the routine's contract.
    unsafe { first_idle(count, queues, None) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn acc_wait_any_device(count: i32, queues: *const i32, device: i32) -> i32 {
    // SAFETY: the routine's contract.
    unsafe { first_idle(count, queues, Some(device)) }
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_get_default_async() -> i32 {
    DEFAULT_QUEUE.get()
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_set_default_async(queue: i32) {
    Source::routine("acc_set_default_async").run(|| name(queue));
    if queue != ASYNC_NO_VALUE {
        DEFAULT_QUEUE.set(queue);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_async_test_device(queue: i32, device: i32) -> i32 {
    are_idle("acc_async_test_device", Some(device), Awaited::Queues(&[queue]))
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_async_test_all_device(device: i32) -> i32 {
    are_idle("acc_async_test_all_device", Some(device), Awaited::All)
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait_device(queue: i32, device: i32) {
    wait_on_device("acc_wait_device", device, ASYNC_SYNC, Awaited::Queues(&[queue]));
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait_device_async(queue: i32, waiter: i32, device: i32) {
    wait_on_device("acc_wait_device_async", device, waiter, Awaited::Queues(&[queue]));
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait_all_device(device: i32) {
    wait_on_device("acc_wait_all_device", device, ASYNC_SYNC, Awaited::All);
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_wait_all_device_async(waiter: i32, device: i32) {
    wait_on_device("acc_wait_all_device_async", device, waiter, Awaited::All);
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_async_test(queue: i32) -> i32 {
    are_idle("acc_async_test", None, Awaited::Queues(&[queue]))
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_async_test_all() -> i32 {
    are_idle("acc_async_test_all", None, Awaited::All)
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
    let queue = resolve(queue);
    let find = |session: &mut Session| Ok(session.state.queues.asynchronous.get(&queue).map(|queue| queue.stream));
    on_device("acc_get_cuda_stream", ASYNC_SYNC, find).flatten().unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn acc_set_cuda_stream(queue: i32, stream: Handle) -> i32 {
    if resolve(queue) < ASYNC_NO_VALUE || stream == Handle::default() {
        return 0;
    }
    let replace = |session: &mut Session| {
        session.wait()?;
        session.queue.stream = stream;
        Ok(1)
    };
    on_device("acc_set_cuda_stream", queue, replace).unwrap_or(-1)
}
