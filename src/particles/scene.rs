//! Finds which camera sees which particles, and has them prepared.

use bevy::{
    camera::visibility::RenderLayers,
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        system::SystemParam,
    },
    image::ImageSampler,
    prelude::*,
};

use super::{
    ClBlend, ClParticles,
    billboards::Billboards,
    draw::{Draw, Draws, Shape},
    field::Fields,
    pipeline::check_texture,
    points::Points,
};
use crate::{
    compute::{ClContext, Reporter, Stop, Storage},
    driver::{ClError, fail},
    share::{ClSharing, Outbox, extent},
};

/// One entity's particles, and the cameras that see them.
pub(super) struct Cloud<'a> {
    pub entity: Entity,
    pub particles: &'a ClParticles,
    pub fields: Fields,
    pub transform: &'a GlobalTransform,
    pub views: Vec<View>,
}

#[derive(Clone, Copy)]
pub(super) struct View {
    pub camera: Entity,
    pub view_from_model: Mat4,
    pub clip_from_view: Mat4,
    pub size: UVec2,
}

impl Cloud<'_> {
    pub fn draw(&self, view: &View, shape: Shape) -> Draw {
        let (entity, blend, center) = (self.entity, self.particles.blend, self.transform.translation());
        Draw { camera: view.camera, entity, center, blend, shape }
    }
}

/// What preparing particles can use.
pub(super) struct Stage<'a> {
    pub context: &'a mut ClContext,
    pub sharing: &'a mut ClSharing,
    pub outbox: &'a mut Outbox,
    pub draws: &'a mut Vec<Draw>,
    /// Why some entities are not drawn.
    pub stopped: EntityHashMap<Stop>,
}

#[derive(Default)]
pub(super) struct State {
    link: Option<u64>,
    billboards: Billboards,
    points: Points,
    reported: EntityHashMap<ClError>,
}

#[derive(SystemParam)]
pub(super) struct Scene<'w, 's> {
    particles: Query<
        'w,
        's,
        (
            Entity,
            &'static ClParticles,
            &'static GlobalTransform,
            &'static InheritedVisibility,
            Option<&'static RenderLayers>,
        ),
    >,
    cameras: Query<
        'w,
        's,
        (Entity, &'static Camera, &'static GlobalTransform, Option<&'static RenderLayers>),
        Or<(With<Camera2d>, With<Camera3d>)>,
    >,
    storage: Storage<'w, 's>,
    images: Res<'w, Assets<Image>>,
}

impl Scene<'_, '_> {
    fn views(&self, transform: &GlobalTransform, layers: Option<&RenderLayers>) -> Vec<View> {
        let view = |(camera, lens, place, seen): (Entity, &Camera, &GlobalTransform, Option<&RenderLayers>)| {
            let sees = lens.is_active && seen.unwrap_or_default().intersects(layers.unwrap_or_default());
            let size = lens.physical_viewport_size().filter(|size| sees && size.min_element() > 0)?;
            let view_from_model = (place.affine().inverse() * transform.affine()).into();
            Some(View { camera, view_from_model, clip_from_view: lens.clip_from_view(), size })
        };
        self.cameras.iter().filter_map(view).collect()
    }

    fn fields(&self, particles: &ClParticles) -> Result<Fields, Stop> {
        if particles.are_points && particles.blend == ClBlend::Alpha {
            return Err(fail!(Invalid, "points are additive or opaque; use billboards for `ClBlend::Alpha`").into());
        }
        if let Some(image) = particles.texture.as_ref().and_then(|texture| self.images.get(texture)) {
            check_texture(&image.texture_descriptor, image.texture_view_descriptor.as_ref())?;
            if matches!(&image.sampler, ImageSampler::Descriptor(sampler) if sampler.compare.is_some()) {
                return Err(fail!(Invalid, "a texture's sampler has to filter, not compare").into());
            }
        }
        Fields::find(&self.storage, particles)
    }
}

pub(super) fn prepare_particles(
    scene: Scene,
    context: Option<ResMut<ClContext>>,
    sharing: Option<ResMut<ClSharing>>,
    mut outbox: ResMut<Outbox>,
    mut draws: ResMut<Draws>,
    mut state: Local<State>,
    mut reporter: Reporter,
) {
    let _span = tracing::debug_span!("OpenCL particles").entered();
    draws.0.clear();
    let link = sharing.as_ref().map(|sharing| sharing.id);
    if state.link != link {
        *state = State { link, ..default() };
    }
    let (Some(mut context), Some(mut sharing)) = (context, sharing) else { return };
    let mut stage = Stage {
        context: context.bypass_change_detection(),
        sharing: sharing.bypass_change_detection(),
        outbox: &mut outbox,
        draws: &mut draws.0,
        stopped: default(),
    };

    let (mut billboards, mut points) = (Vec::new(), Vec::new());
    for (entity, particles, transform, visibility, layers) in &scene.particles {
        match scene.fields(particles) {
            Err(stop) => drop(stage.stopped.insert(entity, stop)),
            Ok(fields) => {
                let views = if visibility.get() { scene.views(transform, layers) } else { Vec::new() };
                if fields.capacity > 0 && !views.is_empty() {
                    let list = if particles.are_points { &mut points } else { &mut billboards };
                    list.push(Cloud { entity, particles, fields, transform, views });
                }
            }
        }
    }
    state.billboards.prepare(&mut stage, &billboards);
    state.points.prepare(&mut stage, &points);

    // Waiting, as for another try at a build, does not end a failure.
    state.reported.retain(|entity, _| stage.stopped.contains_key(entity));
    for (entity, stop) in stage.stopped {
        if let Stop::Fail(error) = stop.about(format_args!("`ClParticles` on {entity}"))
            && state.reported.insert(entity, error.clone()).as_ref() != Some(&error)
        {
            reporter.report(entity, error);
        }
    }
}

pub(super) fn note_drawn(draws: Res<Draws>, mut particles: Query<(Entity, &mut ClParticles)>) {
    let drawn: EntityHashSet = draws.0.iter().map(|draw| draw.entity).collect();
    for (entity, mut particles) in &mut particles {
        particles.bypass_change_detection().is_drawn = drawn.contains(&entity);
    }
}

impl Stage<'_> {
    /// A texture that parcels are copied into.
    pub fn texture(&self, size: UVec2, format: wgpu::TextureFormat) -> Result<wgpu::TextureView, ClError> {
        let description = wgpu::TextureDescriptor {
            label: Some("OpenCL particles"),
            size: extent(size.extend(1)),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
        };
        self.sharing.create(|renderer| renderer.create_texture(&description).create_view(&default()))
    }
}
