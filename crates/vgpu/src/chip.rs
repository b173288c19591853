//! The limits of the chip: a real GPU's for each block, but few multiprocessors, so that grids stay small.

pub const NAME: &str = "Heddle virtual GPU";
pub const COMPUTE_CAPABILITY: (u32, u32) = (9, 0);
pub const MULTIPROCESSORS: u32 = 4;
pub const MEMORY_BYTES: u64 = 16 << 30;

pub const THREADS_PER_BLOCK: u32 = 1024;
pub const BLOCK_DIMENSIONS: [u32; 3] = [1024, 1024, 64];
pub const GRID_DIMENSIONS: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const SHARED_BYTES_PER_BLOCK: u64 = 48 << 10;
pub const PARAMETER_BYTES: u64 = 4096;
pub const BARRIERS: usize = 16;

pub const THREADS_PER_MULTIPROCESSOR: u32 = 1024;
pub const BLOCKS_PER_MULTIPROCESSOR: u32 = 16;
pub const SHARED_BYTES_PER_MULTIPROCESSOR: u64 = 96 << 10;
pub const REGISTERS_PER_MULTIPROCESSOR: u32 = 65536;

pub const REGISTERS_PER_THREAD: u32 = 255;
pub const LOCAL_BYTES_PER_THREAD: u64 = 512 << 10;
/// What a thread has for recursion, unless the program raises it.
pub const STACK_BYTES: u64 = 1024;
/// For `malloc` on the device, unless the program raises it.
pub const HEAP_BYTES: u64 = 8 << 20;

/// How many threads fit on a multiprocessor: each of its four parts holds whole warps.
pub fn threads_with_registers(registers: u32) -> u32 {
    let threads = REGISTERS_PER_MULTIPROCESSOR / registers.max(1).next_multiple_of(8);
    (threads / 128 * 128).min(THREADS_PER_MULTIPROCESSOR)
}
