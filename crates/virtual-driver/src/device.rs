//! The devices and their properties.

use std::sync::LazyLock;

use heddle_vgpu::chip;

use crate::foreign::{Out, put_text};
use crate::status::{Result, Status};

/// CUDA 12.8, and the newest PTX that it knows.
const DRIVER_VERSION: i32 = 12080;
pub(crate) const NEWEST_PTX: u32 = 87;

/// One for each `virtual` in `HEDDLE_DEVICE`, and at least one.
static COUNT: LazyLock<i32> = LazyLock::new(|| {
    let list = std::env::var("HEDDLE_DEVICE").unwrap_or_default();
    list.split(',').filter(|kind| kind.trim().eq_ignore_ascii_case("virtual")).count().max(1) as i32
});

pub(crate) fn valid_device(device: i32) -> Result<u32> {
    if (0..*COUNT).contains(&device) { Ok(device as u32) } else { Err(Status::INVALID_DEVICE) }
}

/// By the numbers of `CUdevice_attribute`. The chip has none of the features that are not listed.
fn attribute(which: i32) -> Option<u64> {
    Some(match which {
        1 => chip::THREADS_PER_BLOCK.into(),
        2..=4 => chip::BLOCK_DIMENSIONS[which as usize - 2].into(),
        5..=7 => chip::GRID_DIMENSIONS[which as usize - 5].into(),
        8 | 97 => chip::SHARED_BYTES_PER_BLOCK,
        // Constant memory.
        9 => 64 << 10,
        // The warp size.
        10 => 32,
        12 | 82 => chip::REGISTERS_PER_MULTIPROCESSOR.into(),
        // The clock in kHz. Programs use it to read `%clock64`, which counts nanoseconds.
        13 => 1_000_000,
        16 => chip::MULTIPROCESSORS.into(),
        // Overlapping copies, mapped host memory, concurrent kernels, copy engines and unified addresses.
        15 | 19 | 31 | 40 | 41 => 1,
        // Managed memory, also while kernels run, and registered memory at the host's own addresses.
        83 | 89 | 91 | 99 => 1,
        39 => chip::THREADS_PER_MULTIPROCESSOR.into(),
        75 => chip::COMPUTE_CAPABILITY.0.into(),
        76 => chip::COMPUTE_CAPABILITY.1.into(),
        81 => chip::SHARED_BYTES_PER_MULTIPROCESSOR,
        106 => chip::BLOCKS_PER_MULTIPROCESSOR.into(),
        ..=0 | 144.. => return None,
        _ => 0,
    })
}

api! {
    fn cuInit(flags: u32) {
        crate::process::start();
        if flags == 0 { Ok(()) } else { Err(Status::INVALID_VALUE) }
    }

    fn cuDriverGetVersion(version: Out<i32>) {
        version.set(DRIVER_VERSION)
    }

    fn cuDeviceGetCount(count: Out<i32>) {
        count.set(*COUNT)
    }

    fn cuDeviceGet(device: Out<i32>, ordinal: i32) {
        device.set(valid_device(ordinal)? as i32)
    }

    fn cuDeviceGetName(name: *mut u8, room: i32, device: i32) {
        valid_device(device)?;
        // SAFETY: the caller gives a buffer of that size.
        unsafe { put_text(name, room.max(0) as usize, chip::NAME) };
        Ok(())
    }

    /// The devices are parts of one chip, as with MIG, so this older call gives them all the same.
    fn cuDeviceGetUuid(uuid: Out<[u8; 16]>, device: i32) {
        valid_device(device).and_then(|_| uuid.set(*b"Heddle virtual\0\0"))
    }

    fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) {
        let mut bytes = *b"Heddle virtual\0\0";
        bytes[14..].copy_from_slice(&(valid_device(device)? as u16).to_be_bytes());
        uuid.set(bytes)
    }

    fn cuDeviceGetAttribute(value: Out<i32>, which: i32, device: i32) {
        valid_device(device)?;
        value.set(attribute(which).ok_or(Status::INVALID_VALUE)? as i32)
    }

    fn cuDeviceTotalMem_v2(bytes: Out<u64>, device: i32) {
        valid_device(device)?;
        bytes.set(chip::MEMORY_BYTES)
    }
}
