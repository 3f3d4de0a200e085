//! The record of each entity that has passes.

use std::{
    collections::VecDeque,
    ops::{Index, IndexMut},
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use smallvec::SmallVec;

use super::plan::Cadence;
use crate::{
    driver::{ClError, Event, Queue},
    memory::SequenceNumber,
    pass::{ClDispatch, ClKernel, ClKernelState, ClOrder, ClPassOf, ClPipeline, ClReadback, DispatchCall},
    schedule::{
        pass_type::{PassState, PassType, Place, Stage},
        step::{Cause, Rank, Step},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::schedule) struct JobId(u32);

/// What a job's components say of when it runs.
#[derive(Clone, Copy, Default)]
pub(in crate::schedule) struct Timing {
    pub rank: Rank,
    pub pass_of: Option<Entity>,
    /// Every frame or tick, or as a pass whenever its pipeline does.
    pub is_regular: bool,
    pub is_fixed: bool,
    pub is_paused: bool,
    pub is_disabled: bool,
    /// Whether it is only a readback that reads once.
    pub reads_once: bool,
}

impl Timing {
    pub fn is_stopped(self) -> bool {
        self.is_paused || self.is_disabled
    }

    /// What it does in a run of its pipeline.
    pub(super) fn cause(self) -> Cause {
        if self.is_regular && !self.is_paused { Cause::Regular } else { Cause::Idle }
    }
}

/// What each run needs comes first, so that it takes few cache lines.
#[repr(C)]
pub(in crate::schedule) struct Job {
    /// A regular run, which reads the components.
    pub step: Step,
    /// Its own state and that of its pipeline's passes together.
    pub state: ClKernelState,
    pub timing: Timing,
    /// Whether a pass below it, which its next run would reach, has calls that wait.
    pub has_calls_below: bool,
    /// None for the main queue.
    pub queue: Option<Arc<Queue>>,
    /// The last frame in which a regular run of it came out of the log.
    pub ran_in: Option<u64>,
    /// The end of its last run on a named queue.
    pub running: Option<Event>,
    /// Whether the log has the one run of a job that `reads_once`.
    pub is_sent: bool,
    /// The time of its launches in the last frame that was timed.
    pub device_ms: Option<f64>,
    pub stage: Stage,

    /// Those that follow are last.
    pub(super) passes: SmallVec<[(Arc<PassType>, Arc<Mutex<PassState>>); 1]>,
    pub(super) children: Vec<JobId>,
    /// How many pipelines it is in, or one more than the limit.
    pub(super) depth: u8,
    /// Whether its outermost pipeline is a fixed one.
    pub(super) runs_in_ticks: bool,
    /// Entity ids are reused, so they say nothing of order.
    pub(super) spawned: u64,
    /// When it got its first pass. Earlier calls count as made then.
    pub(super) since: SequenceNumber,
    /// Its calls that wait for its pipeline's next run, for the end of the frame or for the end of a pause.
    pub(super) asked: VecDeque<(SequenceNumber, Step)>,
    /// The calls of the dispatches that were assigned over, until they become commands.
    pub(super) inherited: Vec<DispatchCall>,
    /// Where the plan has it.
    pub(super) listed: Option<(Cadence, Rank)>,
    /// Of the `ClKernel` that it was last prepared with.
    pub(super) kernel_id: Option<u64>,
    pub(super) is_dirty: bool,
    /// It changes only after the earlier requests of its pipelines have become commands.
    pub(super) is_disabled: bool,

    /// What its last `prepare` or its last run came to.
    pub(super) own_state: ClKernelState,
    /// Why its last run failed, until something changes.
    pub(super) refusal: Option<ClError>,
    /// The count of its runs when one last failed. That failure is not reported again until one has passed.
    pub(super) failed_at: Option<u64>,
    /// The error of having held back too much, until it is no longer `Pending`.
    pub(super) overflow: Option<ClError>,
    pub(super) reported: Option<ClError>,
    pub(super) warned: Option<ClError>,
    /// Whether it has been said to be a child of a pipeline, and not a pass.
    pub(super) is_called_stray: bool,
}

impl Job {
    fn new(entity: Entity, stage: Stage, spawned: u64) -> Self {
        Self {
            step: Step { entity, cause: Cause::Regular, work: default(), children: None },
            state: default(),
            timing: default(),
            has_calls_below: false,
            queue: None,
            ran_in: None,
            running: None,
            is_sent: false,
            device_ms: None,
            stage,
            passes: default(),
            children: default(),
            depth: 0,
            runs_in_ticks: false,
            spawned,
            since: SequenceNumber::START,
            asked: default(),
            inherited: Vec::new(),
            listed: None,
            kernel_id: None,
            is_dirty: false,
            is_disabled: false,
            own_state: default(),
            refusal: None,
            failed_at: None,
            overflow: None,
            reported: None,
            warned: None,
            is_called_stray: false,
        }
    }

    pub fn entity(&self) -> Entity {
        self.step.entity
    }

    /// The names of its passes' types.
    pub fn pass_names(&self) -> Vec<&'static str> {
        self.passes.iter().map(|(kind, _)| kind.name).collect()
    }

    pub fn runs(&self) -> u64 {
        self.step.work.runs.load(Relaxed)
    }

    pub(super) fn read_timing(&self, world: &World, sequence: SequenceNumber) -> Timing {
        let place = self.passes.first().map_or(Place::Works, |(kind, _)| kind.place);
        let is_disabled = self.is_disabled;
        let timing = Timing { rank: Rank { place, order: 0 }, is_regular: true, is_disabled, ..default() };
        let (Ok(entity), Stage::Compute) = (world.get_entity(self.entity()), self.stage) else { return timing };
        let (dispatch, pipeline) = (entity.get::<ClDispatch>(), entity.get::<ClPipeline>());
        let lone_readback = entity.get::<ClReadback>().filter(|_| place != Place::Works);
        let (is_regular, is_paused) = match dispatch {
            Some(dispatch) => dispatch.at(sequence, |it| (it.regular, it.shape.is_paused)),
            None => (!entity.contains::<ClKernel>(), false),
        };
        Timing {
            rank: Rank { place, order: entity.get::<ClOrder>().map_or(0, |order| order.0) },
            pass_of: entity.get::<ClPassOf>().map(|pipeline| pipeline.0),
            is_regular,
            is_fixed: place > Place::Collects || pipeline.is_some_and(|pipeline| pipeline.fixed),
            is_paused: self.passes.is_empty()
                || lone_readback.is_some_and(ClReadback::is_spent)
                || is_paused
                || pipeline.is_some_and(|pipeline| pipeline.was_paused(sequence)),
            is_disabled,
            reads_once: lone_readback.is_some_and(|readback| readback.once),
        }
    }

    pub(super) fn cadence(&self) -> Cadence {
        match self.stage {
            Stage::Compute if self.timing.is_fixed => Cadence::Tick,
            Stage::Compute if self.timing.rank.place == Place::Collects => Cadence::Collect,
            Stage::Compute => Cadence::Frame,
            Stage::HandOver => Cadence::HandOver,
            Stage::Particles => Cadence::Particles,
        }
    }
}

/// All jobs. The place of one that has gone holds an empty job, until a new one takes it.
#[derive(Default)]
pub(super) struct Jobs {
    table: Vec<Job>,
    free: Vec<JobId>,
    by_stage: [EntityHashMap<JobId>; 3],
    spawned: u64,
}

impl Jobs {
    pub fn find(&self, entity: Entity, stage: Stage) -> Option<JobId> {
        self.by_stage[stage as usize].get(&entity).copied()
    }

    /// The entity's jobs in all stages.
    pub fn of(&self, entity: Entity) -> SmallVec<[JobId; 3]> {
        self.by_stage.iter().filter_map(|jobs| jobs.get(&entity).copied()).collect()
    }

    pub fn all(&self) -> Vec<JobId> {
        self.by_stage.iter().flat_map(|jobs| jobs.values().copied()).collect()
    }

    pub fn parent(&self, id: JobId) -> Option<JobId> {
        self.find(self[id].timing.pass_of?, Stage::Compute)
    }

    /// The outermost pipeline that the job is in, or else the job.
    pub fn root(&self, id: JobId) -> JobId {
        let upwards = std::iter::successors(Some(id), |id| self.parent(*id));
        upwards.take(usize::from(self[id].depth) + 1).last().unwrap_or(id)
    }

    pub fn find_or_add(&mut self, entity: Entity, stage: Stage) -> JobId {
        *self.by_stage[stage as usize].entry(entity).or_insert_with(|| {
            self.spawned += 1;
            let job = Job::new(entity, stage, self.spawned);
            let Some(id) = self.free.pop() else {
                self.table.push(job);
                return JobId(self.table.len() as u32 - 1);
            };
            self.table[id.0 as usize] = job;
            id
        })
    }

    pub fn remove(&mut self, id: JobId) -> Job {
        let empty = Job::new(Entity::PLACEHOLDER, self[id].stage, 0);
        let job = std::mem::replace(&mut self[id], empty);
        self.by_stage[job.stage as usize].remove(&job.entity());
        self.free.push(id);
        job
    }

    pub fn is_gone(&self, id: JobId) -> bool {
        self[id].entity() == Entity::PLACEHOLDER
    }
}

impl Index<JobId> for Jobs {
    type Output = Job;

    fn index(&self, id: JobId) -> &Job {
        &self.table[id.0 as usize]
    }
}

impl IndexMut<JobId> for Jobs {
    fn index_mut(&mut self, id: JobId) -> &mut Job {
        &mut self.table[id.0 as usize]
    }
}
