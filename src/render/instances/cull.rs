//! Culls each crowd for each view that draws it. OpenCL cannot, because the views of shadows are
//! known only in the render world.

use bevy::{
    ecs::system::SystemParam,
    pbr::{PreparedMaterial, RenderMaterialInstances},
    platform::collections::HashMap,
    prelude::*,
    render::{
        erased_render_asset::ErasedRenderAssets,
        mesh::{RenderMesh, RenderMeshBufferInfo, allocator::MeshAllocator},
        render_asset::RenderAssets,
        render_resource::*,
        renderer::{RenderContext, RenderDevice, RenderQueue},
        sync_world::{MainEntity, MainEntityHashMap},
        view::{RenderVisibilityRanges, RetainedViewEntity},
    },
};

use super::{
    crowd::{Crowd, Crowds, Queued},
    pack::{GROUP, Instances},
    pipelines::{Pipelines, VIEWS},
    records::Records,
    sort::{Sort, Sorter},
    views::{Frusta, View, Views},
};

/// The arguments of an indirect draw, with indices or without. The second is the number of instances.
type Draw = [u32; 5];

/// The buffers of one dispatch, which culls one crowd for up to [`VIEWS`] views.
struct Batch {
    frusta: Buffer,
    draws: Buffer,
    visible: Buffer,
    sorter: Option<Sorter>,
}

/// One frame's work on one batch.
struct Dispatch {
    bindings: BindGroup,
    groups: u32,
    sort: Option<Sort>,
}

/// What one crowd keeps between frames.
#[derive(Default)]
struct Buffers {
    records: Records,
    batches: Vec<Batch>,
}

/// All that draws one crowd in one view.
pub(super) struct Call {
    pub bindings: BindGroup,
    pub vertices: Buffer,
    pub indices: Option<(Buffer, IndexFormat)>,
    /// The indices of the instances in view, from an offset on.
    pub visible: (Buffer, u64),
    /// The draw's arguments, at an offset.
    pub draw: (Buffer, u64),
}

#[derive(Resource, Default)]
pub(super) struct Culling {
    buffers: MainEntityHashMap<Buffers>,
    dispatches: Vec<Dispatch>,
    /// The crowds whose instances get records this frame, each with its number of groups.
    described: Vec<(BindGroup, u32)>,
    pub calls: HashMap<(RetainedViewEntity, MainEntity), Call>,
}

#[derive(SystemParam)]
pub(super) struct Renderer<'w> {
    device: Res<'w, RenderDevice>,
    queue: Res<'w, RenderQueue>,
    cache: Res<'w, PipelineCache>,
    pipelines: Res<'w, Pipelines>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    slabs: Res<'w, MeshAllocator>,
    materials: Res<'w, ErasedRenderAssets<PreparedMaterial>>,
    /// The materials that Bevy binds, which the game may have put on the entities itself.
    bound: Res<'w, RenderMaterialInstances>,
    ranges: Res<'w, RenderVisibilityRanges>,
}

impl Renderer<'_> {
    fn bind(&self, layout: &BindGroupLayoutDescriptor, entries: &[BindGroupEntry]) -> BindGroup {
        self.device.create_bind_group("OpenCL instances", &self.cache.get_bind_group_layout(layout), entries)
    }
}

pub(super) fn prepare_culling(
    crowds: Res<Crowds>,
    queued: Res<Queued>,
    views: Views,
    renderer: Renderer,
    mut culling: ResMut<Culling>,
) {
    culling.dispatches.clear();
    culling.described.clear();
    culling.calls.clear();
    culling.buffers.retain(|entity, _| crowds.0.get(entity).is_some_and(|crowd| crowd.instances.is_some()));
    if queued.0.is_empty() {
        return;
    }
    let (all, mut seen_by) = (views.by_id(), MainEntityHashMap::<Vec<View>>::default());
    for item in &queued.0 {
        let views = seen_by.entry(item.entity).or_default();
        // All phases of a view share one list.
        if views.iter().all(|view| view.id != item.view) {
            views.extend(all.get(&item.view));
        }
    }
    for (entity, mut views) in seen_by {
        // Only the lists of cameras are sorted, so they come first.
        views.sort_by_key(|view| view.is_shadow);
        culling.add(&renderer, entity, &crowds.0[&entity], &views);
    }
}

