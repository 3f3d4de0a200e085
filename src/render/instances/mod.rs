//! Draws a lit mesh or an animated model once for each element of a buffer.
//!
//! To Bevy, a [`ClInstances`] is one ordinary mesh entity (`proxy`), so Bevy decides which cameras and
//! lights see it, and with which pipelines. Each further level of detail, and each primitive of a `model`, is one
//! more such entity (`parts`). Only the draw itself is ours:
//!
//! 1. `pack`: a kernel lays the game's fields and `poses` out in one buffer of the renderer's.
//! 2. `phases`: the entity's items in Bevy's render phases get our draw function.
//! 3. `pipelines`: Bevy's pipelines get our vertex stage.
//! 4. `cull`: a compute shader lists the instances in each view, and counts them into an indirect draw.
//!    `sort` orders those that are blended, and `records` describes each to a material that asks.
//! 5. `draw`: each phase makes that draw.

mod checks;
mod component;
mod crowd;
mod cull;
mod draw;
mod levels;
mod material;
#[cfg(feature = "animation")]
mod model;
mod pack;
mod parts;
mod phases;
mod pipelines;
mod poses;
mod proxy;
mod records;
mod sort;
mod views;

use bevy::{
    asset::AssetEventSystems,
    camera::visibility::{VisibilitySystems, check_visibility_ranges},
    pbr::PbrPlugin,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        renderer::{RenderGraph, RenderGraphSystems},
    },
};

pub use component::ClInstances;

use crate::{
    render::{
        bridge::{Clearing, Fitting, Watching},
        interpolation,
    },
    schedule::{self, ClSystems, Place, Stage, Submit},
};

pub(crate) fn plugin(app: &mut App) {
    schedule::register::<ClInstances>(app, Stage::Particles, Place::Works);
    if !app.is_plugin_added::<PbrPlugin>() {
        return;
    }
    interpolation::plugin::<ClInstances>(app);
    #[cfg(feature = "animation")]
    interpolation::plugin::<poses::Playback>(app);
    app.add_systems(First, pack::forget_packed.in_set(Clearing).ambiguous_with_all());
    app.init_resource::<parts::IsAssembling>();
    app.init_resource::<pack::Packed>().init_resource::<proxy::LiftedRanges>().add_observer(proxy::detach).add_systems(
        PostUpdate,
        (
            proxy::attach.in_set(Fitting).before(AssetEventSystems).before(VisibilitySystems::CalculateBounds),
            proxy::fit_bounds.in_set(Watching).after(AssetEventSystems).before_ignore_deferred(ClSystems::Prepare),
            proxy::lift_ranges.in_set(Fitting).before(check_visibility_ranges),
            proxy::restore_ranges.after(check_visibility_ranges).after_ignore_deferred(Submit),
            pack::mark_drawn.after_ignore_deferred(Submit),
        )
            .ambiguous_with_all(),
    );

    let shaders = pipelines::Shaders::new(&mut app.world_mut().resource_mut());
    let render = app.sub_app_mut(RenderApp);
    phases::add_draw_functions(render);
    render
        .insert_resource(shaders)
        .init_resource::<crowd::Crowds>()
        .init_resource::<crowd::Queued>()
        .init_gpu_resource::<pipelines::Pipelines>()
        .init_gpu_resource::<cull::Culling>()
        .add_systems(ExtractSchedule, crowd::extract_crowds)
        .add_systems(
            Render,
            (
                (phases::take_over_items, pipelines::derive_pipelines)
                    .chain()
                    .run_if(crowd::any_crowds)
                    .in_set(RenderSystems::QueueSweep),
                cull::prepare_culling.in_set(RenderSystems::PrepareBindGroups),
            ),
        )
        .add_systems(RenderGraph, cull::cull_instances.in_set(RenderGraphSystems::Begin));
}
