//! The CUDA driver API on the virtual GPU.
