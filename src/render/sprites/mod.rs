//! Draws an entity's `Sprite` once for each element of a buffer.
//!
//! Bevy queues the entity as one ordinary sprite, so it decides which cameras see it, in which order, and with which
//! pipeline. In `pack` a kernel writes the vertices that this pipeline reads, and `draw` takes the item over.

mod cells;
mod component;
mod draw;
mod pack;

use bevy::{
    core_pipeline::core_2d::Transparent2d,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems, render_asset::prepare_assets,
        render_phase::AddRenderCommand, texture::GpuImage,
    },
};
use bevy_sprite_render::{SpriteRenderPlugin, queue_sprites};

pub use component::ClSprites;

use crate::{
    disabling::EvenDisabled,
    render::{bridge::Clearing, interpolation},
    schedule::{self, Place, Stage, Submit},
};

pub(crate) fn plugin(app: &mut App) {
    schedule::register::<ClSprites>(app, Stage::Particles, Place::Works);
    if !app.is_plugin_added::<SpriteRenderPlugin>() {
        return;
    }
    interpolation::plugin::<ClSprites>(app);
    app.init_resource::<pack::Packed>()
        .add_systems(First, pack::forget_packed.run_if(any_sprites).in_set(Clearing).ambiguous_with_all())
        .add_systems(
            PostUpdate,
            pack::mark_drawn.run_if(any_sprites).after_ignore_deferred(Submit).ambiguous_with_all(),
        );

    let take_over = draw::take_over_items.after(queue_sprites).after(prepare_assets::<GpuImage>);
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<draw::Batches>()
        .add_render_command::<Transparent2d, draw::DrawSprites>()
        .add_systems(ExtractSchedule, draw::extract_batches)
        .add_systems(Render, take_over.run_if(draw::any_batches).in_set(RenderSystems::Queue));
}

fn any_sprites(all: Query<(), (With<ClSprites>, EvenDisabled)>) -> bool {
    !all.is_empty()
}
