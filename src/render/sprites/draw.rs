//! Takes over the item that Bevy queues for the entity's `Sprite`, so that it draws the packed ones.

use bevy::{
    core_pipeline::core_2d::Transparent2d,
    ecs::system::{SystemParamItem, lifetimeless::SRes},
    prelude::*,
    render::{
        Extract,
        render_asset::RenderAssets,
        render_phase::{
            DrawFunctions, PhaseItem, RenderCommand, RenderCommandResult, SetItemPipeline, TrackedRenderPass,
            ViewSortedRenderPhases,
        },
        render_resource::{binding_types::*, *},
        renderer::RenderDevice,
        sync_world::{MainEntityHashMap, RenderEntity},
        texture::GpuImage,
    },
};
use bevy_sprite_render::SetSpriteViewBindGroup;

use super::{
    component::ClSprites,
    pack::{HEADER_BYTES, Packed, Vertices},
};
use crate::driver::lock;

const LABEL: &str = "OpenCL sprites";
/// Bevy's shader tells a square's corner by these.
const SQUARE: [u32; 6] = [2, 0, 1, 1, 3, 2];

/// One entity's sprites.
struct Batch {
    entity: Entity,
    /// None while there is nothing to draw. Bevy's own draw of the entity is held back all the same.
    vertices: Option<Vertices>,
    image: Option<BindGroup>,
}

#[derive(Resource, Default)]
pub(super) struct Batches {
    all: MainEntityHashMap<Batch>,
    square: Option<Buffer>,
}

pub(super) fn any_batches(batches: Res<Batches>) -> bool {
    !batches.all.is_empty()
}

pub(super) fn extract_batches(
    entities: Extract<Query<(Entity, RenderEntity), With<ClSprites>>>,
    packed: Extract<Res<Packed>>,
    mut batches: ResMut<Batches>,
) {
    let mut packed = std::mem::take(&mut *lock(&packed.0));
    batches.all.clear();
    for (main, entity) in &entities {
        batches.all.insert(main.into(), Batch { entity, vertices: packed.remove(&main), image: None });
    }
}

pub(super) fn take_over_items(
    (device, cache, images): (Res<RenderDevice>, Res<PipelineCache>, Res<RenderAssets<GpuImage>>),
    functions: Res<DrawFunctions<Transparent2d>>,
    mut phases: ResMut<ViewSortedRenderPhases<Transparent2d>>,
    mut batches: ResMut<Batches>,
) {
    let square =
        BufferInitDescriptor { label: Some(LABEL), contents: bytemuck::bytes_of(&SQUARE), usage: BufferUsages::INDEX };
    batches.square.get_or_insert_with(|| device.create_buffer_with_data(&square));
    // It has the entries of Bevy's own, which is private.
    let entries = (texture_2d(TextureSampleType::Float { filterable: true }), sampler(SamplerBindingType::Filtering));
    let layout =
        BindGroupLayoutDescriptor::new(LABEL, &BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, entries));
    let (layout, draw_function) = (cache.get_bind_group_layout(&layout), functions.read().id::<DrawSprites>());

    for (&main, batch) in &mut batches.all {
        if let Some(image) = batch.vertices.as_ref().and_then(|vertices| images.get(vertices.image)) {
            let entries = BindGroupEntries::sequential((&image.texture_view, &image.sampler));
            batch.image = Some(device.create_bind_group(LABEL, &layout, &entries));
        }
        for item in phases.values_mut().filter_map(|phase| phase.items.get_mut(&(batch.entity, main))) {
            // With no index, Bevy leaves it out of its own batches.
            (item.draw_function, item.extracted_index, item.batch_range) = (draw_function, usize::MAX, 0..1);
        }
    }
}

pub(super) type DrawSprites = (SetItemPipeline, SetSpriteViewBindGroup<0>, DrawBatch);

pub(super) struct DrawBatch;

impl<P: PhaseItem> RenderCommand<P> for DrawBatch {
    type Param = SRes<Batches>;
    type ViewQuery = ();
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        _: (),
        _: Option<()>,
        batches: SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let Batches { all, square } = batches.into_inner();
        let (Some(Batch { vertices: Some(Vertices { buffer, len, .. }), image: Some(image), .. }), Some(square)) =
            (all.get(&item.main_entity()), square)
        else {
            return RenderCommandResult::Skip;
        };
        pass.set_bind_group(1, image, &[]);
        pass.set_index_buffer(square.slice(..), IndexFormat::Uint32);
        pass.set_vertex_buffer(0, buffer.slice(HEADER_BYTES as u64..));
        if buffer.usage().contains(BufferUsages::INDIRECT) {
            pass.draw_indexed_indirect(buffer, 0);
        } else {
            pass.draw_indexed(0..SQUARE.len() as u32, 0, 0..*len);
        }
        RenderCommandResult::Success
    }
}
