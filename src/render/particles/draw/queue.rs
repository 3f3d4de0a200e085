//! Decides how each entity is drawn for each camera, and adds it to that camera's transparent phase.

use bevy::{
    camera::CompositingSpace,
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{Transparent3d, TransparentSortingInfo3d},
    },
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        system::SystemParam,
    },
    math::FloatOrd,
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_asset::RenderAssets,
        render_phase::{DrawFunctions, PhaseItemExtraIndex, ViewSortedRenderPhases},
        render_resource::*,
        renderer::{RenderAdapter, RenderDevice, RenderQueue},
        sync_world::MainEntity,
        texture::GpuImage,
        view::ExtractedView,
    },
};
use smallvec::{SmallVec, smallvec};

use super::{
    super::checks::check_texture,
    bindings::{BindGroups, Resources},
    commands::{self, Call, Calls, Polygon, Vertices},
    depth::DepthRequests,
    item::{Draw, ExtractedDraws, Flags, Geometry, Quads},
    pipeline::{Key, Pipelines, Shaders, ViewInputs},
    splat::{self, Buffers, Splat, Splats},
};

/// A camera in the render world.
struct View<'a> {
    entity: Entity,
    extracted: &'a ExtractedView,
    camera: &'a ExtractedCamera,
    samples: u32,
    /// Whether particles write its depth, which they do only after it has been copied.
    has_opaque_particles: bool,
}

/// One draw, with what has been decided for it.
struct Plan<'a> {
    draw: &'a Draw,
    key: Key,
    resources: Resources,
    uniform: u32,
}

#[derive(SystemParam)]
pub(super) struct Planner<'w, 's> {
    device: Res<'w, RenderDevice>,
    adapter: Res<'w, RenderAdapter>,
    images: Res<'w, RenderAssets<GpuImage>>,
    cache: Res<'w, PipelineCache>,
    shaders: Res<'w, Shaders>,
    pipelines: ResMut<'w, Pipelines>,
    bind_groups: ResMut<'w, BindGroups>,
    depths: DepthRequests<'w, 's>,
    #[cfg(feature = "pbr")]
    meshes: super::pbr::MeshViews<'w>,
}

