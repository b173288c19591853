//! Events.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crate::context::Context;
use crate::foreign::Out;
use crate::handle::{Handle, Table};
use crate::queue::Mark;
use crate::status::{Result, Status};
use crate::stream::Stream;
use crate::{check, lock};

const UNTIMED: u32 = 2;

static EVENTS: Table<Event> = Table::new();

#[derive(Clone)]
struct Record {
    mark: Mark,
    time: Arc<OnceLock<Instant>>,
}

struct Event {
    is_timed: bool,
    latest: Mutex<Option<Record>>,
}

fn latest(event: Handle) -> Result<Option<Record>> {
    Ok(lock(&EVENTS.get(event)?.latest).clone())
}

fn time(event: Handle) -> Result<Instant> {
    let is_timed = EVENTS.get(event)?.is_timed;
    let record = latest(event)?.filter(|_| is_timed).ok_or(Status::INVALID_HANDLE)?;
    record.time.get().copied().ok_or(Status::NOT_READY)
}

fn wait(event: Handle, mark: &Mark) -> Result {
    mark.wait();
    check::host_waited_for_event(event);
    mark.queue.health()
}

api! {
    fn cuEventCreate(event: Out<Handle>, flags: u32) {
        Context::current()?;
        event.set(EVENTS.add(Event { is_timed: flags & UNTIMED == 0, latest: Mutex::default() }))
    }

    fn cuEventDestroy_v2(event: Handle) {
        EVENTS.remove(event).map(drop)
    }

    fn cuEventRecord(event: Handle, stream: Handle) {
        let (found, stream, time) = (EVENTS.get(event)?, Stream::get(stream)?, Arc::<OnceLock<Instant>>::default());
        let clock = time.clone();
        let mark = stream.submit(None, true, Box::new(move |health| {
            clock.get_or_init(Instant::now);
            health
        }));
        check::event_recorded(event, stream.queue.id);
        *lock(&found.latest) = Some(Record { mark, time });
        Ok(())
    }

    fn cuEventQuery(event: Handle) {
        match latest(event)? {
            Some(record) if record.mark.is_reached() => wait(event, &record.mark),
            Some(_) => Err(Status::NOT_READY),
            None => Ok(()),
        }
    }

    fn cuEventSynchronize(event: Handle) {
        latest(event)?.map_or(Ok(()), |record| wait(event, &record.mark))
    }

    fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) {
        let (start, end) = (time(start)?, time(end)?);
        milliseconds.set(1e3 * (end.duration_since(start).as_secs_f32() - start.duration_since(end).as_secs_f32()))
    }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) {
        let stream = Stream::get(stream)?;
        stream.submit(latest(event)?.map(|record| record.mark), true, Box::new(|health| health));
        check::stream_waited_for_event(stream.queue.id, event);
        Ok(())
    }
}
