//! The context as a resource.

use std::ops::Deref;

use bevy::prelude::*;

use crate::{
    driver::{ClError, Context, Queue},
    program::ClCache,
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

/// A run condition: whether there is a context, and no job is `Pending`. It turns false again when a job is spawned
/// or has to be built anew. A disabled job does not count, and nor does one that has failed.
///
/// No call needs it to be right, since ticks, requests and writes wait for a build. It is for ending a loading screen.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// # fn hide_loading_screen() {}
/// // In `Update`, it does not yet know of the jobs that were spawned in this frame.
/// App::new().add_systems(Last, hide_loading_screen.run_if(opencl_ready));
/// ```
pub fn opencl_ready(context: Option<Res<ClContext>>) -> bool {
    context.is_some_and(|context| context.is_ready)
}

/// The number of the next tick, or during one of that tick, which is what [`ClArg::tick`](crate::ClArg::tick)
/// gives. It starts at 0, and goes up at the end of each tick's `Enqueue`. Set it to go back in time.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
#[reflect(Resource, Default)]
pub struct ClTick(pub u64);

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub cache: ClCache,
    pub frames_in_flight: usize,
    pub pool_budget: u64,
    pub guard_bands: bool,
    pub checks: bool,
}

/// The `App`'s OpenCL context, present while [`ClStatus`] is `Ready`. It dereferences to
/// [`driver::Context`](Context), whose main queue is the one that the frame's work goes to.
#[derive(Resource)]
pub struct ClContext {
    pub(crate) main: Queue,
    /// Whether no job is `Pending`.
    pub(super) is_ready: bool,
    has_been_ready: bool,
    /// The same for contexts that have handed their memory on to each other.
    pub(crate) epoch: u64,
}

impl ClContext {
    pub(super) fn new(context: &Context, epoch: u64) -> Self {
        Self { main: context.queue(), is_ready: false, has_been_ready: false, epoch }
    }

    pub(super) fn set_ready(&mut self, is_ready: bool) {
        if is_ready && !self.has_been_ready {
            tracing::debug!("the jobs so far are built");
        }
        self.is_ready = is_ready;
        self.has_been_ready |= is_ready;
    }
}

impl Deref for ClContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        self.main.context()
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
