//! The graph, the log and the runner together, as a resource.

use std::collections::VecDeque;

use bevy::{ecs::world::DeferredWorld, prelude::*};

use super::{
    batch::Batch,
    changes::JobScans,
    failure::{Failures, named},
    graph::Graph,
    log::Log,
    runner::Runner,
};
use crate::{
    driver::ClError,
    memory::MemoryScan,
    pass::{ClReadback, Downloads, Finished, TimedLaunch},
};

pub(super) struct Scheduler {
    pub graph: Graph,
    pub log: Log,
    pub runner: Runner,
    pub batch: Batch,
    pub job_scans: JobScans,
    pub memory_scan: MemoryScan,
    /// Frames that have ended.
    pub frame: u64,
    /// The length and the time of the last tick.
    pub tick_time: Option<(f32, f64)>,
    pub downloads: Downloads,
    pub arrivals: Vec<Finished>,
    /// The timed launches of earlier frames.
    pub timed_frames: VecDeque<Vec<TimedLaunch>>,
    pub failures: Failures,
}

/// The scheduler as a resource. It is taken out while it works on the world.
#[derive(Resource)]
pub(crate) struct Shared(Option<Box<Scheduler>>);

impl FromWorld for Shared {
    fn from_world(world: &mut World) -> Self {
        Self(Some(Box::new(Scheduler {
            graph: default(),
            log: default(),
            runner: default(),
            batch: default(),
            job_scans: JobScans::new(world),
            memory_scan: MemoryScan::new(world),
            frame: 0,
            tick_time: None,
            downloads: default(),
            arrivals: default(),
            timed_frames: default(),
            failures: default(),
        })))
    }
}

impl Shared {
    pub(super) fn get(&mut self) -> Option<&mut Scheduler> {
        self.0.as_deref_mut()
    }
}

/// Tells a system which memory has commands that wait for a build.
#[cfg(feature = "render")]
#[derive(bevy::ecs::system::SystemParam)]
pub(crate) struct Backlog<'w> {
    shared: Res<'w, Shared>,
}

#[cfg(feature = "render")]
impl Backlog<'_> {
    pub fn awaits_write(&self, entity: Entity) -> bool {
        self.shared.0.as_ref().is_some_and(|scheduler| scheduler.log.awaits_write(entity))
    }
}

/// For observers. The scheduler's own work adds and removes no components, so they always find it.
pub(super) fn observe(mut world: DeferredWorld, work: impl FnOnce(&mut Scheduler, &mut DeferredWorld)) {
    if let Some(mut scheduler) = world.get_resource_mut::<Shared>().and_then(|mut shared| shared.0.take()) {
        work(&mut scheduler, &mut world);
        world.resource_mut::<Shared>().0 = Some(scheduler);
    }
}

/// Runs `work`, and then tells the game of its results and failures. Observers find the scheduler back
/// in place, so they may even restart the context.
pub(super) fn with_scheduler(world: &mut World, work: impl FnOnce(&mut Scheduler, &mut World)) {
    let Some(mut scheduler) = world.get_resource_mut::<Shared>().and_then(|mut shared| shared.0.take()) else { return };
    work(&mut scheduler, world);
    let (failures, arrivals) =
        (std::mem::take(&mut scheduler.failures.untold), std::mem::take(&mut scheduler.arrivals));
    world.resource_mut::<Shared>().0 = Some(scheduler);
    for failure in failures {
        let entity = failure.entity;
        world.trigger(failure);
        if world.get::<ClReadback>(entity).is_some_and(|readback| readback.despawns) {
            world.commands().entity(entity).try_despawn();
        }
        world.flush();
    }
    deliver(world, arrivals);
}

/// Gives each pass its result, if it is still there. An observer of an earlier one may have despawned it.
pub(super) fn deliver(world: &mut World, arrivals: Vec<Finished>) {
    for Finished { owner: (entity, pass), result, deliver } in arrivals {
        if world.get_entity(entity).is_ok_and(|entity| entity.contains_type_id(pass)) {
            match result {
                Ok(arrival) => deliver(world, arrival),
                Err(error) => report(entity, error.about("readback")).apply(world),
            }
            world.flush();
        }
    }
}

/// A command that tells the game of a failure from outside a pass.
pub(crate) fn report(entity: Entity, error: ClError) -> impl Command<Out = ()> {
    move |world: &mut World| with_scheduler(world, |it, world| it.failures.report(entity, named(world, entity, error)))
}
