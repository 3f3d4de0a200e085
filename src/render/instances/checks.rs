//! What instances need of the renderer, and what their entity cannot have.

use bevy::{
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    pbr::{
        Lightmap,
        wireframe::{Mesh3dWireframe, WireframeMaterial, WireframeTopology},
    },
    prelude::*,
    render::renderer::RenderAdapter,
};
use wgpu::DownlevelFlags;

use super::{component::ClInstances, levels::check_margins};
use crate::{
    driver::{Result, fail},
    render::bridge::ClSharing,
};

/// `group` is the size of the compute shaders' workgroups.
pub(super) fn check_renderer(world: &World, group: u32) -> Result<()> {
    let Some(adapter) = world.get_resource::<RenderAdapter>() else { return Ok(()) };
    let needed = DownlevelFlags::COMPUTE_SHADERS | DownlevelFlags::INDIRECT_EXECUTION | DownlevelFlags::VERTEX_STORAGE;
    let missing = needed - adapter.get_downlevel_capabilities().flags;
    let has_storage = world.get_resource::<ClSharing>().is_none_or(|sharing| {
        let limits = sharing.renderer.limits();
        limits.max_storage_buffers_per_shader_stage >= 4 && limits.max_compute_invocations_per_workgroup >= group
    });
    if missing.is_empty() && has_storage {
        return Ok(());
    }
    Err(fail!(
        Unsupported,
        "it needs compute shaders, indirect draws and storage buffers in vertex shaders, which this {} renderer does \
         not all have; use another back end, or `ClParticles`",
        adapter.get_info().backend
    ))
}

pub(super) fn check_settings(instances: &ClInstances) -> Result<()> {
    let meshes = instances.shapes.iter().filter(|shape| shape.mesh().is_some()).count();
    match &instances.material {
        Some(material) if material.kind.has_vertex_shader => {
            let name = &material.kind.name;
            return Err(fail!(Invalid, "`{name}` has a vertex shader; instances need a material that has none"));
        }
        None if meshes > 0 => {
            return Err(fail!(Invalid, "a mesh needs a material; call `set_material`, or use `with_model_level`"));
        }
        _ => {}
    }
    if instances.poses.is_some() && meshes == instances.shapes.len() {
        return Err(fail!(Invalid, "a mesh has no clips for its poses; use `ClInstances::model`"));
    }
    check_margins(&instances.margins)
}

/// Refuses the components with which instances would not look as entities do.
pub(super) fn check_components(world: &World, entity: Entity) -> Result<()> {
    let wireframe = world.get::<Mesh3dWireframe>(entity).zip(world.get_resource::<Assets<WireframeMaterial>>());
    let wireframe = wireframe.and_then(|(wireframe, all)| all.get(&wireframe.0));
    let refused = if world.get::<SkinnedMesh>(entity).is_some() {
        return Err(fail!(Unsupported, "instances cannot have a `SkinnedMesh`; use `ClInstances::model`"));
    } else if world.get::<MeshMorphWeights>(entity).is_some() {
        "`MeshMorphWeights`"
    } else if world.get::<Lightmap>(entity).is_some() {
        "a `Lightmap`"
    } else if wireframe.is_some_and(|lines| lines.line_width > 1.0) {
        "a `WireframeLineWidth` above 1"
    } else if wireframe.is_some_and(|lines| lines.topology == WireframeTopology::Quads) {
        "`WireframeTopology::Quads`"
    } else {
        return Ok(());
    };
    Err(fail!(Unsupported, "instances cannot have {refused}; take it off their entity, or spawn ordinary entities"))
}

/// Whether the entity's fragment shader may ask for the mesh's matrices. Bevy's own does so to scale a thickness.
pub(super) fn may_read_matrices(world: &World, entity: Entity) -> bool {
    let Some(handle) = world.get::<MeshMaterial3d<StandardMaterial>>(entity) else { return true };
    let standard = world.get_resource::<Assets<StandardMaterial>>().and_then(|all| all.get(handle));
    standard.is_some_and(|material| material.thickness != 0.0)
}
