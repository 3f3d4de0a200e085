//! The systems of a frame: what has finished, what is due, how far ahead the host may run, and cleanup.

use bevy::{ecs::entity::Entities, platform::collections::HashSet, prelude::*};

use super::{
    connect::uninstall,
    connection::{Connection, RendererSubmits},
    context::{ClStatus, ClTick},
    graph::Cadence,
    preparations::{Preparation, run_preparations},
    scheduler::{Shared, deliver, with_scheduler},
    stall,
};
use crate::{disabling, program::ClProgram};

pub(super) fn collect(
    mut scheduler: ResMut<Shared>,
    mut events: MessageReader<AssetEvent<ClProgram>>,
    disabled: disabling::DisabledEntities,
    entities: &Entities,
    mut commands: Commands,
) {
    let _span = tracing::debug_span!("OpenCL collect").entered();
    let Some(scheduler) = scheduler.get() else { return };
    let mut programs = HashSet::new();
    for event in events.read() {
        if let AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Removed { id } = event {
            programs.insert(*id);
        }
    }
    if !programs.is_empty() {
        scheduler.graph.programs_changed(&programs);
    }
    let arrivals = scheduler.downloads.take_finished(scheduler.frame, |entity| disabled.contains(entity));
    // After the reads are polled and before they are delivered, so that a fault comes before the result that it spoils.
    if let Some(Connection { faults, allocator, .. }) = scheduler.runner.connection() {
        if !programs.is_empty() {
            faults.forget();
        }
        faults.collect(allocator.queue.context(), |entity| entities.contains(entity), &mut commands);
    }
    if !arrivals.is_empty() {
        commands.queue(|world: &mut World| deliver(world, arrivals));
    }
    if let Some(connection) = scheduler.runner.connection() {
        connection.begin_frame(&mut scheduler.failures);
    }
}

pub(super) fn prepare(world: &mut World) {
    prepare_some(world, |_| true);
}

/// Submits the game's calls so far, with those of the preparations that are wanted.
pub(crate) fn prepare_some(world: &mut World, is_wanted: impl Fn(Preparation) -> bool) {
    let _span = tracing::debug_span!("OpenCL prepare").entered();
    disabling::watch_new(world);
    run_preparations(world, is_wanted);
    with_scheduler(world, |scheduler, world| scheduler.prepare(world));
}

/// Stops the fixed clock in time, so that no tick has to wait for a build.
pub(super) fn look_ahead(world: &mut World) {
    if stall::may_stop_clock(world) {
        prepare(world);
        with_scheduler(world, stall::catch_up);
    }
}

pub(super) fn prepare_tick(world: &mut World) {
    // Rollback rewinds this clock, and not the fixed one.
    let time = world.get_resource::<Time>().map(|time| (time.delta_secs(), time.elapsed_secs_f64()));
    if let Some(scheduler) = world.resource_mut::<Shared>().get() {
        scheduler.tick_time = time;
    }
    prepare(world);
}

fn enqueue(world: &mut World, cadence: Cadence) {
    let _span = tracing::debug_span!("OpenCL enqueue").entered();
    let mut has_late_calls = false;
    with_scheduler(world, |scheduler, world| has_late_calls = scheduler.find_late_calls(world));
    if has_late_calls {
        prepare(world);
    }
    with_scheduler(world, |scheduler, world| {
        scheduler.enqueue(world, cadence);
        if cadence == Cadence::Tick {
            let mut tick = world.resource_mut::<ClTick>();
            tick.0 = tick.0.wrapping_add(1);
        }
    });
    stall::wait_for_log(world);
}

pub(super) fn enqueue_frame(world: &mut World) {
    enqueue(world, Cadence::Frame);
}

pub(super) fn enqueue_fixed_tick(world: &mut World) {
    enqueue(world, Cadence::Tick);
    // The fixed clock's step may change before the next tick.
    if let Some(scheduler) = world.resource_mut::<Shared>().get() {
        scheduler.tick_time = None;
    }
    stall::stop_fixed_clock(world);
}

/// For a tick schedule that the game runs itself.
pub(super) fn enqueue_own_tick(world: &mut World) {
    enqueue(world, Cadence::Tick);
}

pub(super) fn submit(mut scheduler: ResMut<Shared>, mut renderer: Option<ResMut<RendererSubmits>>) {
    if let Some(scheduler) = scheduler.get()
        && let Some(connection) = scheduler.runner.connection()
    {
        connection.submit(renderer.as_deref_mut(), &mut scheduler.failures);
    }
}

pub(super) fn clean_up(mut scheduler: ResMut<Shared>, mut commands: Commands) {
    let _span = tracing::debug_span!("OpenCL cleanup").entered();
    let Some(scheduler) = scheduler.get() else { return };
    scheduler.frame += 1;
    let timed = scheduler.runner.outputs.timed.as_mut().filter(|launches| !launches.is_empty());
    scheduler.timed_frames.extend(timed.map(std::mem::take));
    let Some(connection) = scheduler.runner.connection() else { return };
    if std::mem::take(&mut scheduler.failures.must_test_device)
        && let Err(error) = connection.test()
    {
        tracing::error!("{error}");
        return commands.queue(|world: &mut World| uninstall(world, ClStatus::Lost(error)));
    }
    connection.end_frame();
}
