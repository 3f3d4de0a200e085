//! Gives a [`ClInstances`] a child for each mesh that its own entity cannot stand for: those of further levels, and
//! the primitives of models.

use std::{any::TypeId, sync::Arc};

use bevy::{
    asset::UntypedAssetId,
    camera::{
        primitives::Aabb,
        visibility::{NoAutoAabb, NoFrustumCulling, RenderLayers},
    },
    light::{NotShadowCaster, NotShadowReceiver, TransmittedShadowReceiver},
    mesh::MeshTag,
    pbr::wireframe::{NoWireframe, Wireframe, WireframeColor},
    prelude::*,
    render::batching::NoAutomaticBatching,
};

#[cfg(feature = "animation")]
use super::model::Models;
use super::{
    component::{ClInstances, LevelAsset},
    material::MaterialType,
    poses::Playback,
};
use crate::{
    disabling::EvenDisabled,
    driver::{Result, fail},
};

/// The sampled clips of a skeleton, as pose.wgsl reads them.
pub(super) struct Rig(pub Vec<UVec4>);

/// The joints of a rig that move one mesh.
#[derive(Clone)]
pub(super) struct Skin {
    pub rig: Arc<Rig>,
    pub first_joint: u32,
    pub joints: u32,
}

/// One mesh of its parent's instances.
#[derive(Component, Clone)]
pub(super) struct Part {
    pub level: usize,
    pub skin: Option<Skin>,
}

/// What a part is spawned from.
pub(super) struct Blueprint {
    pub part: Part,
    pub mesh: Handle<Mesh>,
    /// The model's own.
    pub material: Option<UntypedHandle>,
    /// Those of the whole model in any pose. A plain mesh has its own.
    pub bounds: Option<Aabb>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub blueprints: Vec<Blueprint>,
    /// The assets that they were made from.
    pub sources: Vec<UntypedAssetId>,
}

/// The settings that the parts depend on.
#[derive(PartialEq)]
struct Recipe {
    shapes: Vec<LevelAsset>,
    clips: Vec<String>,
    material: TypeId,
    /// Whether the game has taken the `MeshMaterial3d` of that type off the entity.
    lacks_material: bool,
}

/// The parts of an entity. A clone does not get this, and so makes its own.
#[derive(Component)]
pub(super) struct Assembly {
    recipe: Recipe,
    /// None while a model is loading.
    pub plan: Result<Option<Plan>>,
    /// One for each blueprint.
    pub parts: Vec<Entity>,
}

impl Assembly {
    fn is_current(&self, world: &World, owner: Entity, recipe: &Recipe, changed: &[UntypedAssetId]) -> bool {
        let Ok(Some(plan)) = &self.plan else { return false };
        self.recipe == *recipe
            && plan.sources.iter().all(|source| !changed.contains(source))
            && self.parts.iter().all(|part| world.get::<ChildOf>(*part) == Some(&ChildOf(owner)))
    }
}

/// Whether [`assemble`] has left parts or rigs, which it has to look after in the next frame.
#[derive(Resource, Default)]
pub(super) struct IsAssembling(pub bool);

