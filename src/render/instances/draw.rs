//! The render commands that draw a crowd.

use bevy::{
    ecs::system::{
        SystemParamItem,
        lifetimeless::{Read, SRes},
    },
    pbr::{
        MATERIAL_BIND_GROUP_INDEX, SetMaterialBindGroup, SetMeshViewBindGroup, SetMeshViewBindingArrayBindGroup,
        SetPrepassViewBindGroup, SetPrepassViewEmptyBindGroup, wireframe::SetWireframe3dThinImmediates,
    },
    render::{
        render_phase::{CachedRenderPipelinePhaseItem, RenderCommand, RenderCommandResult, TrackedRenderPass},
        render_resource::PipelineCache,
        view::ExtractedView,
    },
};

use super::{
    cull::Culling,
    pipelines::{MESH_GROUP, Pipelines},
};

/// For the main passes.
pub(super) type DrawLit = (
    SetInstancePipeline,
    SetMeshViewBindGroup<0>,
    SetMeshViewBindingArrayBindGroup<1>,
    SetMaterialBindGroup<MATERIAL_BIND_GROUP_INDEX>,
    DrawInstances,
);

/// For the prepasses, the deferred pass and shadows.
pub(super) type DrawPrepass = (
    SetInstancePipeline,
    SetPrepassViewBindGroup<0>,
    SetPrepassViewEmptyBindGroup<1>,
    SetMaterialBindGroup<MATERIAL_BIND_GROUP_INDEX>,
    DrawInstances,
);

pub(super) type DrawWireframe = (
    SetInstancePipeline,
    SetMeshViewBindGroup<0>,
    SetMeshViewBindingArrayBindGroup<1>,
    SetWireframe3dThinImmediates,
    DrawInstances,
);

pub(super) struct SetInstancePipeline;

impl<P: CachedRenderPipelinePhaseItem> RenderCommand<P> for SetInstancePipeline {
    type Param = (SRes<Culling>, SRes<Pipelines>, SRes<PipelineCache>);
    type ViewQuery = Read<ExtractedView>;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: &'w ExtractedView,
        _: Option<()>,
        (culling, pipelines, cache): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let call = culling.calls.get(&(view.retained_view_entity, item.main_entity()));
        let pipeline = call.and_then(|call| *pipelines.draws.get(&(item.cached_pipeline(), call.variant))?);
        let Some(pipeline) = pipeline.and_then(|id| cache.into_inner().get_render_pipeline(id)) else {
            return RenderCommandResult::Skip;
        };
        pass.set_render_pipeline(pipeline);
        RenderCommandResult::Success
    }
}

pub(super) struct DrawInstances;

impl<P: CachedRenderPipelinePhaseItem> RenderCommand<P> for DrawInstances {
    type Param = SRes<Culling>;
    type ViewQuery = Read<ExtractedView>;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: &'w ExtractedView,
        _: Option<()>,
        culling: SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let call = culling.into_inner().calls.get(&(view.retained_view_entity, item.main_entity()));
        let Some(call) = call else { return RenderCommandResult::Skip };
        pass.set_bind_group(MESH_GROUP, &call.bindings, &[]);
        pass.set_vertex_buffer(0, call.vertices.slice(..));
        pass.set_vertex_buffer(1, call.visible.0.slice(call.visible.1..));
        let (draws, offset) = &call.draw;
        match &call.indices {
            Some((indices, format)) => {
                pass.set_index_buffer(indices.slice(..), *format);
                pass.draw_indexed_indirect(draws, *offset);
            }
            None => pass.draw_indirect(draws, *offset),
        }
        RenderCommandResult::Success
    }
}
