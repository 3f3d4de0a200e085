//! Draws buffers of positions.
//!
//! In the main world, kernels turn each [`ClParticles`] into textures: of packed particles for billboards
//! and ribbons, and of finished pixels for points. The render world, in `draw/`, draws from those, so it
//! needs no storage buffers, which GL may not give a vertex shader.

mod atlas;
mod billboards;
mod canvas;
mod checks;
mod cloud;
mod component;
mod draw;
mod fields;
mod kernels;
mod outline;
mod passes;
mod points;
mod visibility;

use bevy::{
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    prelude::*,
    render::RenderApp,
};

pub use component::{ClBlend, ClParticles};

use crate::{
    render::{
        bridge::{Fitting, Sending},
        interpolation,
    },
    schedule::{self, Place, Stage},
};

pub(crate) fn plugin(app: &mut App) {
    // Kernels that splat have to run on a server too.
    app.add_observer(canvas::add_canvas);
    if app.get_sub_app(RenderApp).is_none() {
        return;
    }
    let prepare = passes::prepare_particles
        .in_set(Sending)
        .after(TransformSystems::Propagate)
        .after(CameraUpdateSystems)
        .after(VisibilitySystems::CheckVisibility)
        .ambiguous_with_all();
    let update_bounds =
        visibility::update_bounds.in_set(Fitting).before(VisibilitySystems::CalculateBounds).ambiguous_with_all();
    schedule::register::<ClParticles>(app, Stage::Particles, Place::Works);
    schedule::register::<passes::PackParticles>(app, Stage::Particles, Place::Follows);
    app.init_resource::<draw::Draws>().init_resource::<passes::Scene>().init_resource::<passes::PackParticles>();
    app.init_resource::<outline::Outlines>().add_systems(PostUpdate, (update_bounds, prepare));
    interpolation::plugin::<ClParticles>(app);
    draw::plugin(app);
}
