//! Each `ClParticles` is a pass that checks its fields and finds its cameras. One more pass follows them,
//! and runs the kernels for all together.

use std::sync::{Arc, Mutex};

use bevy::{ecs::entity::EntityHashSet, prelude::*};

use super::{
    billboards::Billboards,
    canvas::{CanvasLayout, Part, bcl_canvas},
    checks::{check_image, check_settings},
    cloud::{Cloud, Output},
    component::{ClBlend, ClParticles, ParticleForm},
    draw::{Draw, Draws},
    fields::Fields,
    kernels,
    outline::Outlines,
    points::Points,
    visibility::{ActiveCamera, Cameras},
};
use crate::{
    algorithms::Sorter,
    disabling::EvenDisabled,
    driver::{Buffer, ClError, Program, Result, lock},
    pass::{ClPass, Prepare, Readiness, Record, Uses},
    render::{
        bridge::{ClShared, ClSharing, Outbox},
        interpolation::{Blended, Blender},
    },
    schedule::{self, Stage},
};

/// This frame's cameras and particles.
#[derive(Resource, Default)]
pub(super) struct Scene {
    cameras: Vec<ActiveCamera>,
    clouds: Mutex<Vec<Cloud>>,
    draws: Mutex<Vec<Draw>>,
}

/// The programs of a [`ClParticles`].
#[derive(Default)]
pub struct Programs {
    program: Option<Program>,
    sorter: Option<Arc<Mutex<Sorter>>>,
    blender: Blender,
}

fn about(entity: Entity) -> impl Fn(ClError) -> ClError {
    move |error| error.about(format_args!("`ClParticles` on {entity}"))
}

impl ClPass for ClParticles {
    type State = Programs;

    fn uses(&self, uses: &mut Uses) {
        let fields = [self.positions, self.colors, self.sizes, self.rotations, self.velocities, self.frames];
        for field in fields.into_iter().chain([self.interpolation.teleports, self.count.map(Into::into)]).flatten() {
            uses.read(field);
        }
        if self.kind == ParticleForm::Canvas {
            uses.write_own();
        }
    }

    fn prepare(&self, programs: &mut Programs, cx: &mut Prepare) -> Result<Readiness> {
        self.build(programs, cx).map_err(about(cx.entity()))
    }

    fn record(&self, programs: &mut Programs, cx: &mut Record) -> Result<()> {
        self.add_to_scene(programs, cx).map_err(about(cx.entity()))
    }
}

impl ClParticles {
    fn build(&self, programs: &mut Programs, cx: &mut Prepare) -> Result<Readiness> {
        check_settings(self)?;
        let fields = Fields::find(cx.slots, self)?;
        programs.program = kernels::build(cx, self.kind.is_points())?;
        let is_sorted = self.depth_sort && self.blend == ClBlend::Alpha;
        let new_sorter = || Arc::new(Mutex::new(Sorter::new(cx.context())));
        programs.sorter = is_sorted.then(|| programs.sorter.take().unwrap_or_else(new_sorter));
        let sorts = programs.sorter.as_ref().map_or(Ok(Readiness::Ready), |sorter| lock(sorter).prepare(cx))?;
        let (Some(program), Readiness::Ready) = (&programs.program, programs.blender.prepare(self, cx)?) else {
            return Ok(Readiness::Pending);
        };
        let (device, mut all) = (cx.context().device(), vec![sorts]);
        // Particles that are drawn already wait for a new pipeline within the frame, and do not blink.
        if device.is_builtin() && !self.is_drawn {
            all.push(kernels::prepare(self, &fields, is_sorted, program, device)?);
            if let Some((readiness, Blended { positions, .. })) = programs.blender.prepare_pipelines(self, cx)? {
                all.extend([
                    readiness,
                    kernels::prepare(self, &Fields { positions, ..fields }, is_sorted, program, device)?,
                ]);
            }
        }
        Ok(if all.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready })
    }

    fn add_to_scene(&self, programs: &mut Programs, cx: &Record) -> Result<()> {
        let (world, entity) = (cx.world(), cx.entity());
        if let Some(image) = self.texture.as_ref().and_then(|texture| world.resource::<Assets<Image>>().get(texture)) {
            check_image(image)?;
        }
        let (Some(&transform), Some(program)) = (world.get::<GlobalTransform>(entity), &programs.program) else {
            return Ok(());
        };
        let scene = world.resource::<Scene>();
        let mut views: Vec<_> =
            scene.cameras.iter().filter_map(|camera| camera.look_at(world, world.entity(entity))).collect();
        let (mut fields, canvas) = (Fields::find(cx.slots, self)?, self.find_canvas(cx));
        // A canvas is seen by the cameras that kernels have splatted for.
        views.retain(|view| canvas.as_ref().map_or(fields.capacity > 0, |(_, layout)| layout.start_of(view).is_some()));
        if !views.is_empty() {
            if let Some(Blended { positions, .. }) = programs.blender.blend(self, cx)? {
                fields.positions = positions;
            }
            let (particles, program, sorter) = (self.clone(), program.clone(), programs.sorter.clone());
            let outline = world.resource::<Outlines>().of(self, world.resource());
            let cloud = Cloud { entity, particles, fields, transform, views, program, outline, sorter, canvas };
            lock(&scene.clouds).push(cloud);
        }
        Ok(())
    }

    /// None until the buffer is as its layout says. One that has failed has had its own report.
    fn find_canvas(&self, cx: &Record) -> Option<(Buffer<bcl_canvas>, CanvasLayout)> {
        let layout = cx.world().get::<CanvasLayout>(cx.entity()).filter(|_| self.kind == ParticleForm::Canvas)?;
        let buffer = cx.buffer(cx.entity()).ok().filter(|buffer| buffer.len() == layout.len)?;
        Some((buffer, layout.clone()))
    }
}

