//! Tells the graph what the game has changed: observers tell of components that come and go, and scans of
//! those that were written.

use std::{any::TypeId, sync::Arc};

use bevy::{
    ecs::{change_detection::Tick, component::ComponentMutability, world::DeferredWorld},
    prelude::*,
};

use super::{
    context::ClContext,
    graph::Graph,
    pass_type::{PassType, Place, Stage},
    queues::ClQueue,
    scheduler::{Scheduler, Shared, observe},
    step::MAX_DEPTH,
};
use crate::{
    disabling::{EvenDisabled, Toggled, is_disabled},
    memory::{Cloned, SequenceNumber, announce_clone, is_remapping},
    pass::{Assignments, ClDispatch, ClKernel, ClKernelState, ClOrder, ClPass, ClPassOf, ClPasses, History},
};

type Scan = Box<dyn FnMut(&mut World, &mut Graph) + Send + Sync>;
type NewScan = fn(&mut World) -> Scan;

/// Finds the components that have changed since it last ran.
pub(super) struct JobScans {
    settings: Scan,
    /// The types of pass that have observers. One is scanned for only once the game uses it.
    known: Vec<(TypeId, Option<NewScan>)>,
    wanted: Vec<NewScan>,
    passes: Vec<Scan>,
    last_run: Tick,
    last_sequence: SequenceNumber,
}

impl JobScans {
    pub fn new(world: &mut World) -> Self {
        let (known, wanted, passes, last_run) = default();
        Self { settings: scan_settings(world), known, wanted, passes, last_run, last_sequence: SequenceNumber::START }
    }

    pub fn may_find_calls(&self) -> bool {
        self.last_sequence != SequenceNumber::now()
    }

    /// The calls are taken first, because they need the passes' earlier values, which are then forgotten.
    pub fn run(&mut self, world: &mut World, graph: &mut Graph) {
        self.last_sequence = SequenceNumber::now();
        self.passes.extend(self.wanted.drain(..).map(|new_scan| new_scan(world)));
        world.last_change_tick_scope(self.last_run, |world| {
            (self.settings)(world, graph);
            for scan in &mut self.passes {
                scan(world, graph);
            }
        });
        graph.assignments.clear();
        self.last_run = world.increment_change_tick();
    }
}

fn scan_settings(world: &mut World) -> Scan {
    type Settings = Or<(Changed<ClDispatch>, Changed<ClQueue>, Changed<ClOrder>, Changed<ClPasses>)>;
    let mut query = world.query_filtered::<Entity, (Settings, EvenDisabled)>();
    Box::new(move |world, graph| {
        let mut changed = Vec::new();
        query.iter(world).for_each(|entity| changed.push(entity));
        for &entity in &changed {
            graph.entity_changed(entity);
            graph.take_calls(&mut world.into(), entity);
        }
        for entity in changed {
            if let Some(dispatch) = world.get::<ClDispatch>(entity) {
                dispatch.history.clear();
                dispatch.history.attach(entity, &graph.assignments);
            }
        }
    })
}

fn scan_passes<P: ClPass>(world: &mut World) -> Scan {
    let mut query = world.query_filtered::<(Entity, &P), (Changed<P>, EvenDisabled)>();
    Box::new(move |world, graph| {
        query.iter(world).for_each(|(entity, pass)| {
            graph.entity_changed(entity);
            if let Some(history) = pass.history() {
                history.clear();
                history.attach(entity, &graph.assignments);
            }
        });
    })
}

/// Passes over kernels that have only new values, of which a game may have thousands in each frame.
fn scan_kernels(world: &mut World) -> Scan {
    let mut query = world.query_filtered::<(Entity, &mut ClKernel), (Changed<ClKernel>, EvenDisabled)>();
    Box::new(move |world, graph| {
        query.iter_mut(world).for_each(|(entity, mut kernel)| {
            let kernel = kernel.bypass_change_detection();
            kernel.history.clear();
            let was_checked = std::mem::replace(&mut kernel.is_checked, true);
            if !was_checked || !graph.has_working_kernel(entity, kernel.id) {
                graph.entity_changed(entity);
                kernel.history.attach(entity, &graph.assignments);
            }
        });
    })
}

/// Makes the scheduler run the components `P`, those that exist too.
pub(crate) fn register<P: ClPass>(app: &mut App, stage: Stage, place: Place) {
    let (kind, world) = (Arc::new(PassType::of::<P>(stage, place)), app.init_resource::<Shared>().world_mut());
    let Some(scheduler) = world.resource_mut::<Shared>().into_inner().get() else { return };
    if scheduler.job_scans.known.iter().any(|(id, _)| *id == kind.id) {
        return;
    }
    let new_scan = if kind.id == TypeId::of::<ClKernel>() { scan_kernels } else { scan_passes::<P> };
    scheduler.job_scans.known.push((kind.id, P::Mutability::MUTABLE.then_some(new_scan)));
    for entity in Vec::from_iter(world.query_filtered::<Entity, (With<P>, EvenDisabled)>().iter(world)) {
        observe(world.into(), |scheduler, world| insert_pass::<P>(scheduler, world, entity, &kind));
    }
    world.add_observer(move |it: On<Insert, P>, world: DeferredWorld| {
        observe(world, |scheduler, world| insert_pass::<P>(scheduler, world, it.entity, &kind));
    });
    world.add_observer(|it: On<Discard, P>, world: DeferredWorld| take_calls_before(world, it.entity, P::history));
    world.add_observer(move |it: On<Remove, P>, mut shared: ResMut<Shared>| {
        if let Some(scheduler) = shared.get() {
            scheduler.downloads.cancel((it.entity, TypeId::of::<P>()));
            scheduler.graph.remove_pass(it.entity, stage, TypeId::of::<P>());
        }
    });
}

