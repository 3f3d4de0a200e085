//! The jobs as the world has them now: their passes, their pipelines, their states and their regular runs.

mod calls;
mod job;
mod plan;
mod publish;
mod validate;

use std::{
    any::TypeId,
    collections::{BTreeSet, VecDeque},
    ops::{Index, IndexMut},
    sync::Arc,
};

use bevy::{ecs::entity::EntityHashMap, platform::collections::HashSet, prelude::*};

use self::{job::Jobs, plan::Plan};
pub(super) use self::{
    job::{Job, JobId},
    plan::Cadence,
};
use super::{
    failure::named,
    pass_type::{PassType, Stage},
    step::{Rank, Run},
};
use crate::{
    driver::{ClError, lock},
    memory::{Access, SequenceNumber, Uses},
    pass::{Assignments, ClKernelState},
    program::ClProgram,
};

#[derive(Default)]
pub(super) struct Graph {
    jobs: Jobs,
    plan: Plan,
    /// The jobs that use each entity's memory.
    users: EntityHashMap<HashSet<JobId>>,
    /// The runs that the game has called for, until the scheduler takes them.
    calls: Vec<(SequenceNumber, Run)>,
    /// The serial number of the last copy of a job's work.
    serial: u64,
    pub assignments: Arc<Assignments>,

    /// Jobs to prepare again.
    dirty: VecDeque<JobId>,
    /// Whether a job has stopped being `Pending` since this was last taken.
    has_finished_build: bool,
    /// Jobs that wait for something, and so are prepared again at each `Enqueue`.
    polled: BTreeSet<JobId>,
    /// Jobs whose last run failed.
    refused: BTreeSet<JobId>,
    /// Jobs whose state has to be worked out from their passes', with their depth.
    unsettled: BTreeSet<(u8, JobId)>,
    /// Jobs that are no passes, and may have calls that need wait no longer.
    askers: Vec<JobId>,
    /// Jobs whose state has to be shown to the game.
    unpublished: Vec<JobId>,
    /// The runs that were dropped, each with the job that it is due to.
    dropped: Vec<(Entity, ClError)>,
}

impl Graph {
    pub fn find(&self, entity: Entity, stage: Stage) -> Option<JobId> {
        self.jobs.find(entity, stage)
    }

    pub fn all(&self) -> Vec<JobId> {
        self.jobs.all()
    }

    /// Sorts the jobs of `cadence`, and gives their number.
    pub fn compile(&mut self, cadence: Cadence) -> usize {
        self.plan.compile(&self.jobs, cadence)
    }

    pub fn planned(&self, cadence: Cadence, index: usize) -> (Rank, JobId) {
        self.plan.get(cadence, index)
    }

    pub fn insert_pass(&mut self, entity: Entity, kind: &Arc<PassType>, is_disabled: bool) {
        let id = self.jobs.find_or_add(entity, kind.stage);
        let job = &mut self.jobs[id];
        if job.passes.is_empty() {
            (job.since, job.is_disabled) = (SequenceNumber::unique(), is_disabled);
        }
        if job.passes.iter().all(|(known, _)| known.id != kind.id) {
            job.passes.push((kind.clone(), (kind.new_state)()));
            job.passes.sort_by_key(|(kind, _)| kind.place);
        }
        job.is_sent = false;
        self.mark_changed(id);
    }

    /// An empty job stays until it is validated, so that an entity that trades one pass for another keeps its place.
    pub fn remove_pass(&mut self, entity: Entity, stage: Stage, pass: TypeId) {
        if let Some(id) = self.jobs.find(entity, stage) {
            self.jobs[id].passes.retain(|(kind, _)| kind.id != pass);
            self.mark_changed(id);
        }
    }

    /// Puts the passes of a clone in the order of its original's.
    pub fn order_passes_like(&mut self, clone: Entity, source: Entity) {
        if let [Some(clone), Some(source)] = [clone, source].map(|entity| self.jobs.find(entity, Stage::Compute)) {
            let order = Vec::from_iter(self.jobs[source].passes.iter().map(|(kind, _)| kind.id));
            self.jobs[clone].passes.sort_by_key(|(kind, _)| (kind.place, order.iter().position(|id| *id == kind.id)));
        }
    }

    /// Has the job prepared again.
    pub fn mark_dirty(&mut self, id: JobId) {
        if !std::mem::replace(&mut self.jobs[id].is_dirty, true) {
            self.dirty.push_back(id);
        }
    }

    /// The same, and gives it another try if its last run failed.
    fn mark_changed(&mut self, id: JobId) {
        if self.jobs[id].refusal.take().is_some() {
            self.refused.remove(&id);
        }
        self.mark_dirty(id);
    }

    fn mark_unsettled(&mut self, id: JobId) {
        self.unsettled.insert((self.jobs[id].depth, id));
    }

    pub fn entity_changed(&mut self, entity: Entity) {
        for id in self.jobs.of(entity) {
            self.mark_changed(id);
        }
    }

    pub fn all_changed(&mut self) {
        for id in self.jobs.all() {
            self.mark_changed(id);
        }
    }

    pub fn set_disabled(&mut self, entity: Entity, is_disabled: bool) {
        for id in self.jobs.of(entity) {
            self.jobs[id].is_disabled = is_disabled;
            self.mark_changed(id);
        }
    }

