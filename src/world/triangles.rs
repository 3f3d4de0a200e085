//! Meshes and height fields as lists of triangles.

use std::collections::BTreeMap;

use bevy::{asset::RenderAssetUsages, prelude::*};
use bevy_mesh::{Mesh, PrimitiveTopology};

use super::layout::MAX_COORDINATE;
use crate::driver::{Result, fail};

pub(super) type Triangle = [Vec3; 3];

/// Whether it has an area, and lies where numbers still work.
fn is_usable([a, b, c]: &Triangle) -> bool {
    [a, b, c].iter().all(|corner| corner.abs().cmplt(Vec3::splat(MAX_COORDINATE)).all())
        && (b - a).cross(c - a) != Vec3::ZERO
}

/// The triangles of a mesh, or if it `is_flat`, walls along its outline.
pub(super) fn of_mesh(mesh: &Mesh, is_flat: bool) -> Result<Vec<Triangle>> {
    if !mesh.asset_usage.contains(RenderAssetUsages::MAIN_WORLD) {
        return Err(fail!(Invalid, "its mesh is not kept in the main world; add `MAIN_WORLD` to its `asset_usage`"));
    }
    let Some(positions) = mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).ok().and_then(|values| values.as_float3())
    else {
        return Err(fail!(Invalid, "its mesh has no `ATTRIBUTE_POSITION` of three floats"));
    };
    // An index with no vertex, such as the one that restarts a strip, makes its triangles unusable.
    let vertex = |index: usize| positions.get(index).map_or(Vec3::NAN, |position| Vec3::from(*position));
    let corners: Vec<Vec3> = match mesh.try_indices() {
        Ok(indices) => indices.iter().map(vertex).collect(),
        Err(_) => (0..positions.len()).map(vertex).collect(),
    };
    let mut triangles: Vec<Triangle> = match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => corners.as_chunks().0.to_vec(),
        PrimitiveTopology::TriangleStrip => corners.array_windows().copied().collect(),
        PrimitiveTopology::LineList if is_flat => return Ok(walls(corners.as_chunks().0.iter().copied())),
        PrimitiveTopology::LineStrip if is_flat => return Ok(walls(corners.array_windows().copied())),
        other => return Err(fail!(Invalid, "its mesh is a `{other:?}`; use one of triangles")),
    };
    triangles.retain(is_usable);
    Ok(if is_flat { walls(outline(&triangles)) } else { triangles })
}

/// The edges that only one triangle has.
fn outline(triangles: &[Triangle]) -> impl Iterator<Item = [Vec3; 2]> {
    let mut edges = BTreeMap::new();
    for &[a, b, c] in triangles {
        for edge in [[a, b], [b, c], [c, a]] {
            // Adding zero makes -0 into 0.
            let mut key = edge.map(|end| (end.xy() + 0.0).to_array().map(f32::to_bits));
            key.sort_unstable();
            edges.entry(key).or_insert((edge, 0)).1 += 1;
        }
    }
    edges.into_values().filter(|(_, count)| *count == 1).map(|(edge, _)| edge)
}

/// Queries meet them where `z` is 0, so their height only has to keep the triangles from being slivers.
fn walls(edges: impl Iterator<Item = [Vec3; 2]>) -> Vec<Triangle> {
    let wall = |[a, b]: [Vec3; 2]| {
        let height = a.xy().distance(b.xy());
        [
            [a.with_z(-height), b.with_z(-height), b.with_z(height)],
            [a.with_z(-height), b.with_z(height), a.with_z(height)],
        ]
    };
    edges.flat_map(wall).filter(is_usable).collect()
}

pub(super) fn of_heights(size: Vec2, columns: usize, heights: &[f32]) -> Result<Vec<Triangle>> {
    let (len, rows) = (heights.len(), heights.len() / columns.max(1));
    if columns < 2 || rows < 2 || rows * columns != len {
        return Err(fail!(Invalid, "it has {len} heights in {columns} columns; give whole rows, and at least 2 by 2"));
    }
    let point = |column: usize, row: usize| {
        let place = size * (vec2(column as f32 / (columns - 1) as f32, row as f32 / (rows - 1) as f32) - 0.5);
        vec3(place.x, heights[row * columns + column], place.y)
    };
    let mut triangles = Vec::with_capacity(2 * len);
    for row in 1..rows {
        for column in 1..columns {
            // The diagonal is that of Bevy's `Plane3d`.
            let (right, left) = (point(column, row - 1), point(column - 1, row));
            triangles.extend([[point(column, row), right, left], [point(column - 1, row - 1), left, right]]);
        }
    }
    triangles.retain(is_usable);
    Ok(triangles)
}
