//! Queues, and every command.

#[cfg(feature = "builtin")]
mod builtin;
pub(super) mod command;
pub(super) mod create;
#[cfg(all(feature = "builtin", feature = "render"))]
mod encode;
pub(super) mod fill;
pub(super) mod handle;
#[cfg(feature = "render")]
pub(super) mod host_buffer;
pub(super) mod launch;
pub(super) mod mapping;
pub(super) mod native;
pub(super) mod operation;
pub(super) mod order;
pub(super) mod packed_rows;
pub(super) mod picture;
pub(super) mod staging;
pub(super) mod transfer;
pub(super) mod work_size;
