//! The system that checks each job, and enqueues those that are due.

use bevy::{
    ecs::{entity::EntityHashSet, query::QueryData, system::SystemParam},
    prelude::*,
};
use smallvec::SmallVec;

use super::{
    ClContext, ClDispatch, ClKernel, ClKernelState, ClOrder, ClPassOf, ClPasses, ClPipeline, ClQueue, ClReadback,
    ClStatus, Job, KernelTimes, Run, Scope, Stop, Storage, Work,
    dispatch::Extent,
    failure::Reporter,
    frame::Frame,
    job::{Clock, Task},
};
use crate::{
    driver::{ClError, Pending, Queue, fail},
    program::ClProgram,
};

#[derive(QueryData)]
#[query_data(mutable)]
struct Parts {
    job: &'static mut Job,
    state: Option<&'static mut ClKernelState>,
    kernel: Option<&'static mut ClKernel>,
    task: Option<&'static mut Task>,
    dispatch: Option<&'static mut ClDispatch>,
    readback: Option<&'static mut ClReadback>,
    pipeline: Option<&'static ClPipeline>,
    passes: Option<&'static ClPasses>,
    queue: Option<Ref<'static, ClQueue>>,
    order: Option<&'static ClOrder>,
    is_pass: Has<ClPassOf>,
}

impl PartsItem<'_, '_> {
    fn work(&mut self) -> Option<&mut dyn Work> {
        let kernel = self.kernel.as_mut().map(|kernel| kernel.bypass_change_detection() as &mut dyn Work);
        kernel.or_else(|| self.task.as_mut().map(|task| &mut *task.bypass_change_detection().0))
    }

    fn passes(&self) -> SmallVec<[Entity; 8]> {
        self.passes.map(|passes| SmallVec::from_slice(passes)).unwrap_or_default()
    }

    fn is_changed(&self) -> bool {
        // A new value for an argument, the commonest change, cannot break a kernel that works.
        self.kernel.as_ref().is_some_and(|kernel| kernel.is_changed() && !(self.job.works() && kernel.still_fits()))
            || self.task.as_ref().is_some_and(DetectChanges::is_changed)
            || self.dispatch.as_ref().is_some_and(DetectChanges::is_changed)
            || self.readback.as_ref().is_some_and(DetectChanges::is_changed)
            || self.queue.as_ref().is_some_and(DetectChanges::is_changed)
    }

    /// Change detection does not show that a component was removed.
    fn present(&self) -> [bool; 5] {
        let Self { kernel, task, dispatch, readback, queue, .. } = self;
        [kernel.is_some(), task.is_some(), dispatch.is_some(), readback.is_some(), queue.is_some()]
    }

    fn is_only_readback(&self) -> bool {
        self.kernel.is_none() && self.task.is_none() && self.pipeline.is_none()
    }

    /// Whether it runs each frame or tick, and whether it is owed other runs.
    fn timing(&self) -> (bool, bool) {
        let spent = self.is_only_readback() && self.readback.as_ref().is_none_or(|readback| readback.is_spent());
        match &self.dispatch {
            _ if spent || self.pipeline.is_some_and(|pipeline| pipeline.paused) => (false, false),
            Some(dispatch) => (!dispatch.paused && dispatch.regular, !dispatch.paused && dispatch.is_owed()),
            None => (self.kernel.is_none(), false),
        }
    }
}

#[derive(SystemParam)]
pub(super) struct Enqueuer<'w, 's> {
    jobs: Query<'w, 's, (Entity, Parts)>,
    storage: Storage<'w, 's>,
    frame: ResMut<'w, Frame>,
    context: Option<ResMut<'w, ClContext>>,
    status: Option<Res<'w, ClStatus>>,
    programs: Res<'w, Assets<ClProgram>>,
    server: Res<'w, AssetServer>,
    frame_time: Option<Res<'w, Time<Virtual>>>,
    tick_time: Option<Res<'w, Time<Fixed>>>,
    times: Option<ResMut<'w, KernelTimes>>,
    reporter: Reporter<'w, 's>,
}

/// Runs are given in this order; readbacks of their own come after all other work.
type Place = (bool, ClOrder, u64, Entity);

