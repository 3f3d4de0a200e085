//! Gives each shared mesh its bounds, since Bevy would cull and sort it by the positions that its buffer has replaced.

use bevy::{
    camera::{primitives::Aabb, visibility::NoAutoAabb},
    math::bounding::Aabb3d,
    platform::collections::HashMap,
    prelude::*,
    render::{Extract, mesh::RenderMesh, render_asset::RenderAssets},
};

use super::{
    assets::Fits,
    shared::{ClShared, SharedAsset},
};
use crate::disabling::EvenDisabled;

/// Bounds that every view meets, and whose radius is still finite.
pub(super) const EVERYWHERE: Aabb3d = Aabb3d { min: Vec3A::splat(-1e12), max: Vec3A::splat(1e12) };

/// Each mesh that shows a buffer, with its bounds.
fn shared_meshes<'a>(
    shares: &'a Query<(Entity, &ClShared)>,
    fits: &'a Fits,
) -> impl Iterator<Item = (AssetId<Mesh>, Aabb3d)> + 'a {
    shares.iter().filter_map(|(entity, shared)| match (&shared.asset, fits.of(entity)) {
        (SharedAsset::Mesh(handle), Some(Ok(()))) => Some((handle.id(), shared.mesh_bounds())),
        _ => None,
    })
}

pub(super) fn fit_bounds(
    shares: Query<(Entity, &ClShared)>,
    fits: Res<Fits>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut users: Query<(AnyOf<(&mut Mesh3d, &Mesh2d)>, Option<&mut Aabb>, Has<NoAutoAabb>), EvenDisabled>,
) {
    let mut changed = HashMap::new();
    for (id, bounds) in shared_meshes(&shares, &fits) {
        // Untracked, because Bevy cannot upload a mesh again once its vertices have left the main world.
        if let Some(mesh) = meshes.get_mut_untracked(id)
            && mesh.final_aabb != Some(bounds)
        {
            mesh.final_aabb = Some(bounds);
            changed.insert(id, Aabb::from(bounds));
        }
    }
    if changed.is_empty() {
        return;
    }
    for ((mesh_3d, mesh_2d), bounds, has_own_bounds) in &mut users {
        let mesh = mesh_3d.as_deref().map(|mesh| mesh.id()).or(mesh_2d.map(|mesh| mesh.id()));
        let Some(new) = mesh.and_then(|mesh| changed.get(&mesh)) else { continue };
        // An entity that has no bounds yet gets them from its mesh.
        if let Some(mut bounds) = bounds.filter(|_| !has_own_bounds) {
            *bounds = *new;
        }
        // The renderer keeps an entity's place in the order until this changes.
        if let Some(mut mesh) = mesh_3d {
            mesh.set_changed();
        }
    }
}

/// The middle of each shared mesh's bounds, in the render world.
#[derive(Resource, Default)]
pub(super) struct Middles(Vec<(AssetId<Mesh>, Vec3)>);

pub(super) fn extract_middles(
    shares: Extract<Query<(Entity, &ClShared)>>,
    fits: Extract<Res<Fits>>,
    mut middles: ResMut<Middles>,
) {
    middles.0.clear();
    middles.0.extend(shared_meshes(&shares, &fits).map(|(id, bounds)| (id, Aabb::from(bounds).center.into())));
}

/// The renderer sorts blended meshes by their middle, which it otherwise finds only when it uploads one. An upload may
/// come in any frame, and with other bounds, so this follows the uploads.
pub(super) fn set_middles(middles: Res<Middles>, mut meshes: ResMut<RenderAssets<RenderMesh>>) {
    for &(id, middle) in &middles.0 {
        if let Some(mesh) = meshes.get_mut(id) {
            mesh.aabb_center = middle;
        }
    }
}
