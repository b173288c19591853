//! OpenACC's entry points.

mod data;
mod devices;
mod directives;
mod fortran;
mod peers;
mod queues;
mod variadic;

use crate::error::Result;
use crate::session::Session;
use crate::source::Source;

const ASYNC_NO_VALUE: i32 = -1;
const ASYNC_SYNC: i32 = -2;
/// The queue that `async` means until the program chooses another.
const ASYNC_DEFAULT: i32 = -3;

/// Does a routine's work on the thread's device. `None` if that is the host.
fn on_device<T>(routine: &'static str, queue: i32, work: impl FnOnce(&mut Session) -> Result<T>) -> Option<T> {
    let source = Source::routine(routine);
    source.run(|| devices::current()?.map(|context| context.session(&source, queues::name(queue)?, work)).transpose())
}
