//! Makes the entity of a [`ClInstances`] one of Bevy's mesh entities.

use bevy::{
    camera::{
        primitives::{Aabb, MeshAabb},
        visibility::{NoAutoAabb, NoFrustumCulling},
    },
    prelude::*,
    render::batching::NoAutomaticBatching,
};

use super::component::{AnyMaterial, ClInstances};
use crate::disabling::EvenDisabled;

/// The material that the entity was last given.
#[derive(Component, Clone)]
pub(super) struct Proxy(AnyMaterial);

pub(super) fn attach(all: Query<(Entity, &ClInstances, Option<&Proxy>, Option<&Mesh3d>)>, mut commands: Commands) {
    for (entity, ClInstances { mesh, material, .. }, proxy, shown) in &all {
        // Change detection would miss what happened while the entity was disabled.
        if proxy.zip(shown).is_some_and(|(Proxy(old), shown)| old.handle == material.handle && shown.0 == *mesh) {
            continue;
        }
        let mut entity = commands.entity(entity);
        if let Some(Proxy(old)) = proxy.filter(|Proxy(old)| old.handle.type_id() != material.handle.type_id()) {
            (old.remove)(&mut entity);
        }
        (material.insert)(&mut entity, material.handle.clone());
        // Only the device knows where the instances are, and a batch would merge their item with others.
        entity.try_insert((Mesh3d(mesh.clone()), NoFrustumCulling, NoAutomaticBatching, Proxy(material.clone())));
    }
}

pub(super) fn detach(removed: On<Remove, ClInstances>, proxies: Query<&Proxy, EvenDisabled>, mut commands: Commands) {
    if let Ok(Proxy(material)) = proxies.get(removed.entity) {
        let mut entity = commands.entity(removed.entity);
        (material.remove)(&mut entity);
        entity.try_remove::<(Mesh3d, NoFrustumCulling, NoAutomaticBatching, Proxy)>();
    }
}

/// Keeps the `Aabb` of one instance, as Bevy would if it culled the entity itself.
pub(super) fn fit_bounds(
    stale: Query<
        (Entity, &Mesh3d),
        (With<Proxy>, Without<NoAutoAabb>, Or<(Without<Aabb>, Changed<Mesh3d>, AssetChanged<Mesh3d>)>),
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
