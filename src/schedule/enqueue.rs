//! Drives the graph, the log and the runner through `Prepare` and `Enqueue`.

use bevy::prelude::*;

use super::{
    context::{ClContext, ClTick},
    graph::{Cadence, JobId},
    log::Command,
    pass_type::Stage,
    queues::ClQueue,
    related::Related,
    scheduler::Scheduler,
    stall::{Awaited, OwnTicks},
    step::Run,
};
use crate::{
    disabling::is_disabled,
    driver::IS_BROWSER,
    memory::{Access, ClImage, Inbox, SequenceNumber, label},
    pass::{ClKernelState, Clock},
};

/// The per-frame runs that one `Enqueue` has skipped. Later ones that share memory with them are skipped too, and
/// a run that must not be skipped takes them into the log before it.
type Skipped = Related<JobId>;

/// The time for jobs that are not fixed, and for those that are.
struct Clocks([Clock; 2]);

impl Clocks {
    fn of(&self, is_fixed: bool) -> &Clock {
        &self.0[usize::from(is_fixed)]
    }

    fn stamp(&self, run: Run) -> Run {
        Run { clock: *self.of(run.is_fixed), ..run }
    }
}

impl Scheduler {
    /// Makes commands of the game's calls so far, and submits them in order. The last runs stay in the batch.
    pub fn prepare(&mut self, world: &mut World) {
        self.runner.restore_memory();
        if self.job_scans.may_find_calls() {
            self.job_scans.run(world, &mut self.graph);
        }
        let (clocks, mut runs) = (self.clocks(world), self.graph.drain_calls().into_iter().peekable());
        let edits = self.memory_scan.take_commands(world).into_iter().map(|(sequence, edit)| (sequence, Some(edit)));
        for (sequence, edit) in edits.chain([(SequenceNumber::END, None)]) {
            while let Some((called, run)) = runs.next_if(|(called, _)| *called < sequence) {
                self.batch.push(called, clocks.stamp(run));
            }
            let Some(edit) = edit.map(Command::memory) else { break };
            for call in self.batch.take_before(sequence, &edit.uses) {
                self.submit(world, call.command);
            }
            self.submit(world, edit);
        }
        self.show_memory(world);
    }

    /// Looks for changed jobs, and says whether there are calls that the last `Prepare` has not seen.
    pub fn find_late_calls(&mut self, world: &mut World) -> bool {
        self.job_scans.run(world, &mut self.graph);
        self.graph.has_calls() || !world.resource::<Inbox>().is_empty()
    }

    /// Runs all that is due in a frame or in a tick.
    pub fn enqueue(&mut self, world: &mut World, cadence: Cadence) {
        let (clocks, mut skipped) = (self.clocks(world), Skipped::default());
        self.catch_up(world);
        for run in self.graph.release_calls(cadence == Cadence::Tick) {
            self.batch.push(SequenceNumber::END, clocks.stamp(run));
        }
        let mut calls = self.batch.take_all().into_iter().peekable();
        for index in 0..self.graph.compile(cadence) {
            let (rank, id) = self.graph.planned(cadence, index);
            while let Some(call) = calls.next_if(|call| call.rank <= rank) {
                self.submit_after_skipped(world, call.command, &clocks, &mut skipped);
            }
            self.run_regular(world, id, cadence, &clocks, &mut skipped);
        }
        for call in calls {
            self.submit_after_skipped(world, call.command, &clocks, &mut skipped);
        }
        for index in 0..self.graph.compile(Cadence::Collect) {
            let (_, id) = self.graph.planned(Cadence::Collect, index);
            self.run_regular(world, id, Cadence::Collect, &clocks, &mut Skipped::default());
        }
        self.finish(world);
    }

    /// Goes on with what has waited.
    pub fn catch_up(&mut self, world: &mut World) {
        self.runner.restore_memory();
        self.graph.poll();
        self.resume(world);
        self.show_memory(world);
        self.validate(world);
    }

    /// Takes over the downloads that were enqueued, waits for the blocking ones, and shows the game where things stand.
    pub fn finish(&mut self, world: &mut World) {
        for entity in self.runner.outputs.changed.drain(..) {
            self.graph.entity_changed(entity);
        }
        self.validate(world);
        // A build may have ended since the log was tried, and the game takes `Ready` to mean that its calls were made.
        while self.graph.take_finished_build() && !self.log.is_empty() {
            self.catch_up(world);
        }
        let is_awaited = self.runner.outputs.downloads.iter().any(|download| download.is_blocking());
        for download in self.runner.outputs.downloads.drain(..) {
            self.downloads.add(download);
        }
        if let (true, Some(connection)) = (is_awaited, self.runner.connection()) {
            self.failures.note(connection.allocator.queue.flush());
            self.receive_blocking(world);
        }
        self.graph.publish(world, &mut self.failures);

        let is_ready = !self.graph.has_pending() && !self.log.waits_for_build();
        if let Some(mut context) = world.get_resource_mut::<ClContext>() {
            context.bypass_change_detection().set_ready(is_ready);
        }
        world.resource_mut::<Awaited>().update(&self.graph, &self.log);
    }

    fn receive_blocking(&mut self, world: &mut World) {
        let takes_events =
            |world: &World, entity| world.get::<ClQueue>(entity).is_none() && !is_disabled(world, entity);
        // The ticks of a game's own schedule cannot be put off. In a browser, their wait fails and says why.
        if !IS_BROWSER || world.contains_resource::<OwnTicks>() {
            self.arrivals.extend(self.downloads.take_blocking(self.frame, |entity| takes_events(world, entity)));
        } else {
            world.resource_mut::<Awaited>().lacks_results = true;
            self.downloads.await_blocking(|entity| takes_events(world, entity));
        }
    }

