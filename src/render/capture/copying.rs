//! The render world's end: copying each source into its slot, once the frame is drawn.

use bevy::{
    camera::NormalizedRenderTarget,
    ecs::system::SystemParam,
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_asset::RenderAssets,
        renderer::{RenderDevice, RenderQueue},
        storage::GpuShaderBuffer,
        texture::GpuImage,
    },
};

use super::{
    camera::{Camera, Lens},
    request::{CaptureLayout, Extracted, Request, Source},
};
use crate::render::bridge::{Renderer, Submission, extent, layout};

/// What is copied.
enum Origin<'a> {
    /// A box of texels of this size, from this corner.
    Texture(&'a wgpu::Texture, UVec2, UVec3),
    Buffer(&'a wgpu::Buffer),
}

#[derive(SystemParam)]
pub(super) struct Drawn<'w, 's> {
    views: Query<'w, 's, (&'static ExtractedCamera, Lens)>,
    images: Res<'w, RenderAssets<GpuImage>>,
    buffers: Res<'w, RenderAssets<GpuShaderBuffer>>,
}

impl Drawn<'_, '_> {
    /// The source and its camera, if it is prepared and of the shape that was asked for.
    fn find<'a>(&'a self, request: &Request, depth: Option<&'a wgpu::Texture>) -> Option<(Origin<'a>, Camera)> {
        match (&request.source, request.shape) {
            (Source::Depth(camera), CaptureLayout::Image { size, .. }) => {
                let (_, lens) =
                    self.views.iter().find(|(_, lens)| lens.view.retained_view_entity.main_entity.id() == *camera)?;
                let (depth, corner) = (depth?, lens.view.viewport.xy());
                let is_inside = (corner + size.xy()).cmple(UVec2::new(depth.width(), depth.height())).all();
                (lens.view.viewport.zw() == size.xy() && is_inside)
                    .then(|| (Origin::Texture(depth, corner, size), Camera::new(&lens, UVec2::ZERO)))
            }
            (Source::Image(handle), CaptureLayout::Image { size, format, .. }) => {
                let texture: &wgpu::Texture = &self.images.get(handle)?.texture;
                let draws_to_it = |camera: &ExtractedCamera| matches!(&camera.target, Some(NormalizedRenderTarget::Image(target)) if target.handle == *handle);
                let last = self.views.iter().filter(|view| draws_to_it(view.0)).max_by_key(|view| view.0.order);
                let camera = last.map(|(_, lens)| Camera::new(&lens, lens.view.viewport.xy()));
                let is_readable =
                    texture.usage().contains(wgpu::TextureUsages::COPY_SRC) && texture.sample_count() == 1;
                (is_readable && (texture.size(), texture.format()) == (extent(size), format))
                    .then(|| (Origin::Texture(texture, UVec2::ZERO, size), camera.unwrap_or_default()))
            }
            (Source::Buffer(handle), CaptureLayout::Buffer { bytes }) => {
                let buffer: &wgpu::Buffer = &self.buffers.get(handle)?.buffer;
                (buffer.usage().contains(wgpu::BufferUsages::COPY_SRC) && buffer.size() == bytes as u64)
                    .then(|| (Origin::Buffer(buffer), Camera::default()))
            }
            _ => None,
        }
    }
}

impl Origin<'_> {
    fn copy(&self, encoder: &mut wgpu::CommandEncoder, slot: &wgpu::Buffer, pitch: usize) {
        match *self {
            Self::Texture(texture, corner, size) => {
                let origin = wgpu::Origin3d { x: corner.x, y: corner.y, z: 0 };
                let source = wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() };
                let target = wgpu::TexelCopyBufferInfo { buffer: slot, layout: layout(0, pitch, extent(size)) };
                encoder.copy_texture_to_buffer(source, target, extent(size));
            }
            Self::Buffer(buffer) => encoder.copy_buffer_to_buffer(buffer, 0, slot, 0, buffer.size()),
        }
    }
}

pub(super) fn copy_to_slots(
    mut extracted: ResMut<Extracted>,
    drawn: Drawn,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
) {
    let _span = tracing::debug_span!("OpenCL capture").entered();
    let (renderer, requests) = (Renderer::new(&device, &queue), std::mem::take(&mut extracted.0));
    let (mut submission, mut answers) = (Submission::new(&renderer), Vec::new());
    for (request, depth) in &requests {
        let Some((origin, camera)) = drawn.find(request, depth.as_ref()) else { continue };
        match submission.add(&request.slot, |encoder, slot| origin.copy(encoder, slot, request.shape.pitch())) {
            Ok(()) => answers.push((request, camera)),
            // The main world learns of failed work by itself, and asks again.
            Err(error) => tracing::debug!("a frame was not captured: {error}"),
        }
    }
    submission.submit();
    for (request, camera) in answers {
        let _ = request.drawn_with.set(camera);
    }
}
