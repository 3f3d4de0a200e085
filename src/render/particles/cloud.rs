//! What one entity gives the kernels that prepare all particles.

use std::sync::{Arc, Mutex};

use bevy::prelude::*;

use super::{
    canvas::{CanvasLayout, bcl_canvas},
    component::{ClBlend, ClParticles},
    draw::{Draw, Flags, Geometry, ParticleUniform},
    fields::Fields,
    outline::Outline,
    visibility::CameraView,
};
use crate::{
    algorithms::Sorter,
    driver::{Buffer, ClError, Program},
    render::bridge::{ClSharing, Outbox, extent},
};

/// One entity's particles, and the cameras that see them.
pub(super) struct Cloud {
    pub entity: Entity,
    pub particles: ClParticles,
    pub fields: Fields,
    pub transform: GlobalTransform,
    pub views: Vec<CameraView>,
    pub program: Program,
    /// The part of a billboard that its texture shows in.
    pub outline: Outline,
    /// If they are drawn from far to near.
    pub sorter: Option<Arc<Mutex<Sorter>>>,
    /// If the game's kernels have splatted them. The layout is that of the buffer.
    pub canvas: Option<(Buffer<bcl_canvas>, CanvasLayout)>,
}

impl Cloud {
    pub fn draw(&self, view: &CameraView, mut flags: Flags, shape: Geometry) -> Draw {
        flags.set(Flags::ADDITIVE, self.particles.blend == ClBlend::Additive);
        flags.set(Flags::OPAQUE, self.particles.blend == ClBlend::Opaque);
        let (world_from_model, color) = (self.transform.to_matrix(), Vec3::ONE.extend(view.fade));
        let uniform = ParticleUniform { world_from_model, color, ..default() };
        let sort_point = self.transform.transform_point(self.particles.sort_point);
        Draw { camera: view.camera, entity: self.entity, sort_point, flags, uniform, shape }
    }
}

/// Where prepared particles go.
pub(super) struct Output<'a> {
    pub sharing: &'a ClSharing,
    pub outbox: &'a Outbox,
    pub draws: &'a mut Vec<Draw>,
    /// Why some entities are not drawn.
    pub failures: Vec<(Entity, ClError)>,
}

impl Output<'_> {
    /// A texture that transfers are copied into.
    pub fn texture(&self, size: UVec2, format: wgpu::TextureFormat) -> Result<wgpu::TextureView, ClError> {
        let description = wgpu::TextureDescriptor {
            label: Some("OpenCL particles"),
            size: extent(size.extend(1)),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
        };
        self.sharing.create(|renderer| renderer.create_texture(&description).create_view(&default()))
    }
}
