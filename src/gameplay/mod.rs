//! Kernels as a part of the game: entities on the device, events back, and rollback.

mod entity;
mod events;
mod inspect;
mod messages;
mod mirror;
mod pose;
mod resources;
mod snapshots;

use bevy::prelude::*;

#[cfg(feature = "render")]
pub(crate) use self::mirror::Mirrored;
#[cfg(feature = "world")]
pub(crate) use self::mirror::{Patch, PatchKind, Patcher};
pub use self::{
    entity::ClEntity,
    events::{ClEvents, ClEventsReceived},
    inspect::{ClArgView, ClInspectorPlugin, ClJobView, ClMemoryView},
    messages::{ClMessagePlugin, ClMessages},
    mirror::{ClMirror, ClMirrorPlugin},
    pose::ClPose,
    resources::ClResourcePlugin,
    snapshots::ClSnapshots,
};
use crate::schedule::{self, Place, Stage};

pub(crate) fn plugin(app: &mut App) {
    schedule::register::<ClEvents>(app, Stage::Compute, Place::Collects);
}
