//! What must be done to a module before its call graph is asked for.

pub mod function_pointers;
