//! The driver layer, without Bevy, on the device that `Context::best` chooses.

/// Ends a test when the device reports that it lacks something, and fails it unless that is expected.
macro_rules! require {
    ($has:expr, $what:literal) => {
        if !$has {
            return crate::support::skip($what);
        }
    };
}

mod allocations;
mod arithmetic;
mod buffers;
mod cli;
mod devices;
#[path = "../common/double.rs"]
mod double;
mod events;
mod faults;
mod foreign;
#[cfg(target_os = "linux")]
mod gl;
#[cfg(target_os = "linux")]
mod gl_window_system;
mod hazards;
mod images;
mod kernels;
mod lifetime;
mod manual;
#[cfg(feature = "ocl")]
mod ocl_types;
mod programs;
#[path = "../common/skips.rs"]
mod skips;
mod support;
mod vendors;
