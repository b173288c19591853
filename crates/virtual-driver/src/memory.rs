//! Allocation.

use std::sync::{Arc, LazyLock};

use heddle_vgpu::chip;
use heddle_vgpu::memory::{Allocation, Memory, Owner};

use crate::check;
use crate::context::Context;
use crate::foreign::Out;
use crate::status::{Result, Status};

pub(crate) static MEMORY: LazyLock<Arc<Memory>> = LazyLock::new(Arc::default);

fn allocate(owner: Owner, bytes: u64, address: Out<u64>) -> Result {
    if bytes == 0 {
        return Err(Status::INVALID_VALUE);
    }
    let allocation = MEMORY.allocate(owner, bytes).ok_or(Status::OUT_OF_MEMORY)?;
    check::allocated(&allocation);
    address.set(allocation.address)
}

/// Like NVIDIA's driver, first waits for work that might use the memory.
fn free(address: u64, is_expected: fn(Owner) -> bool) -> Result {
    let context = Context::current()?;
    if address == 0 {
        return Ok(());
    }
    context.synchronize()?;
    let owner = allocation_at(address).map(|found| found.owner).filter(|&owner| is_expected(owner));
    let allocation = owner.and_then(|owner| MEMORY.free(owner, address)).ok_or(Status::INVALID_VALUE)?;
    check::freed(&allocation);
    Ok(())
}

fn allocation_at(address: u64) -> Option<Arc<Allocation>> {
    MEMORY.find(address).filter(|allocation| address - allocation.address < allocation.bytes)
}

api! {
    fn cuMemAlloc_v2(address: Out<u64>, bytes: u64) {
        allocate(Owner::Device(Context::current()?.device), bytes, address)
    }

    fn cuMemFree_v2(address: u64) {
        free(address, |owner| matches!(owner, Owner::Device(_)))
    }

    fn cuMemAllocHost_v2(address: Out<u64>, bytes: u64) {
        Context::current().and_then(|_| allocate(Owner::Host, bytes, address))
    }

    fn cuMemHostAlloc(address: Out<u64>, bytes: u64, _flags: u32) {
        Context::current().and_then(|_| allocate(Owner::Host, bytes, address))
    }

    fn cuMemFreeHost(address: u64) {
        free(address, |owner| owner == Owner::Host)
    }

    fn cuMemHostGetDevicePointer_v2(address: Out<u64>, host: u64, _flags: u32) {
        Context::current()?;
        allocation_at(host).filter(|found| found.owner == Owner::Host).ok_or(Status::INVALID_VALUE)?;
        address.set(host)
    }

    fn cuMemGetAddressRange_v2(start: Out<u64>, bytes: Out<u64>, address: u64) {
        Context::current()?;
        let allocation = allocation_at(address).ok_or(Status::NOT_FOUND)?;
        start.offer(allocation.address).and(bytes.offer(allocation.bytes))
    }

    fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) {
        let used = MEMORY.used_bytes(Owner::Device(Context::current()?.device));
        free.offer(chip::MEMORY_BYTES - used).and(total.offer(chip::MEMORY_BYTES))
    }
}
