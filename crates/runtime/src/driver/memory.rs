//! The calls for memory that the host shares with the device, and for rows of memory.

use super::{ALREADY_REGISTERED, Driver, Gpu, Handle, OUT_OF_MEMORY, is_final, unless};
use crate::error::Result;
use crate::host::HostRange;

const HOST_MEMORY: u32 = 1;
const DEVICE_MEMORY: u32 = 2;

/// One side of a `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Default)]
struct Side {
    first_byte_and_row: [usize; 2],
    memory: u32,
    host: usize,
    device: u64,
    array: usize,
    pitch: usize,
}

#[repr(C)]
pub struct RowCopy {
    from: Side,
    to: Side,
    width: usize,
    rows: usize,
}

impl Gpu {
    /// `None` if the driver has no room.
    pub fn allocate_managed(&self, bytes: usize) -> Result<Option<usize>> {
        const FOR_ALL_STREAMS: u32 = 1;
        unless(get!(self.driver, cuMemAllocManaged(bytes, FOR_ALL_STREAMS)), OUT_OF_MEMORY)
    }

    /// Pins whole pages for all devices. False if some of them are pinned already.
    pub fn register(&self, pages: HostRange, is_read_only: bool) -> Result<bool> {
        const PORTABLE_AND_MAPPED: u32 = 3;
        const READ_ONLY: u32 = 8;
        let flags = PORTABLE_AND_MAPPED | if is_read_only { READ_ONLY } else { 0 };
        let done = call!(self.driver, cuMemHostRegister_v2(pages.start, pages.len(), flags));
        unless(done, ALREADY_REGISTERED).map(|done| done.is_some())
    }

    pub fn unregister(&self, start: usize) -> Result<()> {
        call!(self.driver, cuMemHostUnregister(start))
    }

    /// Only a hint, so the driver may refuse it.
    pub fn prefetch(&self, range: HostRange, to_device: bool, stream: Handle) -> Result<()> {
        const HOST: i32 = -1;
        let destination = if to_device { self.device } else { HOST };
        call!(self.driver, cuMemPrefetchAsync(range.start, range.len(), destination, stream))
            .or_else(|error| if error.driver_code().is_some_and(is_final) { Err(error) } else { Ok(()) })
    }

    /// Whether the address is in memory of a device that the host cannot touch.
    pub fn is_device_memory(&self, address: u64) -> bool {
        const TYPE_AND_IS_MANAGED: [i32; 2] = [2, 8];
        let (mut memory, mut is_managed) = (0u32, 0u32);
        let answers = [&raw mut memory, &raw mut is_managed];
        call!(self.driver, cuPointerGetAttributes(2, TYPE_AND_IS_MANAGED.as_ptr(), answers.as_ptr(), address)).is_ok()
            && (memory, is_managed) == (DEVICE_MEMORY, 0)
    }

    /// `packed` holds rows of `width` bytes, which lie `pitch` apart on the device.
    pub fn upload_rows(&self, to: u64, pitch: usize, packed: HostRange, width: usize, stream: Handle) -> Result<()> {
        let [from, to] = sides(packed, width, to, pitch);
        call!(self.driver, cuMemcpy2DAsync_v2(&RowCopy { from, to, width, rows: packed.len() / width }, stream))
    }

    pub fn download_rows(
        &self,
        packed: HostRange,
        from: u64,
        pitch: usize,
        width: usize,
        stream: Handle,
    ) -> Result<()> {
        let [to, from] = sides(packed, width, from, pitch);
        call!(self.driver, cuMemcpy2DAsync_v2(&RowCopy { from, to, width, rows: packed.len() / width }, stream))
    }
}

fn sides(packed: HostRange, width: usize, device: u64, pitch: usize) -> [Side; 2] {
    [
        Side { memory: HOST_MEMORY, host: packed.start, pitch: width, ..Side::default() },
        Side { memory: DEVICE_MEMORY, device, pitch, ..Side::default() },
    ]
}
