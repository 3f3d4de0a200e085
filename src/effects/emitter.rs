//! The component.

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};
use bevy_opencl::{ClField, pass::clone_with_references};

use super::{
    Result,
    checks::{ANY, MAX_BROOD, NOT_NEGATIVE, numbers, within},
    clock::{Clock, Output, Timing},
    collectors,
    effect::ClEffect,
};

/// Plays a [`ClEffect`] at its entity's `Transform`. It follows `Visibility` and `RenderLayers`, and its particles
/// outlive it. All emitters of an effect share its memory, its launches and its draw.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn explode(commands: &mut Commands, sparks: Handle<ClEffect>, place: Vec3) {
///     commands.spawn((ClEmitter::burst(sparks, 500).then_despawn(), Transform::from_translation(place)));
/// }
/// ```
///
/// A clone starts from the beginning.
#[derive(Component, Clone, Debug)]
#[component(on_insert = start, on_discard = stop, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(Transform, Visibility)]
pub struct ClEmitter {
    pub(super) effect: Handle<ClEffect>,
    /// Where its events have their positions.
    #[entities]
    pub(super) events: Option<ClField>,
    pub(super) timing: Timing,
    pub(super) clock: Clock,
    pub(super) tint: LinearRgba,
    pub(super) scale: f32,
    pub(super) inherited_velocity: f32,
    pub(super) despawns: bool,
    /// Whether it did not travel to where it is.
    pub(super) has_jumped: bool,
    pub(super) has_finished: bool,
    pub(super) has_failed: bool,
}

/// Triggered on a [`ClEmitter`] that has no more births to come, a few frames after its last particle has died.
/// Children, and the particles of events, do not count.
#[derive(EntityEvent, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ClEmitterFinished {
    /// The emitter.
    pub entity: Entity,
}

fn start(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(mut emitter) = world.get_mut::<ClEmitter>(entity) else { return };
    emitter.restart();
    if emitter.events.is_some() {
        // A tick may push events before this frame's emitters are played.
        world.commands().queue(move |world: &mut World| collectors::start(world, entity));
    }
}

fn stop(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if world.get::<ClEmitter>(entity).is_some_and(|emitter| emitter.events.is_some()) {
        world.commands().queue(move |world: &mut World| collectors::stop(world, entity));
    }
}

impl ClEmitter {
    fn new(effect: Handle<ClEffect>, output: Output) -> Self {
        Self {
            effect,
            events: None,
            timing: Timing::new(output),
            clock: default(),
            tint: LinearRgba::WHITE,
            scale: 1.0,
            inherited_velocity: 0.0,
            despawns: false,
            has_jumped: true,
            has_finished: false,
            has_failed: false,
        }
    }

    /// So many particles in a second, spread evenly over the time and the path between two frames.
    pub fn rate(effect: Handle<ClEffect>, per_second: f32) -> Self {
        Self::new(effect, Output::PerSecond(per_second))
    }

    /// So many particles at once.
    pub fn burst(effect: Handle<ClEffect>, count: u32) -> Self {
        Self::new(effect, Output::Burst(count))
    }

    /// So many particles for each unit of length that it moves.
    pub fn distance(effect: Handle<ClEffect>, per_unit: f32) -> Self {
        Self::new(effect, Output::PerUnit(per_unit))
    }

    /// Up to 10,000 particles for each event that kernels push to a [`ClEvents`](crate::ClEvents), or to the
    /// [events](crate::ClMessages::events) of a message, with no readback.
    ///
    /// `positions` is the field of an event that has its place in the world: a `Vec3` or `Vec4`, or a `Vec2`, which gets
    /// its third coordinate from this entity.
    pub fn on_events(effect: Handle<ClEffect>, positions: impl Into<ClField>, count: u32) -> Self {
        Self { events: Some(positions.into()), ..Self::new(effect, Output::PerEvent(count)) }
    }

    /// Waits so many seconds before it starts.
    pub fn with_delay(mut self, seconds: f32) -> Self {
        self.timing.delay = seconds;
        self
    }