    /// New values cannot break a kernel that works, if it is still the kernel that was checked.
    pub fn has_working_kernel(&self, entity: Entity, kernel_id: u64) -> bool {
        let job = self.jobs.find(entity, Stage::Compute).map(|id| &self.jobs[id]);
        job.is_some_and(|job| job.kernel_id == Some(kernel_id) && job.refusal.is_none())
    }

    /// The entity's memory has another size or type, has come or has gone.
    pub fn memory_changed(&mut self, entity: Entity) {
        for id in self.users_of(entity).collect::<Vec<_>>() {
            self.mark_dirty(id);
        }
        // The driver may have lacked memory that is now free.
        self.retry_refused(|_| true);
    }

    pub fn programs_changed(&mut self, programs: &HashSet<AssetId<ClProgram>>) {
        for id in self.jobs.all() {
            if lock(&self.jobs[id].step.work.dependencies).programs.iter().any(|program| programs.contains(program)) {
                self.mark_dirty(id);
            }
        }
        self.retry_refused(|_| true);
    }

    pub fn retry_refused(&mut self, is_wanted: impl Fn(&Job) -> bool) {
        for id in self.refused.clone() {
            if is_wanted(&self.jobs[id]) {
                self.mark_changed(id);
            }
        }
    }

    /// Marks the jobs that wait for something.
    pub fn poll(&mut self) {
        while let Some(id) = self.polled.pop_first() {
            self.mark_dirty(id);
        }
    }

    /// Lets go of all that the jobs have of the context.
    pub fn reset(&mut self) {
        for (_, run) in &self.calls {
            run.step.reset();
        }
        for id in self.jobs.all() {
            let job = &mut self.jobs[id];
            job.step.reset();
            for (_, step) in &job.asked {
                step.reset();
            }
            (job.queue, job.running) = (None, None);
            self.mark_changed(id);
        }
    }

    /// Fails a job whose run broke off, until something changes.
    #[cold]
    pub fn refuse(&mut self, world: &World, entity: Entity, stage: Stage, error: ClError) {
        let Some(id) = self.jobs.find(entity, stage) else { return self.dropped.push((entity, error)) };
        let job = &mut self.jobs[id];
        let runs = job.runs();
        if job.failed_at.replace(runs).is_some_and(|last| last != runs) {
            job.reported = None;
        }
        let error = named(world, entity, error);
        (job.own_state, job.refusal) = (ClKernelState::Failed(error.clone()), Some(error));
        self.refused.insert(id);
        self.unpublished.push(id);
        self.mark_unsettled(id);
    }

    /// Why the entity's last run failed, if nothing has changed since.
    pub fn refusal(&self, entity: Entity) -> Option<&ClError> {
        self.jobs[self.jobs.find(entity, Stage::Compute)?].refusal.as_ref()
    }

    /// Fails a job that has held back too much, until it is no longer `Pending`.
    pub fn overflow(&mut self, world: &World, entity: Entity, error: ClError) {
        self.dropped.push((entity, error.clone()));
        if let Some(id) = self.jobs.find(entity, Stage::Compute) {
            self.jobs[id].overflow = Some(named(world, entity, error));
            self.mark_dirty(id);
        }
    }

    fn users_of(&self, memory: Entity) -> impl Iterator<Item = JobId> {
        self.users.get(&memory).into_iter().flatten().copied()
    }

    /// The outermost pipelines of the jobs that use `memory` in a way that conflicts with `access`.
    fn rivals(&self, memory: Entity, access: Access) -> impl Iterator<Item = &Job> {
        let conflicts = move |id: &JobId| {
            let job = &self.jobs[*id];
            !job.timing.is_disabled && job.step.work.uses.iter().any(|it| it.0 == memory && it.1.conflicts_with(access))
        };
        self.users_of(memory).filter(conflicts).map(|id| &self.jobs[self.jobs.root(id)])
    }

    /// Whether a regular job of the main queue would have to wait for work with these `uses`.
    pub fn has_regular_rival(&self, uses: &Uses) -> bool {
        let is_regular = |job: &Job| job.listed.is_some() && job.stage == Stage::Compute && job.queue.is_none();
        uses.iter().any(|(memory, access)| self.rivals(memory, access).any(is_regular))
    }

    /// Whether a job that is `Pending`, and not stopped, may write `memory`.
    pub fn has_pending_writer(&self, memory: Entity) -> bool {
        let is_pending = |job: &Job| job.state == ClKernelState::Pending && !job.timing.is_stopped();
        !self.polled.is_empty() && self.rivals(memory, Access::Read).any(is_pending)
    }

    pub fn take_finished_build(&mut self) -> bool {
        std::mem::take(&mut self.has_finished_build)
    }

    pub fn has_pending(&self) -> bool {
        let mut waiting = self.polled.iter().map(|id| &self.jobs[*id]);
        waiting.any(|job| job.own_state == ClKernelState::Pending && !job.timing.is_disabled)
    }
}

impl Index<JobId> for Graph {
    type Output = Job;

    fn index(&self, id: JobId) -> &Job {
        &self.jobs[id]
    }
}

impl IndexMut<JobId> for Graph {
    fn index_mut(&mut self, id: JobId) -> &mut Job {
        &mut self.jobs[id]
    }
}
