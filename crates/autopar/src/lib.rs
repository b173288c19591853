//! Finds the parallel loops of OpenACC kernels regions.
