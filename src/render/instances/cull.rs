//! Culls each level of detail for each view that draws it. OpenCL cannot, because the views of shadows are
//! known only in the render world.

use std::sync::{Arc, Weak};

use bevy::{
    ecs::system::SystemParam,
    pbr::{PreparedMaterial, RenderMaterialInstances},
    platform::collections::{HashMap, HashSet},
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
    crowd::{Crowd, Crowds, LevelId, Queued},
    pack::{GROUP, Instances},
    parts::Rig,
    pipelines::{Pipelines, VIEWS, Variant},
    records::Records,
    sort::{Sort, Sorter},
    views::{Frusta, View, Views},
};

/// The arguments of an indirect draw, with indices or without. The second is the number of instances.
type Draw = [u32; 5];

/// The buffers of one dispatch, which culls one level for up to [`VIEWS`] views.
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

/// The crowds of one level, which share its lists, and the views that draw any of them.
#[derive(Default)]
struct Level {
    entities: Vec<MainEntity>,
    views: Vec<View>,
}

/// What draws one crowd in any view.
struct Drawable<'a> {
    entity: MainEntity,
    crowd: &'a Crowd,
    bindings: BindGroup,
    vertices: Buffer,
    indices: Option<(Buffer, IndexFormat)>,
    draw: Draw,
    is_sorted: bool,
}

/// All that draws one crowd in one view.
pub(super) struct Call {
    pub variant: Variant,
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
    records: MainEntityHashMap<Records>,
    batches: HashMap<LevelId, Vec<Batch>>,
    rigs: Vec<(Weak<Rig>, Buffer)>,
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
    let drawn: HashSet<_> = crowds.0.values().filter(|it| it.instances.is_some()).map(|it| it.level).collect();
    culling.records.retain(|entity, _| crowds.0.get(entity).is_some_and(|crowd| crowd.instances.is_some()));
    culling.batches.retain(|level, _| drawn.contains(level));
    culling.rigs.retain(|(rig, _)| rig.strong_count() > 0);
    if queued.0.is_empty() {
        return;
    }
    let (all, mut levels) = (views.by_id(), HashMap::<LevelId, Level>::new());
    for item in &queued.0 {
        let level = levels.entry(crowds.0[&item.entity].level).or_default();
        if !level.entities.contains(&item.entity) {
            level.entities.push(item.entity);
        }
        // All phases of a view share one list.
        if level.views.iter().all(|view| view.id != item.view) {
            level.views.extend(all.get(&item.view));
        }
    }
    for Level { entities, mut views } in levels.into_values() {
        // Only the lists of cameras are sorted, so they come first.
        views.sort_by_key(|view| view.is_shadow);
        let drawables = entities.into_iter().filter_map(|it| culling.drawable(&renderer, it, &crowds.0[&it]));
        let drawables = Vec::from_iter(drawables);
        culling.add_level(&renderer, &drawables, &views);
    }
}