pub(super) fn enqueue<const FIXED: bool>(mut enqueuer: Enqueuer, mut roots: Local<Vec<Place>>) {
    let _span = tracing::debug_span!("OpenCL enqueue").entered();
    roots.clear();
    roots.extend(enqueuer.jobs.iter_mut().filter(|(_, parts)| !parts.is_pass).map(|(entity, parts)| {
        (parts.is_only_readback(), parts.order.copied().unwrap_or_default(), parts.job.spawned, entity)
    }));
    roots.sort_unstable();

    let recheck = std::mem::take(&mut enqueuer.frame.recheck);
    // The memory of work that has to wait, which later work must leave alone.
    let mut held = EntityHashSet::default();
    for &(.., root) in &*roots {
        if !recheck && held.is_empty() && enqueuer.take_shortcut(root, FIXED) {
            continue;
        }
        let state = enqueuer.check(root, recheck);
        enqueuer.start(root, &state, FIXED, &mut held);
        enqueuer.publish(root, false, &[]);
    }

    let Enqueuer { frame, context, jobs, reporter, .. } = &mut enqueuer;
    if let Some(context) = context
        && frame.readbacks.is_awaited()
    {
        frame.suspect |= context.main.flush().is_err();
        let number = frame.number;
        frame.readbacks.deliver(
            number,
            |entity| jobs.get(entity).is_ok_and(|(_, parts)| parts.readback.is_some()),
            reporter,
        );
    }
    frame.tick += u64::from(FIXED);
}

/// A pipeline is as far from running as its worst pass.
fn worst(a: ClKernelState, b: ClKernelState) -> ClKernelState {
    match (a, b) {
        (failed @ ClKernelState::Failed(_), _) | (_, failed @ ClKernelState::Failed(_)) => failed,
        (ClKernelState::Ready, other) => other,
        (pending, _) => pending,
    }
}

fn unavailable(status: Option<&ClStatus>) -> ClError {
    match status {
        Some(ClStatus::Unavailable(error) | ClStatus::Lost(error)) => error.clone(),
        _ => fail!(Unavailable, "there is no OpenCL context"),
    }
}

impl Enqueuer<'_, '_> {
    /// Does all that `check`, `start` and `publish` would, in one look-up, for a kernel that works and
    /// has only its regular launch to make. A game may have thousands. Returns whether it was one.
    fn take_shortcut(&mut self, root: Entity, in_tick: bool) -> bool {
        let clock = self.clock(false, in_tick);
        let (Some(context), Ok((_, mut parts))) = (&self.context, self.jobs.get_mut(root)) else { return false };
        let is_settled = parts.job.setting == (Some(context.id()), parts.present())
            && !(parts.job.polling || parts.is_changed())
            && parts.state.as_deref() == Some(&ClKernelState::Ready);
        let is_alone = parts.pipeline.is_none() && parts.queue.is_none() && parts.readback.is_none();
        let (true, Some(kernel), Some(dispatch)) =
            (is_settled && is_alone && parts.job.works(), &mut parts.kernel, parts.dispatch.as_deref())
        else {
            return false;
        };
        if dispatch.is_owed() || dispatch.repeat != 1 || !dispatch.swaps.is_empty() {
            return false;
        }
        let kernel = kernel.bypass_change_detection();
        kernel.forget_history(&[]);
        if dispatch.regular && !dispatch.paused && !in_tick {
            let (queue, storage, extent) = (&context.main, &self.storage, dispatch.extent);
            let times = self.times.as_deref_mut().filter(|_| queue.is_profiling());
            match kernel.run(&mut Run { queue, storage, clock, extent, times }) {
                Ok(()) => parts.job.runs += 1,
                Err(stop) => {
                    parts.job.refuse(stop);
                    self.publish(root, false, &[]);
                }
            }
        }
        true
    }

    fn clock(&self, fixed: bool, in_tick: bool) -> Clock {
        let time = match &self.tick_time {
            Some(time) if fixed && in_tick => Some((time.delta_secs(), time.elapsed_secs_f64())),
            // A step that is requested between ticks is as long as any other.
            Some(time) if fixed => Some((time.timestep().as_secs_f32(), time.elapsed_secs_f64())),
            _ => self.frame_time.as_ref().map(|time| (time.delta_secs(), time.elapsed_secs_f64())),
        };
        let (delta_secs, elapsed_secs) = time.unwrap_or_default();
        Clock { delta_secs, elapsed_secs, frame: self.frame.number, tick: self.frame.tick, ..default() }
    }

