//! What each source is like, and why one cannot be captured.

use bevy::{
    asset::RenderAssetUsages,
    ecs::system::SystemParam,
    prelude::*,
    render::{renderer::RenderAdapterInfo, storage::ShaderBuffer},
};
use wgpu::{BufferUsages, TextureDimension, TextureFormat, TextureUsages};

use super::request::{Shape, Source};
use crate::{
    disabling::{DisabledEntities, EvenDisabled},
    driver::{ClError, ImageType, Result, fail},
    memory::texture_formats,
};

/// All but the cameras are missing in an `App` with no renderer.
#[derive(SystemParam)]
pub(super) struct Sources<'w, 's> {
    cameras: Query<'w, 's, (&'static Camera, Option<&'static Msaa>), (With<Camera3d>, EvenDisabled)>,
    disabled: DisabledEntities<'w, 's>,
    images: Option<Res<'w, Assets<Image>>>,
    buffers: Option<Res<'w, Assets<ShaderBuffer>>>,
    adapter: Option<Res<'w, RenderAdapterInfo>>,
}

impl Sources<'_, '_> {
    /// None while the source is loading or not drawn.
    pub fn shape(&self, source: &Source) -> Result<Option<Shape>> {
        match source {
            Source::Depth(camera) => self.depth_shape(*camera),
            Source::Image(handle) => self.images.as_ref().and_then(|all| all.get(handle)).map(image_shape).transpose(),
            Source::Buffer(handle) => {
                self.buffers.as_ref().and_then(|all| all.get(handle)).map(buffer_shape).transpose()
            }
        }
    }

    fn depth_shape(&self, entity: Entity) -> Result<Option<Shape>> {
        let (camera, msaa) = self
            .cameras
            .get(entity)
            .map_err(|_| fail!(Invalid, "{entity} was despawned, or has no `Camera3d`; name an entity that has one"))?;
        if self.is_gl() && msaa.is_some_and(|msaa| *msaa != Msaa::Off) {
            return Err(fail!(Unsupported, "Bevy's GL back end cannot read a multisampled depth; use `Msaa::Off`"));
        }
        let size = camera.physical_viewport_size().filter(|size| size.min_element() > 0);
        Ok(size
            .filter(|_| camera.is_active && !self.disabled.contains(entity))
            .map(|size| Shape::flat(size, TextureFormat::R32Float)))
    }

    fn is_gl(&self) -> bool {
        self.adapter.as_ref().is_some_and(|adapter| adapter.backend == wgpu::Backend::Gl)
    }
}

/// Whether Bevy could upload an asset again. Data that is for the render world alone is gone after one frame.
pub(super) fn can_change(has_data: bool, usage: RenderAssetUsages) -> bool {
    has_data || usage.contains(RenderAssetUsages::MAIN_WORLD)
}

fn too_late(cure: &str) -> ClError {
    fail!(Invalid, "the asset has left the main world; {cure}, or keep it there with `RenderAssetUsages::MAIN_WORLD`")
}

pub(super) fn image_shape(image: &Image) -> Result<Shape> {
    let wgpu_types::TextureDescriptor { size, format, dimension, sample_count, usage, .. } = image.texture_descriptor;
    if !texture_formats().any(|usable| usable == format) {
        let usable: Vec<_> = texture_formats().collect();
        return Err(fail!(Unsupported, "{format:?} cannot be captured; use one of {usable:?}"));
    }
    if sample_count > 1 {
        return Err(fail!(Unsupported, "a multisampled image cannot be captured; capture what it is resolved to"));
    }
    if !usage.contains(TextureUsages::COPY_SRC) && !can_change(image.data.is_some(), image.asset_usage) {
        return Err(too_late("create it with `TextureUsages::COPY_SRC`"));
    }
    let image_type = match dimension {
        TextureDimension::D3 => ImageType::D3,
        _ if size.depth_or_array_layers > 1 => ImageType::D2Array,
        _ => ImageType::D2,
    };
    Ok(Shape::Image { image_type, size: UVec3::new(size.width, size.height, size.depth_or_array_layers), format })
}

fn buffer_shape(buffer: &ShaderBuffer) -> Result<Shape> {
    let description = &buffer.buffer_description;
    let is_complete = description.usage.contains(BufferUsages::COPY_SRC) && description.size > 0;
    if !is_complete && !can_change(buffer.data.is_some(), buffer.asset_usage) {
        return Err(too_late("describe it with its size and `BufferUsages::COPY_SRC`"));
    }
    let bytes = buffer.data.as_ref().map_or(description.size as usize, Vec::len);
    if !(bytes as u64).is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) {
        return Err(fail!(Invalid, "the renderer copies whole words, unlike {bytes} bytes; pad the buffer"));
    }
    Ok(Shape::Buffer { bytes })
}
