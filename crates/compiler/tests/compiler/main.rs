//! The compiler's tests that need no device. Those that run kernels are in `crates/device`.

mod errors;
mod fuzz;
mod limits;
mod project;
mod snapshots;
mod support;
