//! All particles of one effect on one set of render layers.

use bevy::{camera::visibility::RenderLayers, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::cast_slice;
use crossbeam_channel::{Receiver, Sender, unbounded};

use super::{
    Result,
    buffers::{self, ClEffectBuffers, Layout},
    draws::Draws,
    effect::ClEffect,
    families::FamilyList,
    layout::{Brood, Frame, Settings, state},
    loading::Loaded,
    passes::{Programs, Recipe, Target},
    room::{Census, Demand, Room},
    sources::{Sources, Visit},
};

/// How many sizes of a swirl the turbulence drifts in a second, and after how many it starts again.
const TURBULENCE_DRIFT: f64 = 0.3;
const TURBULENCE_PERIOD: f64 = 1024.0;

pub(super) type Key = (AssetId<ClEffect>, RenderLayers);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    /// It or one of its children is loading or building, so its births wait.
    Held,
    Playing,
    /// Its births are dropped.
    Failed,
}

/// What parents and events have told a pool of this frame.
#[derive(Default)]
pub(super) struct Feed {
    pub demand: Demand,
    pub sort_point: Option<Vec3>,
}

pub(super) struct Pool {
    pub name: Name,
    pub buffers: ClEffectBuffers,
    pub sources: Sources,
    /// The last good version of the effect.
    pub loaded: Option<Loaded>,
    /// A version that takes over once its pipeline has been built.
    newer: Option<Loaded>,
    /// Whether there may be a newer version still.
    pub is_stale: bool,
    /// Why the newest version is not played.
    pub error: Option<ClError>,
    pub status: Status,
    pub feed: Feed,
    /// Whether the device lacks the pieces of the shape.
    is_unsent: bool,
    pipeline: Option<(Recipe, Entity)>,
    /// The one that takes over once it has been built.
    next_pipeline: Option<(Recipe, Entity)>,
    draws: Draws,
    room: Room,
    states: (Sender<Vec<u32>>, Receiver<Vec<u32>>),
    overflow: Option<(Entity, Receiver<ClEventsReceived>)>,
    /// The births that have come from `overflow` in this frame.
    refused: u64,
    /// The one that the device has.
    allowance: u32,
    seed: u32,
    /// The number of the last run, from 1.
    run: u32,
    /// The last run that kernels may have sown seeds for.
    last_sown: u32,
    seconds: f64,
    /// The seconds by which the particles are behind, because it was held.
    behind: f64,
    trail_phase: f32,
    has_warned: bool,
}

impl Pool {
    pub fn new(world: &mut World, id: AssetId<ClEffect>, seed: u32) -> Self {
        let path = world.resource::<AssetServer>().get_path(id);
        let name = Name::new(path.map_or_else(|| format!("effect {seed}"), |path| path.to_string()));
        Self {
            buffers: ClEffectBuffers::spawn(world, &name),
            name,
            sources: default(),
            loaded: None,
            newer: None,
            is_stale: true,
            error: None,
            status: Status::Held,
            feed: default(),
            is_unsent: true,
            pipeline: None,
            next_pipeline: None,
            draws: default(),
            room: default(),
            states: unbounded(),
            overflow: None,
            refused: 0,
            allowance: 0,
            seed,
            run: 0,
            last_sown: 0,
            seconds: 0.0,
            behind: 0.0,
            trail_phase: 0.0,
            has_warned: false,
        }
    }

    pub fn despawn(self, world: &mut World) {
        let jobs = [self.pipeline, self.next_pipeline].into_iter().flatten().map(|it| it.1);
        let jobs = jobs.chain(self.overflow.map(|it| it.0));
        for entity in jobs.chain(self.draws.entities()).chain(self.buffers.entities()) {
            _ = world.try_despawn(entity);
        }
    }

    /// Takes in the newest version of the effect, once that has loaded.
    pub fn reload(&mut self, world: &World, id: AssetId<ClEffect>) -> Result<()> {
        let Some(loaded) = Loaded::new(world, id).inspect_err(|_| self.is_stale = false)? else { return Ok(()) };
        (self.newer, self.error, self.is_stale) = (Some(loaded), None, false);
        Ok(())
    }

    /// The one that is played, and then the one that is being built.
    pub fn versions(&self) -> impl Iterator<Item = &Loaded> {
        self.loaded.iter().chain(&self.newer)
    }

