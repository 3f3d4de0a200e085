//! Gives each shared mesh its bounds, since Bevy would cull it by the positions that its buffer has replaced.

use bevy::{
    camera::{primitives::Aabb, visibility::NoAutoAabb},
    math::bounding::Aabb3d,
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    assets::Fits,
    shared::{ClShared, SharedAsset},
};
use crate::disabling::EvenDisabled;

/// Bounds that every view meets, and whose radius is still finite.
pub(super) const EVERYWHERE: Aabb3d = Aabb3d { min: Vec3A::splat(-1e12), max: Vec3A::splat(1e12) };

pub(super) fn fit_bounds(
    shares: Query<(Entity, &ClShared)>,
    fits: Res<Fits>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut users: Query<(AnyOf<(&Mesh3d, &Mesh2d)>, &mut Aabb), (Without<NoAutoAabb>, EvenDisabled)>,
) {
    let mut changed = HashMap::new();
    for (entity, shared) in &shares {
        // Untracked, because Bevy cannot upload a mesh again once its vertices have left the main world.
        if let SharedAsset::Mesh(handle) = &shared.asset
            && matches!(fits.of(entity), Some(Ok(())))
            && let Some(mesh) = meshes.get_mut_untracked(handle)
            && mesh.final_aabb != Some(shared.mesh_bounds())
        {
            mesh.final_aabb = Some(shared.mesh_bounds());
            changed.insert(handle.id(), Aabb::from(shared.mesh_bounds()));
        }
    }
    if changed.is_empty() {
        return;
    }
    // An entity that has no bounds yet gets them from its mesh.
    for ((mesh_3d, mesh_2d), mut bounds) in &mut users {
        if let Some(mesh) = mesh_3d.map(|mesh| mesh.id()).or(mesh_2d.map(|mesh| mesh.id()))
            && let Some(new) = changed.get(&mesh)
        {
            *bounds = *new;
        }
    }
}
