//! Images to and from the `image` crate's types, which load and save picture files.

use image::{DynamicImage, ImageBuffer};

use super::handle::Queue;
use crate::driver::{
    context::handle::Context,
    memory::{
        format::{ChannelOrder, ChannelType, ImageFormat, ImageType},
        image::Image,
    },
    sys::error::{Result, fail},
};

impl Image {
    /// A 2D RGBA image with the pixels of `picture`, at its depth: 8 bits, 16 bits or float.
    pub fn from_picture(context: &Context, picture: &DynamicImage) -> Result<Self> {
        let color = picture.color();
        let (channel, pixels) = match color.bytes_per_pixel() / color.channel_count() {
            1 => (ChannelType::Unorm8, picture.to_rgba8().into_raw()),
            2 => (ChannelType::Unorm16, bytemuck::pod_collect_to_vec(&picture.to_rgba16())),
            _ => (ChannelType::Float32, bytemuck::pod_collect_to_vec(&picture.to_rgba32f())),
        };
        let size = [picture.width() as usize, picture.height() as usize, 1];
        let image = Self::zeroed(context, ImageType::D2, ImageFormat::new(ChannelOrder::Rgba, channel), size)?;
        context.queue().write(&image, pixels).enqueue()?;
        Ok(image)
    }

    /// Reads a flat image or region, and waits for it.
    pub fn to_picture(&self, queue: &Queue) -> Result<DynamicImage> {
        use {ChannelOrder::*, ChannelType::*};
        let [width, height, depth] = self.size().map(|extent| extent as u32);
        if depth != 1 {
            return Err(fail!(Invalid, "a picture is flat, but the image is {depth} deep; take a `region` of it"));
        }
        let mut bytes = queue.read(self).wait()?;
        if self.format() == ImageFormat::new(Bgra, Unorm8) {
            for pixel in bytes.chunks_exact_mut(4) {
                pixel.swap(0, 2);
            }
        }
        macro_rules! picture {
            ($variant:ident) => {
                ImageBuffer::from_raw(width, height, bytemuck::pod_collect_to_vec(&bytes)).map(DynamicImage::$variant)
            };
        }
        let picture = match (self.format().order, self.format().channel) {
            (Rgba, Unorm8 | Uint8) | (Bgra, Unorm8) => picture!(ImageRgba8),
            (Rgba, Unorm16 | Uint16) => picture!(ImageRgba16),
            (Rgba, Float32) => picture!(ImageRgba32F),
            (R | Luminance | Intensity, Unorm8 | Uint8) => picture!(ImageLuma8),
            (R | Luminance | Intensity, Unorm16 | Uint16) => picture!(ImageLuma16),
            _ => None,
        };
        picture.ok_or_else(|| {
            fail!(
                Unsupported,
                "{:?} has no picture type; use RGBA or one channel of 8 or 16 bits, or RGBA floats",
                self.format()
            )
        })
    }
}