    /// Whether `entity` and its passes can run.
    fn check(&mut self, entity: Entity, recheck: bool) -> ClKernelState {
        let Ok((_, mut parts)) = self.jobs.get_mut(entity) else { return ClKernelState::Ready };
        let setting = (self.context.as_ref().map(|context| context.id()), parts.present());
        let is_new = parts.job.setting != setting || parts.job.is_added();
        if is_new {
            let job = &mut *parts.job;
            (job.setting, job.refused, job.running) = (setting, None, None);
        }
        if is_new || recheck || parts.job.polling || parts.is_changed() {
            let (result, polling, remark) = match &mut self.context {
                Some(context) => {
                    let (context, storage) = (context.bypass_change_detection(), &self.storage);
                    let (programs, server, dispatch) = (&*self.programs, &*self.server, parts.dispatch.as_deref());
                    let mut scope =
                        Scope { context, storage, programs, server, dispatch, polling: false, remark: None };
                    let kernel = parts.kernel.as_mut().map(|kernel| kernel.bypass_change_detection() as &mut dyn Work);
                    let work =
                        kernel.or_else(|| parts.task.as_mut().map(|task| &mut *task.bypass_change_detection().0));
                    let result = check_parts(work, parts.readback.as_deref(), parts.queue.as_deref(), &mut scope);
                    (result, scope.polling, scope.remark)
                }
                None => {
                    parts.work().into_iter().for_each(Work::reset);
                    (Err(unavailable(self.status.as_deref()).into()), false, None)
                }
            };
            let job = &mut *parts.job;
            job.checked = match result {
                Ok(()) => ClKernelState::Ready,
                Err(Stop::Wait) => ClKernelState::Pending,
                Err(Stop::Fail(error)) => ClKernelState::Failed(error),
            };
            job.polling = polling || job.checked == ClKernelState::Pending;
            job.may_retry = true;
            self.reporter.report_new(entity, remark.as_ref(), &mut job.remarked);
        }
        let own = match &parts.job.refused {
            Some(error) if !parts.job.may_retry => ClKernelState::Failed(error.clone()),
            _ => parts.job.checked.clone(),
        };
        parts.passes().into_iter().fold(own, |state, pass| worst(state, self.check(pass, recheck)))
    }

    fn list_memory(&mut self, entity: Entity, list: &mut Vec<Entity>) {
        let Ok((_, mut parts)) = self.jobs.get_mut(entity) else { return };
        parts.work().into_iter().for_each(|work| work.memory(list));
        list.extend(parts.readback.iter().flat_map(|readback| readback.sources()));
        list.extend(parts.dispatch.iter().flat_map(|dispatch| dispatch.swaps.as_flattened()));
        parts.passes().into_iter().for_each(|pass| self.list_memory(pass, list));
    }

    /// Runs a job that is no pass, if it is due and nothing holds it back.
    fn start(&mut self, root: Entity, state: &ClKernelState, in_tick: bool, held: &mut EntityHashSet) {
        let Ok((_, parts)) = self.jobs.get_mut(root) else { return };
        let (regular, owed) = parts.timing();
        if matches!(state, ClKernelState::Failed(_)) || !(regular || owed) {
            return;
        }
        let fixed = parts.pipeline.is_some_and(|pipeline| pipeline.fixed);
        let (named_queue, too_early) = (parts.queue.as_deref().cloned(), in_tick && parts.is_only_readback());
        let busy = parts.job.running.as_ref().is_some_and(|event| !event.is_over());
        if *state == ClKernelState::Pending || !held.is_empty() {
            let mut memory = Vec::new();
            self.list_memory(root, &mut memory);
            if *state == ClKernelState::Pending || memory.iter().any(|entity| held.contains(entity)) {
                return held.extend(memory);
            }
        }
        let regular = regular && fixed == in_tick && !busy;
        let Some(context) = self.context.as_mut().filter(|_| (regular || owed) && !too_early) else { return };
        let queue = match &named_queue {
            None => context.main.clone(),
            Some(named) => match context.bypass_change_detection().queue_for(named) {
                Ok(queue) => queue.clone(),
                // The check has made the queue, or failed the job.
                Err(_) => return,
            },
        };

        self.run_due(root, &queue, self.clock(fixed, in_tick), regular);
        if named_queue.is_some()
            && let Ok((_, mut parts)) = self.jobs.get_mut(root)
        {
            parts.job.running = queue.marker().track().map(Pending::into_event).ok();
            self.frame.suspect |= parts.job.running.is_none();
        }
    }

    /// Gives `entity` the runs that it is owed, and its regular one if that is due. Returns whether
    /// all went well.
    fn run_due(&mut self, entity: Entity, queue: &Queue, clock: Clock, regular: bool) -> bool {
        let Ok((_, mut parts)) = self.jobs.get_mut(entity) else { return true };
        let (is_regular, owed) = parts.timing();
        let extent = parts.dispatch.as_ref().map(|dispatch| dispatch.extent).unwrap_or_default();
        let mut runs: SmallVec<[_; 2]> = SmallVec::new();
        let mut once = false;
        if let Some(dispatch) = parts.dispatch.as_mut().filter(|_| owed).map(DetectChangesMut::bypass_change_detection)
        {
            once = std::mem::take(&mut dispatch.once);
            runs.extend(once.then_some((clock.moment, extent)));
            runs.extend(dispatch.requests.drain(..).map(|(moment, extent)| (Some(moment), extent)));
        }
        runs.extend((regular && is_regular).then_some((clock.moment, extent)));

        for (index, (moment, extent)) in runs.into_iter().enumerate() {
            let result = self.run(entity, queue, Clock { moment, ..clock }, extent);
            let Ok((_, mut parts)) = self.jobs.get_mut(entity) else { return false };
            if !matches!(result, Ok(true)) {
                if let Err(stop) = result {
                    parts.job.refuse(stop);
                }
                if let Some(dispatch) = &mut parts.dispatch {
                    dispatch.bypass_change_detection().once = once && index == 0;
                }
                return false;
            }
            parts.job.refused = None;
            parts.job.runs += 1;
        }
        true
    }

