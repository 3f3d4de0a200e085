//! Passes that run together.

use bevy::prelude::*;

use super::{ClKernelState, Job};

/// Runs its [`ClPasses`] in order: all of them, or none while any is not ready.
///
/// A pass is a kernel, a fill, a copy, a readback, an algorithm or another pipeline. Add a
/// [`ClDispatch`](crate::ClDispatch) to repeat the whole, or to run it once or on request.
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
#[require(Job, ClKernelState)]
pub struct ClPipeline {
    pub(super) fixed: bool,
    pub(super) paused: bool,
}

impl ClPipeline {
    /// Runs once a frame. This is the default.
    pub fn per_frame() -> Self {
        Self::default()
    }

    /// Runs once a fixed tick, with that tick's arguments and time. Ticks that pass while it is not
    /// ready are skipped.
    pub fn fixed() -> Self {
        Self { fixed: true, paused: false }
    }

    /// Stops or resumes it.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.paused
    }
}

/// The passes of a [`ClPipeline`], in order. Despawning the pipeline despawns them.
#[derive(Component, Debug, Default, Deref)]
#[relationship_target(relationship = ClPassOf, linked_spawn)]
#[require(ClPipeline)]
pub struct ClPasses(Vec<Entity>);

/// Makes an entity the last pass of a [`ClPipeline`].
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[relationship(relationship_target = ClPasses)]
pub struct ClPassOf(pub Entity);
