//! The GPU as the middle end sees it. Nothing else above the back end knows its maker or its figures.
//!
//! Code that breaks one of the [`limits`] is wrong. The figures in [`tuning`] only choose among right programs.

pub mod limits;
pub mod tuning;

/// The hardware threads that can exchange values by shuffles.
pub const WARP: i32 = 32;

/// What differs among the GPUs that Heddle compiles for.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    /// 70 for `sm_70`.
    pub isa: u32,
}

impl Gpu {
    /// The flag for the oldest GPU with [`Gpu::lanes_progress_independently`].
    pub const INDEPENDENT_LANES_FLAG: &str = "-misa=sm_70";

    /// Whether one lane of a warp may wait for another. Blocks always may wait for those that started before them.
    pub fn lanes_progress_independently(self) -> bool {
        self.isa >= 70
    }
}
