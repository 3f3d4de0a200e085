//! Reflected views of jobs and memory, for inspectors and the remote protocol.

use bevy::{ecs::entity::EntityHashSet, prelude::*};

use crate::{
    disabling::EvenDisabled,
    memory::{ClBuffer, ClImage},
    pass::{ClDispatch, ClKernel, ClKernelState, ClOrder, ClPassOf, ClPasses, ClPipeline},
    schedule::{self, ClSystems, ClTick, JobFacts},
};

/// Gives each job a [`ClJobView`], and each buffer and image a [`ClMemoryView`], and registers them for
/// reflection. They are brought up to date at the end of every frame, which takes time for each entity, so
/// this is for development.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClInspectorPlugin;

impl Plugin for ClInspectorPlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<Self>() {
            app.register_type::<ClJobView>().register_type::<ClMemoryView>().register_type::<ClTick>();
            app.register_type::<ClOrder>().register_type::<ClPassOf>().register_type::<ClPasses>();
            app.add_systems(Last, (update_jobs, update_memory).chain().before(ClSystems::Cleanup).ambiguous_with_all());
        }
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// A kernel, pass or pipeline as an inspector sees it. A change of `paused`, `repeat` or an argument's `numbers`
/// takes effect at the end of the frame. Any other is overwritten.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[component(clone_behavior = Ignore)]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct ClJobView {
    /// The types of its passes, such as `ClKernel`.
    pub passes: Vec<String>,
    /// `Pending`, `Ready` or `Failed`.
    pub state: String,
    /// Why it has failed.
    pub error: Option<String>,
    /// `every frame`, `every tick`, `with its pipeline` or `on request`, which a `once` run is too.
    pub timing: String,
    /// Whether its `ClDispatch` or `ClPipeline` is paused.
    pub paused: bool,
    /// How many launches a run is.
    pub repeat: u32,
    /// Its work-items along each axis, if it has a `ClDispatch`.
    pub size: Option<[u64; 3]>,
    /// How many runs it has had.
    pub runs: u64,
    /// The device's milliseconds for its kernel in the last frame that ran it. It needs
    /// [`with_kernel_times`](crate::ClDiagnosticsPlugin::with_kernel_times).
    pub device_ms: Option<f64>,
    /// The name of its kernel.
    pub kernel: Option<String>,
    /// That kernel's arguments, in the order in which they were first set.
    pub arguments: Vec<ClArgView>,
}

/// An argument in a [`ClJobView`].
#[derive(Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default)]
#[non_exhaustive]
pub struct ClArgView {
    /// The parameter's name.
    pub name: String,
    /// The type of a value, such as `Vec2`, or what else it is, such as `memory` or `delta_secs`.
    pub kind: String,
    /// The lanes of a number or vector. An edit keeps the argument's type, and saturates.
    pub numbers: Vec<f64>,
    /// The buffer or image that it names.
    pub memory: Option<Entity>,
}

/// A buffer or image as an inspector sees it. Changes of it are overwritten.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[component(clone_behavior = Ignore)]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct ClMemoryView {
    /// The type of a buffer's elements, or an image's format.
    pub element: String,
    /// Its elements or pixels along each axis.
    pub size: [u64; 3],
}

/// The view as it was last written, by which edits are told.
#[derive(Component)]
struct Shown(ClJobView);

fn update_jobs(world: &mut World, views: &mut QueryState<(Entity, &ClJobView, &Shown), EvenDisabled>) {
    let mut gone: EntityHashSet = views.iter(world).map(|(entity, ..)| entity).collect();
    let edited = views.iter(world).filter(|(_, view, shown)| **view != shown.0);
    let edited: Vec<_> = edited.map(|(entity, view, shown)| (entity, view.clone(), shown.0.clone())).collect();
    for (entity, view, shown) in edited {
        apply_edits(&mut world.entity_mut(entity), &view, &shown);
    }

    for facts in schedule::job_facts(world) {
        gone.remove(&facts.entity);
        let Ok(mut entity) = world.get_entity_mut(facts.entity) else { continue };
        let view = view_of(entity.as_readonly(), facts);
        if entity.get::<ClJobView>() != Some(&view) || entity.get::<Shown>().is_none_or(|shown| shown.0 != view) {
            entity.insert((Shown(view.clone()), view));
        }
    }
    for entity in gone {
        world.entity_mut(entity).remove::<(ClJobView, Shown)>();
    }
}

