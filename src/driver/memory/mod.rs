//! Buffers, images and samplers.

pub(super) mod buffer;
#[cfg(feature = "builtin")]
mod builtin;
pub(super) mod format;
pub(super) mod image;
pub(super) mod object;
pub(super) mod sampler;
pub(super) mod sub_buffer;
pub(super) mod view;
