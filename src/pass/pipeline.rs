//! Passes that run together, and the order of those that do not.

use bevy::prelude::*;

use super::{
    definition::{ClKernelState, ClPass, Readiness},
    history::History,
    prepare::Prepare,
    record::Record,
};
use crate::{
    driver::Result,
    memory::{SequenceNumber, Uses},
};

/// Runs its [`ClPasses`] in order: all of them, or none while any is not ready.
///
/// A pass is any [`ClPass`]: a kernel, a fill, a copy, a readback, an algorithm, or another pipeline, up
/// to 64 deep. Add a [`ClDispatch`](crate::ClDispatch) to repeat the whole, or to run it once or on request.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn diffuse(commands: &mut Commands, program: Handle<ClProgram>, heat: Entity, scratch: Entity) {
///     let step = ClKernel::new(program, "diffuse").arg("src", heat).arg("dst", scratch);
///     commands.spawn((
///         ClPipeline::fixed(),
///         related!(ClPasses[
///             ClFill::new(ClSlice::new(heat, ..1), 100.0f32),
///             (step, ClDispatch::over(heat).repeat(20).swap_each(heat, scratch)),
///         ]),
///     ));
/// }
/// ```
#[derive(Component, Clone, Debug, Default)]
#[require(ClKernelState)]
pub struct ClPipeline {
    pub(crate) fixed: bool,
    paused: bool,
    history: History<Self>,
}

impl ClPipeline {
    /// Runs once a frame. This is the default.
    pub fn per_frame() -> Self {
        Self::default()
    }

    /// Runs once a fixed tick, with that tick's arguments and time. Ticks that pass while it is
    /// `Pending` wait for it.
    pub fn fixed() -> Self {
        Self { fixed: true, paused: false, history: default() }
    }

    /// Stops or resumes it.
    pub fn set_paused(&mut self, paused: bool) {
        self.history.keep(self);
        self.paused = paused;
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    pub(crate) fn was_paused(&self, sequence: SequenceNumber) -> bool {
        self.history.at(sequence, self, Self::is_paused)
    }
}

impl Drop for ClPipeline {
    fn drop(&mut self) {
        self.history.keep_on_drop(self);
    }
}

/// It has no work of its own.
impl ClPass for ClPipeline {
    type State = ();

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn history(&self) -> Option<&History<Self>> {
        Some(&self.history)
    }

    fn uses(&self, _: &mut Uses) {}

    fn prepare(&self, _: &mut (), _: &mut Prepare) -> Result<Readiness> {
        Ok(Readiness::Ready)
    }

    fn record(&self, _: &mut (), _: &mut Record) -> Result<()> {
        Ok(())
    }
}

/// The passes of a [`ClPipeline`], in order. Despawning the pipeline despawns them.
#[derive(Component, Clone, Debug, Default, Deref, Reflect)]
#[reflect(Component, Default)]
#[relationship_target(relationship = ClPassOf, linked_spawn)]
#[require(ClPipeline)]
pub struct ClPasses(Vec<Entity>);

/// Makes an entity the last pass of a [`ClPipeline`].
#[derive(Component, Clone, Debug, PartialEq, Eq, Reflect)]
#[reflect(Component)]
#[relationship(relationship_target = ClPasses)]
pub struct ClPassOf(pub Entity);

/// Lower runs first; without it the order is 0. Equals run in the order in which they were spawned.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Reflect)]
#[reflect(Component, Default)]
pub struct ClOrder(pub i32);
