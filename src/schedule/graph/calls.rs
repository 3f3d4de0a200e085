//! Turns requests, `once` runs and regular runs that have to wait into commands.

use std::sync::Arc;

use bevy::{ecs::world::DeferredWorld, platform::time::Instant, prelude::*};

use super::{
    Graph,
    job::{JobId, Timing},
};
use crate::{
    driver::ClError,
    memory::SequenceNumber,
    pass::{ClDispatch, ClPassOf, ClPasses},
    schedule::{
        pass_type::{Place, Stage},
        queues::ClQueue,
        step::{Cause, MAX_DEPTH, Pass, Run, Step, Work},
    },
};

fn new_run(step: Step, timing: Timing) -> Run {
    Run { step, rank: timing.rank, is_fixed: timing.is_fixed, clock: default(), made: Instant::now() }
}

impl Graph {
    /// The job's own work: copies as of `sequence`, or with none, the components.
    pub(super) fn read_work(&mut self, world: &World, id: JobId, sequence: Option<SequenceNumber>, depth: u8) -> Work {
        let job = &self.jobs[id];
        let entity = job.entity();
        let passes = job.passes.iter().map(|(kind, state)| {
            let copy = sequence.and_then(|sequence| (kind.copy)(world, entity, sequence));
            Pass { state: state.clone(), copy, kind: kind.clone() }
        });
        let mut work = Work { passes: passes.collect(), runs: job.step.work.runs.clone(), ..default() };
        work.repeated = work.passes.partition_point(|pass| pass.kind.place == Place::Works);
        work.is_too_deep = depth > MAX_DEPTH;
        if job.stage == Stage::Compute {
            work.queue = world.get::<ClQueue>(entity).cloned();
            if let Some(dispatch) = world.get::<ClDispatch>(entity) {
                let sequence = sequence.unwrap_or(SequenceNumber::END);
                let (mut shape, swaps) = dispatch.at(sequence, |it| (it.shape, it.swaps.clone()));
                shape.extent.look_up(world);
                (work.shape, work.swaps) = (Some(shape), swaps);
            }
        }
        work.uses = work.find_uses(world, entity);
        if sequence.is_some() {
            self.serial += 1;
            work.serial = self.serial;
        }
        work
    }

    /// A run of the job and its passes as they were at `sequence`. It takes along the passes' calls until then.
    fn copy_step(
        &mut self,
        world: &mut DeferredWorld,
        id: JobId,
        cause: Cause,
        sequence: SequenceNumber,
        depth: u8,
    ) -> Step {
        let entity = self.jobs[id].entity();
        let work = Arc::new(self.read_work(world, id, Some(sequence), depth));
        let passes = world.get::<ClPasses>(entity).filter(|_| !work.is_too_deep).map(|passes| passes.to_vec());
        let mut children = Vec::new();
        for pass in passes.unwrap_or_default() {
            let Some(pass) = self.jobs.find(pass, Stage::Compute) else { continue };
            if self.jobs[pass].is_disabled {
                continue;
            }
            self.inherit(world, pass);
            let timing = self.jobs[pass].read_timing(world, sequence);
            let is_reached = cause != Cause::Idle && !timing.is_paused;
            if is_reached {
                self.take_calls_at(world, pass, depth + 1);
                // Passes are spawned after their pipeline, so their `once` runs are never too late for it.
                let is_due =
                    |(at, step): &mut (SequenceNumber, Step)| *at <= sequence || matches!(step.cause, Cause::Once(_));
                while let Some((_, step)) = self.jobs[pass].asked.pop_front_if(is_due) {
                    children.push(step);
                    self.mark_unsettled(pass);
                }
            }
            let cause = if is_reached { timing.cause() } else { Cause::Idle };
            children.push(self.copy_step(world, pass, cause, sequence, depth + 1));
        }
        let mut step = Step { entity, cause, work, children: None };
        step.set_children(children);
        step
    }

    /// The job's regular run as a command.
    pub fn copy_regular_run(&mut self, world: &mut World, id: JobId) -> Run {
        new_run(self.copy_step(&mut world.into(), id, Cause::Regular, SequenceNumber::END, 0), self.jobs[id].timing)
    }