pub(super) fn assemble(
    world: &mut World,
    owners: &mut QueryState<(Entity, &ClInstances), EvenDisabled>,
    parts: &mut QueryState<(Entity, Option<&ChildOf>), (With<Part>, EvenDisabled)>,
    #[cfg(feature = "animation")] mut models: Local<Models>,
) {
    let changed = cfg_select! {
        feature = "animation" => models.take_changes(world),
        _ => Vec::new(),
    };
    let mut has_parts = false;
    for (owner, instances) in Vec::from_iter(owners.iter(world).map(|(owner, it)| (owner, it.clone()))) {
        if !instances.has_parts() {
            world.entity_mut(owner).remove::<(Assembly, Playback)>();
            continue;
        }
        has_parts = true;
        let material = instances.material.as_ref().map_or(MaterialType::of::<StandardMaterial>(), |it| it.kind.clone());
        Playback::keep(world.entity_mut(owner), &instances);
        let lacks_material = instances.material.is_some() && (material.get)(world, owner).is_none();
        let recipe = Recipe { shapes: instances.shapes, clips: instances.clips, material: material.id, lacks_material };
        if !world.get::<Assembly>(owner).is_some_and(|it| it.is_current(world, owner, &recipe, &changed)) {
            let mut plan = cfg_select! {
                feature = "animation" => models.plan(world, &recipe.shapes, &recipe.clips),
                _ => Ok(Some(Plan::default())),
            };
            if lacks_material {
                let name = &material.name;
                plan =
                    Err(fail!(Invalid, "its `MeshMaterial3d<{name}>` is gone; for another type, call `set_material`"));
            }
            let mut parts = Vec::new();
            if let Ok(Some(Plan { blueprints, .. })) = &mut plan {
                blueprints.extend(further_meshes(&recipe.shapes));
                parts.extend(blueprints.iter().map(|blueprint| spawn(world, owner, blueprint)));
            }
            world.entity_mut(owner).insert(Assembly { recipe, plan, parts });
        }
        follow_owner(world, owner, &material);
    }

    let is_stray = |(part, parent): &(Entity, Option<&ChildOf>)| {
        parent.and_then(|parent| world.get::<Assembly>(parent.0)).is_none_or(|it| !it.parts.contains(part))
    };
    for part in Vec::from_iter(parts.iter(world).filter(is_stray).map(|(part, _)| part)) {
        let _ = world.try_despawn(part);
    }
    let has_rigs = cfg_select! {
        feature = "animation" => models.has_rigs(),
        _ => false,
    };
    world.resource_mut::<IsAssembling>().0 = has_parts || has_rigs;
}

fn further_meshes(shapes: &[LevelAsset]) -> impl Iterator<Item = Blueprint> {
    shapes.iter().enumerate().skip(1).filter_map(|(level, shape)| {
        Some(Blueprint { part: Part { level, skin: None }, mesh: shape.mesh()?.clone(), material: None, bounds: None })
    })
}

fn spawn(world: &mut World, owner: Entity, blueprint: &Blueprint) -> Entity {
    // Bevy may have propagated these in this frame already.
    let inherited = (
        world.get::<GlobalTransform>(owner).copied().unwrap_or_default(),
        world.get::<InheritedVisibility>(owner).copied().unwrap_or_default(),
    );
    let mesh = (Mesh3d(blueprint.mesh.clone()), NoFrustumCulling, NoAutomaticBatching);
    let mut part = world.spawn((blueprint.part.clone(), mesh, Visibility::Inherited, inherited, ChildOf(owner)));
    if let Some(bounds) = blueprint.bounds {
        part.insert((bounds, NoAutoAabb));
    }
    part.id()
}

/// Gives the parts the material and the settings that the game has put on their owner.
fn follow_owner(world: &mut World, owner: Entity, material: &MaterialType) {
    let Some(Assembly { plan: Ok(Some(plan)), parts, .. }) = world.get(owner) else { return };
    let shared = (material.get)(world, owner);
    let materials = plan.blueprints.iter().map(|blueprint| shared.clone().or(blueprint.material.clone()));
    for (part, wanted) in Vec::from_iter(parts.iter().copied().zip(materials)) {
        if let Some(wanted) = wanted
            && wanted.type_id() == material.id
            && (material.get)(world, part).as_ref() != Some(&wanted)
        {
            (material.insert)(&mut world.entity_mut(part), wanted);
        }
        copy::<RenderLayers>(world, owner, part);
        copy::<NotShadowCaster>(world, owner, part);
        copy::<NotShadowReceiver>(world, owner, part);
        copy::<TransmittedShadowReceiver>(world, owner, part);
        copy::<MeshTag>(world, owner, part);
        copy::<Wireframe>(world, owner, part);
        copy::<WireframeColor>(world, owner, part);
        copy::<NoWireframe>(world, owner, part);
    }
}

fn copy<C: Component + Clone>(world: &mut World, owner: Entity, part: Entity) {
    let has_one = world.entity(part).contains::<C>();
    match world.entity(owner).get_ref::<C>() {
        Some(setting) if setting.is_changed() || !has_one => {
            let setting = C::clone(&setting);
            world.entity_mut(part).insert(setting);
        }
        None if has_one => _ = world.entity_mut(part).remove::<C>(),
        _ => {}
    }
}

/// For an entity that has lost its [`ClInstances`].
pub(super) fn dismantle(mut owner: EntityWorldMut) {
    let parts = owner.remove::<Playback>().take::<Assembly>().map(|assembly| assembly.parts);
    let world = owner.into_world_mut();
    for part in parts.unwrap_or_default() {
        let _ = world.try_despawn(part);
    }
}
