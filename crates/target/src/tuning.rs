//! Figures that were chosen for speed.

pub const USUAL_BLOCK: i64 = 256;
/// For little work, which should still reach every multiprocessor.
pub const SMALL_BLOCK: i64 = 128;
/// So many warps keep a multiprocessor busy.
pub const WARPS_TO_FILL: i64 = 16;

/// The limits on a thread's registers at which a multiprocessor holds 12 and 16 warps.
pub const REGISTER_LIMITS: [u32; 2] = [168, 128];
/// What a small kernel may use to have the loads of an unrolled loop in flight together. Half of the warps still fit.
pub const REGISTERS_FOR_LOADS_IN_FLIGHT: u32 = 64;
/// A private array of up to so many bytes may stay in registers, once the loops over it are unrolled.
pub const LARGEST_PROMOTED_ARRAY: u64 = 768;

/// A shorter loop would leave most of a warp idle.
pub const FEWEST_ITERATIONS: i64 = 16;
/// With fewer iterations, a loop is over before a launch or a warp could share it out.
pub const SHORT_LOOP: i128 = 32;
/// Fewer iterations than this leave most of a GPU idle.
pub const FEW_ITERATIONS: i128 = 4096;
/// A loop within a team that is at least this long repays a whole block's barriers.
pub const LONG_INNER_LOOP: i64 = 1024;

/// In statements. Beside more, the barriers that a warp for each team would save are nothing.
pub const LARGEST_SMALL_TEAM: usize = 3000;

/// How many iterations a thread has in flight when it runs many.
pub const UNROLLED: i64 = 4;
/// The iterations of a light loop with `scan` that a thread holds between their two phases.
pub const SCAN_DEPTH: i64 = 12;
/// Compiling a kernel of more statements twice would slow the link too much.
pub const LARGEST_VERSIONED: usize = 1500;
/// The largest body that is copied, in statements.
pub const SMALL_BODY: usize = 200;
/// More loads of one iteration that start early would cost too many registers.
pub const MOST_EARLY_LOADS: usize = 8;
/// Threads that move no more than this end faster than the GPU starts new ones.
pub const LIGHT_ITERATION_BYTES: u64 = 12;

/// The rows in a thread's tile.
pub const ROWS: i64 = 4;
/// A thread of a kernel that reduces takes about so many tiles, and then new blocks follow. With more, blocks would
/// drift so far apart that the rows they have in common had left the cache.
pub const TILES_IN_A_WAVE: i64 = 6;
/// A smaller nest needs all the threads that it can get.
pub const TILED_FROM_TOTAL: i64 = 1 << 20;
/// With a shorter innermost axis, a warp would span rows that lie far apart.
pub const TILED_FROM_INNER: i64 = 16;
/// Padding a shorter row to whole warps would idle too many lanes.
pub const PADDED_FROM_INNER: i64 = 1024;
/// With more, one iteration has enough loads in flight, and several rows would take too many registers.
pub const MOST_TILED_ARRAYS: usize = 8;

/// A nest with inner loops that reuse data is unrolled and jammed from so many iterations, or staged too.
pub const JAMMED_FROM_TOTAL: i64 = 1 << 20;
pub const STAGED_FROM_TOTAL: i64 = 1 << 18;
/// For the values that a thread's tile carries through its inner loops.
pub const ACCUMULATOR_REGISTERS: u64 = 32;
/// The threads of a block that stages, and how many iterations of the inner loop it loads at a time.
pub const STAGING_BLOCK: i64 = 256;
pub const STAGED_DEPTH: i64 = 16;
pub const MOST_STAGED_BYTES: u64 = 36 << 10;
/// In statements. Compiling a larger kernel a second time, without its loop over the grid, would slow the link.
pub const LARGEST_SINGLE_TRIP_COPY: usize = 400;

/// Accesses this close together share a memory sector.
pub const ADJACENT_BYTES: u64 = 32;
/// Up to this length, a thread's own copy of a reduced array is cheaper than atomics.
pub const SHORT_ARRAY: i128 = 8;
/// Larger tables in block memory would leave room for too few blocks.
pub const MOST_TABLE_BYTES: u64 = 16 << 10;
/// The same for the copies of tables that each warp of a block has.
pub const WARP_TABLE_BYTES: u64 = 4 << 10;
/// The words, a power of two, in which a warp's lanes claim the elements that they update.
pub const WARP_CLAIMS: i64 = 256;
/// An iteration keeps so many updates of such tables in registers until its end.
pub const MOST_NOTED_UPDATES: usize = 16;
/// Each stays in registers from the kernel's start, where a load could have come just before its use.
pub const MOST_MAPPED_FLOATS: usize = 8;
/// So many accesses to the host's memory take about as long as a launch's copy would.
pub const MOST_HOST_ACCESSES: usize = 4;

/// The local memory that each of a function's arrays of variable length may take, if it has so many.
pub fn local_room_for_each(arrays: usize) -> Option<u64> {
    const FOR_ALL: u64 = 8 << 10;
    const USEFUL: std::ops::RangeInclusive<u64> = 16..=2 << 10;
    let room = FOR_ALL / arrays.next_power_of_two() as u64;
    (arrays > 0 && room >= *USEFUL.start()).then(|| room.min(*USEFUL.end()))
}
