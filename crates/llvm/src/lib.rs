//! Turns lowered IR into PTX with LLVM.
