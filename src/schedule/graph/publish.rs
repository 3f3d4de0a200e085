//! Shows the game the states that have changed, and reports new failures.

use std::sync::atomic::Ordering::Relaxed;

use bevy::prelude::*;

use super::Graph;
use crate::{
    driver::lock,
    pass::ClKernelState,
    schedule::{
        failure::{Failures, named},
        pass_type::Stage,
    },
};

impl Graph {
    /// For a graph that is valid.
    pub fn publish(&mut self, world: &mut World, failures: &mut Failures) {
        for (entity, error) in self.dropped.drain(..) {
            let job = self.jobs.find(entity, Stage::Compute).map(|id| &self.jobs[id]);
            if job.is_none_or(|job| job.own_state.error().is_none()) {
                failures.report(entity, named(world, entity, error));
            }
        }
        for id in self.unpublished.drain(..) {
            let job = &mut self.jobs[id];
            let (entity, work) = (job.step.entity, &job.step.work);
            if job.timing.is_disabled {
                continue;
            }
            // Waiting, as for another try at a build, does not end a failure, and nor does another try at a run.
            let is_fixed = job.own_state == ClKernelState::Ready && job.failed_at != Some(work.runs.load(Relaxed));
            if is_fixed || job.own_state.error().is_some() {
                failures.report_new(entity, job.own_state.error(), &mut job.reported);
            }
            failures.report_new(entity, lock(&work.dependencies).warning.as_ref(), &mut job.warned);
            if let Some(mut shown) = world.get_mut::<ClKernelState>(entity).filter(|_| job.stage == Stage::Compute) {
                shown.set_if_neq(job.state.clone());
            }
        }
    }
}
