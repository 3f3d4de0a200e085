//! Checks a shared mesh against its buffer, or gives it the sizes of its buffers.

use std::collections::HashMap;

use bevy::{
    asset::{AssetMut, RenderAssetUsages},
    math::bounding::Aabb3d,
    mesh::{Indices, PrimitiveTopology, VertexAttributeValues},
    prelude::*,
    render::{MainWorld, mesh::RenderMesh, render_asset::RenderAssets},
};

use crate::driver::{Result, fail};

/// Bevy has no empty meshes, so one has room for a triangle at least.
pub(super) const LEAST_INDICES: usize = 3;

/// The vertex count and stride of each shared mesh whose vertices have left the main world, once the render
/// world has told them.
#[derive(Resource, Default)]
pub(super) struct RenderMeshSizes(pub HashMap<AssetId<Mesh>, Option<[u64; 2]>>);

pub(super) fn measure_render_meshes(mut main: ResMut<MainWorld>, meshes: Res<RenderAssets<RenderMesh>>) {
    for (id, size) in &mut main.resource_mut::<RenderMeshSizes>().0 {
        *size = meshes.get(*id).map(|mesh| [mesh.vertex_count.into(), mesh.layout.0.layout().array_stride]);
    }
}

fn describe_layout(mesh: &Mesh) -> String {
    mesh.try_attributes().map_or(String::new(), |attributes| {
        let names: Vec<_> = attributes.map(|(attribute, _)| (attribute.name, attribute.format)).collect();
        format!(", laid out as {names:?}")
    })
}

/// A mesh with indices of its own is left as it is, because they depend on its vertex count.
pub(super) fn check(mesh: &Mesh, [count, stride]: [u64; 2], bytes: u64) -> Result<()> {
    if stride.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) && bytes == count * stride {
        return Ok(());
    }
    Err(fail!(
        Invalid,
        "the buffer has {bytes} bytes, but the mesh has {count} vertices of {stride} bytes{}; \
         make them agree, at a multiple of 4 bytes a vertex",
        describe_layout(mesh)
    ))
}

/// Unlike a triangle or a line, a point that repeats a vertex is still drawn. So a list of points ends in a vertex that
/// is nowhere, for the indices beyond its count.
pub(super) fn has_hidden_vertex(mesh: &Mesh) -> bool {
    mesh.primitive_topology() == PrimitiveTopology::PointList
}

/// Gives `mesh` room for `bytes` of vertices, and for `indices`, or else one for each vertex. Returns whether that
/// changed it.
pub(super) fn resize(
    mut mesh: AssetMut<Mesh>,
    bytes: u64,
    indices: Option<usize>,
    bounds: Aabb3d,
    limits: &wgpu::Limits,
) -> Result<bool> {
    if mesh.try_attributes().is_err() {
        return Err(fail!(Invalid, "the mesh has left the main world; keep it there with `RenderAssetUsages::all()`"));
    }
    // Even if it does not fit yet.
    if mesh.asset_usage != RenderAssetUsages::all() {
        mesh.asset_usage = RenderAssetUsages::all();
    }
    let stride = mesh.get_vertex_size();
    if mesh.count_vertices() == 0 || stride == 0 {
        return Err(fail!(Invalid, "the mesh is empty; give it one vertex that has all the attributes"));
    }
    if !stride.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) || !bytes.is_multiple_of(stride) {
        return Err(fail!(
            Invalid,
            "the buffer has {bytes} bytes, but the mesh has vertices of {stride} bytes{}; \
             make it hold whole vertices, at a multiple of 4 bytes a vertex",
            describe_layout(&mesh)
        ));
    }
    let vertices = (bytes / stride) as usize;
    let indices = indices.unwrap_or(vertices).max(LEAST_INDICES);
    let hidden = usize::from(has_hidden_vertex(&mesh));
    let vertex_bytes = bytes.saturating_add(hidden as u64 * stride);
    let (most, limit) = (vertex_bytes.max(4 * indices as u64 + 4), limits.max_buffer_size.min(u32::MAX.into()));
    if most > limit {
        return Err(fail!(OutOfMemory, "{most} bytes are more than the renderer's limit of {limit} for a buffer"));
    }

    let (vertices, bounds) = ((vertices + hidden).max(1), Some(bounds));
    let has_room = matches!(mesh.indices(), Some(Indices::U32(all)) if all.len() == indices);
    if has_room && (mesh.count_vertices(), mesh.final_aabb) == (vertices, bounds) {
        return Ok(false);
    }
    // This repeats the first vertex, whatever its attributes are.
    mesh.insert_indices(Indices::U32(vec![0; vertices]));
    mesh.duplicate_vertices();
    if hidden > 0
        && let Some(VertexAttributeValues::Float32x3(positions)) = mesh.attribute_mut(Mesh::ATTRIBUTE_POSITION)
    {
        positions[vertices - 1] = [f32::NAN; 3];
    }
    mesh.insert_indices(Indices::U32(vec![0; indices]));
    mesh.final_aabb = bounds;
    Ok(true)
}
