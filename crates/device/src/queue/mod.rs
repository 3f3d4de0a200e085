//! The queue: commands are recorded in batches, which a flush submits.

mod batch;
mod blit;
mod buffers;
pub mod event;
mod images;
mod launches;
pub mod messages;
mod printf;
#[cfg(not(target_family = "wasm"))]
pub mod probe;
pub mod staging;
pub mod submit;
pub mod timestamp;
