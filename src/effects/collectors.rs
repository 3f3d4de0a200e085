//! The jobs that turn kernels' events into births. Events are emptied after each tick and each frame, so an emitter has
//! one job for ticks and one for frames.

use bevy::{camera::visibility::RenderLayers, prelude::*};
use bevy_opencl::{driver::Scalar, prelude::*};

use super::{
    Result,
    clock::Output,
    emitter::ClEmitter,
    invalid,
    passes::FIRST_ORDER,
    pool::Key,
    pools::ClEffects,
    sources::{Place, place_of},
};

/// So many births from an emitter's events have room in their own frame, before any has been seen.
const EXPECTED_BIRTHS: u32 = 1 << 14;

pub(super) struct Collector {
    pub key: Key,
    positions: ClField,
    /// None if the positions are wrong.
    jobs: Option<Jobs>,
}

#[derive(Clone, Copy)]
struct Jobs {
    frame_kernel: Entity,
    tick_kernel: Entity,
    tick_pipeline: Entity,
}

/// The size of an event, and which of its floats are x, y and z. One that it lacks is -1.
fn find_lanes(world: &World, positions: ClField) -> Result<(u32, IVec4)> {
    let entity = positions.source().entity();
    let Some(element) = world.get::<ClEvents>(entity).map(ClEvents::element) else {
        return Err(invalid(format!("{entity} has no `ClEvents`; give such an entity, or `ClMessages::events`")));
    };
    if world.get::<ClPassOf>(entity).is_some() {
        return Err(invalid(format!("the `ClEvents` {entity} is emptied within a pipeline; remove its `ClPassOf`")));
    }
    let (value, offset) = positions.within(element)?;
    let x = (offset / size_of::<f32>()) as i32;
    let lanes = match value.numbers().filter(|_| (offset | element.size()).is_multiple_of(size_of::<f32>())) {
        Some((Scalar::F32, 2)) if positions.is_on_ground() => IVec3::new(x, -1, x + 1),
        Some((Scalar::F32, 2)) => IVec3::new(x, x + 1, -1),
        Some((Scalar::F32, 3 | 4)) => IVec3::new(x, x + 1, x + 2),
        _ => {
            return Err(invalid(format!(
                "`{value}` is no position; name a `Vec2`, `Vec3` or `Vec4` with `ClField::of`"
            )));
        }
    };
    Ok((element.size() as u32, lanes.extend(0)))
}

pub(super) fn start(world: &mut World, entity: Entity) {
    // The events may come with a later command. If they do not, the frame's end reports that.
    let positions = world.get::<ClEmitter>(entity).and_then(|emitter| emitter.events);
    if positions.is_none_or(|positions| find_lanes(world, positions).is_err()) {
        return;
    }
    world.try_resource_scope(|world, mut effects: Mut<ClEffects>| effects.update_collector(world, entity, true, false));
}

pub(super) fn stop(world: &mut World, entity: Entity) {
    world.try_resource_scope(|world, mut effects: Mut<ClEffects>| effects.remove_collector(world, entity));
}

impl ClEffects {
    fn remove_collector(&mut self, world: &mut World, entity: Entity) {
        if let Some(jobs) = self.collectors.remove(&entity).and_then(|collector| collector.jobs) {
            _ = world.try_despawn(jobs.frame_kernel);
            _ = world.try_despawn(jobs.tick_pipeline);
        }
    }

    fn spawn_jobs(&mut self, world: &mut World, key: &Key, positions: ClField) -> Result<Jobs> {
        let ((size, lanes), events) = (find_lanes(world, positions)?, positions.source().entity());
        let kernel = ClKernel::new(self.programs(world).sow, "sow_events").arg("events", events);
        let pool = self.pool(world, key);
        let kernel = pool.target(world).bind(kernel).arg("size", size).arg("lanes", lanes);
        let (order, name, dispatch) = (ClOrder(FIRST_ORDER - 1), pool.name.clone(), ClDispatch::over(events));
        let tick_pipeline = world.spawn((ClPipeline::fixed(), order, name.clone())).id();
        Ok(Jobs {
            tick_kernel: world.spawn((kernel.clone(), dispatch.clone(), ClPassOf(tick_pipeline), name.clone())).id(),
            // Unlike a regular run, a request is not skipped while it is being built.
            frame_kernel: world.spawn((kernel, dispatch.on_request(), order, name)).id(),
            tick_pipeline,
        })
    }

    /// Makes the jobs of an emitter fit it. Returns the one for frames, if that has to be requested.
    pub(super) fn update_collector(
        &mut self,
        world: &mut World,
        entity: Entity,
        is_enabled: bool,
        is_hidden: bool,
    ) -> Option<Entity> {
        let emitter = world.get::<ClEmitter>(entity).cloned();
        let Some((positions, emitter)) = emitter.and_then(|emitter| Some((emitter.events?, emitter))) else {
            self.remove_collector(world, entity);
            return None;
        };
        let key = (emitter.effect.id(), world.get::<RenderLayers>(entity).cloned().unwrap_or_default());
        let is_outdated = |known: &Collector| {
            let is_fixed = known.jobs.is_none() && find_lanes(world, positions).is_ok();
            known.key != key || known.positions != positions || is_fixed
        };
        if self.collectors.get(&entity).is_none_or(is_outdated) {
            self.remove_collector(world, entity);
            let jobs = self.spawn_jobs(world, &key, positions);
            let jobs = jobs.map_err(|error| self.failures.push((entity, error.about("`ClEmitter::on_events`")))).ok();
            self.collectors.insert(entity, Collector { key: key.clone(), positions, jobs });
        }
        let (jobs, Output::PerEvent(count)) = (self.collectors[&entity].jobs?, emitter.timing.output) else {
            return None;
        };

        let place = place_of(world.entity(entity).get_components::<Place>().ok()?);
        let is_2d = self.pool(world, &key).loaded.as_ref().is_some_and(|loaded| loaded.effect.is_flat);
        let scale = (place.scale * emitter.scale).abs();
        let scale = if is_2d { scale.xy().max_element() } else { scale.max_element() };
        let flags = self.families.visit(entity, is_hidden);
        for kernel in [jobs.frame_kernel, jobs.tick_kernel] {
            let mut kernel = world.get_mut::<ClKernel>(kernel)?;
            kernel.set_arg("origin", place.translation.extend(0.0));
            kernel.set_arg("scale", scale);
            kernel.set_arg("tint", emitter.tint);
            kernel.set_arg("count", count);
            kernel.set_arg("flags", flags);
        }
        let has_events = world.get::<ClEvents>(positions.source().entity()).is_some();
        let is_on = is_enabled && has_events && emitter.clock.is_emitting(&emitter.timing) && emitter.check().is_ok();
        let mut pipeline = world.get_mut::<ClPipeline>(jobs.tick_pipeline)?;
        if pipeline.is_paused() == is_on {
            pipeline.set_paused(!is_on);
        }
        if is_on {
            self.pool(world, &key).feed.demand.add(1, EXPECTED_BIRTHS);
        }
        is_on.then_some(jobs.frame_kernel)
    }
}