impl Planner<'_, '_> {
    /// None while a texture is missing.
    fn plan<'a>(&mut self, draw: &'a Draw, view: &View, is_3d: bool, uniform: u32) -> Option<Plan<'a>> {
        let (mut flags, mut resources) = (draw.flags, Resources::default());
        match &draw.shape {
            Geometry::Points(texels) => resources.texels = Some(texels.clone()),
            Geometry::Quads(Quads { positions, attributes, texture, seem_small, suit_octagons, .. }) => {
                (resources.positions, resources.attributes) = (Some(positions.clone()), attributes.clone());
                if let Some(texture) = texture {
                    let image = self.images.get(*texture)?;
                    check_texture(&image.texture_descriptor, image.texture_view_descriptor.as_ref()).ok()?;
                    resources.picture = Some(((*image.texture_view).clone(), (*image.sampler).clone()));
                }
                // A triangle round a square has twice its pixels, and MSAA smooths only the edges of real triangles.
                let is_square = texture.is_some() && (view.samples > 1 || !seem_small);
                flags.set(Flags::SQUARES, is_square || flags.contains(Flags::RIBBONS));
                flags.set(Flags::OCTAGONS, is_square && *suit_octagons);
            }
        }
        resources.scene_depth = flags.contains(Flags::SOFT).then(|| self.depths.request(view.entity)).flatten();
        flags.set(Flags::SOFT, resources.scene_depth.is_some());
        flags.set(Flags::SRGB_OUTPUT, view.camera.compositing_space == Some(CompositingSpace::Srgb));
        flags.set(Flags::OKLAB_OUTPUT, view.camera.compositing_space == Some(CompositingSpace::Oklab));
        let mesh_key = cfg_select! {
            feature = "pbr" => self.meshes.key(view.extracted, flags),
            _ => None,
        };
        let mesh_key = mesh_key.filter(|_| is_3d);
        flags = if mesh_key.is_some() { flags | Flags::SCENE } else { flags - Flags::LIT };
        let key = Key { flags, format: view.extracted.target_format, samples: view.samples, mesh_key };
        Some(Plan { draw, key, resources, uniform })
    }

    fn call(&mut self, plan: &Plan, flags: Flags, vertices: Vertices) -> Option<Call> {
        let inputs = || {
            #[cfg(feature = "pbr")]
            if let Some(inputs) = plan.key.mesh_key.and_then(|key| self.meshes.inputs(key, &self.shaders)) {
                return inputs;
            }
            ViewInputs::plain(&self.shaders.plain)
        };
        let pipeline = self.pipelines.render(&self.cache, Key { flags, ..plan.key }, inputs);
        let bind_group = self.bind_groups.get(flags, &plan.resources, &self.device, &self.cache)?;
        Some(Call { pipeline, bind_group, uniform: plan.uniform, vertices })
    }

    /// The call that gives everything to the rasteriser.
    fn rasterise(&mut self, plan: &Plan) -> Option<Call> {
        let Geometry::Quads(Quads { counted, .. }) = &plan.draw.shape else {
            return self.call(plan, plan.key.flags, Vertices::Triangles(1));
        };
        // Without indirect draws, the dead are drawn with no size.
        let has_indirect = self.adapter.get_downlevel_capabilities().flags.contains(DownlevelFlags::INDIRECT_EXECUTION);
        let polygon = if plan.key.flags.contains(Flags::OCTAGONS) { Polygon::OCTAGON } else { Polygon::SQUARE };
        let vertices = match (counted.clone().filter(|_| has_indirect), plan.key.flags.contains(Flags::SQUARES)) {
            (Some((draws, at)), true) => Vertices::CountedPolygons(draws, at + polygon.draw_offset),
            (Some((draws, at)), false) => Vertices::CountedTriangles(draws, at),
            (None, true) => Vertices::Polygons(polygon, plan.draw.uniform.capacity),
            (None, false) => Vertices::Triangles(plan.draw.uniform.capacity),
        };
        self.call(plan, plan.key.flags, vertices)
    }

    /// The compute pass for small billboards and the calls that follow it, where that gives the same picture
    /// sooner, and once their pipelines are compiled.
    fn splat(&mut self, plan: &Plan, view: &View, old: Option<Buffers>) -> Option<(Splat, SmallVec<[Call; 1]>)> {
        let (flags, capacity) = (plan.key.flags - Flags::SQUARES - Flags::OCTAGONS, plan.draw.uniform.capacity);
        let pixels = view.camera.physical_viewport_size?.element_product();
        let has_one_depth = view.samples == 1 && !view.has_opaque_particles;
        if !has_one_depth || !splat::suits(plan.draw, flags, pixels, &self.adapter, &self.device) {
            return None;
        }
        let pipeline = self.pipelines.splat(&self.cache, flags | Flags::SPLAT, &self.shaders);
        let scene_depth = Some(self.depths.request(view.entity)?);
        let buffers = Buffers::new(old, pixels, capacity, &self.device);
        let (sums, list) = (Some((*buffers.sums).clone()), Some((*buffers.list).clone()));
        let plan = Plan { resources: Resources { scene_depth, sums, list, ..plan.resources.clone() }, ..*plan };
        let large = Vertices::CountedPolygons(buffers.list.clone(), 0);
        let calls: SmallVec<_> = smallvec![
            self.call(&plan, flags | Flags::LISTED | Flags::SQUARES, large)?,
            self.call(&plan, Flags::SUMS | Flags::ADDITIVE, Vertices::Triangles(1))?,
        ];
        let is_compiled = self.cache.get_compute_pipeline(pipeline).is_some()
            && calls.iter().all(|call: &Call| self.cache.get_render_pipeline(call.pipeline).is_some());
        let bind_group = self.bind_groups.get(flags | Flags::SPLAT, &plan.resources, &self.device, &self.cache)?;
        is_compiled.then_some((Splat { buffers, pipeline, bind_group, uniform: plan.uniform, capacity }, calls))
    }
}

