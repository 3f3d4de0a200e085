//! Carries bytes between OpenCL and the renderer.
//!
//! The main world writes each frame's bytes into a [`StagingSlot`] of a [`Channel`], and posts the transfer to
//! the [`Outbox`]. The render world waits for that write, and copies the slot into the texture or
//! buffer that is drawn. It is not written again until that copy is over, so the renderer never
//! sees half a frame. Captures use slots the other way round. What a slot is made of is up to the route.

mod assets;
mod bounds;
mod channel;
mod choice;
mod delivery;
#[cfg(feature = "pbr")]
mod draw_counts;
mod hand_over;
#[cfg(feature = "builtin")]
mod in_place;
mod indices;
mod materials;
mod meshes;
mod mips;
mod pool;
mod renderer;
mod routes;
mod shared;
mod sharing;
mod slot;
mod trial;

use bevy::{
    asset::AssetEventSystems,
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    prelude::*,
    render::{GpuResourceAppExt, Render, RenderApp, RenderSystems},
};

pub use routes::ClRoute;
pub use shared::ClShared;
pub use sharing::ClSharing;

pub(crate) use assets::extent;
pub(crate) use channel::Channel;
pub(crate) use choice::{builtin_device, connect, needs_new_context, open_context, renderer_device};
pub(crate) use delivery::{Destination, Outbox, layout};
pub(crate) use pool::{ROW_ALIGNMENT, SlotPool, WORD};
pub(crate) use renderer::Renderer;
pub(crate) use slot::{StagingSlot, Submission};

use crate::schedule::{self, ClSystems, Place, Stage, Submit};

/// In `PostUpdate`, after the frame's work and its shares, and before its flush: for others that post.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sending;

/// In `First`: drops what the last frame posted and no renderer took.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Clearing;

/// In `PostUpdate`: for others that change assets or bounds, before shared assets are fitted to their memory.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fitting;

/// In `PostUpdate`, between asset events and the frame's work: for those that follow what the game did to assets.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Watching;

pub(crate) fn plugin(app: &mut App, preferred: Option<ClRoute>) {
    schedule::register::<ClShared>(app, Stage::HandOver, Place::Works);
    app.insert_resource(choice::Preferred::new(preferred))
        .init_resource::<Outbox>()
        .init_resource::<assets::Fits>()
        .init_resource::<hand_over::Overwritten>()
        .init_resource::<hand_over::Postponed>()
        .init_resource::<materials::Refreshes>()
        .init_resource::<meshes::RenderMeshSizes>()
        .init_resource::<indices::DrawCounts>()
        .configure_sets(PostUpdate, Sending.before_ignore_deferred(Submit))
        .add_systems(First, (delivery::empty_outbox, indices::forget_counts).in_set(Clearing).ambiguous_with_all())
        .add_systems(
            PostUpdate,
            (
                // They touch only shared assets and their users, whatever else writes assets here.
                (
                    assets::prepare_sizes.run_if(any_with_component::<ClShared>),
                    assets::fit_assets,
                    bounds::fit_bounds.run_if(any_with_component::<ClShared>),
                    materials::refresh_materials.run_if(materials::any_due),
                )
                    .chain_ignore_deferred()
                    .after_ignore_deferred(Fitting)
                    .before_ignore_deferred(CameraUpdateSystems)
                    .before_ignore_deferred(VisibilitySystems::CalculateBounds)
                    .before_ignore_deferred(AssetEventSystems)
                    .ambiguous_with_all(),
                hand_over::find_overwritten
                    .in_set(Watching)
                    .after_ignore_deferred(AssetEventSystems)
                    .before_ignore_deferred(ClSystems::Prepare),
                hand_over::send_postponed
                    .ambiguous_with_all()
                    .after_ignore_deferred(ClSystems::Prepare)
                    .before_ignore_deferred(ClSystems::Enqueue),
                hand_over::send_shares
                    .ambiguous_with_all()
                    .after_ignore_deferred(ClSystems::Enqueue)
                    .before_ignore_deferred(Sending),
            ),
        );
    // As late as can be, so that the render thread's own work overlaps OpenCL's.
    let deliver = delivery::deliver.after(RenderSystems::Prepare).before(RenderSystems::Render);
    let set_middles = bounds::set_middles.after(RenderSystems::PrepareAssets).before(RenderSystems::PrepareMeshes);
    app.sub_app_mut(RenderApp)
        .init_resource::<Outbox>()
        .init_resource::<bounds::Middles>()
        .init_gpu_resource::<mips::MipGenerator>()
        .add_systems(ExtractSchedule, (delivery::take_outbox, meshes::measure_render_meshes, bounds::extract_middles))
        .add_systems(Render, (delivery::submit_work.before(RenderSystems::ExtractCommands), set_middles, deliver));
    #[cfg(feature = "builtin")]
    app.sub_app_mut(RenderApp).add_systems(ExtractSchedule, in_place::record_copies.after(delivery::take_outbox));
    #[cfg(feature = "pbr")]
    draw_counts::plugin(app.sub_app_mut(RenderApp));
}
