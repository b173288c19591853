//! Copies and fills.
//!
//! As with NVIDIA's driver, a call is done with pageable host memory when it returns, even if it is asynchronous.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use heddle_vgpu::memory::{Allocation, DEVICE_ADDRESSES, Owner};

use crate::check;
use crate::handle::Handle;
use crate::memory::MEMORY;
use crate::status::{Result, Status};
use crate::stream::Stream;

/// An upload of up to this much is set aside for a busy stream. A larger one waits for it.
const STAGED_BYTES: u64 = 1 << 20;

/// One end of a copy.
pub(crate) struct End {
    pub address: u64,
    /// `None` for pageable host memory.
    pub allocation: Option<Arc<Allocation>>,
}

impl End {
    fn device(address: u64, bytes: u64) -> Result<End> {
        let allocation = MEMORY.find(address).filter(|found| found.host_pointer(address, bytes).is_some());
        Ok(End { address, allocation: Some(allocation.ok_or(Status::INVALID_VALUE)?) })
    }

    fn host(address: u64, bytes: u64) -> Result<End> {
        if address == 0 || DEVICE_ADDRESSES.contains(&address) {
            check::taken_for_host_address(address);
            return Err(Status::INVALID_VALUE);
        }
        let pinned = End::device(address, bytes).ok().and_then(|end| end.allocation);
        Ok(End { address, allocation: pinned.filter(|allocation| allocation.owner == Owner::Host) })
    }

    fn either(address: u64, bytes: u64) -> Result<End> {
        End::device(address, bytes).or_else(|_| End::host(address, bytes))
    }

    /// Where the host holds the bytes.
    pub fn pointer(&self) -> *mut u8 {
        let held = self.allocation.as_ref().and_then(|allocation| allocation.host_pointer(self.address, 0));
        held.unwrap_or(self.address as *mut u8)
    }
}

type Locate = fn(u64, u64) -> Result<End>;

/// Without a stream the copy is synchronous.
///
/// # Safety
/// An end in pageable host memory has that many bytes.
unsafe fn copy(to: (Locate, u64), from: (Locate, u64), bytes: u64, stream: Option<Handle>) -> Result {
    let (is_synchronous, stream) = (stream.is_none(), Stream::get(stream.unwrap_or_default())?);
    if bytes == 0 {
        return Ok(());
    }
    let (to, from, id) = (to.0(to.1, bytes)?, from.0(from.1, bytes)?, stream.queue.id);
    let may_stage = !is_synchronous && to.allocation.is_some() && from.allocation.is_none() && bytes <= STAGED_BYTES;
    // SAFETY: the caller's promise.
    let staged = (may_stage && !stream.is_idle())
        .then(|| unsafe { std::slice::from_raw_parts(from.pointer(), bytes as usize) }.to_vec());
    let must_wait = staged.is_none() && (to.allocation.is_none() || from.allocation.is_none());
    let downloads = to.allocation.is_none();
    let job = move |health: Result| {
        health?;
        check::copying(id, &to, &from, bytes);
        // SAFETY: an allocation was checked to hold its end, and pageable memory is used only during the call.
        unsafe {
            to.pointer().copy_from(
                staged.as_ref().map_or(from.pointer().cast_const(), |staged| staged.as_ptr()),
                bytes as usize,
            )
        };
        Ok(())
    };
    let mark = stream.submit(None, true, Box::new(job));
    if is_synchronous {
        return mark.synchronize();
    }
    if must_wait {
        mark.wait();
    }
    if downloads { stream.queue.health() } else { Ok(()) }
}

fn fill<const SIZE: usize>(address: u64, pattern: [u8; SIZE], count: u64, stream: Handle) -> Result {
    let (stream, bytes) = (Stream::get(stream)?, count.saturating_mul(SIZE as u64));
    if count == 0 {
        return Ok(());
    }
    let (to, id) = (End::device(address, bytes)?, stream.queue.id);
    let job = move |health: Result| {
        health?;
        check::filling(id, &to, bytes);
        // SAFETY: the allocation was checked to hold the range.
        unsafe { std::slice::from_raw_parts_mut(to.pointer().cast(), count as usize) }.fill(pattern);
        Ok(())
    };
    stream.submit(None, true, Box::new(job));
    Ok(())
}

macro_rules! copies {
    ($($synchronous:ident, $asynchronous:ident: $from:ident to $to:ident;)*) => {api! {$(
        fn $synchronous(to: u64, from: u64, bytes: u64) {
            // SAFETY: the caller's promise.
            unsafe { copy((End::$to, to), (End::$from, from), bytes, None) }
        }

        fn $asynchronous(to: u64, from: u64, bytes: u64, stream: Handle) {
            // SAFETY: the caller's promise.
            unsafe { copy((End::$to, to), (End::$from, from), bytes, Some(stream)) }
        }
    )*}};
}

copies! {
    cuMemcpy, cuMemcpyAsync: either to either;
    cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2: host to device;
    cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2: device to host;
    cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2: device to device;
}

/// One side of a `CUDA_MEMCPY2D`.
#[repr(C)]
struct Side {
    first_byte: u64,
    first_row: u64,
    memory: u32,
    host: u64,
    device: u64,
    array: usize,
    pitch: u64,
}

#[repr(C)]
pub struct RowCopy {
    from: Side,
    to: Side,
    width: u64,
    rows: u64,
}

impl Side {
    fn row(&self, row: u64) -> Result<(Locate, u64)> {
        let (locate, start): (Locate, _) = match self.memory {
            1 => (End::host, self.host),
            2 => (End::device, self.device),
            4 => (End::either, self.device),
            _ => return Err(Status::NOT_SUPPORTED),
        };
        Ok((locate, start + (self.first_row + row) * self.pitch + self.first_byte))
    }
}

api! {
    fn cuMemcpy2DAsync_v2(rows: Option<&RowCopy>, stream: Handle) {
        let it = rows.filter(|it| it.width <= it.from.pitch.min(it.to.pitch)).ok_or(Status::INVALID_VALUE)?;
        // SAFETY: the caller's promise.
        (0..it.rows).try_for_each(|row| unsafe { copy(it.to.row(row)?, it.from.row(row)?, it.width, Some(stream)) })
    }

    fn cuStreamWriteValue32_v2(stream: Handle, address: u64, value: u32, _flags: u32) {
        let to = End::device(address, 4).ok().filter(|_| address.is_multiple_of(4)).ok_or(Status::INVALID_VALUE)?;
        let job = move |health: Result| {
            // SAFETY: the allocation was checked to hold the aligned word.
            health.map(|()| unsafe { AtomicU32::from_ptr(to.pointer().cast()) }.store(value, Ordering::Release))
        };
        Stream::get(stream)?.submit(None, true, Box::new(job));
        Ok(())
    }

    fn cuMemsetD8_v2(address: u64, value: u8, count: u64) {
        fill(address, [value], count, Handle::NULL)
    }

    fn cuMemsetD8Async(address: u64, value: u8, count: u64, stream: Handle) {
        fill(address, [value], count, stream)
    }

    fn cuMemsetD32_v2(address: u64, value: u32, count: u64) {
        fill(address, value.to_le_bytes(), count, Handle::NULL)
    }

    fn cuMemsetD32Async(address: u64, value: u32, count: u64, stream: Handle) {
        fill(address, value.to_le_bytes(), count, stream)
    }
}
