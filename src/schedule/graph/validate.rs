//! Prepares the jobs that have changed, and works out each pipeline's state from its passes'.

use std::sync::Arc;

use bevy::prelude::*;

use super::{Graph, job::JobId};
use crate::{
    driver::lock,
    memory::{Access, ClBuffer, ClImage, SequenceNumber, Uses, check_for_ticks, label},
    pass::{ClKernel, ClKernelState, ClPassOf, ClPasses, ClPipeline, Readiness},
    schedule::{
        failure::named,
        log::Log,
        pass_type::{Place, Stage},
        runner::Runner,
        step::{MAX_DEPTH, Step},
    },
};

impl Graph {
    #[inline]
    pub fn is_valid(&self) -> bool {
        self.dirty.is_empty() && self.unsettled.is_empty()
    }

    /// Leaves no job dirty or unsettled.
    pub fn validate(&mut self, world: &mut World, runner: &mut Runner, log: &Log) {
        // Failures are reported in the order of spawning, whatever order the changes were found in.
        self.dirty.make_contiguous().sort_unstable_by_key(|id| self.jobs[*id].spawned);
        while !self.is_valid() {
            while let Some(id) = self.dirty.pop_front() {
                self.jobs[id].is_dirty = false;
                if self.jobs.is_gone(id) {
                    continue;
                }
                if self.jobs[id].passes.is_empty() {
                    self.remove(id, runner);
                } else {
                    self.link(world, id);
                    self.prepare(world, id, runner, log);
                }
            }
            while let Some((_, id)) = self.unsettled.pop_last() {
                if !self.jobs.is_gone(id) {
                    self.settle(world, id);
                }
            }
        }
    }

    fn remove(&mut self, id: JobId, runner: &mut Runner) {
        self.plan.list(&mut self.jobs, id, None);
        if let Some(parent) = self.jobs.parent(id) {
            self.mark_dirty(parent);
        }
        // They are no longer on its clock.
        for child in std::mem::take(&mut self.jobs[id].children) {
            self.mark_dirty(child);
        }
        self.set_uses(id, &Uses::default(), runner);
        self.jobs.remove(id);
        self.refused.remove(&id);
        self.polled.remove(&id);
    }

    /// Finds the job's timing, its pipeline, its passes, its depth and its clock.
    fn link(&mut self, world: &World, id: JobId) {
        let job = &mut self.jobs[id];
        let (entity, before) = (job.entity(), job.timing.pass_of);
        job.timing = job.read_timing(world, SequenceNumber::END);
        if job.stage != Stage::Compute {
            return;
        }
        job.kernel_id = world.get::<ClKernel>(entity).map(|kernel| kernel.id);
        let pass_of = job.timing.pass_of;
        let is_alone = pass_of.is_none() && job.timing.rank.place == Place::Works && !job.is_called_stray;
        if let Some(&ChildOf(parent)) = world.get(entity).filter(|_| is_alone)
            && world.get::<ClPipeline>(parent).is_some()
        {
            job.is_called_stray = true;
            let [child, parent] = [entity, parent].map(|entity| label(entity, world.get(entity)));
            tracing::warn!(
                "{child} is a child of the pipeline {parent}, but not one of its passes, so it runs on its own; \
                 write `related!(ClPasses[…])` for `children![…]`, or `ClPassOf` for `ChildOf`"
            );
        }
        if before != pass_of {
            for pipeline in before.into_iter().chain(pass_of) {
                self.entity_changed(pipeline);
            }
        }
        let above = std::iter::successors(pass_of, |&pipeline| Some(world.get::<ClPassOf>(pipeline)?.0));
        let (mut depth, mut outermost) = (0, entity);
        for pipeline in above.take(usize::from(MAX_DEPTH) + 1) {
            (depth, outermost) = (depth + 1, pipeline);
        }
        let runs_in_ticks = world.get::<ClPipeline>(outermost).is_some_and(|pipeline| pipeline.fixed);
        let passes = world.get::<ClPasses>(entity).map_or(&[][..], |passes| passes);
        let mut children: Vec<_> = passes.iter().filter_map(|pass| self.jobs.find(*pass, Stage::Compute)).collect();
        let job = &mut self.jobs[id];
        if (job.depth, job.runs_in_ticks) != (depth, runs_in_ticks) {
            (job.depth, job.runs_in_ticks) = (depth, runs_in_ticks);
            for child in &children {
                self.mark_dirty(*child);
            }
        }
        // So no walk down from a job is endless.
        if depth > MAX_DEPTH {
            children.clear();
        }
        self.jobs[id].children = children;
    }

    /// Lists the job among the users of `uses`, and of nothing else that its work has.
    fn set_uses(&mut self, id: JobId, uses: &Uses, runner: &mut Runner) {
        let before = &self.jobs[id].step.work.uses;
        for entity in before.entities().filter(|entity| !uses.contains(*entity)) {
            if self.users.get_mut(&entity).is_some_and(|users| users.remove(&id) && users.is_empty()) {
                self.users.remove(&entity);
                runner.slots.forget_name(entity);
            }
        }
        for entity in uses.entities().filter(|entity| !before.contains(*entity)) {
            self.users.entry(entity).or_default().insert(id);
        }
    }

