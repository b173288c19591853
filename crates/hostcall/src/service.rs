//! Puts messages together from the ring's cells, on a thread of its own while kernels run and on the runtime's
//! thread after a wait.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread, vec};

use crate::message::Handler;
use crate::ring::{CELLS, Ring, Role, Sent};
use crate::{HostRegions, Stop};

const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
/// How long a drain waits for a cell that another, running kernel is still filling.
const PATIENCE: Duration = Duration::from_secs(1);
/// The thread runs the program's own code, in regions for the host.
const STACK_BYTES: usize = 64 << 20;

pub struct Service {
    ring: &'static Ring,
    /// Someone has cleared the ring's mark, and may not have read all its cells yet.
    draining: AtomicBool,
    reader: Mutex<Reader>,
}

#[derive(Default)]
struct Reader {
    next_ticket: u64,
    incomplete: HashMap<u32, Vec<u8>>,
    replies: HashMap<u32, vec::IntoIter<u64>>,
    handler: Handler,
}

impl Service {
    pub fn start(ring: &'static Ring, host_regions: Option<Arc<dyn HostRegions>>) -> io::Result<Arc<Service>> {
        let mut reader = Reader::default();
        reader.handler.host_regions = host_regions;
        let service = Arc::new(Service { ring, draining: AtomicBool::new(false), reader: Mutex::new(reader) });
        let polled = Arc::clone(&service);
        thread::Builder::new().name("heddle-output".into()).stack_size(STACK_BYTES).spawn(move || polled.poll())?;
        Ok(service)
    }

    fn reader(&self) -> MutexGuard<'_, Reader> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn poll(&self) {
        let mut pause = LONGEST_PAUSE;
        loop {
            let found = self.reader().read_available(self.ring);
            pause = if found { SHORTEST_PAUSE } else { (pause + pause / 4).min(LONGEST_PAUSE) };
            thread::sleep(pause);
        }
    }

    pub fn drain(&self) -> Option<Stop> {
        if !self.ring.is_written() && !self.draining.load(SeqCst) {
            return None;
        }
        let mut reader = self.reader();
        self.draining.store(true, SeqCst);
        self.ring.clear_written();
        let end = reader.end_of_sent(self.ring);
        let started = Instant::now();
        while reader.next_ticket < end && started.elapsed() < PATIENCE {
            if !reader.read_available(self.ring) {
                thread::yield_now();
            }
        }
        self.draining.store(false, SeqCst);
        reader.handler.take_stop()
    }

    pub fn drain_after_fault(&self) -> Option<Stop> {
        let mut reader = self.reader();
        // Threads that died between taking a ticket and sending have left gaps.
        for ticket in reader.next_ticket..reader.end_of_sent(self.ring) {
            if let Some(cell) = self.ring.sent(ticket) {
                reader.read(cell);
            }
        }
        reader.handler.flush();
        reader.handler.take_stop()
    }
}

impl Reader {
    /// The ticket after the last one whose cell waits to be read.
    fn end_of_sent(&self, ring: &Ring) -> u64 {
        let last = (self.next_ticket..self.next_ticket + CELLS).rev().find(|&ticket| ring.sent(ticket).is_some());
        last.map_or(self.next_ticket, |ticket| ticket + 1)
    }

    /// Reads up to the first gap, for at most one lap. Returns whether there was anything.
    fn read_available(&mut self, ring: &Ring) -> bool {
        let first = self.next_ticket;
        for cell in (first..first + CELLS).map_while(|ticket| ring.sent(ticket)) {
            self.read(cell);
            self.next_ticket += 1;
        }
        self.handler.flush();
        self.next_ticket != first
    }

    fn read(&mut self, cell: Sent) {
        let id = cell.message();
        match cell.role() {
            Role::Part => {
                self.incomplete.entry(id).or_default().extend(cell.bytes());
                cell.release();
            }
            Role::Last => {
                self.complete(&cell);
                cell.release();
            }
            Role::Question => {
                let reply = self.complete(&cell);
                self.answer(cell, reply.into_iter());
            }
            Role::More => {
                let rest = self.replies.remove(&id).unwrap_or_default();
                self.answer(cell, rest);
            }
        }
    }

    fn complete(&mut self, last: &Sent) -> Vec<u64> {
        let mut message = self.incomplete.remove(&last.message()).unwrap_or_default();
        message.extend(last.bytes());
        self.handler.handle(&message)
    }

    fn answer(&mut self, cell: Sent, mut reply: vec::IntoIter<u64>) {
        let id = cell.message();
        cell.answer(&mut reply);
        if reply.len() > 0 {
            self.replies.insert(id, reply);
        }
    }
}
