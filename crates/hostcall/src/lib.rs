//! The host's side of device output, stops and faults.
