//! Lowers parallel constructs to code for blocks, warps and lanes.
