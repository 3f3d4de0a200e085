//! The way of one command: to the runner at once, or else into the log and out again.

use std::{sync::Arc, time::Duration};

use bevy::prelude::*;

use super::{
    log::{Action, Command, MAX_BYTES, MAX_COMMANDS, Wait},
    pass_type::Stage,
    runner::Fault,
    scheduler::Scheduler,
    step::{Cause, Run, Step},
};
use crate::{
    driver::{Queue, fail, lock},
    memory::{Uses, check_for_ticks},
    pass::{ClKernel, Clock, Readiness},
};

/// How long a run waits for a program to load that its job no longer names.
const ABANDONED_LOAD: Duration = Duration::from_secs(10);

/// A pipeline's calls become commands even while it has failed.
fn check_clock(world: &World, run: &Run) -> Result<(), Fault> {
    let mut fault = None;
    if run.is_fixed {
        run.step.walk(&mut |&Step { entity, ref work, .. }| {
            if let Err(error) = check_for_ticks(world, &work.uses) {
                fault.get_or_insert(Fault { entity, error });
            }
        });
    }
    fault.map_or(Ok(()), Err)
}

impl Scheduler {
    pub fn submit(&mut self, world: &mut World, mut command: Command) {
        if let Some(uses) = command.better_guess(world) {
            command.uses = uses;
        }
        if let Some(wait) = self.log.obstacle(&command.uses, command.job()) {
            return self.log.push(command, wait);
        }
        let run = match command.action {
            Action::Memory(ref edit) if !edit.is_ready() && self.runner.is_connected() => {
                let wait = if edit.awaits_renderer() { Wait::Renderer } else { Wait::Build };
                return self.log.push_head(command, wait);
            }
            Action::Memory(edit) => return self.runner.apply(edit),
            Action::Run(ref mut run) => run,
        };
        let mut is_renewed = false;
        let checked = self.check(world, &mut run.step, run.made.elapsed(), &mut is_renewed);
        if is_renewed {
            // It may name other memory now.
            command.uses = run.step.uses();
            if let Some(wait) = self.log.obstacle(&command.uses, None) {
                return self.log.push(command, wait);
            }
        }
        match check_clock(world, run).and(checked) {
            Ok(Readiness::Pending) => return self.log.push_head(command, Wait::Build),
            Ok(Readiness::Ready) if !self.has_room(run, &command.uses) => {
                return self.log.push_head(command, Wait::Queue);
            }
            Ok(Readiness::Ready) => {
                let queue = self.runner.open_queue(&run.step.work).ok().flatten();
                self.launch(world, &run.step, Stage::Compute, queue.as_deref(), &run.clock);
            }
            Err(Fault { entity, error }) => self.graph.drop_step(world, &run.step, entity, error),
        }
        if let (Cause::Regular, Some(id)) = (run.step.cause, self.graph.find(run.step.entity, Stage::Compute)) {
            (self.graph[id].ran_in, self.graph[id].is_sent) = (Some(self.frame), false);
        }
    }

    /// A regular job of the main queue would skip its runs while this one waits on the host. Then it need not wait:
    /// the limit on frames in flight bounds both.
    fn has_room(&mut self, run: &Run, uses: &Uses) -> bool {
        let queue = self.runner.open_queue(&run.step.work).ok().flatten();
        queue.is_none_or(|queue| self.runner.has_room(&queue, run.clock.frame) || self.graph.has_regular_rival(uses))
    }

    /// Whether a step of a command can run now. A `once` run that cannot takes what the game has fixed since.
    fn check(
        &mut self,
        world: &mut World,
        step: &mut Step,
        age: Duration,
        is_renewed: &mut bool,
    ) -> Result<Readiness, Fault> {
        let checked = self.check_as_it_is(world, step, age, is_renewed);
        if checked.is_err()
            && let Some(renewed) = self.graph.copy_once_again(world, step)
        {
            (*step, *is_renewed) = (renewed, true);
            return self.check_as_it_is(world, step, age, is_renewed);
        }
        checked
    }

    fn check_as_it_is(
        &mut self,
        world: &mut World,
        step: &mut Step,
        age: Duration,
        is_renewed: &mut bool,
    ) -> Result<Readiness, Fault> {
        let mut result = self.check_work(world, step, age);
        let mut children = step.children.take().map(Arc::unwrap_or_clone).unwrap_or_default();
        children.retain_mut(|child| {
            match self.check(world, child, age, is_renewed) {
                Ok(Readiness::Ready) => {}
                // A pass's own call is dropped alone.
                Err(Fault { entity, error }) if child.cause.is_call() => {
                    self.graph.drop_step(world, child, entity, error);
                    return false;
                }
                worse if result.is_ok() => result = worse,
                _ => {}
            }
            true
        });
        step.set_children(children);
        result
    }

