//! What the hardware and its driver allow.

pub const LARGEST_BLOCK: i64 = 1024;
/// Team numbers are `i32`, and a grid may hold some idle ones.
pub const MOST_TEAMS: i64 = 1 << 30;
/// Of a block's 48 KiB; lowering's buffers and the device library have the rest.
pub const SHARED_BYTES_FOR_OBJECTS: u64 = 40 << 10;
/// So much less is left in a kernel whose worksharing loops may reduce through a buffer.
pub const SHARED_BYTES_FOR_REDUCTIONS: u64 = 16 << 10;
/// A multiprocessor's 32-bit registers, and the most for one thread.
pub const REGISTER_FILE: u32 = 64 << 10;
pub const MOST_REGISTERS: u32 = 255;
/// A larger object goes on the stack in device memory, because the driver reserves a thread's local memory for
/// every thread that the chip can hold.
pub const LARGEST_LOCAL_OBJECT: u64 = 16 << 10;
