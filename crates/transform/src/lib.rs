//! Passes that rewrite constructs into simpler or faster ones. Each file is one pass, or a few that belong together.
//!
//! They decide what pays, and ask [`heddle_analysis`] what is legal. Their order is in the pipeline's list.

pub mod acc_levels;
pub mod axis_order;
pub mod barriers;
pub mod gather_atomics;
pub mod initializers;
pub mod invariant_loads;
pub mod lone_parallel;
pub mod omp_levels;
pub mod outer_reductions;
pub mod schedules;
pub mod share_columns;
pub mod shared_state;
pub mod short_lived;
pub mod simd_order;
pub mod single_exit;
pub mod traversal;
pub mod unused_results;
pub mod update_in_place;
pub mod warp_tables;
pub mod wide_indices;