    /// Moves on to the newer version and the next pipeline, once that has been built or the present one cannot play on.
    pub fn upgrade(&mut self, world: &mut World, layers: &RenderLayers, has_renderer: bool) {
        if let Some((_, next)) = &self.next_pipeline {
            let can_play_on = self.pipeline.as_ref().is_some_and(|(recipe, pipeline)| recipe.can_run(world, *pipeline));
            if can_play_on && world.get(*next) != Some(&ClKernelState::Ready) {
                return;
            }
            if let Some((_, earlier)) = std::mem::replace(&mut self.pipeline, self.next_pipeline.take()) {
                _ = world.try_despawn(earlier);
            }
        }
        let Some(newer) = self.newer.take() else { return };
        if self.loaded.as_ref().is_some_and(|earlier| earlier.layout != newer.layout) {
            self.clear(world);
        }
        (self.loaded, self.is_unsent) = (Some(newer), true);
        if has_renderer {
            self.draw(world, layers);
        }
    }

    pub fn draw(&mut self, world: &mut World, layers: &RenderLayers) {
        if let Some(loaded) = &self.loaded {
            self.draws.update(world, &loaded.effect, &self.buffers, (self.name.clone(), layers.clone()));
        }
    }

    /// Sends again what is not written in every frame, since a new context may have come with zeroed memory.
    pub fn resend(&mut self) {
        self.is_unsent = true;
        self.allowance = u32::MAX;
    }

    /// Whether the game has despawned one of its draws, as one does that clears all that has a `Transform`.
    pub fn lacks_draw(&self, world: &World) -> bool {
        self.draws.entities().any(|entity| world.get_entity(entity).is_err())
    }

    /// Spawns the next pipeline, unless it has one that was made from `recipe`.
    pub fn follow(&mut self, world: &mut World, programs: &Programs, recipe: Recipe) {
        let fits = |(known, entity): &(Recipe, Entity)| *known == recipe && world.get_entity(*entity).is_ok();
        if self.next_pipeline.as_ref().is_some_and(fits) {
            return;
        }
        let is_current = self.pipeline.as_ref().is_some_and(fits);
        if let Some((_, outdated)) = self.next_pipeline.take() {
            _ = world.try_despawn(outdated);
        }
        if !is_current {
            let pipeline = recipe.spawn(world, (programs, &self.name), &self.buffers, self.states.0.clone());
            self.next_pipeline = Some((recipe, pipeline));
        }
    }

    /// For kernels that sow its particles.
    pub fn target(&mut self, world: &mut World) -> Target {
        let (overflow, _) = self.overflow.get_or_insert_with(|| {
            let (sender, receiver) = unbounded();
            let mut events = world.spawn((ClEvents::growing::<Brood>(), self.name.clone()));
            (events.observe(move |late: On<ClEventsReceived>| _ = sender.send(late.clone())).id(), receiver)
        });
        Target { buffers: self.buffers, overflow: *overflow }
    }

    /// Takes in what has come back from the device, and finds its own status.
    pub fn receive(&mut self, world: &World) {
        if let Some(words) = self.states.1.try_iter().last()
            && let Some((head, last_alive)) = words.split_at_checked(state::LAST_ALIVE)
            && head[state::RUN] > self.room.census.run
        {
            let run = head[state::RUN];
            self.room.take_census(Census { run, count: head[state::COUNT], from_device: head[state::FROM_DEVICE] });
            self.sources.take_census(run, last_alive);
            if head[state::WAS_FULL] != 0 {
                self.warn_of_limit(world);
            }
        }
        let before = self.sources.queued_count();
        for late in Vec::from_iter(self.overflow.iter().flat_map(|(_, receiver)| receiver.try_iter())) {
            self.sources.add_late(&late.to_vec());
            if late.dropped > 0 {
                self.warn("over half a million parents or events had no room in one frame, and some are lost");
            }
        }
        self.refused = self.sources.queued_count() - before;
        self.status = match self.pipeline.as_ref().and_then(|(_, entity)| world.get::<ClKernelState>(*entity)) {
            Some(ClKernelState::Ready) => Status::Playing,
            Some(ClKernelState::Failed(_)) => Status::Failed,
            None if self.error.is_some() => Status::Failed,
            _ => Status::Held,
        };
    }

    pub fn visit(&self, seconds: f64) -> Visit {
        let is_local = self.loaded.as_ref().is_some_and(|loaded| loaded.effect.is_local);
        let horizon = self.loaded.as_ref().map_or(f64::INFINITY, |loaded| loaded.horizon);
        Visit { seconds, is_held: self.status == Status::Held, is_local, horizon }
    }

    /// How many particles it is known to have, or is about to.
    pub fn population(&self) -> u64 {
        self.room.population()
    }

    pub fn sort_point(&self) -> Vec3 {
        self.draws.sort_point()
    }

    /// Whether it may have particles, or births that wait.
    pub fn is_busy(&self) -> bool {
        self.population() > 0 || self.sources.queued_count() > 0 || self.room.census.run < self.last_sown
    }