    /// Makes commands of the calls that the entity's `ClDispatch` has.
    pub fn take_calls(&mut self, world: &mut DeferredWorld, entity: Entity) {
        if let Some(id) = self.jobs.find(entity, Stage::Compute) {
            self.take_calls_at(world, id, 0);
        }
    }

    /// The same before a component of the entity goes, and for the requests of its pipelines, which have seen it.
    pub fn take_calls_around(&mut self, world: &mut DeferredWorld, entity: Entity) {
        self.take_calls(world, entity);
        self.take_requests_above(world, entity);
    }

    /// Makes commands of the requests of the entity's pipelines, before it joins them, leaves them or changes.
    pub fn take_requests_above(&mut self, world: &mut DeferredWorld, entity: Entity) {
        let mut below = entity;
        for _ in 0..MAX_DEPTH {
            let Some(&ClPassOf(pipeline)) = world.get(below) else { return };
            let mut has_requests = false;
            if let Some(id) = self.jobs.find(pipeline, Stage::Compute) {
                self.inherit(world, id);
                has_requests = self.jobs[id].inherited.iter().any(|call| call.once.is_none());
            }
            has_requests |= world.get::<ClDispatch>(pipeline).is_some_and(|it| it.requests.last() > Some(&it.inserted));
            if has_requests {
                self.take_calls(world, pipeline);
            }
            below = pipeline;
        }
    }

    /// Lets all components that were assigned learn their entities.
    pub fn inherit_all(&mut self, world: &mut DeferredWorld) {
        for entity in self.assignments.entities() {
            if let Some(id) = self.jobs.find(entity, Stage::Compute) {
                self.inherit(world, id);
            }
        }
    }

    /// Gives the job back the values and the calls that assignments over its components have dropped.
    fn inherit(&mut self, world: &mut DeferredWorld, id: JobId) {
        if self.assignments.is_empty() {
            return;
        }
        let job = &mut self.jobs[id];
        let entity = job.entity();
        for (kind, _) in &job.passes {
            (kind.inherit)(world, entity, &self.assignments);
        }
        if let Some(mut dispatch) = world.get_mut::<ClDispatch>(entity) {
            job.inherited.extend(dispatch.bypass_change_detection().inherit(entity, &self.assignments));
        }
    }

    fn take_calls_at(&mut self, world: &mut DeferredWorld, id: JobId, depth: u8) {
        self.inherit(world, id);
        let (entity, since) = (self.jobs[id].entity(), self.jobs[id].since);
        let Some(mut dispatch) = world.get_mut::<ClDispatch>(entity) else { return };
        let dispatch = dispatch.bypass_change_detection();
        if !dispatch.has_calls() && self.jobs[id].inherited.is_empty() || self.jobs[id].passes.is_empty() {
            return;
        }
        let mut calls = std::mem::take(&mut self.jobs[id].inherited);
        let inherited = calls.len();
        calls.extend(dispatch.take_calls());

        let present = self.jobs[id].read_timing(world, SequenceNumber::END);
        for (index, call) in calls.into_iter().enumerate() {
            let (sequence, cause) = (call.sequence.max(since), call.once.map_or(Cause::Request, Cause::Once));
            // Whether the present dispatch is paused says nothing of the calls of an earlier one.
            let timing = if index < inherited { self.jobs[id].read_timing(world, sequence) } else { present };
            let waits = timing.pass_of.is_some() || timing.is_stopped() || timing.rank.place != Place::Works;
            match cause {
                // Until it can start, it follows the components.
                Cause::Once(_) if timing.is_stopped() => self.give_back(world, entity, cause),
                _ if waits || !self.jobs[id].asked.is_empty() => {
                    let step = self.copy_step(world, id, cause, sequence, depth);
                    self.jobs[id].asked.push_back((sequence, step));
                }
                _ => {
                    let step = self.copy_step(world, id, cause, sequence, depth);
                    self.calls.push((sequence, new_run(step, timing)));
                }
            }
        }
        self.mark_dirty(id);
    }

