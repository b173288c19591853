//! Allocation.

use std::sync::{Arc, LazyLock};

use heddle_vgpu::chip;
use heddle_vgpu::memory::{Allocation, Kind, Memory, Owner};

use crate::check;
use crate::context::Context;
use crate::foreign::Out;
use crate::handle::Handle;
use crate::status::{Result, Status};
use crate::stream::Stream;

/// As the destination of a prefetch.
const HOST: i32 = -1;

pub(crate) static MEMORY: LazyLock<Arc<Memory>> = LazyLock::new(Arc::default);

fn allocate(owner: Owner, bytes: u64, address: Out<u64>) -> Result {
    allocate_by(|| MEMORY.allocate(owner, bytes), bytes, address)
}

fn allocate_by(make: impl FnOnce() -> Option<Arc<Allocation>>, bytes: u64, address: Out<u64>) -> Result {
    if bytes == 0 {
        return Err(Status::INVALID_VALUE);
    }
    let allocation = make().ok_or(Status::OUT_OF_MEMORY)?;
    check::allocated(&allocation);
    address.set(allocation.address)
}

/// Like NVIDIA's driver, first waits for work that might use the memory.
fn free(address: u64, is_expected: fn(&Allocation) -> bool) -> Result {
    let context = Context::current()?;
    if address == 0 {
        return Ok(());
    }
    context.synchronize()?;
    let owner = allocation_at(address).filter(|found| is_expected(found)).map(|found| found.owner);
    let allocation = owner.and_then(|owner| MEMORY.free(owner, address)).ok_or(Status::INVALID_VALUE)?;
    check::freed(&allocation);
    Ok(())
}

pub(crate) fn free_all(device: u32) {
    let owner = Owner::Device(device);
    MEMORY.all_of(owner).iter().filter_map(|it| MEMORY.free(owner, it.address)).for_each(|it| check::freed(&it));
}

fn allocation_at(address: u64) -> Option<Arc<Allocation>> {
    MEMORY.find(address).filter(|allocation| address - allocation.address < allocation.bytes)
}

api! {
    fn cuMemAlloc_v2(address: Out<u64>, bytes: u64) {
        allocate(Owner::Device(Context::current()?.device), bytes, address)
    }

    fn cuMemFree_v2(address: u64) {
        free(address, |it| matches!(it.owner, Owner::Device(_)) || it.kind == Kind::Managed)
    }

    fn cuMemAllocManaged(address: Out<u64>, bytes: u64, _flags: u32) {
        Context::current().and_then(|_| allocate_by(|| MEMORY.allocate_managed(bytes), bytes, address))
    }

    /// The bytes stay where they are, but the host's page tables change as they do with a real GPU.
    fn cuMemPrefetchAsync(address: u64, bytes: u64, device: i32, stream: Handle) {
        let is_managed = |it: &Arc<Allocation>| it.kind == Kind::Managed && it.host_pointer(address, bytes).is_some();
        let allocation = allocation_at(address).filter(is_managed).ok_or(Status::INVALID_VALUE)?;
        let start = (address - allocation.address) as usize;
        let job = move |health| {
            match device {
                HOST => allocation.backing.give_to_host(start..start + bytes as usize),
                _ => allocation.backing.withdraw_from_host(start..start + bytes as usize),
            }
            health
        };
        Stream::get(stream)?.submit(None, true, Box::new(job));
        Ok(())
    }

    fn cuMemHostRegister_v2(address: u64, bytes: u64, _flags: u32) {
        Context::current()?;
        if address == 0 || bytes == 0 || !address.is_multiple_of(16) {
            return Err(Status::INVALID_VALUE);
        }
        // SAFETY: the caller's promise.
        let allocation = unsafe { MEMORY.register(address, bytes) };
        allocation.map(|allocation| check::allocated(&allocation)).ok_or(Status::HOST_MEMORY_ALREADY_REGISTERED)
    }

    fn cuMemHostUnregister(address: u64) {
        Context::current()?;
        allocation_at(address).ok_or(Status::HOST_MEMORY_NOT_REGISTERED)?;
        free(address, |it| it.kind == Kind::Registered)
    }

    /// Knows the type of memory and whether it is managed, which are both 0 for an address that is not the driver's.
    fn cuPointerGetAttributes(count: u32, which: *const i32, answers: *const Out<u32>, address: u64) {
        const TYPE: i32 = 2;
        const IS_MANAGED: i32 = 8;
        let found = allocation_at(address);
        let is_managed = found.as_ref().is_some_and(|it| it.kind == Kind::Managed);
        (0..count as usize).try_for_each(|index| {
            // SAFETY: the caller's promise.
            let (which, answer) = unsafe { (*which.add(index), &*answers.add(index)) };
            match which {
                TYPE => answer.set(found.as_ref().map_or(0, |it| if it.owner == Owner::Host && !is_managed { 1 } else { 2 })),
                IS_MANAGED => answer.set(is_managed.into()),
                _ => Err(Status::NOT_SUPPORTED),
            }
        })
    }

    fn cuMemAllocHost_v2(address: Out<u64>, bytes: u64) {
        Context::current().and_then(|_| allocate(Owner::Host, bytes, address))
    }

    fn cuMemHostAlloc(address: Out<u64>, bytes: u64, _flags: u32) {
        Context::current().and_then(|_| allocate(Owner::Host, bytes, address))
    }

    fn cuMemFreeHost(address: u64) {
        free(address, |it| it.owner == Owner::Host && it.kind == Kind::Plain)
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
