//! Settings that cannot be drawn.

use bevy::{image::ImageSampler, prelude::*, render::render_resource::*};

use super::component::{ClBlend, ClParticles, ParticleForm};
use crate::driver::{Result, fail};

/// A cell's column and row reach the renderer as 16-bit floats.
const LARGEST_GRID: u32 = 2048;

pub(super) fn check_settings(particles: &ClParticles) -> Result<()> {
    let &ClParticles { kind, blend, grid, softness, stretch_secs, lighting, .. } = particles;
    let is_sorted = particles.depth_sort && blend == ClBlend::Alpha;
    let for_billboards = [
        (particles.rotations.is_some(), "with_rotations"),
        (particles.velocities.is_some(), "with_stretch"),
        (particles.frames.is_some(), "with_flipbook"),
        (is_sorted, "with_depth_sort"),
    ];
    match kind {
        ParticleForm::Canvas if blend != ClBlend::Additive => {
            return Err(fail!(Invalid, "a canvas is additive; use `ClParticles::points` for opaque points"));
        }
        ParticleForm::Canvas if particles.colors.is_some() || particles.count.is_some() => {
            return Err(fail!(Invalid, "a canvas reads no colours or count; the kernel decides what it splats"));
        }
        ParticleForm::Canvas if particles.interpolation.is_on => {
            return Err(fail!(Invalid, "a canvas has no positions to interpolate; splat in every frame"));
        }
        ParticleForm::Points if blend == ClBlend::Alpha => {
            return Err(fail!(Invalid, "points are additive or opaque; use billboards for `ClBlend::Alpha`"));
        }
        ParticleForm::Points | ParticleForm::Canvas if lighting || softness > 0.0 => {
            return Err(fail!(Invalid, "points are neither lit nor soft; use billboards"));
        }
        ParticleForm::Ribbons(len @ ..2) => {
            return Err(fail!(Invalid, "a ribbon needs at least 2 positions, not {len}"));
        }
        _ => {}
    }
    if let Some((_, name)) = for_billboards.iter().find(|(is_set, _)| *is_set && kind != ParticleForm::Billboards) {
        return Err(fail!(Invalid, "`{name}` is only for `ClParticles::billboards`"));
    }
    if grid.min_element() == 0 || grid.max_element() > LARGEST_GRID {
        return Err(fail!(Invalid, "a flipbook has from 1 to {LARGEST_GRID} columns and rows, unlike {grid}"));
    }
    if !(0.0..f32::INFINITY).contains(&softness) {
        return Err(fail!(Invalid, "the softness is {softness}; give a distance, or 0 for none"));
    }
    if !stretch_secs.is_finite() {
        return Err(fail!(Invalid, "the stretch is {stretch_secs}; give a number of seconds"));
    }
    if lighting && !cfg!(feature = "pbr") {
        return Err(fail!(Unsupported, "lighting needs the feature `pbr` of bevy_opencl; enable it in Cargo.toml"));
    }
    Ok(())
}

/// Refuses an image that a billboard cannot sample.
pub(super) fn check_image(image: &Image) -> Result<()> {
    if matches!(&image.sampler, ImageSampler::Descriptor(sampler) if sampler.compare.is_some()) {
        return Err(fail!(Invalid, "a texture's sampler has to filter, not compare"));
    }
    check_texture(&image.texture_descriptor, image.texture_view_descriptor.as_ref())
}

/// The part of [`check_image`] that the render world can do.
pub(super) fn check_texture<L, V>(
    texture: &wgpu_types::TextureDescriptor<L, V>,
    view: Option<&wgpu_types::TextureViewDescriptor<L>>,
) -> Result<()> {
    let (format, size, usage) =
        (texture.format, texture.size, view.and_then(|view| view.usage).unwrap_or(texture.usage));
    let is_flat = (texture.dimension, size.depth_or_array_layers, texture.sample_count) == (TextureDimension::D2, 1, 1)
        && view.and_then(|view| view.dimension).is_none_or(|dimension| dimension == TextureViewDimension::D2);
    let is_filterable = format.sample_type(None, None) == Some(TextureSampleType::Float { filterable: true });
    if is_flat && is_filterable && usage.contains(TextureUsages::TEXTURE_BINDING) {
        return Ok(());
    }
    Err(fail!(
        Invalid,
        "a texture has to be plain 2D, with `TEXTURE_BINDING` and a format that can be filtered, unlike {size:?} of {format:?}"
    ))
}
