//! Memory that ticks cannot use.

use bevy::prelude::*;

use super::{slots::label, uses::Uses};
use crate::driver::{Result, fail};

/// Marks the buffer of a canvas, which each frame draws and empties. A frame may have no tick or several, so what
/// ticks put there would flicker.
#[derive(Component, Clone, Default)]
pub(crate) struct PerFrame;

/// Fails if a job on the fixed clock cannot have these `uses`.
pub(crate) fn check_for_ticks(world: &World, uses: &Uses) -> Result<()> {
    let Some(canvas) = uses.touched().find(|entity| world.get::<PerFrame>(*entity).is_some()) else { return Ok(()) };
    Err(fail!(
        Invalid,
        "the canvas {} shows what one frame splats, but this job is in a fixed pipeline; splat in a kernel that runs \
         every frame, or draw with `ClParticles::points`",
        label(canvas, world.get(canvas))
    ))
}
