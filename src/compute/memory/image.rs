//! The image component.

use bevy::prelude::*;
use bytemuck::Pod;
use wgpu_types::TextureFormat;

use super::formats::image_format;
use crate::{
    compute::ClContext,
    driver::{self, ClError, ImageType, Queue, Result, fail},
};

/// Pixels on the device, for a kernel's `image2d_t`, `image2d_array_t` or `image3d_t`.
///
/// Kernels see the values of an sRGB format as they are stored, not as linear light;
/// `<bevy_opencl/color.h>` converts them.
#[derive(Component, Debug)]
pub struct ClImage {
    pub(crate) image_type: ImageType,
    format: TextureFormat,
    size: UVec3,
    /// Pixels to upload, and the size that they have.
    upload: Option<(UVec3, Vec<u8>)>,
    pub(super) memory: Option<driver::Image>,
    pub(super) failure: Option<ClError>,
}

fn extent(size: UVec3) -> [usize; 3] {
    size.as_usizevec3().to_array()
}

impl ClImage {
    fn new(image_type: ImageType, size: UVec3, format: TextureFormat) -> Self {
        Self { image_type, format, size, upload: None, memory: None, failure: None }
    }

    /// A zeroed `image2d_t`.
    pub fn new_2d(size: UVec2, format: TextureFormat) -> Self {
        Self::new(ImageType::D2, size.extend(1), format)
    }

    /// A zeroed `image2d_array_t`.
    pub fn new_2d_array(size: UVec2, layers: u32, format: TextureFormat) -> Self {
        Self::new(ImageType::D2Array, size.extend(layers), format)
    }

    /// A zeroed `image3d_t`.
    pub fn new_3d(size: UVec3, format: TextureFormat) -> Self {
        Self::new(ImageType::D3, size, format)
    }

    /// A copy of the largest mip level of a Bevy image, which has to have its pixels in the main world.
    #[cfg(feature = "render")]
    pub fn from_image(image: &Image) -> Result<Self, ClError> {
        use wgpu_types::{TextureDataOrder, TextureDimension};
        let (description, extent) = (&image.texture_descriptor, image.texture_descriptor.size);
        let layers = description.array_layer_count() as usize;
        let image_type = match description.dimension {
            TextureDimension::D3 => ImageType::D3,
            _ if layers > 1 => ImageType::D2Array,
            _ => ImageType::D2,
        };
        let size = UVec3::new(extent.width, extent.height, extent.depth_or_array_layers);
        let mut new = Self::new(image_type, size, description.format);
        let data = image.data.as_deref().filter(|data| !data.is_empty()).ok_or_else(|| {
            fail!(Invalid, "the image has no pixels in the main world; load it with `RenderAssetUsages::MAIN_WORLD`")
        })?;
        // Where each layer is followed by its own mip levels, those are left out.
        let pieces = if image.data_order == TextureDataOrder::LayerMajor { layers.max(1) } else { 1 };
        let wanted = new.byte_size()? / pieces;
        let pixels: Vec<_> =
            data.chunks(data.len().div_ceil(pieces)).map(|piece| &piece[..wanted.min(piece.len())]).collect();
        new.write(&pixels.concat())?;
        Ok(new)
    }

    /// Its width, its height, and its depth or layers.
    pub fn size(&self) -> UVec3 {
        self.size
    }

    /// The format of its pixels.
    pub fn format(&self) -> TextureFormat {
        self.format
    }

    /// The memory behind it, as [`ClBuffer::native`](crate::ClBuffer::native) gives a buffer's.
    pub fn native(&self) -> Option<driver::Image> {
        self.memory.clone()
    }

    /// Changes the size, keeping the pixels that both sizes have and zeroing the rest. If the device
    /// refuses the size, the image stays as it was and gets a [`ClFailed`](crate::ClFailed).
    pub fn resize(&mut self, size: UVec3) {
        (self.size, self.failure) = (size, None);
    }

    fn byte_size(&self) -> Result<usize> {
        let format = self.format;
        let pixel = format.block_copy_size(None).filter(|_| !format.is_compressed());
        let pixel = pixel
            .ok_or_else(|| fail!(Unsupported, "OpenCL has no images of {format:?}; use `Rgba8Unorm` or the like"))?;
        Ok(extent(self.size).into_iter().fold(pixel as usize, usize::saturating_mul))
    }

    /// Overwrites all pixels, given row after row.
    pub fn write<T: Pod>(&mut self, pixels: &[T]) -> Result<(), ClError> {
        let (bytes, wanted) = (bytemuck::cast_slice::<T, u8>(pixels), self.byte_size()?);
        if bytes.len() != wanted {
            return Err(fail!(Invalid, "{} of {:?} take {wanted} bytes, not {}", self.size, self.format, bytes.len()));
        }
        self.upload = Some((self.size, bytes.to_vec()));
        Ok(())
    }

    /// Brings the device up to date. Returns whether what kernels may have bound has changed.
    pub(super) fn prepare(&mut self, context: Option<&ClContext>) -> Result<bool> {
        let Some(context) = context.filter(|_| self.failure.is_none()) else { return Ok(false) };
        let before = self.memory.clone();
        let result = self.upload(context).and_then(|()| self.fit(context, self.size).map(drop));
        match (&result, &self.memory) {
            (Err(_), Some(image)) => self.size = UVec3::from_array(image.size().map(|extent| extent as u32)),
            (Err(error), None) => self.failure = Some(error.clone()),
            _ => {}
        }
        result.map(|()| self.memory != before)
    }

    fn upload(&mut self, context: &ClContext) -> Result<()> {
        let Some((size, _)) = self.upload else { return Ok(()) };
        let image = self.fit(context, size)?;
        self.upload.take().map_or(Ok(()), |(_, pixels)| context.main.write(&image, pixels).enqueue())
    }

    fn fit(&mut self, context: &ClContext, size: UVec3) -> Result<driver::Image> {
        let size = extent(size);
        if let Some(image) = self.memory.as_ref().filter(|image| image.size() == size) {
            return Ok(image.clone());
        }
        let new = driver::Image::zeroed(
            context,
            self.image_type,
            image_format(context, self.image_type, self.format)?,
            size,
        )?;
        if let Some(old) = &self.memory {
            let common = std::array::from_fn(|axis| size[axis].min(old.size()[axis]));
            context.main.copy(&old.region([0; 3], common)?, &new.region([0; 3], common)?).enqueue()?;
        }
        Ok(self.memory.insert(new).clone())
    }

    pub(super) fn forget(&mut self) {
        (self.memory, self.failure) = (None, None);
    }

    pub(super) fn download(&self, queue: &Queue) -> Result<Option<(UVec3, Vec<u8>)>> {
        let Some(image) = self.memory.as_ref().filter(|_| self.upload.is_none()) else { return Ok(None) };
        Ok(Some((UVec3::from_array(image.size().map(|extent| extent as u32)), queue.read(image).wait()?)))
    }

    pub(super) fn restore(&mut self, pixels: Option<(UVec3, Vec<u8>)>) {
        self.upload = self.upload.take().or(pixels);
    }
}
