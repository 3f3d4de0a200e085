//! Programs, components and the frame's systems, with no renderer.

mod arguments;
mod assignments;
mod builtin;
mod cache;
mod cleanup;
mod counts;
mod device_counts;
mod diagnostics;
mod direct;
mod failures;
mod faults;
mod foreign;
mod frames;
mod includes;
mod jobs;
mod log_model;
mod memory;
mod mistakes;
#[cfg(feature = "ocl")]
mod ocl_passes;
mod order;
mod own_passes;
mod pipelines;
mod readbacks;
mod reload;
mod remote;
mod requests;
mod shipping;
mod sources;
mod startup;
pub mod support;
mod types;
mod value_types;
mod waiting;
