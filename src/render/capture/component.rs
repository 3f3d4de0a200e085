//! The component, and the pass that asks the renderer for each frame's capture.

use std::sync::Arc;

use bevy::{
    ecs::{entity::MapEntities, lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
    render::storage::ShaderBuffer,
};

use super::{
    receive::{Progress, receive},
    request::{Request, Requests, Source},
    waiting::{hand_memory_over, hold_work_back, mark_blank},
};
use crate::{
    driver::{Result, fail, lock},
    memory::{clone_with_references, label},
    pass::{ClArg, ClPass, Prepare, Readiness, Record, Uses},
    render::bridge::{ClSharing, SlotPool},
    schedule::{Preparation, prepare_with},
};

/// Gives kernels what the renderer made: a camera's depth, an [`Image`] or a [`ShaderBuffer`].
///
/// Its entity gets a [`ClImage`](crate::ClImage) or a [`ClBuffer`](crate::ClBuffer) that follows the source's size
/// and format. That holds what the renderer drew one frame earlier, or two with pipelined rendering. Work on it
/// waits for the first picture, and fails for as long as none is coming. After that it keeps its contents while the
/// source is not drawn, or the entity is `Disabled`.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     let camera = commands.spawn(Camera3d::default()).id();
///     let depth = commands.spawn(ClCapture::depth(camera)).id();
///     let kernel = ClKernel::new(assets.load("scan.cl"), "scan");
///     commands.spawn((kernel.arg("depth", depth).arg("camera", ClArg::camera(depth)), ClDispatch::over(depth)));
/// }
/// ```
#[derive(Component, Clone, Debug, MapEntities)]
#[component(immutable, on_insert = start, on_remove = stop, clone_behavior = Custom(clone_with_references::<Self>))]
pub struct ClCapture {
    #[entities]
    source: Source,
}

impl ClCapture {
    /// The depth of what a `Camera3d` sees, as an `R32Float` image of its viewport's size. As in all of Bevy, 1 is
    /// the near plane and 0 the far one, which is also where nothing was drawn. With MSAA it is each pixel's first
    /// sample. [`ClArg::camera`] turns it into positions.
    pub fn depth(camera: Entity) -> Self {
        Self { source: Source::Depth(camera) }
    }

    /// The largest mip level of an image, such as a camera's target. Work on it waits for the asset to load.
    pub fn image(image: Handle<Image>) -> Self {
        Self { source: Source::Image(image) }
    }

    /// A buffer that shaders write. Its elements are `u32`, unless the entity is spawned with a `ClBuffer` of
    /// another type, such as `ClBuffer::zeroed::<Vec4>(0)`.
    pub fn buffer(buffer: Handle<ShaderBuffer>) -> Self {
        Self { source: Source::Buffer(buffer) }
    }
}

fn start(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    prepare_with(&mut world, Preparation::Captures, receive);
    prepare_with(&mut world, Preparation::Captures, mark_blank);
    prepare_with(&mut world, Preparation::Captures, hold_work_back);
    if let Some(source) = world.get::<ClCapture>(entity).map(|capture| capture.source.clone()) {
        world.commands().entity(entity).try_insert(Progress::new(source));
    }
}

fn stop(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().entity(entity).queue_silenced(hand_memory_over);
}

impl ClArg {
    /// The camera that the present contents of a [`ClCapture`] were drawn with, for a `bcl_camera` parameter of
    /// `<bevy_opencl/camera.h>`. For an image it is the last camera that draws to it. Before the first capture, and
    /// for what no camera draws, it sees nothing.
    pub fn camera(capture: Entity) -> Self {
        Self::camera_of(capture, |world, entity| match world.get::<Progress>(entity) {
            Some(progress) => Ok(Self::value(*lock(&progress.camera))),
            None => Err(fail!(
                Invalid,
                "{} has no `ClCapture`; pass `ClArg::camera` the capture's entity, not the camera's",
                label(entity, world.get(entity))
            )),
        })
    }
}

/// The slots of a [`ClCapture`].
#[derive(Default)]
pub struct Slots {
    /// The [`ClSharing::id`] that the rest belongs to.
    link: Option<u64>,
    pool: SlotPool,
}

impl ClPass for ClCapture {
    type State = Slots;

    fn uses(&self, _: &mut Uses) {}

    fn prepare(&self, _: &mut Slots, _: &mut Prepare) -> Result<Readiness> {
        Ok(Readiness::Ready)
    }

    fn record(&self, slots: &mut Slots, cx: &mut Record) -> Result<()> {
        post_request(slots, cx).map_err(|error| error.about(format_args!("`ClCapture` on {}", cx.entity())))
    }
}

fn post_request(slots: &mut Slots, cx: &Record) -> Result<()> {
    /// Three serve a steady game. More are held only while a request for a run waits for a build.
    const MOST_SLOTS: usize = 6;
    let (world, requests) = (cx.world(), cx.world().resource::<Requests>());
    let (Some(sharing), Some(progress)) = (world.get_resource::<ClSharing>(), world.get::<Progress>(cx.entity()))
    else {
        return Ok(());
    };
    if slots.link != Some(sharing.id) {
        *slots = Slots { link: Some(sharing.id), ..default() };
    }
    let Some(shape) = progress.shape.clone()? else { return Ok(()) };
    let (pending, frame) = (&mut *lock(&progress.pending), requests.frame);
    let is_asked = pending.back().is_some_and(|last| last.frame == frame);
    if is_asked || shape.slot_bytes() == 0 || slots.pool.in_use() >= MOST_SLOTS {
        return Ok(());
    }
    let slot = slots.pool.for_renderer(sharing, shape.slot_bytes())?;
    let (source, link, context) = (progress.source.clone(), sharing.id, cx.context().id());
    let request = Arc::new(Request { source, shape, slot, link, context, frame, drawn_with: default() });
    pending.push_back(request.clone());
    lock(&requests.posted).push(request);
    Ok(())
}