fn view_of(entity: EntityRef, facts: JobFacts) -> ClJobView {
    let (kernel, dispatch, pipeline) =
        (entity.get::<ClKernel>(), entity.get::<ClDispatch>(), entity.get::<ClPipeline>());
    let arguments = kernel.into_iter().flat_map(ClKernel::args).map(|(name, arg)| ClArgView {
        name: name.to_owned(),
        kind: arg.kind(),
        numbers: arg.numbers(),
        memory: arg.named_memory().map(|slice| slice.entity),
    });
    let timing = match (facts.is_regular, entity.contains::<ClPassOf>(), pipeline.is_some_and(|it| it.fixed)) {
        (false, ..) => "on request",
        (_, true, _) => "with its pipeline",
        (.., true) => "every tick",
        _ => "every frame",
    };
    let state = match facts.state {
        ClKernelState::Pending => "Pending",
        ClKernelState::Ready => "Ready",
        ClKernelState::Failed(_) => "Failed",
    };
    ClJobView {
        passes: facts.passes.into_iter().map(|name| ShortName(name).to_string()).collect(),
        state: state.to_owned(),
        error: facts.state.error().map(ToString::to_string),
        timing: timing.to_owned(),
        paused: dispatch.is_some_and(ClDispatch::is_paused) || pipeline.is_some_and(ClPipeline::is_paused),
        repeat: dispatch.map_or(1, |dispatch| dispatch.shape.repeat),
        size: facts.size.map(|size| size.items().map(|items| items as u64)),
        runs: facts.runs,
        device_ms: facts.device_ms,
        kernel: kernel.map(|kernel| kernel.name().to_owned()),
        arguments: arguments.collect(),
    }
}

fn edit_dispatch(entity: &mut EntityWorldMut, edit: impl FnOnce(&mut ClDispatch)) {
    // Without one, any other pass runs as with the default, but a kernel does not run.
    if !entity.contains::<ClKernel>() {
        entity.insert_if_new(ClDispatch::default());
    }
    if let Some(mut dispatch) = entity.get_mut::<ClDispatch>() {
        edit(&mut dispatch);
    }
}

fn apply_edits(entity: &mut EntityWorldMut, view: &ClJobView, shown: &ClJobView) {
    if view.repeat != shown.repeat {
        edit_dispatch(entity, |dispatch| dispatch.set_repeat(view.repeat));
    }
    if view.paused != shown.paused {
        // One pause is enough, and the game has only that to undo. Resuming takes both away.
        let pipeline = entity.get_mut::<ClPipeline>().map(|mut pipeline| pipeline.set_paused(view.paused));
        if pipeline.is_none() || !view.paused {
            edit_dispatch(entity, |dispatch| dispatch.set_paused(view.paused));
        }
    }
    let Some(mut kernel) = entity.get_mut::<ClKernel>() else { return };
    for (edited, before) in view.arguments.iter().zip(&shown.arguments) {
        // Only the edited lanes, since an `f64` cannot hold every 64-bit integer.
        let lanes = edited.numbers.iter().zip(&before.numbers).enumerate();
        for (lane, (number, _)) in lanes.filter(|(_, (a, b))| a.to_bits() != b.to_bits()) {
            let arg =
                kernel.args().find(|(name, _)| *name == before.name).map(|(_, arg)| arg.with_number(lane, *number));
            if let Some(arg) = arg {
                kernel.set_arg(&before.name, arg);
            }
        }
    }
}

fn update_memory(
    all: Query<
        (Entity, Option<&ClBuffer>, Option<&ClImage>, Option<&ClMemoryView>),
        (Or<(With<ClBuffer>, With<ClImage>, With<ClMemoryView>)>, EvenDisabled),
    >,
    mut commands: Commands,
) {
    for (entity, buffer, image, shown) in &all {
        let of_buffer = |it: &ClBuffer| ClMemoryView { element: it.element.to_string(), size: [it.len() as u64, 1, 1] };
        let of_image =
            |it: &ClImage| ClMemoryView { element: format!("{:?}", it.format()), size: it.size().as_u64vec3().into() };
        match buffer.map(of_buffer).or(image.map(of_image)) {
            view if view.as_ref() == shown => {}
            Some(view) => _ = commands.entity(entity).try_insert(view),
            None => _ = commands.entity(entity).try_remove::<ClMemoryView>(),
        }
    }
}
