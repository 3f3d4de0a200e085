//! Draws buffers of positions.
//!
//! In the main world, kernels turn each [`ClParticles`] into textures: of packed particles for
//! billboards, and of finished pixels for points. The render world draws from those, so it needs no
//! storage buffers, which GL may not give a vertex shader.

mod billboards;
mod component;
mod draw;
mod field;
mod kernels;
mod pipeline;
mod points;
mod scene;

use bevy::{
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    prelude::*,
};

pub use component::{ClBlend, ClParticles};
pub use field::ClField;

pub(crate) fn plugin(app: &mut App) {
    let prepare = scene::prepare_particles
        .in_set(crate::share::Sending)
        .after(TransformSystems::Propagate)
        .after(CameraUpdateSystems)
        .after(VisibilitySystems::VisibilityPropagate)
        // Text writes images about now, but not those that particles use.
        .ambiguous_with_all();
    app.init_resource::<draw::Draws>().add_systems(PostUpdate, (prepare, scene::note_drawn).chain_ignore_deferred());
    draw::plugin(app);
}
