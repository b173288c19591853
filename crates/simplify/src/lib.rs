//! Inlining and clean-ups that let later passes see through the front ends' code.