    /// One run, with its repeats and its readback. `Ok(false)` means that a pass failed.
    fn run(&mut self, entity: Entity, queue: &Queue, clock: Clock, extent: Extent) -> Result<bool, Stop> {
        for repeat in 0.. {
            let Ok((_, mut parts)) = self.jobs.get_mut(entity) else { break };
            let repeats = parts.dispatch.as_ref().map_or(1, |dispatch| dispatch.repeat);
            let clock = if repeats > 1 { Clock { repeat, ..clock } } else { clock };
            let (passes, reads) = (parts.passes(), parts.readback.is_some());
            let swaps: SmallVec<[_; 2]> = parts.dispatch.iter().flat_map(|dispatch| &dispatch.swaps).copied().collect();
            if repeat < repeats {
                if let Some(work) = parts.work() {
                    let times = self.times.as_deref_mut().filter(|_| queue.is_profiling());
                    work.run(&mut Run { queue, storage: &self.storage, clock, extent, times })?;
                }
                if !passes.into_iter().all(|pass| self.run_due(pass, queue, clock, true)) {
                    return Ok(false);
                }
                swaps.into_iter().try_for_each(|pair| self.storage.swap(pair))?;
            }
            if repeat + 1 >= repeats {
                if reads && let Ok((_, PartsItem { readback: Some(mut readback), job, .. })) = self.jobs.get_mut(entity)
                {
                    let readback = readback.bypass_change_detection();
                    self.frame.readbacks.start(entity, readback, queue, &self.storage, clock, job.runs)?;
                }
                break;
            }
        }
        Ok(true)
    }

    /// Shows the game the state of `entity` and its passes, and reports new failures. `requested`
    /// holds the moments of the requests that wait on its pipelines.
    fn publish(&mut self, entity: Entity, pipeline_failed: bool, requested: &[u64]) -> ClKernelState {
        let Ok((_, mut parts)) = self.jobs.get_mut(entity) else { return ClKernelState::Ready };
        let job = &mut *parts.job;
        let own = worst(job.checked.clone(), job.refused.clone().map_or(ClKernelState::Ready, ClKernelState::Failed));
        let error = if let ClKernelState::Failed(error) = &own { Some(error) } else { None };
        if own != ClKernelState::Pending {
            self.reporter.report_new(entity, error, &mut job.reported);
        }

        // Requests would pile up for as long as it stays broken.
        let failed = pipeline_failed
            || error.is_some()
            || parts.passes.is_some() && matches!(parts.state.as_deref(), Some(ClKernelState::Failed(_)));
        if let Some(dispatch) = parts.dispatch.as_mut().filter(|_| failed) {
            dispatch.bypass_change_detection().requests.clear();
        }
        let waiting = parts.dispatch.iter().flat_map(|dispatch| &dispatch.requests).map(|(moment, _)| *moment);
        let requested: SmallVec<[_; 4]> = requested.iter().copied().chain(waiting).collect();
        if let Some(kernel) = &mut parts.kernel {
            kernel.bypass_change_detection().forget_history(&requested);
        }

        let (passes, mut state) = (parts.passes(), own);
        let mut shown = parts.state;
        if !passes.is_empty() {
            state = passes.into_iter().fold(state, |state, pass| worst(state, self.publish(pass, failed, &requested)));
            shown = self.jobs.get_mut(entity).ok().and_then(|(_, parts)| parts.state);
        }
        if let Some(mut shown) = shown {
            shown.set_if_neq(state.clone());
        }
        state
    }
}

fn check_parts(
    work: Option<&mut dyn Work>,
    readback: Option<&ClReadback>,
    queue: Option<&ClQueue>,
    scope: &mut Scope,
) -> Result<(), Stop> {
    work.map_or(Ok(()), |work| work.check(scope))?;
    readback.map_or(Ok(()), |readback| readback.check(scope.storage))?;
    for pair in scope.dispatch.iter().flat_map(|dispatch| &dispatch.swaps) {
        scope.storage.check_swap(*pair)?;
    }
    queue.map_or(Ok(()), |queue| Ok(scope.context.queue_for(queue).map(drop)?))
}
