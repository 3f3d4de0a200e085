//! Makes the entity of a [`ClInstances`] one of Bevy's mesh entities.

use bevy::{
    camera::{
        primitives::{Aabb, MeshAabb},
        visibility::{NoAutoAabb, NoFrustumCulling, VisibilityRange},
    },
    prelude::*,
    render::batching::NoAutomaticBatching,
};

use super::{
    component::ClInstances,
    material::AnyMaterial,
    parts::{self, IsAssembling, Part},
};
use crate::disabling::EvenDisabled;

/// The material that the entity was last given.
#[derive(Component, Clone)]
pub(super) struct Proxy(Option<AnyMaterial>);

/// Says that the entity's `NoFrustumCulling` is not the game's, so the device still culls each instance.
#[derive(Component, Clone)]
pub(super) struct CulledOnDevice;

pub(super) fn attach(
    all: Query<(Entity, &ClInstances, Option<&Proxy>, Option<&Mesh3d>)>,
    markers: Query<(Entity, Option<Ref<NoFrustumCulling>>, Option<Ref<CulledOnDevice>>), With<ClInstances>>,
    is_assembling: Res<IsAssembling>,
    mut commands: Commands,
) {
    for (entity, unculled, ours) in &markers {
        match (unculled, ours) {
            // Only the device knows where the instances are, so Bevy must not cull the entity.
            (None, _) => _ = commands.entity(entity).try_insert((NoFrustumCulling, CulledOnDevice)),
            // The game has inserted its own since.
            (Some(unculled), Some(ours)) if unculled.last_changed() != ours.last_changed() => {
                commands.entity(entity).try_remove::<CulledOnDevice>();
            }
            _ => {}
        }
    }
    for (entity, instances, proxy, shown) in &all {
        let (mesh, material) = (instances.shapes[0].mesh(), &instances.material);
        // Change detection would miss what happened while the entity was disabled.
        if proxy.is_none_or(|Proxy(old)| old != material) || shown.map(|shown| &shown.0) != mesh {
            let (mesh, material) = (mesh.cloned(), material.clone());
            commands.entity(entity).queue_silenced(move |entity: EntityWorldMut| dress(entity, mesh, material));
        }
    }
    if is_assembling.0 || all.iter().any(|(_, instances, ..)| instances.has_parts()) {
        commands.run_system_cached(parts::assemble);
    }
}

fn dress(mut entity: EntityWorldMut, mesh: Option<Handle<Mesh>>, material: Option<AnyMaterial>) {
    if let Some(Proxy(Some(old))) = entity.get().cloned()
        && material.as_ref().is_none_or(|new| new.kind.id != old.kind.id)
    {
        (old.kind.remove)(&mut entity);
    }
    if let Some(material) = &material {
        (material.kind.insert)(&mut entity, material.handle.clone());
    }
    match mesh {
        // A batch would merge their item with others.
        Some(mesh) => entity.insert((Mesh3d(mesh), NoAutomaticBatching)),
        None => entity.remove::<(Mesh3d, NoAutomaticBatching)>(),
    };
    entity.insert(Proxy(material));
}

pub(super) fn detach(
    removed: On<Remove, ClInstances>,
    proxies: Query<Has<CulledOnDevice>, (With<Proxy>, EvenDisabled)>,
    mut commands: Commands,
) {
    if let Ok(is_culled_on_device) = proxies.get(removed.entity) {
        let mut entity = commands.entity(removed.entity);
        entity.queue_silenced(|entity: EntityWorldMut| dress(entity, None, None));
        entity.queue_silenced(parts::dismantle).try_remove::<Proxy>();
        if is_culled_on_device {
            entity.try_remove::<(NoFrustumCulling, CulledOnDevice)>();
        }
    }
}

/// Keeps the `Aabb` of one instance, as Bevy would if it culled the entity itself.
pub(super) fn fit_bounds(
    stale: Query<
        (Entity, &Mesh3d),
        (
            Or<(With<Proxy>, With<Part>)>,
            Without<NoAutoAabb>,
            Or<(Without<Aabb>, Changed<Mesh3d>, AssetChanged<Mesh3d>)>,
        ),
    >,
    meshes: Res<Assets<Mesh>>,
    mut commands: Commands,
) {
    for (entity, mesh) in &stale {
        match meshes.get(mesh).and_then(MeshAabb::compute_aabb) {
            Some(bounds) => commands.entity(entity).try_insert(bounds),
            None => commands.entity(entity).try_remove::<Aabb>(),
        };
    }
}

/// The game's ranges, while Bevy decides which entities are in range.
#[derive(Resource, Default)]
pub(super) struct LiftedRanges(Vec<(Entity, VisibilityRange)>);

/// Its margins are ones that no game sets.
const EVERYWHERE: VisibilityRange =
    VisibilityRange { start_margin: f32::MIN..0.0, end_margin: f32::MAX..f32::INFINITY, use_aabb: false };

/// A range applies to each instance, on the device. Bevy would hide them all by the distance to their entity.
pub(super) fn lift_ranges(
    mut all: Query<(Entity, &mut VisibilityRange), With<ClInstances>>,
    mut lifted: ResMut<LiftedRanges>,
) {
    for (entity, mut range) in &mut all {
        let everywhere = VisibilityRange { use_aabb: range.use_aabb, ..EVERYWHERE };
        lifted.0.push((entity, std::mem::replace(range.bypass_change_detection(), everywhere)));
    }
}

/// A margin that the game has set meanwhile is kept.
pub(super) fn restore_ranges(mut all: Query<&mut VisibilityRange, EvenDisabled>, mut lifted: ResMut<LiftedRanges>) {
    for (entity, own) in lifted.0.drain(..) {
        let Ok(mut range) = all.get_mut(entity) else { continue };
        let range = range.bypass_change_detection();
        if range.start_margin == EVERYWHERE.start_margin {
            range.start_margin = own.start_margin;
        }
        if range.end_margin == EVERYWHERE.end_margin {
            range.end_margin = own.end_margin;
        }
    }
}
