//! The components, and the systems that turn them into each frame's work.

mod context;
mod diagnostics;
mod dispatch;
mod enqueue;
mod failure;
mod frame;
mod job;
mod kernel;
mod memory;
mod pipeline;
mod readback;
mod transfer;

use bevy::{ecs::schedule::ScheduleLabel, prelude::*};

pub use context::{ClContext, ClQueue, ClStatus, opencl_available};
pub use diagnostics::ClDiagnosticsPlugin;
pub use dispatch::ClDispatch;
pub use failure::ClFailed;
pub use job::{ClKernelState, ClOrder};
pub use kernel::{ClArg, ClKernel};
pub use memory::{ClBuffer, ClImage, ClSlice};
pub use pipeline::{ClPassOf, ClPasses, ClPipeline};
pub use readback::{ClReadback, ClReadbackComplete, ClReadbackData};
pub use transfer::{ClCopy, ClFill};

pub(crate) use context::{Settings, install, uninstall};
pub(crate) use diagnostics::KernelTimes;
#[cfg(feature = "render")]
pub(crate) use failure::Reporter;
pub(crate) use job::{Job, Run, Scope, Stop, Work, attach, detach};
#[cfg(feature = "render")]
pub(crate) use memory::texture_formats;
pub(crate) use memory::{BufferRef, MemoryRef, Storage, evacuate};

/// The stages of a frame's OpenCL work.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClSystems {
    /// In `PreUpdate`: delivers finished readbacks.
    Collect,
    /// In `FixedPostUpdate` and `PostUpdate`: creates, resizes and writes buffers and images.
    Prepare,
    /// After `Prepare`, in both schedules: binds arguments, and enqueues kernels and pipelines.
    Enqueue,
    /// In `Last`: pools or releases the native objects that were dropped.
    Cleanup,
}

/// In `PostUpdate`, after all that enqueues: flushes the frame's work.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Submit;

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<frame::Frame>().init_resource::<job::SpawnCount>().init_resource::<failure::LastLogged>();
    for schedule in [FixedPostUpdate.intern(), PostUpdate.intern()] {
        app.configure_sets(schedule, (ClSystems::Prepare, ClSystems::Enqueue).chain_ignore_deferred())
            .add_systems(schedule, memory::prepare_memory.in_set(ClSystems::Prepare));
    }
    app.add_systems(PreUpdate, frame::collect.in_set(ClSystems::Collect).after(bevy::asset::AssetTrackingSystems))
        .add_systems(FixedPostUpdate, enqueue::enqueue::<true>.in_set(ClSystems::Enqueue))
        .add_systems(PostUpdate, enqueue::enqueue::<false>.in_set(ClSystems::Enqueue))
        .add_systems(PostUpdate, frame::submit.in_set(Submit))
        .configure_sets(PostUpdate, Submit.after_ignore_deferred(ClSystems::Enqueue))
        .configure_sets(PostUpdate, ClSystems::Prepare.after_ignore_deferred(bevy::asset::AssetEventSystems))
        .add_systems(Last, frame::clean_up.in_set(ClSystems::Cleanup));
}
