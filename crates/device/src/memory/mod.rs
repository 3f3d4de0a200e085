//! Buffers, images and samplers.

pub mod buffer;
pub mod format;
pub mod image;
pub mod sampler;
