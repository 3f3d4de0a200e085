//! Platforms and devices.

#[cfg(feature = "builtin")]
mod builtin;
pub(super) mod choose;
mod compiler;
pub(super) mod discovery;
#[cfg_attr(not(feature = "render"), allow(dead_code, reason = "only a renderer is compared with"))]
pub(super) mod identity;
pub(super) mod info;
pub(super) mod partition;
pub(super) mod platform;
pub(super) mod split;
pub(super) mod version;
