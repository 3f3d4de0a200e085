//! Programs, kernels and their arguments.

pub(super) mod arg;
pub(super) mod build;
#[cfg(feature = "builtin")]
pub(super) mod builtin;
pub(super) mod element_type;
pub(super) mod guards;
pub(super) mod handle;
pub(super) mod kernel;
mod names;
pub(super) mod numeric;
pub(super) mod ptx;
pub(super) mod signature;
