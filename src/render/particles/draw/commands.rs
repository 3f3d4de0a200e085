//! The draw calls of a phase item.

use bevy::{
    ecs::{
        query::ROQueryItem,
        system::{
            SystemParamItem,
            lifetimeless::{Read, SRes},
        },
    },
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_phase::{PhaseItem, RenderCommand, RenderCommandResult, TrackedRenderPass},
        render_resource::*,
        renderer::RenderDevice,
        view::ViewUniformOffset,
    },
};
use smallvec::SmallVec;

use super::bindings::ViewBindGroup;

/// As in common.wgsl. An instance for each square would leave most of a GPU idle.
const SQUARES_PER_INSTANCE: u32 = 256;

pub(super) struct Call {
    pub pipeline: CachedRenderPipelineId,
    pub bind_group: BindGroup,
    pub uniform: u32,
    pub vertices: Vertices,
}

/// What each particle is drawn as, in the index buffer.
#[derive(Clone, Copy)]
pub(super) struct Polygon {
    first_index: u32,
    indices: u32,
    /// The byte of its draw, among those that billboards.cl writes.
    pub draw_offset: u64,
}

impl Polygon {
    pub const SQUARE: Self = Self { first_index: 0, indices: 6, draw_offset: 16 };
    pub const OCTAGON: Self = Self { first_index: 6 * SQUARES_PER_INSTANCE, indices: 18, draw_offset: 48 };
}

pub(super) enum Vertices {
    Triangles(u32),
    Polygons(Polygon, u32),
    /// As the arguments at this byte say.
    CountedTriangles(Buffer, u64),
    CountedPolygons(Buffer, u64),
}

/// By the render world's view and entity.
#[derive(Resource, Default)]
pub(super) struct Calls(pub HashMap<(Entity, Entity), SmallVec<[Call; 1]>>);

/// The indices of one instance of squares, and then of one of octagons.
#[derive(Resource)]
pub(super) struct SquareIndices(Buffer);

impl FromWorld for SquareIndices {
    fn from_world(world: &mut World) -> Self {
        let square = |index: u32| [0, 1, 2, 2, 1, 3].map(|corner| (4 * index + corner) as u16);
        // A square in the middle, and a triangle on each of its sides.
        let corners = [0, 2, 4, 4, 6, 0, 0, 1, 2, 2, 3, 4, 4, 5, 6, 6, 7, 0];
        let octagon = |index: u32| corners.map(|corner| (8 * index + corner) as u16);
        let all = 0..SQUARES_PER_INSTANCE;
        let indices = Vec::from_iter(all.clone().flat_map(square).chain(all.flat_map(octagon)));
        Self(world.resource::<RenderDevice>().create_buffer_with_data(&BufferInitDescriptor {
            label: Some("OpenCL particles' squares"),
            contents: bytemuck::cast_slice(&indices),
            usage: BufferUsages::INDEX,
        }))
    }
}

pub(super) type DrawPlain = (SetView, DrawParticles<1>);
#[cfg(feature = "pbr")]
pub(super) type DrawInScene =
    (bevy::pbr::SetMeshViewBindGroup<0>, bevy::pbr::SetMeshViewBindingArrayBindGroup<1>, DrawParticles<2>);

pub(super) struct SetView;

impl<P: PhaseItem> RenderCommand<P> for SetView {
    type Param = SRes<ViewBindGroup>;
    type ViewQuery = Read<ViewUniformOffset>;
    type ItemQuery = ();

    fn render<'w>(
        _: &P,
        view: ROQueryItem<'w, '_, Self::ViewQuery>,
        _: Option<()>,
        views: SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let Some(views) = views.into_inner().get() else { return RenderCommandResult::Skip };
        pass.set_bind_group(0, views, &[view.offset]);
        RenderCommandResult::Success
    }
}

/// `GROUP` is the particles' own bind group.
pub(super) struct DrawParticles<const GROUP: usize>;

impl<P: PhaseItem, const GROUP: usize> RenderCommand<P> for DrawParticles<GROUP> {
    type Param = (SRes<Calls>, SRes<SquareIndices>, SRes<PipelineCache>);
    type ViewQuery = Entity;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: Entity,
        _: Option<()>,
        (calls, indices, cache): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let (indices, cache) = (indices.into_inner().0.slice(..), cache.into_inner());
        pass.set_index_buffer(indices, IndexFormat::Uint16);
        for call in calls.into_inner().0.get(&(view, item.entity())).into_iter().flatten() {
            let Some(pipeline) = cache.get_render_pipeline(call.pipeline) else { return RenderCommandResult::Skip };
            pass.set_render_pipeline(pipeline);
            pass.set_bind_group(GROUP, &call.bind_group, &[call.uniform]);
            match &call.vertices {
                Vertices::Triangles(count) => pass.draw(0..3 * count, 0..1),
                Vertices::Polygons(Polygon { first_index, indices, .. }, count) => {
                    let end = first_index + indices * SQUARES_PER_INSTANCE.min(*count);
                    pass.draw_indexed(*first_index..end, 0, 0..count.div_ceil(SQUARES_PER_INSTANCE));
                }
                Vertices::CountedTriangles(draws, offset) => pass.draw_indirect(draws, *offset),
                Vertices::CountedPolygons(draws, offset) => pass.draw_indexed_indirect(draws, *offset),
            }
        }
        RenderCommandResult::Success
    }
}
