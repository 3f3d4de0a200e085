//! Effects and their emitters, which use only what the crate exports.
//!
//! All emitters of an effect share a `pool`. Each frame, `play` asks every emitter's `clock` for its births, writes
//! those into the pool's plan, and requests one run of its `passes`. `room` keeps the buffers large enough, from the
//! births and from a count that comes back a few frames late.

mod buffers;
mod checks;
mod clock;
mod collectors;
mod draws;
mod effect;
mod emitter;
mod families;
mod file;
mod layout;
mod loading;
mod passes;
mod pieces;
mod play;
mod pool;
mod pools;
mod room;
mod settings;
mod shape;
mod sources;
mod values;

use bevy::{asset::AssetEventSystems, camera::visibility::VisibilitySystems, prelude::*, render::RenderApp};
use bevy_opencl::{ClError, ClErrorKind, ClSystems};

pub use self::{
    buffers::ClEffectBuffers,
    effect::ClEffect,
    emitter::{ClEmitter, ClEmitterFinished},
    layout::ClParticle,
    pools::ClEffects,
    shape::ClShape,
    values::{ClRange, ClTrigger, ClZone},
};

type Result<T, E = ClError> = std::result::Result<T, E>;

fn invalid(message: impl Into<String>) -> ClError {
    ClError::new(ClErrorKind::Invalid, message)
}

/// In `PostUpdate`: plays the emitters, once their transforms are known.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Playing;

pub(crate) fn plugin(app: &mut App) {
    let effects = ClEffects::new(app.get_sub_app(RenderApp).is_some());
    let play = play::play
        .run_if(play::has_effects)
        .in_set(Playing)
        .after_ignore_deferred(TransformSystems::Propagate)
        .after_ignore_deferred(VisibilitySystems::VisibilityPropagate)
        .after_ignore_deferred(AssetEventSystems)
        .before_ignore_deferred(ClSystems::Prepare)
        .ambiguous_with_all();
    app.init_asset::<ClEffect>().register_asset_loader(file::EffectLoader).insert_resource(effects);
    app.add_systems(PostUpdate, play);
}