impl Culling {
    /// Adds the dispatches and the calls of a crowd, unless it, its mesh or its material is not ready.
    fn add(&mut self, renderer: &Renderer, entity: MainEntity, crowd: &Crowd, views: &[View]) -> Option<()> {
        let (instances, vertices) = (crowd.instances.as_ref()?, renderer.slabs.mesh_vertex_slice(&crowd.mesh)?);
        let mesh = renderer.meshes.get(crowd.mesh)?;
        let (draw, indices) = match mesh.buffer_info {
            RenderMeshBufferInfo::Indexed { count, index_format } => {
                let indices = renderer.slabs.mesh_index_slice(&crowd.mesh)?;
                ([count, 0, indices.range.start, vertices.range.start, 0], Some((indices.buffer.clone(), index_format)))
            }
            RenderMeshBufferInfo::NonIndexed => ([mesh.vertex_count, 0, vertices.range.start, 0, 0], None),
        };
        let buffers = self.buffers.entry(entity).or_default();
        let material = renderer.materials.get(renderer.bound.instances.get(&entity)?.asset_id)?;
        let groups = instances.len.div_ceil(GROUP);
        let range_index = renderer.ranges.lod_index_for_entity(entity).map(u16::from);
        let gpu = (&*renderer.device, &*renderer.queue);
        let records = buffers.records.write(gpu, (crowd, instances), material.binding.slot, range_index)?;
        let entries = BindGroupEntries::sequential((records, instances.buffer.as_entire_binding()));
        let bindings = renderer.bind(&renderer.pipelines.draw_layout, &entries);
        if instances.has_records {
            self.described.push((renderer.bind(&renderer.pipelines.records_layout, &entries), groups));
        }
        // The other ways of blending give one picture in any order.
        let is_sorted = matches!(material.properties.alpha_mode, AlphaMode::Blend | AlphaMode::Premultiplied);

        let list_bytes = u64::from(instances.room()) * size_of::<u32>() as u64;
        buffers.batches.truncate(views.len().div_ceil(VIEWS));
        for (index, views) in views.chunks(VIEWS).enumerate() {
            let batch = buffers.batch(&renderer.device, index, list_bytes * views.len() as u64);
            let frusta = Frusta::new(crowd, instances.room(), views);
            renderer.queue.write_buffer(&batch.frusta, 0, bytemuck::bytes_of(&frusta));
            renderer.queue.write_buffer(&batch.draws, 0, bytemuck::bytes_of::<[Draw; VIEWS]>(&[draw; VIEWS]));
            let sorted_views = views.iter().filter(|view| is_sorted && !view.is_shadow).count() as u32;
            let sort = batch.sort(renderer, instances.len, sorted_views);
            self.dispatches.push(Dispatch { bindings: batch.bind(renderer, instances), groups, sort });
            for (place, view) in (0..).zip(views) {
                let call = Call {
                    bindings: bindings.clone(),
                    vertices: vertices.buffer.clone(),
                    indices: indices.clone(),
                    visible: (batch.visible.clone(), place * list_bytes),
                    draw: (batch.draws.clone(), place * size_of::<Draw>() as u64),
                };
                self.calls.insert((view.id, entity), call);
            }
        }
        Some(())
    }
}

impl Buffers {
    /// The batch at `index`, or the next new one, with room for `bytes` of lists.
    fn batch(&mut self, device: &RenderDevice, index: usize, bytes: u64) -> &mut Batch {
        let buffer = |size: u64, usage| {
            let label = Some("OpenCL instance culling");
            device.create_buffer(&BufferDescriptor { label, size, usage, mapped_at_creation: false })
        };
        let lists = || buffer(bytes, BufferUsages::STORAGE | BufferUsages::VERTEX);
        if index == self.batches.len() {
            let indirect = BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_DST;
            self.batches.push(Batch {
                frusta: buffer(size_of::<Frusta>() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST),
                draws: buffer(size_of::<[Draw; VIEWS]>() as u64, indirect),
                visible: lists(),
                sorter: None,
            });
        }
        let batch = &mut self.batches[index];
        if !(bytes..=bytes * VIEWS as u64).contains(&batch.visible.size()) {
            batch.visible = lists();
        }
        batch
    }
}

impl Batch {
    fn bind(&self, renderer: &Renderer, instances: &Instances) -> BindGroup {
        let entries = BindGroupEntries::sequential((
            self.frusta.as_entire_binding(),
            instances.buffer.as_entire_binding(),
            self.draws.as_entire_binding(),
            self.visible.as_entire_binding(),
        ));
        renderer.bind(&renderer.pipelines.cull_layout, &entries)
    }

    /// The sort of its first `views` lists, unless that is none.
    fn sort(&mut self, renderer: &Renderer, len: u32, views: u32) -> Option<Sort> {
        let old = self.sorter.take();
        if views == 0 {
            return None;
        }
        let layout = renderer.cache.get_bind_group_layout(&renderer.pipelines.sort_layout);
        Some(self.sorter.insert(Sorter::new(old, self.visible.size(), &renderer.device, &layout)).sort(len, views))
    }
}

/// Runs after the frame's instances have been delivered, and before any view is drawn. Until the
/// pipelines are compiled, the draws have no instances.
pub(super) fn cull_instances(
    culling: Res<Culling>,
    pipelines: Res<Pipelines>,
    cache: Res<PipelineCache>,
    mut context: RenderContext,
) {
    let Some(ids) = pipelines.compute.filter(|_| !culling.dispatches.is_empty()) else { return };
    let [Some(cull), Some(describe), Some(measure), Some(exchange)] = ids.map(|id| cache.get_compute_pipeline(id))
    else {
        return;
    };
    let description = ComputePassDescriptor { label: Some("OpenCL instance culling"), ..default() };
    let mut pass = context.command_encoder().begin_compute_pass(&description);
    for (bindings, groups) in &culling.described {
        pass.set_pipeline(describe);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(*groups, 1, 1);
    }
    for Dispatch { bindings, groups, sort } in &culling.dispatches {
        pass.set_pipeline(cull);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(*groups, 1, 1);
        if let Some(sort) = sort {
            sort.dispatch(&mut pass, [measure, exchange], *groups);
        }
    }
}
