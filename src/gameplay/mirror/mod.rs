//! A component's values as a dense device buffer, kept in step both ways.
//!
//! `table` is the host's picture of the buffer. `watch` finds the game's changes, and `sync` turns them into edits
//! before each `Prepare`. `patch` makes those that need a kernel, and `reader` brings the values back.

mod edits;
mod fields;
mod parking;
mod patch;
mod plugin;
mod reader;
mod sync;
mod table;
mod uploads;
mod watch;

#[cfg(feature = "world")]
pub(crate) use patch::{Patch, PatchKind, Patcher};
pub(crate) use plugin::Mirrored;
pub use plugin::{ClMirror, ClMirrorPlugin};
