//! The level as kernels see it: colliders, and flow fields that lead round them.
//!
//! All colliders are in one buffer, which `layout` describes. `level` is the host's picture of it, with the `tree` of
//! the colliders and the `shapes` that they share. `sync` follows the game's changes, and `upload` sends them.

mod collider;
mod flow;
#[cfg(feature = "gizmos")]
mod gizmos;
mod layout;
mod level;
mod mesh_tree;
mod placement;
mod primitives;
mod shapes;
mod space;
mod sync;
mod tree;
mod triangles;
mod upload;

use bevy::{app::AnimationSystems, prelude::*};

#[cfg(feature = "gizmos")]
pub use self::gizmos::{ClWorldGizmos, ClWorldGizmosPlugin};
pub use self::{collider::ClCollider, flow::ClFlowField, level::ClWorld};
use crate::{
    gameplay::Patcher,
    memory::{ClBuffer, Derived},
    pass::ClTypePlugin,
    schedule::{self, ClPassPlugin, ClSystems, Place, Stage},
};

pub(crate) fn plugin(app: &mut App) {
    let buffer = (ClBuffer::zeroed::<layout::Record>(layout::HEADER_RECORDS), Derived, Name::new("ClWorld"));
    let buffer = app.world_mut().spawn(buffer).id();
    schedule::register::<Patcher>(app, Stage::Compute, Place::Works);
    app.insert_resource(ClWorld::new(buffer))
        .add_plugins((
            ClTypePlugin::default().bind_for_reading("bcl_world", buffer),
            ClPassPlugin::<ClFlowField>::default(),
        ))
        .configure_sets(PostUpdate, ClSystems::Prepare.after_ignore_deferred(AnimationSystems))
        .add_observer(sync::start_at_first_collider);
}
