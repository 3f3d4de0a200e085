//! The render world's part: puts prepared particles into the cameras' transparent phases.

mod bindings;
mod commands;
mod depth;
mod item;
#[cfg(feature = "pbr")]
mod pbr;
mod pipeline;
mod queue;
mod splat;

use bevy::{
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{Transparent3d, main_opaque_pass_3d, main_transparent_pass_3d},
        schedule::{Core3d, Core3dSystems},
    },
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_asset::prepare_assets,
        render_phase::{AddRenderCommand, DrawFunctions},
        texture::GpuImage,
    },
};

pub(super) use item::{Draw, Draws, Flags, Geometry, ParticleUniform, Quads};

pub(super) fn plugin(app: &mut App) {
    let render = app.sub_app(RenderApp).world();
    if !render.contains_resource::<DrawFunctions<Transparent2d>>()
        || !render.contains_resource::<DrawFunctions<Transparent3d>>()
    {
        return tracing::debug!("particles are not drawn without `CorePipelinePlugin`");
    }
    let shaders = pipeline::Shaders::new(&mut app.world_mut().resource_mut());
    let before_transparent = (depth::copy_depth, splat::splat_small_billboards)
        .chain()
        .after(main_opaque_pass_3d)
        .before(main_transparent_pass_3d)
        .in_set(Core3dSystems::MainPass);
    #[cfg(feature = "pbr")]
    let before_transparent = before_transparent.after(bevy::pbr::main_transmissive_pass_3d);

    let render = app.sub_app_mut(RenderApp);
    render
        .insert_resource(shaders)
        .init_resource::<item::ExtractedDraws>()
        .init_gpu_resource::<commands::Calls>()
        .init_gpu_resource::<commands::SquareIndices>()
        .init_gpu_resource::<bindings::BindGroups>()
        .init_gpu_resource::<bindings::ViewBindGroup>()
        .init_gpu_resource::<depth::SceneDepths>()
        .init_gpu_resource::<splat::Splats>()
        .init_gpu_resource::<pipeline::Pipelines>()
        .add_render_command::<Transparent2d, commands::DrawPlain>()
        .add_render_command::<Transparent3d, commands::DrawPlain>()
        .add_systems(ExtractSchedule, item::extract_draws)
        .add_systems(
            Render,
            (
                queue::queue_particles.in_set(RenderSystems::Queue).after(prepare_assets::<GpuImage>),
                bindings::prepare_view_bind_group.in_set(RenderSystems::PrepareBindGroups),
            ),
        )
        .add_systems(Core3d, before_transparent);
    #[cfg(feature = "pbr")]
    render.add_render_command::<Transparent3d, commands::DrawInScene>();
}
