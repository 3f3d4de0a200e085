//! What each source is like, and why one cannot be captured.

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{renderer::RenderAdapterInfo, storage::ShaderBuffer},
};
use wgpu::{BufferUsages, TextureDimension, TextureFormat, TextureUsages};

use super::request::{CaptureLayout, Source};
use crate::{
    disabling::{DisabledEntities, EvenDisabled},
    driver::{ImageType, Result, fail},
    memory::texture_formats,
};

/// All but the cameras are missing in an `App` with no renderer.
#[derive(SystemParam)]
pub(super) struct Sources<'w, 's> {
    cameras: Query<'w, 's, (&'static Camera, Option<&'static Msaa>), (With<Camera3d>, EvenDisabled)>,
    assets: Option<Res<'w, AssetServer>>,
    pub disabled: DisabledEntities<'w, 's>,
    images: Option<Res<'w, Assets<Image>>>,
    buffers: Option<Res<'w, Assets<ShaderBuffer>>>,
    adapter: Option<Res<'w, RenderAdapterInfo>>,
}

impl Sources<'_, '_> {
    /// None while the source is loading or not drawn.
    pub fn shape(&self, source: &Source) -> Result<Option<CaptureLayout>> {
        match source {
            Source::Depth(camera) => self.depth_shape(*camera),
            Source::Image(handle) => self.images.as_ref().and_then(|all| all.get(handle)).map(image_shape).transpose(),
            Source::Buffer(handle) => {
                self.buffers.as_ref().and_then(|all| all.get(handle)).map(buffer_shape).transpose()
            }
        }
    }

    pub fn is_loading(&self, source: &Source) -> bool {
        let id = match source {
            Source::Depth(_) => return false,
            Source::Image(handle) => handle.id().untyped(),
            Source::Buffer(handle) => handle.id().untyped(),
        };
        self.assets.as_ref().is_some_and(|assets| assets.load_state(id).is_loading())
    }

    /// A new camera is active before it knows its size.
    pub fn is_active_camera(&self, source: &Source) -> bool {
        let Source::Depth(entity) = *source else { return false };
        self.cameras.get(entity).is_ok_and(|(camera, _)| camera.is_active) && !self.disabled.contains(entity)
    }

    fn depth_shape(&self, entity: Entity) -> Result<Option<CaptureLayout>> {
        let (camera, msaa) = self
            .cameras
            .get(entity)
            .map_err(|_| fail!(Invalid, "{entity} was despawned, or has no `Camera3d`; name an entity that has one"))?;
        if self.is_gl() && msaa.is_some_and(|msaa| *msaa != Msaa::Off) {
            return Err(fail!(Unsupported, "Bevy's GL back end cannot read a multisampled depth; use `Msaa::Off`"));
        }
        let size = camera.physical_viewport_size().filter(|size| size.min_element() > 0);
        Ok(size
            .filter(|_| self.is_active_camera(&Source::Depth(entity)))
            .map(|size| CaptureLayout::flat(size, TextureFormat::R32Float)))
    }

    fn is_gl(&self) -> bool {
        self.adapter.as_ref().is_some_and(|adapter| adapter.backend == wgpu::Backend::Gl)
    }
}

pub(super) fn image_shape(image: &Image) -> Result<CaptureLayout> {
    let wgpu_types::TextureDescriptor { size, format, dimension, sample_count, usage, .. } = image.texture_descriptor;
    if !texture_formats().any(|usable| usable == format) {
        let usable: Vec<_> = texture_formats().collect();
        return Err(fail!(Unsupported, "{format:?} cannot be captured; use one of {usable:?}"));
    }
    if sample_count > 1 {
        return Err(fail!(Unsupported, "a multisampled image cannot be captured; capture what it is resolved to"));
    }
    if usage.contains(TextureUsages::TRANSIENT) {
        return Err(fail!(
            Unsupported,
            "an image with `TextureUsages::TRANSIENT` keeps no pixels; leave that usage out"
        ));
    }
    let image_type = match dimension {
        TextureDimension::D3 => ImageType::D3,
        _ if size.depth_or_array_layers > 1 => ImageType::D2Array,
        _ => ImageType::D2,
    };
    Ok(CaptureLayout::Image {
        image_type,
        size: UVec3::new(size.width, size.height, size.depth_or_array_layers),
        format,
    })
}

fn buffer_shape(buffer: &ShaderBuffer) -> Result<CaptureLayout> {
    let description = &buffer.buffer_description;
    if description.usage.contains(BufferUsages::MAP_READ) {
        return Err(fail!(Unsupported, "a buffer with `BufferUsages::MAP_READ` cannot be copied; capture its source"));
    }
    let bytes = buffer.data.as_ref().map_or(description.size as usize, Vec::len);
    if !(bytes as u64).is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) {
        return Err(fail!(Invalid, "the renderer copies whole words, unlike {bytes} bytes; pad the buffer"));
    }
    Ok(CaptureLayout::Buffer { bytes })
}