    /// Whether a `once` run of the entity would be a command by now, if it had been looked for.
    pub fn can_start(&self, world: &World, entity: Entity) -> bool {
        let is_given_back = world.get::<ClDispatch>(entity).is_some_and(|it| it.once == Some(SequenceNumber::END));
        let job = self.jobs.find(entity, Stage::Compute);
        !is_given_back && job.is_some_and(|id| !self.jobs[id].read_timing(world, SequenceNumber::END).is_stopped())
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// The runs that were called for, in order.
    pub fn drain_calls(&mut self) -> Vec<(SequenceNumber, Run)> {
        self.calls.sort_by_key(|(sequence, _)| *sequence);
        std::mem::take(&mut self.calls)
    }

    /// Gives a job whose state allows it the `once` run that it could not start before.
    pub(super) fn ask_once_again(&mut self, world: &mut World, id: JobId) {
        let Some(mut dispatch) = world.get_mut::<ClDispatch>(self.jobs[id].entity()) else { return };
        if dispatch.bypass_change_detection().once.take_if(|at| *at == SequenceNumber::END).is_some() {
            let (cause, depth) = (Cause::Once(dispatch.inserted), self.jobs[id].depth);
            let step = self.copy_step(&mut world.into(), id, cause, SequenceNumber::END, depth);
            self.jobs[id].asked.push_front((SequenceNumber::START, step));
        }
    }

    /// The calls that need wait no longer. Those of a job that follows the frame's work wait through a tick.
    pub fn release_calls(&mut self, is_tick: bool) -> Vec<Run> {
        let (mut runs, mut askers) = (Vec::new(), std::mem::take(&mut self.askers));
        askers.sort_unstable_by_key(|id| self.jobs[*id].spawned);
        askers.dedup();
        for id in askers {
            let job = &mut self.jobs[id];
            if is_tick && job.timing.rank.place != Place::Works {
                self.askers.push(id);
            } else if job.timing.pass_of.is_none() && !job.timing.is_stopped() {
                runs.extend(job.asked.drain(..).map(|(_, step)| new_run(step, job.timing)));
            }
        }
        runs
    }

    /// The same `once` run with the values that the job has now, if it still has that `ClDispatch`.
    pub fn copy_once_again(&mut self, world: &mut World, step: &Step) -> Option<Step> {
        let id = self.jobs.find(step.entity, Stage::Compute).filter(|id| !self.jobs[*id].passes.is_empty())?;
        let is_same = step.cause == Cause::Once(world.get::<ClDispatch>(step.entity)?.inserted);
        if !is_same {
            return None;
        }
        self.return_calls_below(step);
        Some(self.copy_step(&mut world.into(), id, step.cause, SequenceNumber::END, 0))
    }

    /// Returns the calls that a step has taken along to their passes.
    fn return_calls_below(&mut self, step: &Step) {
        for child in step.children().iter().rev() {
            if !child.cause.is_call() {
                self.return_calls_below(child);
            } else if let Some(id) = self.jobs.find(child.entity, Stage::Compute) {
                self.jobs[id].asked.push_front((SequenceNumber::START, child.clone()));
                self.mark_unsettled(id);
            }
        }
    }

    /// Returns a `once` run to its `ClDispatch`, where it waits until the job can run.
    pub fn give_back(&mut self, world: &mut DeferredWorld, entity: Entity, cause: Cause) {
        if let Some(mut dispatch) = world.get_mut::<ClDispatch>(entity)
            && cause == Cause::Once(dispatch.inserted)
            && let Some(id) = self.jobs.find(entity, Stage::Compute)
        {
            dispatch.bypass_change_detection().once = Some(SequenceNumber::END);
            self.mark_unsettled(id);
        }
    }

    /// Gives back the `once` runs in a step that cannot be made.
    pub fn give_back_all(&mut self, world: &mut World, step: &Step) {
        step.walk(&mut |step| self.give_back(&mut world.into(), step.entity, step.cause));
    }

    /// The same, and reports `error` of `culprit`, unless that has failed and so says it itself.
    pub fn drop_step(&mut self, world: &mut World, step: &Step, culprit: Entity, error: ClError) {
        self.give_back_all(world, step);
        let what = match step.cause {
            Cause::Once(_) => return,
            Cause::Request => "a request",
            Cause::Regular | Cause::Idle => "a run",
        };
        let dropped = (culprit, error.about(format_args!("{what} was dropped, because of what it was given")));
        if self.dropped.last() != Some(&dropped) {
            self.dropped.push(dropped);
        }
    }
}
