//! Reserves the memory that `device/heap.c` manages: a cursor, a bitmap with one word for each page, and the pages.

use std::ops::RangeInclusive;

use crate::{AttachError, Loader};

const PAGE_BYTES: u64 = 4096;
const CURSOR_BYTES: u64 = 256;
/// The device numbers granules of 64 bytes in 32 bits.
const SIZES: RangeInclusive<u64> = PAGE_BYTES..=255 << 30;
/// By default the heap is this fraction of the device: about two pages for each thread that can run at once.
const DEFAULT_DIVISOR: u64 = 32;
/// Finding room in a heap that is nearly full takes far longer than the kernel.
const LARGE_DIVISOR: u64 = 8;
const LEAST_DEFAULT: u64 = 64 << 20;

/// A number of bytes such as `4096`, `64K`, `512M` or `1.5G`, where `K` is 1024.
pub fn parse_size(text: &str) -> Option<u64> {
    parse_size::Config::new().with_binary().parse_size(text.trim()).ok()
}

/// The size of a heap with these members.
pub(crate) fn size_of([_, _, pages, _]: [u64; 4]) -> u64 {
    pages * PAGE_BYTES
}

/// Returns the members of `struct heap`.
pub(crate) fn create<L: Loader>(device: &L) -> Result<[u64; 4], AttachError<L::Error>> {
    let share = |divisor: u64| (device.memory_bytes() / divisor).clamp(LEAST_DEFAULT, *SIZES.end());
    let bytes = match std::env::var_os("HEDDLE_HEAP_SIZE") {
        Some(setting) => {
            let setting = setting.to_string_lossy();
            let bytes = parse_size(&setting).filter(|bytes| SIZES.contains(bytes));
            bytes.ok_or_else(|| AttachError::HeapSetting(setting.into_owned()))?
        }
        None if device.wants_large_heap()
            && let Ok(heap) = reserve(device, share(LARGE_DIVISOR)) =>
        {
            return Ok(heap);
        }
        None => share(DEFAULT_DIVISOR),
    };
    reserve(device, bytes)
}

fn reserve<L: Loader>(device: &L, bytes: u64) -> Result<[u64; 4], AttachError<L::Error>> {
    let pages = bytes.div_ceil(PAGE_BYTES);
    let bookkeeping = (CURSOR_BYTES + pages * 8).next_multiple_of(PAGE_BYTES);
    let start = device.allocate(bookkeeping + pages * PAGE_BYTES, bookkeeping);
    let start = start.map_err(|error| AttachError::Heap(bytes, error))?;
    Ok([start + CURSOR_BYTES, start + bookkeeping, pages, start])
}
