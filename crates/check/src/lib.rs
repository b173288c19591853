//! Checks that listen to the virtual GPU.
