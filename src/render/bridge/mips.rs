//! The smaller mip levels of a shared texture, which the renderer draws from the largest.

use std::collections::HashMap;

use bevy::prelude::*;
use wgpu::TextureFormat;

use crate::{
    driver::{ImageType, Result, fail},
    render::fullscreen::Fullscreen,
};

/// Refuses what the renderer cannot scale down.
pub(super) fn check(image_type: ImageType, format: TextureFormat, renderer: &wgpu::Device) -> Result<()> {
    let features = format.guaranteed_format_features(renderer.features());
    if !features.flags.contains(wgpu::TextureFormatFeatureFlags::FILTERABLE)
        || !features.allowed_usages.contains(wgpu::TextureUsages::RENDER_ATTACHMENT)
    {
        return Err(fail!(
            Unsupported,
            "`with_mips` needs a format that the renderer can filter and draw to, unlike {format:?}; \
             use `Rgba8Unorm` or `Rgba16Float`"
        ));
    }
    match image_type {
        ImageType::D3 => Err(fail!(Unsupported, "`with_mips` is for 2D images and arrays of them, not for 3D ones")),
        ImageType::D2Array if renderer.adapter_info().backend == wgpu::Backend::Gl => {
            Err(fail!(Unsupported, "`with_mips` cannot read one layer of an array on GL; use another back end"))
        }
        _ => Ok(()),
    }
}

/// A pipeline for each format. It belongs to one renderer.
#[derive(Resource, Default)]
pub(super) struct MipGenerator(HashMap<TextureFormat, Fullscreen>);

impl MipGenerator {
    /// Draws each level after the first from the one before it. `format` is that of the views, and an sRGB one
    /// averages light, not stored values.
    pub fn generate(
        &mut self,
        renderer: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        texture: &wgpu::Texture,
        format: TextureFormat,
    ) {
        let new = || Fullscreen::new(renderer, "OpenCL mip level", include_str!("mips.wgsl"), false, false, format);
        let halve = self.0.entry(format).or_insert_with(new);
        for layer in 0..texture.depth_or_array_layers() {
            let view = |level| {
                texture.create_view(&wgpu::TextureViewDescriptor {
                    format: Some(format),
                    dimension: Some(wgpu::TextureViewDimension::D2),
                    usage: Some(wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::RENDER_ATTACHMENT),
                    base_mip_level: level,
                    mip_level_count: Some(1),
                    base_array_layer: layer,
                    array_layer_count: Some(1),
                    ..default()
                })
            };
            for level in 1..texture.mip_level_count() {
                halve.draw(renderer, encoder, &view(level - 1), None, &view(level));
            }
        }
    }
}
