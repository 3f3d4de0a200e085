//! The matrices that a capture was drawn with.

use bevy::{
    camera::MainPassResolutionOverride,
    ecs::query::QueryData,
    prelude::*,
    render::{camera::TemporalJitter, view::ExtractedView},
};
use bytemuck::{Pod, Zeroable};

/// The twin of `bcl_camera` in camera.h.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Camera {
    view_from_world: Mat4,
    world_from_view: Mat4,
    clip_from_view: Mat4,
    view_from_clip: Mat4,
    /// The corner and the size of what it drew, in the capture's pixels.
    viewport: Vec4,
}

impl Default for Camera {
    /// A camera that sees nothing.
    fn default() -> Self {
        let none = Mat4::IDENTITY;
        Self {
            view_from_world: none,
            world_from_view: none,
            clip_from_view: none,
            view_from_clip: none,
            viewport: Vec4::ZERO,
        }
    }
}

/// A camera in the render world.
#[derive(QueryData)]
pub(super) struct Lens {
    pub view: &'static ExtractedView,
    jitter: Option<&'static TemporalJitter>,
    upscaled_from: Option<&'static MainPassResolutionOverride>,
}

impl LensItem<'_, '_> {
    /// The pixels that the main pass draws. Under an upscaler they are only a corner of the viewport.
    pub fn drawn_size(&self) -> UVec2 {
        self.upscaled_from.map_or(self.view.viewport.zw(), |size| size.0)
    }
}

impl Camera {
    /// `corner` is where the viewport lies in the capture.
    pub fn new(lens: &LensItem, corner: UVec2) -> Self {
        let view = lens.view;
        let (mut clip_from_view, size) = (view.clip_from_view, view.viewport.zw().as_vec2());
        if let Some(jitter) = lens.jitter {
            jitter.jitter_projection(&mut clip_from_view, lens.drawn_size().as_vec2());
        }
        let world_from_view = view.world_from_view.to_matrix();
        Self {
            view_from_world: world_from_view.inverse(),
            world_from_view,
            clip_from_view,
            view_from_clip: clip_from_view.inverse(),
            viewport: corner.as_vec2().extend(size.x).extend(size.y),
        }
    }
}