/// The pass that turns the scene's particles into textures and draws.
#[derive(Resource, Default)]
pub(super) struct PackParticles;

#[derive(Default)]
pub(super) struct Packers {
    /// The [`ClSharing::id`] that the rest belongs to.
    link: Option<u64>,
    billboards: Billboards,
    points: Points,
}

impl ClPass for PackParticles {
    type State = Packers;

    fn uses(&self, _: &mut Uses) {}

    fn prepare(&self, _: &mut Packers, _: &mut Prepare) -> Result<Readiness> {
        Ok(Readiness::Ready)
    }

    fn record(&self, packers: &mut Packers, cx: &mut Record) -> Result<()> {
        let (world, scene) = (cx.world(), cx.world().resource::<Scene>());
        let (points, billboards): (Vec<_>, Vec<_>) =
            lock(&scene.clouds).drain(..).partition(|cloud| cloud.particles.kind.is_points());
        let Some(sharing) = world.get_resource::<ClSharing>() else { return Ok(()) };
        if packers.link != Some(sharing.id) {
            *packers = Packers { link: Some(sharing.id), ..default() };
        }
        let (outbox, draws) = (world.resource::<Outbox>(), &mut *lock(&scene.draws));
        let mut output = Output { sharing, outbox, draws, failures: Vec::new() };
        packers.billboards.prepare(&mut output, &billboards);
        packers.points.prepare(&mut output, &points);
        cx.outputs.blamed.extend(output.failures.into_iter().map(|(entity, error)| (entity, about(entity)(error))));
        Ok(())
    }
}

pub(super) fn prepare_particles(
    world: &mut World,
    cameras: &mut QueryState<(Entity, &Camera, &GlobalTransform), Cameras>,
    particles: &mut QueryState<(Entity, &mut ClParticles), EvenDisabled>,
    canvases: &mut QueryState<(Entity, &mut CanvasLayout), EvenDisabled>,
    shares: &mut QueryState<&ClShared, (Changed<ClShared>, EvenDisabled)>,
) {
    let _span = tracing::debug_span!("OpenCL particles").entered();
    let cameras = cameras.iter(world).filter_map(|(entity, camera, place)| ActiveCamera::new(entity, camera, place));
    *world.resource_mut::<Scene>() = Scene { cameras: cameras.collect(), ..default() };
    world.resource_scope(|world, mut outlines: Mut<Outlines>| {
        outlines.forget_changed(world.resource());
        outlines.shared.extend(shares.iter(world).filter_map(ClShared::image_id));
    });
    schedule::run_stage(world, Stage::Particles, None);

    let draws = std::mem::take(&mut *lock(&world.resource::<Scene>().draws));
    let drawn: EntityHashSet = draws.iter().map(|draw| draw.entity).collect();
    for (entity, mut particles) in particles.iter_mut(world) {
        particles.bypass_change_detection().is_drawn = drawn.contains(&entity);
    }
    for (entity, mut layout) in canvases.iter_mut(world) {
        let is_drawn = |part: &Part| draws.iter().any(|draw| (draw.entity, draw.camera) == (entity, part.camera));
        layout.has_leftovers |= !layout.parts.iter().all(is_drawn);
    }
    world.resource_mut::<Draws>().0 = draws;
}
