//! Kernels as a part of the game: entities on the device, events back, and rollback.

mod events;
mod inspect;
mod mirror;
mod snapshots;

use bevy::prelude::*;

pub use self::{
    events::{ClEvents, ClEventsReceived},
    inspect::{ClArgView, ClInspectorPlugin, ClJobView, ClMemoryView},
    mirror::{ClMirror, ClMirrorPlugin},
    snapshots::ClSnapshots,
};
use crate::schedule::{self, Place, Stage};

pub(crate) fn plugin(app: &mut App) {
    schedule::register::<ClEvents>(app, Stage::Compute, Place::Collects);
}