    #[inline]
    fn validate(&mut self, world: &mut World) {
        if !self.graph.is_valid() {
            self.graph.validate(world, &mut self.runner, &self.log);
        }
    }

    /// Tells the graph and the game what commands have done to memory.
    fn show_memory(&mut self, world: &World) {
        for entity in std::mem::take(&mut self.runner.slots.reshaped) {
            self.graph.memory_changed(entity);
        }
        self.runner.applied.show(|entity| self.log.holds(entity, Access::Measure));
        for (entity, error) in self.runner.applied.failures.drain(..) {
            let kind = if world.get::<ClImage>(entity).is_some() { "image" } else { "buffer" };
            self.failures.report(entity, error.about(format_args!("{kind} {}", label(entity, world.get(entity)))));
        }
    }

    fn clocks(&self, world: &World) -> Clocks {
        let ClTick(tick) = *world.resource();
        let clock = |time: Option<(f32, f64)>| {
            let (delta_secs, elapsed_secs) = time.unwrap_or_default();
            Clock { delta_secs, elapsed_secs, frame: self.frame, tick, repeat: 0 }
        };
        let frame = world.get_resource::<Time<Virtual>>().map(|time| (time.delta_secs(), time.elapsed_secs_f64()));
        // A step that is requested between ticks is as long as any other.
        let fixed =
            || world.get_resource::<Time<Fixed>>().map(|it| (it.timestep().as_secs_f32(), it.elapsed_secs_f64()));
        Clocks([clock(frame), clock(self.tick_time.or_else(fixed).or(frame))])
    }

    /// Makes a job's regular run now, or else makes a command of it or skips it.
    #[inline]
    fn run_regular(&mut self, world: &mut World, id: JobId, cadence: Cadence, clocks: &Clocks, skipped: &mut Skipped) {
        self.validate(world);
        let job = &self.graph[id];
        let has_run = cadence == Cadence::Frame && job.ran_in == Some(self.frame) && !job.has_calls_below;
        if has_run || job.state.error().is_some() || job.timing.is_stopped() {
            return;
        }
        let is_ready = job.state == ClKernelState::Ready && !job.has_calls_below;
        if is_ready && job.queue.is_none() && self.log.is_empty() && skipped.is_empty() {
            if let Err(fault) = self.runner.run(world, &job.step, None, clocks.of(job.timing.is_fixed)) {
                self.graph.refuse(world, fault.entity, Stage::Compute, fault.error);
            }
            return;
        }

        let (entity, uses) = (job.entity(), job.step.uses());
        let must_run = cadence == Cadence::Tick || job.has_calls_below || job.timing.reads_once && !job.is_sent;
        let follows_skipped = uses.touched().any(|memory| skipped.first_with(memory).is_some());
        if is_ready && !self.log.stops_regular_run(&uses, entity) && !follows_skipped {
            let (step, queue, clock) = (job.step.clone(), job.queue.clone(), clocks.of(job.timing.is_fixed));
            if queue.is_none() || job.running.as_ref().is_none_or(|run| run.is_over()) {
                return self.launch(world, &step, Stage::Compute, queue.as_deref(), clock);
            }
            if !must_run {
                return;
            }
        }
        if must_run || cadence == Cadence::Collect && !self.log.ends_with(&uses, entity) {
            let command = self.copy_regular_run(world, id, clocks);
            self.submit_after_skipped(world, command, clocks, skipped);
        } else if !self.log.has_run_of(entity) {
            skipped.push(id, uses.touched());
        }
    }

    fn copy_regular_run(&mut self, world: &mut World, id: JobId, clocks: &Clocks) -> Command {
        self.graph[id].is_sent = true;
        Command::run(clocks.stamp(self.graph.copy_regular_run(world, id)))
    }

    /// Submits a run that must not be skipped, behind the skipped runs that it would have followed.
    fn submit_after_skipped(&mut self, world: &mut World, command: Command, clocks: &Clocks, skipped: &mut Skipped) {
        for id in skipped.take_with(command.uses.touched()) {
            let earlier = self.copy_regular_run(world, id, clocks);
            self.submit(world, earlier);
        }
        self.submit(world, command);
    }

    /// Runs the passes that serve the renderer, or `only` those of some entities. They try again every frame.
    #[cfg(feature = "render")]
    pub fn run_stage(&mut self, world: &mut World, stage: Stage, only: Option<&[Entity]>) {
        let cadence = if stage == Stage::HandOver { Cadence::HandOver } else { Cadence::Particles };
        self.runner.restore_memory();
        self.show_memory(world);
        self.graph.retry_refused(|job| job.stage == stage);
        self.validate(world);
        let clock = *self.clocks(world).of(false);
        for index in 0..self.graph.compile(cadence) {
            let job = &self.graph[self.graph.planned(cadence, index).1];
            if job.state != ClKernelState::Ready || only.is_some_and(|only| !only.contains(&job.entity())) {
                continue;
            }
            // Memory is not shown before its initialiser, and an asset keeps what it has until the next state is whole.
            if (job.runs() == 0 || stage == Stage::HandOver)
                && job.step.work.uses.entities().any(|entity| self.log.awaits_write(entity))
            {
                continue;
            }
            if let Err(fault) = self.runner.run(world, &job.step, None, &clock) {
                self.graph.refuse(world, fault.entity, stage, fault.error);
            }
        }
        for (entity, error) in std::mem::take(&mut self.runner.outputs.blamed) {
            self.graph.refuse(world, entity, stage, error);
        }
        self.finish(world);
    }
}
