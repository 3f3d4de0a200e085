//! What the renderer has drawn, as kernel input.
//!
//! At the end of each frame a [`ClCapture`] posts a request with a free slot of the bridge. The render world
//! copies into the slot after it has drawn that frame. Once the render world is known to be past that point, the
//! main world queues the copy from the slot to the entity's memory.

mod camera;
mod component;
mod copying;
mod depth;
mod receive;
mod request;
mod shapes;
mod usages;

use bevy::{
    core_pipeline::{Core3d, Core3dSystems},
    prelude::*,
    render::{GpuResourceAppExt, Render, RenderApp, RenderSystems},
};

pub use component::ClCapture;

use super::bridge::{Clearing, Fitting};
use crate::schedule::{self, Place, Stage};

pub(crate) fn plugin(app: &mut App) {
    schedule::register::<ClCapture>(app, Stage::HandOver, Place::Works);
    app.init_resource::<request::Requests>()
        .add_systems(First, request::begin_frame.in_set(Clearing).ambiguous_with_all())
        .add_systems(PostUpdate, usages::add_usages.in_set(Fitting).ambiguous_with_all());
    // Cameras with one target share a depth texture, so each is read before the next draws.
    let resolve = depth::resolve.after(Core3dSystems::MainPass).before(Core3dSystems::EarlyPostProcess);
    app.sub_app_mut(RenderApp)
        .init_resource::<request::Extracted>()
        .init_gpu_resource::<depth::Pipelines>()
        .add_systems(ExtractSchedule, request::take_requests)
        .add_systems(Core3d, resolve)
        .add_systems(Render, copying::copy_to_slots.after(RenderSystems::Render).before(RenderSystems::Cleanup));
}