#[derive(SystemParam)]
pub(super) struct Phases<'w> {
    flat: ResMut<'w, ViewSortedRenderPhases<Transparent2d>>,
    deep: ResMut<'w, ViewSortedRenderPhases<Transparent3d>>,
    flat_functions: Res<'w, DrawFunctions<Transparent2d>>,
    deep_functions: Res<'w, DrawFunctions<Transparent3d>>,
}

impl Phases<'_> {
    fn add(&mut self, view: &ExtractedView, entity: (Entity, MainEntity), plan: &Plan, first: &Call) {
        // Opaque particles go first, so that all else in the phase is tested against their depth.
        let bias = if plan.key.flags.contains(Flags::OPAQUE) { -1e30 } else { 0.0 };
        let (center, pipeline) = (plan.draw.sort_point, first.pipeline);
        if let Some(phase) = self.deep.get_mut(&view.retained_view_entity) {
            let functions = self.deep_functions.read();
            let draw_function = match plan.key.mesh_key {
                #[cfg(feature = "pbr")]
                Some(_) => functions.id::<commands::DrawInScene>(),
                _ => functions.id::<commands::DrawPlain>(),
            };
            phase.add_transient(Transparent3d {
                sorting_info: TransparentSortingInfo3d::Sorted { mesh_center: center, depth_bias: bias },
                distance: 0.0,
                pipeline,
                entity,
                draw_function,
                batch_range: 0..1,
                extra_index: PhaseItemExtraIndex::None,
                indexed: false,
            });
        } else if let Some(phase) = self.flat.get_mut(&view.retained_view_entity) {
            phase.add_transient(Transparent2d {
                sort_key: FloatOrd(center.z + bias),
                entity,
                pipeline,
                draw_function: self.flat_functions.read().id::<commands::DrawPlain>(),
                batch_range: 0..1,
                extracted_index: usize::MAX,
                extra_index: PhaseItemExtraIndex::None,
                indexed: false,
            });
        }
    }
}

pub(super) fn queue_particles(
    draws: Res<ExtractedDraws>,
    views: Query<(Entity, &ExtractedView, &ExtractedCamera, &Msaa)>,
    queue: Res<RenderQueue>,
    mut planner: Planner,
    mut phases: Phases,
    mut calls: ResMut<Calls>,
    mut splats: ResMut<Splats>,
) {
    let all = || draws.0.iter().map(|(_, draw)| draw);
    let uniforms = planner.bind_groups.begin(all().map(|draw| &draw.uniform), &planner.device, &queue);
    let opaque: EntityHashSet = all().filter(|it| it.flags.contains(Flags::OPAQUE)).map(|it| it.camera).collect();
    let views = EntityHashMap::from_iter(views.iter().map(|(entity, extracted, camera, msaa)| {
        let main = extracted.retained_view_entity.main_entity.id();
        let has_opaque_particles = opaque.contains(&main);
        (main, View { entity, extracted, camera, samples: msaa.samples(), has_opaque_particles })
    }));
    let mut old_splats = std::mem::take(&mut splats.0);
    calls.0.clear();

    for ((entity, draw), uniform) in draws.0.iter().zip(uniforms) {
        let Some(view) = views.get(&draw.camera) else { continue };
        let is_3d = phases.deep.contains_key(&view.extracted.retained_view_entity);
        let Some(plan) = planner.plan(draw, view, is_3d, uniform) else { continue };
        let key = (view.entity, entity.0);
        let own_calls = match planner.splat(&plan, view, old_splats.remove(&key).map(|splat| splat.buffers)) {
            Some((splat, own_calls)) => {
                splats.0.insert(key, splat);
                own_calls
            }
            None => planner.rasterise(&plan).into_iter().collect(),
        };
        if let Some(first) = own_calls.first() {
            phases.add(view.extracted, *entity, &plan, first);
            calls.0.insert(key, own_calls);
        }
    }
    planner.bind_groups.end();
    planner.depths.end();
}