    /// Sizes and writes its buffers for this frame. Returns the pipeline, if that has to run.
    pub fn prepare(&mut self, world: &mut World, seconds: f64, families: &FamilyList) -> Option<Entity> {
        let (feed, limit) = (std::mem::take(&mut self.feed), self.limit(world));
        if feed.demand.is_some() {
            // Ticks may sow more after this frame's run.
            self.last_sown = self.run + 2;
        }
        if self.sources.queued_count() > limit {
            self.warn_of_limit(world);
        }
        if self.status == Status::Failed {
            self.sources.clear_queue();
            self.clear(world);
        }
        let runs = self.status == Status::Playing && self.is_busy();
        let allowance = self.room.allow(self.run + 1, feed.demand, self.refused, limit);
        if std::mem::replace(&mut self.allowance, allowance) != allowance {
            buffers::write(world, self.buffers.state, state::ALLOWANCE, &[allowance]);
        }
        if !self.is_busy() {
            self.room.rest();
        }
        self.behind += seconds;
        if runs {
            self.write_plan(world, self.behind, limit, families);
        }
        if self.status != Status::Held {
            self.behind = 0.0;
            self.sources.end_frame();
        }
        let layout = self.loaded.as_ref().map(|loaded| &loaded.layout);
        self.buffers.resize(world, self.room.capacity(limit), layout.unwrap_or(&Layout::default()));
        if let Some(point) = self.sources.center().or(feed.sort_point) {
            self.draws.set_sort_point(world, point);
        }
        self.pipeline.as_ref().filter(|_| runs).map(|(_, entity)| *entity)
    }

    fn write_plan(&mut self, world: &mut World, seconds: f64, limit: u64, families: &FamilyList) {
        const SLOT: usize = size_of::<UVec4>();
        let Some(Loaded { settings, shape, .. }) = &self.loaded else { return };
        (self.run, self.seconds) = (self.run + 1, self.seconds + seconds);
        let upload = self.sources.take_upload(self.run, limit, settings.parent_velocity);
        self.room.add_births(self.run, upload.births.into());
        let beats = (self.trail_phase + seconds as f32) / settings.trail_interval;
        self.trail_phase = beats.fract() * settings.trail_interval;

        let (pieces, emitters, batches): (&[UVec4], &[UVec4], &[UVec4]) =
            (cast_slice(&shape.pieces), cast_slice(&upload.emitters), cast_slice(&upload.batches));
        let pieces_at = (size_of::<Frame>() + size_of::<Settings>()) / SLOT;
        let emitters_at = pieces_at + pieces.len();
        let batches_at = emitters_at + emitters.len();
        let families_at = batches_at + batches.len();
        let frame = Frame {
            dt: seconds as f32,
            run: self.run,
            seed: self.seed,
            births: upload.births,
            emitters_at: emitters_at as u32,
            batches_at: batches_at as u32,
            batch_count: upload.batches.len() as u32,
            trail_shifts: beats as u32,
            trail_phase: self.trail_phase,
            turbulence_shift: (self.seconds * TURBULENCE_DRIFT % TURBULENCE_PERIOD) as f32,
            families_at: families_at as u32,
            family_count: families.count,
        };
        let plan = self.buffers.plan;
        buffers::fit(world, plan, families_at + families.slots.len());
        buffers::fit(world, self.buffers.state, state::LAST_ALIVE + self.sources.len());
        // Writes that touch become one.
        buffers::write::<UVec4>(world, plan, 0, cast_slice(&[frame]));
        buffers::write::<UVec4>(world, plan, size_of::<Frame>() / SLOT, cast_slice(&[*settings]));
        if std::mem::take(&mut self.is_unsent) {
            buffers::write(world, plan, pieces_at, pieces);
        }
        buffers::write(world, plan, emitters_at, emitters);
        buffers::write(world, plan, batches_at, batches);
        buffers::write(world, plan, families_at, &families.slots);
    }

    /// Removes all particles.
    fn clear(&mut self, world: &mut World) {
        if self.is_busy() {
            buffers::write(world, self.buffers.state, 0, &[0u32; state::ALLOWANCE]);
        }
        self.room.clear(self.run);
        self.sources.clear_living();
        self.last_sown = 0;
    }

    fn limit(&self, world: &World) -> u64 {
        let bytes = world.get_resource::<ClContext>().map_or(0, |context| context.device().limits().allocation);
        match &self.loaded {
            Some(loaded) => loaded.layout.limit_within(bytes),
            None => Layout::of(&default()).limit_within(bytes),
        }
    }

    fn warn_of_limit(&mut self, world: &World) {
        if self.status != Status::Failed {
            let limit = self.limit(world);
            self.warn(&format!("it is at its limit of {limit} particles, so births are dropped; see `with_limit`"));
        }
    }

    fn warn(&mut self, message: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!("{}: {message}", self.name);
        }
    }
}
