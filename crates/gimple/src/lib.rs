//! The format in which the GCC plugin exports code.
