//! Holds the game back while the components that it reads cannot be made current.

use std::time::Duration;

use bevy::{asset::handle_internal_asset_events, platform::time::Instant, prelude::*};

use super::{
    context::ClContext,
    graph::Graph,
    log::{Log, Wait},
    scheduler::{Scheduler, with_scheduler},
};
use crate::{driver::IS_BROWSER, memory::Access};

/// How long a frame waits for a build. After that the game goes on with old components.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// No more counts between two tries, since nothing is built while a page is hidden or a machine sleeps.
const LONGEST_GAP: Duration = Duration::from_millis(250);

/// The buffers whose contents the game's systems take as current: those of exact mirrors.
#[derive(Resource, Default)]
pub(crate) struct Awaited {
    memory: Vec<Entity>,
    /// Whether the log has a command that writes one.
    is_behind: bool,
    /// Whether such a command waits for the renderer, and so cannot go on within this frame.
    needs_frames: bool,
    /// Whether a `Pending` job may write one.
    has_pending_writer: bool,
    /// How long the game has waited for such a command, and when it last tried it.
    waited: Option<(Duration, Instant)>,
    has_given_up: bool,
    /// In a browser: whether results that a native frame would have waited for are on their way.
    pub(super) lacks_results: bool,
}

/// Present if the game runs the tick schedule itself, as a rollback library does.
#[derive(Resource, Default)]
pub(crate) struct OwnTicks;

impl Awaited {
    pub fn set(&mut self, memory: Entity, is_awaited: bool) {
        self.memory.retain(|known| *known != memory);
        if is_awaited {
            self.memory.push(memory);
        }
    }

    pub(super) fn update(&mut self, graph: &Graph, log: &Log) {
        self.is_behind = self.memory.iter().any(|memory| log.holds(*memory, Access::Read));
        self.needs_frames = self.memory.iter().any(|it| log.regular_wait(*it, Access::Read) == Some(Wait::Renderer));
        self.has_pending_writer = self.memory.iter().any(|memory| graph.has_pending_writer(*memory));
        self.has_given_up &= self.is_behind;
        if !self.waits_for_log() {
            self.waited = None;
        }
    }

    fn waits_for_log(&self) -> bool {
        self.is_behind && !self.needs_frames && !self.has_given_up
    }

    /// Adds the time since the last try, and gives the sum.
    fn count_wait(&mut self) -> Duration {
        let waited = self.waited.map_or(Duration::ZERO, |(sum, last)| sum + last.elapsed().min(LONGEST_GAP));
        self.waited = Some((waited, Instant::now()));
        waited
    }

    fn stops_clock(&self) -> bool {
        self.is_behind || self.has_pending_writer || self.lacks_results
    }
}

pub(super) fn fixed_clock_runs(awaited: Res<Awaited>) -> bool {
    !awaited.stops_clock()
}

/// Ends the frame's fixed ticks with this one, if the next would find old components.
pub(super) fn stop_fixed_clock(world: &mut World) {
    if world.resource::<Awaited>().stops_clock()
        && let Some(mut time) = world.get_resource_mut::<Time<Fixed>>()
    {
        let whole_steps = time.timestep() * (time.overstep().as_nanos() / time.timestep().as_nanos()) as u32;
        time.discard_overstep(whole_steps);
    }
}

/// Whether a new job or a new context may stop the fixed clock.
pub(super) fn may_stop_clock(world: &World) -> bool {
    !world.resource::<Awaited>().memory.is_empty() && world.get_resource::<ClContext>().is_some_and(|it| !it.is_ready)
}

pub(super) fn catch_up(scheduler: &mut Scheduler, world: &mut World) {
    scheduler.catch_up(world);
    scheduler.finish(world);
}

/// A call that writes an exact mirror has been made, so no system may run until it is carried out.
pub(super) fn wait_for_log(world: &mut World) {
    // A browser builds between updates, so there `is_waiting` holds the frame.
    while !IS_BROWSER && world.resource::<Awaited>().waits_for_log() {
        std::thread::sleep(Duration::from_millis(1));
        retry_log(world);
    }
}

fn retry_log(world: &mut World) {
    let waited = world.resource_mut::<Awaited>().count_wait();
    handle_internal_asset_events(world);
    with_scheduler(world, catch_up);
    if waited > LONGEST_WAIT && world.resource::<Awaited>().waits_for_log() {
        tracing::warn!("a job that writes a mirror is not built after {LONGEST_WAIT:?}, so the game goes on");
        world.resource_mut::<Awaited>().has_given_up = true;
    }
}

/// For a browser: delivers what a native frame would have waited for, and says whether any of it is still missing.
#[cfg(feature = "render")]
pub(crate) fn is_waiting(world: &mut World) -> bool {
    if world.resource::<Awaited>().waits_for_log() {
        retry_log(world);
    }
    with_scheduler(world, |scheduler, world| {
        scheduler.arrivals.extend(scheduler.downloads.take_awaited(scheduler.frame));
        world.resource_mut::<Awaited>().lacks_results = scheduler.downloads.has_awaited();
    });
    let awaited = world.resource::<Awaited>();
    awaited.lacks_results || awaited.waits_for_log()
}
