//! The context, and what it keeps for all its objects: their release, their events and their hazards.

#[cfg(feature = "builtin")]
pub(super) mod builtin;
pub(super) mod event;
pub(super) mod exports;
pub(super) mod gl_context;
pub(super) mod handle;
pub(super) mod hazards;
pub(super) mod in_flight;
pub(super) mod native_queue;
pub(super) mod owner;
pub(super) mod reports;
pub(super) mod resource;
pub(super) mod store;
pub(super) mod user_event;
pub(super) mod user_state;
#[cfg(feature = "builtin")]
mod worker;