    fn check_work(&mut self, world: &World, step: &Step, age: Duration) -> Result<Readiness, Fault> {
        let (entity, job) = (step.entity, self.graph.find(step.entity, Stage::Compute));
        if let Some(error) = self.graph.refusal(entity) {
            return Err(Fault { entity, error: error.clone() });
        }
        // Its passes' states are now those of the copy.
        if let Some(id) = job {
            self.graph.mark_dirty(id);
        }
        let readiness = self.runner.prepare(world, entity, &step.work).map_err(|error| Fault { entity, error })?;
        let asked_for = lock(&step.work.dependencies);
        if readiness == Readiness::Pending
            && asked_for.is_loading
            && age > ABANDONED_LOAD
            // Within one long frame, the job has not been prepared yet.
            && world.get::<ClKernel>(entity).is_none_or(|kernel| !asked_for.programs.contains(&kernel.program().id()))
            && job.is_none_or(|id| lock(&self.graph[id].step.work.dependencies).programs != asked_for.programs)
        {
            return Err(Fault {
                entity,
                error: fail!(Build, "its program has not loaded, and the job has given it up"),
            });
        }
        Ok(readiness)
    }

    /// Makes a run that has passed its checks.
    #[inline]
    pub fn launch(&mut self, world: &mut World, step: &Step, stage: Stage, queue: Option<&Queue>, clock: &Clock) {
        if let Err(fault) = self.runner.run(world, step, queue, clock) {
            self.break_off(world, step, stage, fault);
        }
        if let Some(queue) = queue {
            self.fence(step.entity, queue, clock.frame);
        }
    }

    #[cold]
    pub fn break_off(&mut self, world: &mut World, step: &Step, stage: Stage, Fault { entity, error }: Fault) {
        self.graph.refuse(world, entity, stage, error);
        // The `once` runs before the fault have been made.
        let mut is_reached = false;
        step.walk(&mut |step| {
            is_reached |= step.entity == entity;
            if is_reached {
                self.graph.give_back(&mut world.into(), step.entity, step.cause);
            }
        });
        self.graph.give_back(&mut world.into(), step.entity, step.cause);
    }

    fn fence(&mut self, job: Entity, queue: &Queue, frame: u64) {
        match (self.runner.fence(queue, frame), self.graph.find(job, Stage::Compute)) {
            (Ok(fence), Some(id)) => self.graph[id].running = Some(fence),
            (result, _) => self.failures.note(result.map(drop)),
        }
    }

    /// Goes on with the commands in the log that need wait no longer.
    pub fn resume(&mut self, world: &mut World) {
        let log = std::mem::take(&mut self.log);
        let is_stuck = log.heads().all(|head| self.still_waits(world, head));
        self.log = log;
        let culprit = self.log.culprit().filter(|_| is_stuck);
        if is_stuck && culprit.is_none() && !self.log.has_better_guess(world) {
            return;
        }
        let mut commands = self.log.take();
        if let Some(index) = culprit {
            match commands.remove(index).action {
                Action::Run(run) => self.fail_blocker(world, run.step.entity, &mut commands),
                // An operation that is not ready fails its memory.
                Action::Memory(edit) => self.runner.apply(edit),
            }
        }
        for command in commands {
            self.submit(world, command);
        }
    }

    fn still_waits(&mut self, world: &World, head: &Command) -> bool {
        match &head.action {
            Action::Memory(edit) => !edit.is_ready() && self.runner.is_connected(),
            Action::Run(run) => {
                let (mut is_pending, mut is_failed) = (false, false);
                run.step.walk(&mut |step| match self.check_work(world, step, run.made.elapsed()) {
                    Ok(readiness) => is_pending |= readiness == Readiness::Pending,
                    Err(_) => is_failed = true,
                });
                !is_failed && (is_pending || !self.has_room(run, &head.uses))
            }
        }
    }

    /// Drops all runs of the job that holds back a log which is past its limits.
    fn fail_blocker(&mut self, world: &mut World, job: Entity, commands: &mut Vec<Command>) {
        let limits = format!("{MAX_COMMANDS} commands or {} MiB", MAX_BYTES >> 20);
        let error =
            fail!(Invalid, "more than {limits} have waited for its build or its queue, so its runs were dropped");
        self.graph.overflow(world, job, error);
        commands.retain(|command| command.job() != Some(job));
    }
}
