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
    has_given_up: bool,
    pub(super) results: Results,
}

/// In a browser, the results that a native frame would have waited for. The next tick is put off until they are here.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Results {
    #[default]
    Here,
    /// This frame has asked for some.
    Asked,
    /// An earlier frame has.
    Late,
    /// A later frame has added to those. No other may, or work that runs in every frame would stop the clock for good.
    Extended,
}

impl Results {
    /// The state at the start of a frame.
    pub fn next_frame(self, is_any_missing: bool) -> Self {
        match self {
            _ if !is_any_missing => Self::Here,
            Self::Extended => Self::Extended,
            _ => Self::Late,
        }
    }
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
    }

    /// Whether the next tick is put off for a new result too.
    pub(super) fn takes_result(&mut self) -> bool {
        // The run of a tick that had to wait for a build always counts.
        let takes_it = self.results != Results::Extended || self.is_behind;
        self.results = match self.results {
            Results::Here | Results::Asked => Results::Asked,
            Results::Late | Results::Extended => Results::Extended,
        };
        takes_it
    }

    fn stops_clock(&self) -> bool {
        self.is_behind || self.has_pending_writer || self.results != Results::Here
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

/// A tick that is put off for a result stays due, so a wait that is shorter than a tick costs the game no time.
pub(super) fn keep_tick_due(world: &mut World) {
    if world.resource::<Awaited>().results != Results::Here
        && let Some(passed) = world.get_resource::<Time<Virtual>>().map(Time::delta)
        && let Some(mut time) = world.get_resource_mut::<Time<Fixed>>()
    {
        let until_due = time.timestep().saturating_sub(time.overstep());
        time.accumulate_overstep(passed.min(until_due));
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
    if IS_BROWSER {
        // Builds run between frames there, so only the fixed clock can be held back.
        return;
    }
    let start = Instant::now();
    while let Awaited { is_behind: true, needs_frames: false, has_given_up: false, .. } = world.resource() {
        std::thread::sleep(Duration::from_millis(1));
        handle_internal_asset_events(world);
        with_scheduler(world, catch_up);
        if start.elapsed() > LONGEST_WAIT {
            tracing::warn!("a job that writes a mirror is not built after {LONGEST_WAIT:?}, so the game goes on");
            world.resource_mut::<Awaited>().has_given_up = true;
        }
    }
}