fn insert_pass<P: ClPass>(scheduler: &mut Scheduler, world: &mut DeferredWorld, entity: Entity, kind: &Arc<PassType>) {
    scheduler.graph.insert_pass(entity, kind, is_disabled(world, entity));
    if let Some(history) = world.get::<P>(entity).and_then(P::history) {
        history.attach(entity, &scheduler.graph.assignments);
    }
    announce_clone(world, entity);
    let scans = &mut scheduler.job_scans;
    scans.wanted.extend(scans.known.iter_mut().find(|(id, _)| *id == kind.id).and_then(|(_, scan)| scan.take()));
    if world.get::<ClKernelState>(entity) == Some(&ClKernelState::Pending)
        && let Some(mut context) = world.get_resource_mut::<ClContext>()
    {
        context.bypass_change_detection().set_ready(false);
    }
}

/// The calls so far have seen the component that is about to go.
fn take_calls_before<C: Component>(mut world: DeferredWorld, entity: Entity, history: fn(&C) -> Option<&History<C>>) {
    if !is_remapping(&world) {
        observe(world.reborrow(), |scheduler, world| scheduler.graph.take_calls_around(world, entity));
    }
    if let Some(history) = world.get::<C>(entity).and_then(history) {
        history.detach();
    }
}

pub(super) fn observe_settings(app: &mut App) {
    fn changed(entity: Entity, shared: &mut Shared) {
        if let Some(scheduler) = shared.get() {
            scheduler.graph.entity_changed(entity);
        }
    }
    type Settings = (ClDispatch, ClQueue, ClOrder, ClPassOf, ClPasses);
    app.add_observer(|it: On<Remove, Settings>, mut shared: ResMut<Shared>| changed(it.entity, &mut shared))
        .add_observer(|it: On<Insert, ClPassOf>, mut shared: ResMut<Shared>| changed(it.entity, &mut shared))
        .add_observer(components_moved::<Insert>)
        .add_observer(components_moved::<Remove>)
        .add_observer(toggled)
        .add_observer(take_requests_above::<Add>)
        .add_observer(take_requests_above::<Discard>)
        .add_observer(dispatch_discarded)
        .add_observer(dispatch_inserted)
        .add_observer(job_cloned);
}

/// A component that was assigned is known only by its address, and any insert or removal in its table may move it.
fn components_moved<E: EntityEvent>(_: On<E>, world: DeferredWorld) {
    if Assignments::may_exist() {
        observe(world, |scheduler, world| scheduler.graph.inherit_all(world));
    }
}

/// Has all jobs prepared again, because something that any of them may take has come or gone.
pub(crate) fn prepare_all_again(world: DeferredWorld) {
    observe(world, |scheduler, _| scheduler.graph.all_changed());
}

/// A pipeline's requests so far have the passes that it has had so far.
fn take_requests_above<E: EntityEvent>(it: On<E, ClPassOf>, world: DeferredWorld) {
    observe(world, |scheduler, world| scheduler.graph.take_requests_above(world, it.event_target()));
}

fn toggled(it: On<Toggled>, world: DeferredWorld) {
    observe(world, |scheduler, world| {
        scheduler.graph.take_requests_above(world, it.0);
        scheduler.graph.set_disabled(it.0, is_disabled(world, it.0));
    });
}

fn dispatch_discarded(it: On<Discard, ClDispatch>, world: DeferredWorld) {
    take_calls_before::<ClDispatch>(world, it.entity, |dispatch| Some(&dispatch.history));
}

fn dispatch_inserted(it: On<Insert, ClDispatch>, mut world: DeferredWorld) {
    if !is_remapping(&world)
        && let Some(mut dispatch) = world.get_mut::<ClDispatch>(it.entity)
    {
        dispatch.restamp();
    }
    announce_clone(&mut world, it.entity);
    observe(world, |scheduler, world| {
        if let Some(dispatch) = world.get::<ClDispatch>(it.entity) {
            dispatch.history.attach(it.entity, &scheduler.graph.assignments);
        }
    });
}

/// A clone does not repeat its original's calls, and its own `once` run comes after the copies of its memory.
fn job_cloned(it: On<Cloned>, world: DeferredWorld) {
    let Cloned { source, clone, component } = *it;
    observe(world, |scheduler, world| {
        scheduler.graph.order_passes_like(clone, source);
        let is_once_over = scheduler.graph.can_start(world, source);
        if let (true, Some(mut dispatch)) =
            (component == TypeId::of::<ClDispatch>(), world.get_mut::<ClDispatch>(clone))
        {
            dispatch.requests.clear();
            if is_once_over {
                dispatch.once = None;
            }
        }
        let mut job = Some(clone);
        for _ in 0..=MAX_DEPTH {
            let Some(entity) = job else { break };
            if let Some(mut dispatch) = world.get_mut::<ClDispatch>(entity).filter(|it| it.once.is_some()) {
                dispatch.restamp();
            }
            job = world.get::<ClPassOf>(entity).map(|pipeline| pipeline.0);
        }
    });
}
