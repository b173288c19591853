//! The offloading runtime that programs link before libgomp.
