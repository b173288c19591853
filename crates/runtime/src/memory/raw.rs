//! Device memory that the program allocates, addresses and copies by itself.

use super::bulk::Direction;
use crate::error::{Result, error};
use crate::host::HostRange;
use crate::session::Session;
use crate::unified::{self, heap};

fn is_managed(address: u64) -> bool {
    heap::kind_at(address as usize) == Some(heap::Kind::Managed)
}

impl Session<'_> {
    /// 0 if the device is full.
    pub fn allocate_for_program(&mut self, bytes: usize) -> Result<u64> {
        let Some(allocation) = self.allocate(bytes as u64)? else { return Ok(0) };
        self.state.memory.owned.insert(allocation.address, (allocation, bytes));
        if let Some(checker) = self.gpu.checker() {
            checker.describe(allocation.address, HostRange::new(0, bytes), &self.source.slot(0));
        }
        Ok(allocation.address)
    }

    pub fn free_for_program(&mut self, address: u64) -> Result<()> {
        if unified::is_on() && is_managed(address) {
            unified::free(address as usize);
            return Ok(());
        }
        let Some((allocation, _)) = self.state.memory.owned.remove(&address) else {
            return Err(error!(
                "{address:#x} was not allocated on device {}, or is already freed",
                self.context.number
            ));
        };
        self.gpu.checker().inspect(|checker| checker.forget(address));
        self.queue.discard(allocation);
        Ok(())
    }

    /// The size that the program asked for when it got this address.
    pub fn allocated_bytes(&self, address: u64) -> Option<usize> {
        self.state.memory.owned.get(&address).map(|&(_, bytes)| bytes)
    }

    /// Refuses a range that the program cannot have been given.
    pub fn check_device_range(&self, address: u64, bytes: usize) -> Result<()> {
        let owned = self.state.memory.owned.range(..=address).next_back();
        let extent = match owned.filter(|&(start, (allocation, _))| address - start < allocation.bytes) {
            Some((&start, &(_, length))) => Some(start..start + length as u64),
            None if unified::is_on() && !self.gpu.is_device_memory(address) => return Ok(()),
            None => self.gpu.allocation_at(address).map(|mut extent| {
                // `cuMemMap` makes one buffer of several allocations.
                while extent.end - address < bytes as u64
                    && let Some(next) = self.gpu.allocation_at(extent.end)
                {
                    extent.end = next.end;
                }
                extent
            }),
        };
        let extent =
            extent.ok_or_else(|| error!("{address:#x} is not an address on device {}", self.context.number))?;
        if address.saturating_add(bytes as u64) > extent.end {
            let length = extent.end - extent.start;
            return Err(error!("{bytes} bytes at {address:#x} pass the end of their device allocation")
                .note(format_args!("it has {length} bytes at {:#x}", extent.start)));
        }
        Ok(())
    }

    /// Refuses the commonest mix-ups of the two address spaces.
    fn check_host_range(&self, host: HostRange) -> Result<()> {
        let address = host.start as u64;
        let owned = self.state.memory.owned.range(..=address).next_back();
        if address == 0 || owned.is_some_and(|(start, (allocation, _))| address - start < allocation.bytes) {
            return Err(error!("{address:#x} is not an address on the host"));
        }
        Ok(())
    }

    pub fn upload_for_program(&mut self, to: u64, from: HostRange) -> Result<()> {
        self.check_host_range(from)?;
        if let Some(to) = self.as_shared(to, from.len())? {
            to.store(from.bytes());
            return Ok(());
        }
        self.check_device_range(to, from.len())?;
        self.observe_copy(0, from, Direction::ToDevice, false, |session| session.upload(to, from))
    }

    pub fn download_for_program(&mut self, to: HostRange, from: u64) -> Result<()> {
        self.check_host_range(to)?;
        if let Some(from) = self.as_shared(from, to.len())? {
            to.store(from.bytes());
            return Ok(());
        }
        self.check_device_range(from, to.len())?;
        self.observe_copy(0, to, Direction::ToHost, false, |session| session.download(to, from, None))
    }

    pub fn copy_for_program(&mut self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let is_near = |address| is_managed(address) || self.gpu.is_device_memory(address);
        if unified::is_on() && is_near(to) && is_near(from) {
            // The host would take both from the device to copy them.
            self.queue.writes.anything = true;
            return self.gpu.copy(to, from, bytes, self.queue.enqueue());
        } else if let Some(to) = self.as_shared(to, bytes)? {
            return self.download_for_program(to, from);
        } else if let Some(from) = self.as_shared(from, bytes)? {
            return self.upload_for_program(to, from);
        }
        self.check_device_range(to, bytes)?;
        self.check_device_range(from, bytes)?;
        self.gpu.copy(to, from, bytes, self.queue.enqueue())
    }

    pub fn fill(&mut self, to: u64, byte: u8, bytes: usize) -> Result<()> {
        match self.as_shared(to, bytes)? {
            Some(to) => to.fill(byte),
            None => self.gpu.fill(to, byte, bytes, self.queue.enqueue())?,
        }
        Ok(())
    }

    /// With unified memory, a device address may be the host's. The host can use it once this returns.
    fn as_shared(&mut self, address: u64, bytes: usize) -> Result<Option<HostRange>> {
        if !unified::is_on() || address == 0 || self.gpu.is_device_memory(address) {
            return Ok(None);
        }
        if !self.is_asynchronous() {
            self.wait_for_async_queues()?;
        }
        self.complete_downloads()?;
        self.wait().map(|()| Some(HostRange::new(address as usize, bytes)))
    }
}
