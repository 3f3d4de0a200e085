//! The ticks of a game's own schedule cannot be put off, so a result that one would wait for is an error.

use bevy::{ecs::schedule::ScheduleLabel, prelude::*};
use bevy_opencl::prelude::*;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct OwnTick;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn).add_systems(Update, |world: &mut World| world.run_schedule(OwnTick));
}

fn spawn(mut commands: Commands) {
    let data = commands.spawn(ClBuffer::zeroed::<u32>(1)).id();
    let passes = related!(ClPasses[ClFill::new(data, 1u32), ClReadback::of(data).blocking().once()]);
    commands.spawn((ClPipeline::fixed(), passes));
    commands.add_observer(|failed: On<ClFailed>| info!("passed: {}", failed.error));
}
