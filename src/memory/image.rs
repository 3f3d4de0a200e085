//! The image component.

use std::sync::Arc;

use bevy::prelude::*;
use bytemuck::Pod;
use wgpu_types::TextureFormat;

use super::{
    cloning::clone_memory,
    edit::Edit,
    formats::check_pixels,
    image_storage::{ImageStorage, extent, pixels_of},
    inbox::{memory_discarded, memory_inserted, memory_removed},
    sequence::SequenceNumber,
    shared::{Memory, Owner},
    shown::SizeHandle,
    storage::Contents,
};
use crate::driver::{self, ClError, ElementType, ImageType, Result, fail};

/// Pixels on the device, for a kernel's `image2d_t`, `image2d_array_t` or `image3d_t`.
///
/// Kernels see the values of an sRGB format as they are stored, not as linear light;
/// `<bevy_opencl/color.h>` converts them.
///
/// A clone of its entity gets a copy, which is made on the device.
#[derive(Component, Debug)]
#[component(clone_behavior = Custom(clone_memory::<Self>))]
#[component(on_insert = memory_inserted::<Self>, on_discard = memory_discarded::<Self>, on_remove = memory_removed::<Self>)]
pub struct ClImage {
    pub(crate) image_type: ImageType,
    format: TextureFormat,
    memory: Memory,
}

impl ClImage {
    pub(crate) fn new(image_type: ImageType, size: UVec3, format: TextureFormat) -> Self {
        Self { image_type, format, memory: Memory::new(ImageStorage::new(image_type, format, size)) }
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
    ///
    /// What a camera draws never reaches the main world, so its target gives zeros and a warning.
    /// [`ClCapture::image`](crate::ClCapture::image) follows such an image.
    #[cfg(feature = "render")]
    pub fn from_image(image: &Image) -> Result<Self, ClError> {
        use wgpu_types::{TextureDataOrder, TextureDimension};
        let (description, extent) = (&image.texture_descriptor, image.texture_descriptor.size);
        if description.usage.contains(wgpu_types::TextureUsages::RENDER_ATTACHMENT) {
            tracing::warn!("`ClImage::from_image` does not see what a camera draws; use `ClCapture::image`");
        }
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
        let wanted = new.byte_size(size)? / pieces;
        let pixels: Vec<_> =
            data.chunks(data.len().div_ceil(pieces)).map(|piece| &piece[..wanted.min(piece.len())]).collect();
        new.write(&pixels.concat())?;
        Ok(new)
    }

    /// Its width, its height, and its depth or layers.
    pub fn size(&self) -> UVec3 {
        pixels_of(self.memory.lock().size)
    }

    /// Its size as far as the log has come.
    #[cfg(feature = "render")]
    pub(crate) fn size_on_device(&self) -> UVec3 {
        pixels_of(self.memory.lock().storage.size())
    }

    /// The format of its pixels.
    pub fn format(&self) -> TextureFormat {
        self.format
    }

    /// The memory behind it, as [`ClBuffer::native`](crate::ClBuffer::native) gives a buffer's.
    pub fn native(&self) -> Option<driver::Image> {
        match self.memory.lock().contents() {
            Contents::Image(image, _) => Some(image),
            _ => None,
        }
    }

    /// Changes the size, keeping the pixels that both sizes have and zeroing the rest. If the device
    /// refuses the size, the image stays as it was and gets one [`ClFailed`](crate::ClFailed), which also stands for
    /// the writes that were made for that size.
    pub fn resize(&mut self, size: UVec3) {
        self.memory.lock().call(Edit::Resize(extent(size)));
    }

    fn byte_size(&self, size: UVec3) -> Result<usize> {
        let format = self.format;
        let pixel = format.block_copy_size(None).filter(|_| !format.is_compressed());
        let pixel = pixel
            .ok_or_else(|| fail!(Unsupported, "OpenCL has no images of {format:?}; use `Rgba8Unorm` or the like"))?;
        Ok(extent(size).into_iter().fold(pixel as usize, usize::saturating_mul))
    }

    /// Overwrites all pixels, given row after row, as bytes or in the numbers of their channels.
    pub fn write<T: Pod>(&mut self, pixels: &[T]) -> Result<(), ClError> {
        self.write_region(UVec3::ZERO, self.size(), pixels)
    }

    /// Overwrites a box of pixels, given row after row. In a 2D image `size.z` is 1.
    pub fn write_region<T: Pod>(&mut self, origin: UVec3, size: UVec3, pixels: &[T]) -> Result<(), ClError> {
        check_pixels(self.format, ElementType::of::<T>())?;
        let whole = self.size();
        if origin.as_u64vec3().saturating_add(size.as_u64vec3()).cmpgt(whole.as_u64vec3()).any() {
            return Err(fail!(Invalid, "{size} pixels at {origin} do not lie within the image's {whole}"));
        }
        let (bytes, wanted) = (bytemuck::cast_slice::<T, u8>(pixels), self.byte_size(size)?);
        if bytes.len() != wanted {
            return Err(fail!(Invalid, "{size} of {:?} take {wanted} bytes, not {}", self.format, bytes.len()));
        }
        let mut memory = self.memory.lock();
        // No run can have seen the writes that have this same sequence number.
        let is_overwritten = |(at, edit): &mut (SequenceNumber, Edit)| {
            size == whole && *at == SequenceNumber::now() && matches!(edit, Edit::WritePixels { .. })
        };
        while memory.calls.pop_if(is_overwritten).is_some() {}
        memory.call(Edit::WritePixels { origin, size, of: whole, pixels: Arc::new(bytes.to_vec()) });
        Ok(())
    }

    /// Puts `operation` after the writes and resizes so far.
    #[cfg(feature = "render")]
    pub(crate) fn push_operation(&mut self, operation: Arc<dyn super::Operation>) {
        self.memory.push_operation(operation);
    }

    /// Says whether it lacks the picture of its capture, for the calls from now on.
    #[cfg(feature = "render")]
    pub(crate) fn set_blank(&mut self, is_blank: bool) {
        self.memory.lock().call(Edit::Blank(is_blank));
    }

    /// Has later calls wait for new pixels. It shows their size at once, if that is known.
    #[cfg(feature = "render")]
    pub(crate) fn promise(&mut self, size: Option<UVec3>, has_stand_in: bool) -> super::Promise {
        if let Some(size) = size {
            self.memory.lock().size = extent(size);
        }
        super::Promise::new(&self.memory, has_stand_in)
    }

    /// Has `fill` write the pixels that were promised, which are like this.
    #[cfg(feature = "render")]
    pub(crate) fn keep(
        &mut self,
        promise: super::Promise,
        (image_type, size, format): (ImageType, UVec3, TextureFormat),
        fill: Arc<dyn super::Operation>,
    ) {
        (self.image_type, self.format) = (image_type, format);
        let (format, resize) = (Edit::Format(image_type, format), Edit::Resize(extent(size)));
        promise.keep(vec![format, resize, Edit::Operation(fill), Edit::Blank(false)]);
    }

    pub(crate) fn size_handle(&self) -> SizeHandle {
        self.memory.size_handle()
    }
}

impl Owner for ClImage {
    const KIND: usize = 1;

    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn moved(&self) -> Self {
        Self { memory: self.memory.clone(), ..*self }
    }

    fn blank(&self) -> Self {
        Self::new(self.image_type, self.size(), self.format)
    }
}