    fn prepare(&mut self, world: &World, id: JobId, runner: &mut Runner, log: &Log) {
        let work = Arc::new(self.read_work(world, id, None, self.jobs[id].depth));
        self.set_uses(id, &work.uses, runner);
        for entity in work.uses.entities() {
            runner.slots.learn_name(world, entity);
        }
        let job = &mut self.jobs[id];
        let earlier = std::mem::replace(&mut job.step.work, work.clone());
        *lock(&work.dependencies) = std::mem::take(&mut lock(&earlier.dependencies));
        job.queue = runner.open_queue(&work).ok().flatten();

        let entity = job.entity();
        let has_memory = |entity| world.get::<ClBuffer>(entity).is_some() || world.get::<ClImage>(entity).is_some();
        // What has no memory yet, or does not fit, may be right once the game's calls so far have been made.
        let is_coming = |entity| runner.slots.is_missing(entity) && has_memory(entity);
        let is_edited = |entity| log.holds(entity, Access::Measure);
        let mut prepared = match runner.is_connected() {
            true if work.uses.entities().any(is_coming) => Ok(Readiness::Pending),
            true => runner
                .prepare(world, entity, &work)
                .or_else(|error| if work.uses.entities().any(is_edited) { Ok(Readiness::Pending) } else { Err(error) }),
            // The game's own jobs say why there is no context.
            false if job.stage == Stage::Compute => runner.prepare(world, entity, &work),
            false => Ok(Readiness::Pending),
        };
        if job.runs_in_ticks {
            prepared = check_for_ticks(world, &work.uses).and(prepared);
        }
        let is_pending = prepared == Ok(Readiness::Pending);
        if is_pending && runner.is_connected() || lock(&work.dependencies).is_rebuilding {
            self.polled.insert(id);
        } else {
            self.polled.remove(&id);
        }
        if !is_pending {
            job.overflow = None;
            self.has_finished_build |= job.own_state == ClKernelState::Pending;
        }
        job.own_state = match job.refusal.as_ref().or(job.overflow.as_ref()) {
            Some(error) => ClKernelState::Failed(error.clone()),
            None => ClKernelState::of(prepared.map_err(|error| named(world, entity, error))),
        };
        self.mark_unsettled(id);
        self.unpublished.push(id);
    }

    /// Works out the job's state and step from its passes', which are settled, and if it is no pass, its place.
    fn settle(&mut self, world: &mut World, id: JobId) {
        let job = &self.jobs[id];
        let children = || job.children.iter().map(|child| &self.jobs[*child]).filter(|it| !it.timing.is_disabled);
        let state = children().fold(job.own_state.clone(), |state, child| state.worst(child.state.clone()));
        let steps = children().map(|child| Step { cause: child.timing.cause(), ..child.step.clone() }).collect();
        let job = &mut self.jobs[id];
        job.step.set_children(steps);
        if std::mem::replace(&mut job.state, state) != job.state {
            self.unpublished.push(id);
        }

        let (is_failed, is_root) = (job.state.error().is_some(), job.timing.pass_of.is_none());
        let can_run = !is_failed && !job.timing.is_stopped();
        let place = (can_run && is_root && job.timing.is_regular).then(|| (job.cadence(), job.timing.rank));
        if is_failed && (is_root || job.depth > MAX_DEPTH) && !job.timing.is_disabled {
            self.drop_calls(world, id);
        } else if can_run && is_root && job.stage == Stage::Compute {
            self.find_calls(world, id);
            if !self.jobs[id].asked.is_empty() {
                self.askers.push(id);
            }
        }
        self.plan.list(&mut self.jobs, id, place);
        if let Some(parent) = self.jobs.parent(id).filter(|parent| self.jobs[*parent].depth < self.jobs[id].depth) {
            self.mark_unsettled(parent);
        }
    }

    /// Finds out whether the passes that a run of the job would reach have calls.
    fn find_calls(&mut self, world: &mut World, id: JobId) {
        let mut has_calls_below = false;
        for index in 0..self.jobs[id].children.len() {
            let child = self.jobs[id].children[index];
            if !self.jobs[child].timing.is_stopped() {
                self.find_calls(world, child);
                let child = &self.jobs[child];
                has_calls_below |= !child.asked.is_empty() || child.timing.is_regular && child.has_calls_below;
            }
        }
        self.jobs[id].has_calls_below = has_calls_below;
        self.ask_once_again(world, id);
    }

    /// The calls of a failed job would pile up for as long as it stays broken. A `once` run waits for the fix.
    fn drop_calls(&mut self, world: &mut World, id: JobId) {
        for (_, step) in std::mem::take(&mut self.jobs[id].asked) {
            self.give_back_all(world, &step);
        }
        for child in self.jobs[id].children.clone() {
            if !self.jobs[child].timing.is_disabled {
                self.drop_calls(world, child);
            }
        }
    }
}