impl Culling {
    /// None unless the crowd, its mesh and its material are ready.
    fn drawable<'a>(&mut self, renderer: &Renderer, entity: MainEntity, crowd: &'a Crowd) -> Option<Drawable<'a>> {
        let (instances, vertices) = (crowd.instances.as_ref()?, renderer.slabs.mesh_vertex_slice(&crowd.mesh)?);
        let mesh = renderer.meshes.get(crowd.mesh)?;
        let (draw, indices) = match mesh.buffer_info {
            RenderMeshBufferInfo::Indexed { count, index_format } => {
                let indices = renderer.slabs.mesh_index_slice(&crowd.mesh)?;
                ([count, 0, indices.range.start, vertices.range.start, 0], Some((indices.buffer.clone(), index_format)))
            }
            RenderMeshBufferInfo::NonIndexed => ([mesh.vertex_count, 0, vertices.range.start, 0, 0], None),
        };
        let material = renderer.materials.get(renderer.bound.instances.get(&entity)?.asset_id)?;
        let rig = crowd.skin.as_ref().map(|skin| self.buffer_of(&renderer.device, &skin.rig));
        let range_index = renderer.ranges.lod_index_for_entity(entity).map(u16::from);
        let (gpu, records) = ((&*renderer.device, &*renderer.queue), self.records.entry(entity).or_default());
        let (records, placement) = records.write(gpu, (crowd, instances), material.binding.slot, range_index)?;
        let (rows, pipelines) = (instances.buffer.as_entire_binding(), &renderer.pipelines);
        if instances.has_records {
            let entries = BindGroupEntries::sequential((records.clone(), rows.clone()));
            self.described.push((renderer.bind(&pipelines.records_layout, &entries), instances.len.div_ceil(GROUP)));
        }
        let bindings = match rig {
            Some(rig) => {
                let entries = BindGroupEntries::sequential((records, rows, placement, rig.as_entire_binding()));
                renderer.bind(&pipelines.posed_layout, &entries)
            }
            None => renderer.bind(&pipelines.draw_layout, &BindGroupEntries::sequential((records, rows, placement))),
        };
        // The other ways of blending give one picture in any order.
        let is_sorted = matches!(material.properties.alpha_mode, AlphaMode::Blend | AlphaMode::Premultiplied);
        Some(Drawable { entity, crowd, bindings, vertices: vertices.buffer.clone(), indices, draw, is_sorted })
    }

    fn buffer_of(&mut self, device: &RenderDevice, rig: &Arc<Rig>) -> Buffer {
        if let Some((_, buffer)) = self.rigs.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(rig)) {
            return buffer.clone();
        }
        let (label, contents, usage) = (Some("OpenCL clips"), bytemuck::cast_slice(&rig.0), BufferUsages::STORAGE);
        let buffer = device.create_buffer_with_data(&BufferInitDescriptor { label, contents, usage });
        self.rigs.push((Arc::downgrade(rig), buffer.clone()));
        buffer
    }

    /// Adds the dispatches and the calls of the crowds of one level.
    fn add_level(&mut self, renderer: &Renderer, drawables: &[Drawable], views: &[View]) {
        let Some(Drawable { crowd: crowd @ Crowd { instances: Some(instances), .. }, .. }) = drawables.first() else {
            return;
        };
        let draws = Vec::from_iter(drawables.iter().map(|drawable| [drawable.draw; VIEWS]));
        let is_sorted = drawables.iter().any(|drawable| drawable.is_sorted);
        let list_bytes = u64::from(instances.room()) * size_of::<u32>() as u64;
        let batches = self.batches.entry(crowd.level).or_default();
        let mut old = std::mem::take(batches).into_iter();
        for views in views.chunks(VIEWS) {
            let mut batch = Batch::new(old.next(), &renderer.device, draws.len(), list_bytes * views.len() as u64);
            let frusta = Frusta::new(crowd, instances.room(), views);
            renderer.queue.write_buffer(&batch.frusta, 0, bytemuck::bytes_of(&frusta));
            renderer.queue.write_buffer(&batch.draws, 0, bytemuck::cast_slice(&draws));
            let sorted_views = views.iter().filter(|view| is_sorted && !view.is_shadow).count() as u32;
            let sort = batch.sort(renderer, instances.len, sorted_views);
            let groups = instances.len.div_ceil(GROUP);
            self.dispatches.push(Dispatch { bindings: batch.bind(renderer, instances), groups, sort });
            for (index, drawable) in drawables.iter().enumerate() {
                for (place, view) in views.iter().enumerate() {
                    let call = Call {
                        variant: drawable.crowd.variant(view.is_shadow),
                        bindings: drawable.bindings.clone(),
                        vertices: drawable.vertices.clone(),
                        indices: drawable.indices.clone(),
                        visible: (batch.visible.clone(), place as u64 * list_bytes),
                        draw: (batch.draws.clone(), ((index * VIEWS + place) * size_of::<Draw>()) as u64),
                    };
                    self.calls.insert((view.id, drawable.entity), call);
                }
            }
            batches.push(batch);
        }
    }
}

impl Batch {
    /// One for the draws of so many meshes, with room for `bytes` of lists; `old` if that suits.
    fn new(old: Option<Self>, device: &RenderDevice, meshes: usize, bytes: u64) -> Self {
        let draw_bytes = (meshes * size_of::<[Draw; VIEWS]>()) as u64;
        let suits =
            |old: &Self| old.draws.size() == draw_bytes && (bytes..=bytes * VIEWS as u64).contains(&old.visible.size());
        let buffer = |size: u64, usage| {
            let label = Some("OpenCL instance culling");
            device.create_buffer(&BufferDescriptor { label, size, usage, mapped_at_creation: false })
        };
        old.filter(suits).unwrap_or_else(|| Self {
            frusta: buffer(size_of::<Frusta>() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST),
            draws: buffer(draw_bytes, BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_DST),
            visible: buffer(bytes, BufferUsages::STORAGE | BufferUsages::VERTEX),
            sorter: None,
        })
    }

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