    /// Emits for only so many seconds, of each cycle if it has those. A burst takes no time.
    pub fn with_duration(mut self, seconds: f32) -> Self {
        self.timing.duration = seconds;
        self
    }

    /// Starts `cycles` times in all, once every `period` seconds.
    pub fn with_cycles(mut self, period: f32, cycles: u32) -> Self {
        (self.timing.period, self.timing.cycles) = (period, cycles.into());
        self
    }

    /// Starts again every `period` seconds, with no end.
    pub fn every(mut self, period: f32) -> Self {
        (self.timing.period, self.timing.cycles) = (period, u64::MAX);
        self
    }

    /// Starts as if it had been playing for so many seconds.
    pub fn with_prewarm(mut self, seconds: f32) -> Self {
        self.timing.prewarm = seconds;
        self
    }

    /// Adds this share of its own velocity to that of its particles. A burst then starts a frame later, when that is known.
    pub fn with_inherited_velocity(self, share: f32) -> Self {
        Self { inherited_velocity: share, ..self }
    }

    /// Multiplies the colours of its particles and their children.
    pub fn with_tint(self, tint: impl Into<LinearRgba>) -> Self {
        Self { tint: tint.into(), ..self }
    }

    /// Multiplies the shape, speeds, sizes, gravity and turbulence, as the scale of its `Transform` does.
    pub fn with_scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Despawns its entity after [`ClEmitterFinished`].
    pub fn then_despawn(self) -> Self {
        Self { despawns: true, ..self }
    }

    /// The effect that it plays.
    pub fn effect(&self) -> &Handle<ClEffect> {
        &self.effect
    }

    /// Adds a burst in this frame, to an emitter of any kind.
    pub fn emit(&mut self, count: u32) {
        self.clock.requested = self.clock.requested.saturating_add(count);
        self.has_finished = false;
    }

    /// Changes the number that it was made with. That of a burst or of an event is rounded.
    pub fn set_amount(&mut self, amount: f32) {
        match &mut self.timing.output {
            Output::PerSecond(rate) | Output::PerUnit(rate) => *rate = amount,
            Output::Burst(count) | Output::PerEvent(count) => *count = amount.round() as u32,
        }
    }

    /// As [`with_tint`](Self::with_tint), for the particles that are born from now on.
    pub fn set_tint(&mut self, tint: impl Into<LinearRgba>) {
        self.tint = tint.into();
    }

    /// As [`with_scale`](Self::with_scale).
    pub fn set_scale(&mut self, scale: f32) {
        self.scale = scale;
    }

    /// Stops or resumes its births and its clock. Its particles live on.
    pub fn set_paused(&mut self, paused: bool) {
        self.timing.is_paused = paused;
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.timing.is_paused
    }

    /// Says that this frame's move is a jump, which leaves no particles on the way and gives them no velocity.
    pub fn teleport(&mut self) {
        self.has_jumped = true;
    }

    /// Ends its births, so that it finishes when its particles have died.
    pub fn stop(&mut self) {
        self.clock.is_stopped = true;
    }

    /// Starts it from the beginning, where it is now. Its particles live on.
    pub fn restart(&mut self) {
        self.clock.rewind();
        (self.has_jumped, self.has_finished) = (true, false);
    }

    /// Whether it has had its [`ClEmitterFinished`].
    pub fn is_finished(&self) -> bool {
        self.has_finished
    }

    pub(super) fn check(&self) -> Result<()> {
        let timing = &self.timing;
        match timing.output {
            Output::PerSecond(rate) | Output::PerUnit(rate) => numbers("the rate", &[rate], NOT_NEGATIVE)?,
            Output::PerEvent(count) => within("the count for each event", count, 0..=MAX_BROOD)?,
            Output::Burst(_) => {}
        }
        numbers("the delay or the prewarming", &[timing.delay, timing.prewarm], NOT_NEGATIVE)?;
        numbers("the duration", &[timing.duration], 0.0..=f32::INFINITY)?;
        numbers("the period", &[timing.period], 0.001..=f32::MAX)?;
        numbers("the tint", &self.tint.to_f32_array(), ANY)?;
        numbers("the scale or the inherited velocity", &[self.scale, self.inherited_velocity], ANY)
    }
}
