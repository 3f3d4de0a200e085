//! The context as a resource, and its coming and going.

use std::{borrow::Cow, collections::HashMap, ops::Deref};

use bevy::prelude::*;

use super::{frame::Frame, memory};
use crate::{
    driver::{ClError, Context, Queue, Result, fail},
    program::{Builder, ClCache},
};

/// Whether OpenCL can be used. It is settled before `Startup`.
#[derive(Resource, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClStatus {
    /// [`ClContext`] is present.
    Ready,
    /// No context could be made. The error says why, and what the player can install.
    Unavailable(ClError),
    /// The device stopped working, and its memory is gone. [`ClRestart`](crate::ClRestart) tries again.
    Lost(ClError),
}

/// A run condition: whether [`ClContext`] is present.
pub fn opencl_available(context: Option<Res<ClContext>>) -> bool {
    context.is_some()
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub cache: ClCache,
    pub frames_in_flight: usize,
    pub pool_budget: u64,
    pub guard_bands: bool,
}

/// The `App`'s OpenCL context, present while [`ClStatus`] is `Ready`. It dereferences to
/// [`driver::Context`](Context), whose main queue is the one that the frame's work goes to.
#[derive(Resource)]
pub struct ClContext {
    pub(crate) builder: Builder,
    pub(crate) main: Queue,
    pub(crate) settings: Settings,
    queues: HashMap<ClQueue, Queue>,
}

impl Deref for ClContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        self.main.context()
    }
}

impl ClContext {
    pub(super) fn queue_for(&mut self, wanted: &ClQueue) -> Result<&Queue> {
        if !self.queues.contains_key(wanted) {
            let (devices, index) = (self.devices(), wanted.device);
            let device = devices.get(index).ok_or_else(|| {
                fail!(Invalid, "queue `{}` is on device {index}, but the context has only {devices:?}", wanted.name)
            })?;
            let queue = Queue::new(self, device, self.main.options())?;
            self.queues.insert(wanted.clone(), queue);
        }
        Ok(&self.queues[wanted])
    }

    /// Whether the device still works after an error. If that was a flush, commands are left that
    /// would never start, so all queues are flushed again.
    pub(super) fn test(&self) -> Result<()> {
        let attempt = || self.queues.values().try_for_each(Queue::flush).and_then(|()| self.main.finish());
        attempt().or_else(|_| attempt())
    }
}

impl Drop for ClContext {
    fn drop(&mut self) {
        let stats = self.stats();
        tracing::debug!(
            "closing OpenCL, with {} objects in use and {} pooled",
            stats.live_objects,
            stats.pooled_objects
        );
        self.shut_down();
    }
}

/// Puts a kernel or pipeline on a queue other than the frame's, so that a long job can run over
/// many frames. Work that shares memory with it waits for it, and so holds up its own queue.
///
/// A job that runs every frame or tick skips those in which its last run is not over. A pass runs on
/// its pipeline's queue.
#[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClQueue {
    name: Cow<'static, str>,
    device: usize,
}

impl ClQueue {
    /// The queue of this name, which is made when first used.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into().into(), device: 0 }
    }

    /// Puts it on another device, by its place in [`Context::devices`].
    pub fn on_device(self, index: usize) -> Self {
        Self { device: index, ..self }
    }
}

/// Makes `context` the world's.
pub(crate) fn install(world: &mut World, context: Context, settings: Settings) {
    uninstall(world, ClStatus::Ready);
    context.defer_releases();
    let builder = Builder::new(context.clone(), settings.cache.clone());
    world.insert_resource(ClContext { builder, main: context.queue(), settings, queues: HashMap::new() });
}

/// Takes the context away, with all that the components hold of it.
pub(crate) fn uninstall(world: &mut World, status: ClStatus) {
    world.remove_resource::<ClContext>();
    // Also when there was none: this is what makes the next `Prepare` look at all memory.
    memory::forget(world);
    world.resource_mut::<Frame>().restart();
    world.insert_resource(status);
}
