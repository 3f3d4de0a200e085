//! What only the scheduler knows of each job.

use bevy::prelude::*;

use super::{pass_type::Stage, scheduler::Shared};
use crate::{driver::WorkSize, pass::ClKernelState};

pub(crate) struct JobFacts {
    pub entity: Entity,
    /// The names of their types.
    pub passes: Vec<&'static str>,
    pub state: ClKernelState,
    pub is_regular: bool,
    pub size: Option<WorkSize>,
    pub runs: u64,
    pub device_ms: Option<f64>,
}

/// Of the game's own jobs.
pub(crate) fn job_facts(world: &mut World) -> Vec<JobFacts> {
    let Some(scheduler) = world.get_resource_mut::<Shared>().and_then(|it| it.into_inner().get()) else {
        return Vec::new();
    };
    let jobs =
        scheduler.graph.all().into_iter().map(|id| &scheduler.graph[id]).filter(|job| job.stage == Stage::Compute);
    jobs.map(|job| JobFacts {
        entity: job.entity(),
        passes: job.pass_names(),
        state: job.state.clone(),
        is_regular: job.timing.is_regular,
        size: job.step.work.shape.and_then(|shape| shape.extent.resolve(&scheduler.runner.slots).ok()),
        runs: job.runs(),
        device_ms: job.device_ms,
    })
    .collect()
}
