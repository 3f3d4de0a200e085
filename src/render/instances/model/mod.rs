//! Turns glTF models into parts: `scene` finds the meshes and the skeleton, `sampling` makes a rig of the clips, and
//! `bounds` says how far the vertices can get.

mod bounds;
mod sampling;
mod scene;

use std::sync::Arc;

use bevy::{
    asset::{LoadState, UntypedAssetId},
    ecs::message::MessageCursor,
    prelude::*,
};

use self::{
    bounds::Sweep,
    scene::{Model, Skeleton},
};
use super::{
    component::LevelAsset,
    parts::{Blueprint, Part, Plan, Rig, Skin},
};
use crate::driver::{ClError, Result, fail};

/// The rigs that are in use or whose clips are still loaded, so that all entities and levels that have one skeleton share
/// its samples, and the next wave of enemies does too.
#[derive(Default)]
pub(super) struct Models {
    rigs: Vec<Sampled>,
    gltf_events: MessageCursor<AssetEvent<Gltf>>,
    clip_events: MessageCursor<AssetEvent<AnimationClip>>,
}

struct Sampled {
    skeleton: Skeleton,
    clips: Vec<UntypedAssetId>,
    rig: Arc<Rig>,
    sweeps: Vec<Sweep>,
}

/// The clips that the poses count, in order.
struct Clips<'a> {
    ids: Vec<UntypedAssetId>,
    all: Vec<&'a AnimationClip>,
}

impl Models {
    pub fn has_rigs(&self) -> bool {
        !self.rigs.is_empty()
    }

    /// The models and clips that have been changed or reloaded since the last call.
    pub fn take_changes(&mut self, world: &World) -> Vec<UntypedAssetId> {
        let changed = [modified(world, &mut self.gltf_events), modified(world, &mut self.clip_events)].concat();
        let loaded = world.get_resource::<Assets<AnimationClip>>();
        let is_loaded = |clip: &UntypedAssetId| loaded.is_some_and(|all| all.contains(clip.typed::<AnimationClip>()));
        self.rigs.retain(|it| {
            let is_wanted = Arc::strong_count(&it.rig) > 1 || it.clips.iter().any(is_loaded);
            is_wanted && it.clips.iter().all(|clip| !changed.contains(clip))
        });
        changed
    }

    /// The parts of the models among `shapes`, once they have all loaded. Each plays the clips of the first.
    pub fn plan(&mut self, world: &World, shapes: &[LevelAsset], names: &[String]) -> Result<Option<Plan>> {
        let (mut plan, mut models, mut clips) = (Plan::default(), Vec::new(), None);
        for (level, shape) in shapes.iter().enumerate() {
            let LevelAsset::Model(handle) = shape else { continue };
            let Some(gltf) = loaded(world, handle).map_err(about(handle))? else { return Ok(None) };
            let Some(model) = Model::read(world, gltf).map_err(about(handle))? else { return Ok(None) };
            if clips.is_none() {
                clips = Clips::find(world, gltf, names).map_err(about(handle))?;
            }
            let Some(clips) = &clips else { return Ok(None) };
            sampling::check_size(&model.skeleton, &clips.all).map_err(about(handle))?;
            if !models.is_empty() {
                model.check_moves(&clips.all).map_err(about(handle))?;
            }
            plan.sources.push(handle.id().untyped());
            models.push((level, model));
        }
        let Some(clips) = clips else { return Ok(Some(plan)) };

        for (level, model) in models {
            let (rig, sweeps) = self.rig(&model.skeleton, &clips);
            let bounds = Some(bounds::of_model(&model, &sweeps));
            for primitive in model.primitives {
                let (first_joint, joints) = (primitive.joints.start as u32, primitive.joints.len() as u32);
                let part = Part { level, skin: Some(Skin { rig: rig.clone(), first_joint, joints }) };
                let material = Some(primitive.material.untyped());
                plan.blueprints.push(Blueprint { part, mesh: primitive.mesh, material, bounds });
            }
        }
        plan.sources.extend(clips.ids);
        Ok(Some(plan))
    }

    fn rig(&mut self, skeleton: &Skeleton, clips: &Clips) -> (Arc<Rig>, Vec<Sweep>) {
        if let Some(known) = self.rigs.iter().find(|known| known.skeleton == *skeleton && known.clips == clips.ids) {
            return (known.rig.clone(), known.sweeps.clone());
        }
        let (rig, sweeps) = sampling::sample(skeleton, &clips.all);
        let (rig, skeleton, clips) = (Arc::new(rig), skeleton.clone(), clips.ids.clone());
        self.rigs.push(Sampled { skeleton, clips, rig: rig.clone(), sweeps: sweeps.clone() });
        (rig, sweeps)
    }
}

impl<'a> Clips<'a> {
    /// Those that have `names`, or all if there are no names. None while one is loading.
    fn find(world: &'a World, gltf: &Gltf, names: &[String]) -> Result<Option<Self>> {
        let mut handles = if names.is_empty() { Vec::from_iter(&gltf.animations) } else { Vec::new() };
        for name in names {
            let Some(handle) = gltf.named_animations.get(name.as_str()) else {
                let mut known = Vec::from_iter(gltf.named_animations.keys());
                known.sort();
                return Err(fail!(Invalid, "it has no clip {name:?}; name one of {known:?}"));
            };
            handles.push(handle);
        }
        let all: Option<Vec<_>> = handles.iter().map(|handle| loaded(world, handle)).collect::<Result<_>>()?;
        Ok(all.map(|all| Self { ids: handles.iter().map(|handle| handle.id().untyped()).collect(), all }))
    }
}

/// The asset, or none while it is loading.
fn loaded<'a, A: Asset>(world: &'a World, handle: &Handle<A>) -> Result<Option<&'a A>> {
    if let Some(asset) = world.get_resource::<Assets<A>>().and_then(|all| all.get(handle)) {
        return Ok(Some(asset));
    }
    match world.resource::<AssetServer>().load_state(handle) {
        LoadState::Failed(error) => Err(fail!(Invalid, "it could not be loaded: {error}")),
        LoadState::Loading => Ok(None),
        _ => Err(fail!(Invalid, "a handle names no `{}`; load or add one", ShortName::of::<A>())),
    }
}

fn about(model: &Handle<Gltf>) -> impl Fn(ClError) -> ClError {
    move |error| match model.path() {
        Some(path) => error.about(format_args!("the model {path}")),
        None => error.about("the model"),
    }
}

fn modified<A: Asset>(world: &World, cursor: &mut MessageCursor<AssetEvent<A>>) -> Vec<UntypedAssetId> {
    let Some(events) = world.get_resource::<Messages<AssetEvent<A>>>() else { return Vec::new() };
    let id_of = |event: &AssetEvent<A>| if let AssetEvent::Modified { id } = event { Some(id.untyped()) } else { None };
    cursor.read(events).filter_map(id_of).collect()
}
