//! What kernels, passes, pipelines and readbacks have in common.

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};

use super::{ClContext, ClDispatch, KernelTimes, Storage, dispatch::Extent};
use crate::{
    driver::{ClError, Event, Queue},
    program::ClProgram,
};

/// Whether a kernel, pass or pipeline can run.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClKernelState {
    /// Its program is loading or building.
    #[default]
    Pending,
    /// It runs when it is due.
    Ready,
    /// It does not run, and tries again when the cause changes.
    Failed(ClError),
}

/// Lower runs first; without it the order is 0. Equals run in the order in which they were spawned.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClOrder(pub i32);

#[derive(Resource, Default)]
pub(super) struct SpawnCount(u64);

/// The enqueue system's notes on one entity.
#[derive(Component, Default)]
#[component(on_add = number_job)]
pub(crate) struct Job {
    /// Entity ids are reused, so they say nothing of order.
    pub(super) spawned: u64,
    /// The context of the last check, and which components the entity had then.
    pub(super) setting: (Option<u64>, [bool; 5]),
    /// What the last check found.
    pub(super) checked: ClKernelState,
    /// Whether it waits for a build, and so is checked every time.
    pub(super) polling: bool,
    /// Why its last run failed. It stays `Failed` until a run succeeds.
    pub(super) refused: Option<ClError>,
    /// Whether something has changed since then.
    pub(super) may_retry: bool,
    pub(super) reported: Option<ClError>,
    pub(super) remarked: Option<ClError>,
    pub(super) runs: u64,
    /// The end of its last run on a queue other than the frame's.
    pub(super) running: Option<Event>,
}

impl Job {
    /// Whether its last check and its last run went well.
    pub(super) fn works(&self) -> bool {
        self.checked == ClKernelState::Ready && self.refused.is_none()
    }

    /// Notes why a run stopped.
    pub(super) fn refuse(&mut self, stop: Stop) {
        if let Stop::Fail(error) = stop {
            (self.refused, self.may_retry) = (Some(error), false);
        }
    }
}

fn number_job(mut world: DeferredWorld, hook: HookContext) {
    let Some(mut count) = world.get_resource_mut::<SpawnCount>() else { return };
    count.0 += 1;
    let spawned = count.0;
    if let Some(mut job) = world.get_mut::<Job>(hook.entity) {
        job.spawned = spawned;
    }
}

/// Why work cannot run.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    /// It needs something that is on its way.
    Wait,
    Fail(ClError),
}

impl From<ClError> for Stop {
    fn from(error: ClError) -> Self {
        Self::Fail(error)
    }
}

impl Stop {
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        match self {
            Self::Fail(error) => Self::Fail(error.about(subject)),
            wait => wait,
        }
    }
}

/// What a check can use.
pub(crate) struct Scope<'a, 'w, 's> {
    pub context: &'a mut ClContext,
    pub storage: &'a Storage<'w, 's>,
    pub(super) programs: &'a Assets<ClProgram>,
    pub(super) server: &'a AssetServer,
    pub(super) dispatch: Option<&'a ClDispatch>,
    /// Set to be checked again next time, though ready.
    pub(super) polling: bool,
    /// Set to report an error that does not stop the work.
    pub(super) remark: Option<ClError>,
}

/// The time that a run stands for.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    pub delta_secs: f32,
    pub elapsed_secs: f64,
    pub frame: u64,
    pub tick: u64,
    /// For a requested run, when it was requested.
    pub moment: Option<u64>,
    pub repeat: u32,
}

/// What one run can use.
pub(crate) struct Run<'a, 'w, 's> {
    pub queue: &'a Queue,
    pub storage: &'a Storage<'w, 's>,
    pub(super) clock: Clock,
    pub(super) extent: Extent,
    pub(super) times: Option<&'a mut KernelTimes>,
}

/// Something that a job enqueues.
pub(crate) trait Work: Send + Sync + 'static {
    /// Lists the buffers and images that it uses.
    fn memory(&self, list: &mut Vec<Entity>);

    /// Starts any build, and says whether it can run. It is called when anything may have changed,
    /// the context too, and every time while it waits.
    fn check(&mut self, scope: &mut Scope) -> Result<(), Stop>;

    fn run(&mut self, run: &mut Run) -> Result<(), Stop>;

    /// Lets go of all native objects.
    fn reset(&mut self) {}
}

/// The work of a component other than `ClKernel`.
#[derive(Component)]
pub(crate) struct Task(pub(super) Box<dyn Work>);

/// The `on_insert` hook of a component `C` that stands for the work `W`.
pub(crate) fn attach<C: Component + Clone, W: Work + From<C>>(mut world: DeferredWorld, hook: HookContext) {
    if let Some(component) = world.get::<C>(hook.entity).cloned() {
        world.commands().entity(hook.entity).try_insert(Task(Box::new(W::from(component))));
    }
}

/// The `on_remove` hook of such a component.
pub(crate) fn detach(mut world: DeferredWorld, hook: HookContext) {
    world.commands().entity(hook.entity).try_remove::<Task>();
}
