//! Copies between the host and device addresses, in the order of the session's queue.
//!
//! An upload has read the host's memory when it returns, and a download has written it when the session closes,
//! even on an asynchronous queue. CUDA treats pageable memory so, and programs that pass local variables to
//! `async` regions depend on it.

use super::bulk::{self, Direction};
use crate::error::Result;
use crate::host::HostRange;
use crate::queue::{QueueName, STAGING_BYTES};
use crate::session::Session;

/// Copies up to this size go through the queue's pinned memory.
pub const SMALL_BYTES: usize = STAGING_BYTES / 4;
/// Two copies within a page become one if no more than this lies between them.
pub const GAP_BYTES: u64 = 4 << 10;

/// A small download that has not been enqueued yet.
pub struct Download {
    host: HostRange,
    device: u64,
    page: Option<u64>,
}

impl Session<'_> {
    pub fn upload(&mut self, device: u64, host: HostRange) -> Result<()> {
        if host.is_empty() {
            return Ok(());
        }
        self.complete_downloads()?;
        if host.len() <= SMALL_BYTES && self.gpu.checker().is_none() {
            let staged = self.stage(host.len())?;
            staged.store(host.bytes());
            self.gpu.upload(device, staged, self.queue.enqueue_hidden())
        } else if let Some(threads) = bulk::threads_for(self.gpu, host) {
            self.copy_in_bulk(Direction::ToDevice, host, device, threads)
        } else {
            self.gpu.upload(device, host, self.queue.enqueue())
        }
    }

    /// `page` is the pool's page that the memory is packed into.
    pub fn download(&mut self, host: HostRange, device: u64, page: Option<u64>) -> Result<()> {
        let is_checked = self.gpu.checker().is_some();
        if host.is_empty() {
            Ok(())
        } else if host.len() <= SMALL_BYTES && !is_checked {
            self.traffic.downloads.push(Download { host, device, page });
            Ok(())
        } else if host.is_constant() {
            Ok(())
        } else if is_checked {
            // The virtual GPU copies at once, and a wait that the program did not ask for would hide its races.
            self.gpu.download(host, device, self.queue.enqueue())
        } else if let Some(threads) = bulk::threads_for(self.gpu, host) {
            self.copy_in_bulk(Direction::ToHost, host, device, threads)
        } else {
            self.gpu.download(host, device, self.queue.enqueue())?;
            // A program that pins its memory wants the overlap.
            if self.is_asynchronous() && self.gpu.allocation_at(host.start as u64).is_some() {
                Ok(())
            } else {
                self.wait()
            }
        }
    }

    pub fn download_now(&mut self, to: &mut [u8], device: u64) -> Result<()> {
        self.download(HostRange::of_mut(to), device, None)?;
        self.complete_downloads()
    }

    /// Enqueues the small downloads, neighbours together, and waits for them.
    pub fn complete_downloads(&mut self) -> Result<()> {
        if self.traffic.downloads.is_empty() {
            return Ok(());
        }
        let mut downloads = std::mem::take(&mut self.traffic.downloads);
        downloads.sort_by_key(|download| download.device);
        let mut arriving = Vec::with_capacity(downloads.len());
        let mut rest = &downloads[..];
        while let [first, ..] = rest {
            let spans = rest.iter().map(|download| (download.page, download.device, download.host.len()));
            let (count, bytes) = leading_run(spans);
            let staged = match self.queue.stage(self.gpu, bytes)? {
                Some(staged) => staged,
                None => self.deliver(&mut arriving).and_then(|()| self.stage(bytes))?,
            };
            self.gpu.download(staged, first.device, self.queue.enqueue())?;
            let part = |one: &Download| (one.host, staged.part((one.device - first.device) as usize, one.host.len()));
            arriving.extend(rest[..count].iter().map(part));
            rest = &rest[count..];
        }
        self.deliver(&mut arriving)
    }

    fn deliver(&mut self, arriving: &mut Vec<(HostRange, HostRange)>) -> Result<()> {
        self.wait()?;
        arriving.drain(..).for_each(|(host, staged)| host.update(staged.bytes()));
        Ok(())
    }

    /// Pinned memory for one copy of at most [`SMALL_BYTES`].
    pub(super) fn stage(&mut self, bytes: usize) -> Result<HostRange> {
        if let Some(staged) = self.queue.stage(self.gpu, bytes)? {
            return Ok(staged);
        }
        self.wait()?;
        Ok(self.queue.stage(self.gpu, bytes)?.expect("an idle queue has nothing staged"))
    }

    fn copy_in_bulk(&mut self, direction: Direction, host: HostRange, device: u64, threads: usize) -> Result<()> {
        if self.queue_name == QueueName::Default {
            self.wait_for_async_queues()?;
        }
        // The program may have put work of its own on the stream.
        self.queue.enqueue();
        self.wait()?;
        self.state.memory.bulk.copy(self.gpu, direction, host, device, threads)
    }
}

/// How many of these pages, addresses and sizes one copy should carry, and its size. They are sorted by address.
pub fn leading_run(mut spans: impl Iterator<Item = (Option<u64>, u64, usize)>) -> (usize, usize) {
    let Some((page, start, mut bytes)) = spans.next() else { return (0, 0) };
    let mut count = 1;
    for (next_page, address, length) in spans {
        let end = (address - start) as usize + length;
        if page.is_none() || next_page != page || address > start + bytes as u64 + GAP_BYTES || end > SMALL_BYTES {
            break;
        }
        (count, bytes) = (count + 1, bytes.max(end));
    }
    (count, bytes)
}
