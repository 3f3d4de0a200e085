//! Turns a camera's depth into a texture that can be copied from. A depth texture cannot be copied in part, nor
//! at all if it is multisampled or on GL.

use bevy::{
    prelude::*,
    render::{
        renderer::{RenderContext, ViewQuery},
        texture::TextureCache,
        view::ViewDepthTexture,
    },
};

use super::{
    camera::Lens,
    request::{Extracted, Source},
};
use crate::render::fullscreen::Fullscreen;

const LABEL: &str = "OpenCL depth capture";

/// It holds the bits of floats, because GL ES may be unable to draw to `R32Float`.
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R32Uint;

/// For a depth texture with one sample, and for one with several. Each is made when it is first needed.
#[derive(Resource, Default)]
pub(super) struct Pipelines([Option<Fullscreen>; 2]);

pub(super) fn resolve(
    view: ViewQuery<(Lens, &ViewDepthTexture)>,
    mut extracted: ResMut<Extracted>,
    mut pipelines: ResMut<Pipelines>,
    mut textures: ResMut<TextureCache>,
    mut cx: RenderContext,
) {
    let (lens, depth) = view.into_inner();
    let source = Source::Depth(lens.view.retained_view_entity.main_entity.id());
    let mut requests = extracted.0.iter_mut().filter(|(request, _)| request.source == source).peekable();
    if requests.peek().is_none() || !depth.texture.usage().contains(wgpu::TextureUsages::TEXTURE_BINDING) {
        return;
    }
    let (device, label) = (cx.render_device().clone(), Some(LABEL));
    let description = wgpu::TextureDescriptor {
        label,
        size: depth.texture.size(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    };
    let (resolved, device) = (textures.get(&device, description), device.wgpu_device());
    for (_, texture) in requests {
        *texture = Some((*resolved.texture).clone());
    }

    let multisampled = depth.texture.sample_count() > 1;
    let new = || Fullscreen::new(device, LABEL, include_str!("depth.wgsl"), multisampled, true, FORMAT);
    let pipeline = pipelines.0[usize::from(multisampled)].get_or_insert_with(new);
    let viewport = lens.view.viewport.as_vec4();
    let scale = lens.drawn_size().as_vec2() / viewport.zw();
    let numbers = Vec4::new(viewport.x, viewport.y, scale.x, scale.y);
    pipeline.draw(device, cx.command_encoder(), depth.view(), Some(numbers), &resolved.default_view);
}
