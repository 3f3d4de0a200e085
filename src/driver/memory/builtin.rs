//! Memory as the built-in device knows it.

use bevy_opencl_device::{self as device, compiler::ImageKind};

use super::{
    format::{ImageFormat, ImageType},
    object::MemObject,
    sampler::{Addressing, Filter, Sampler},
};
use crate::driver::{
    context::resource::Object,
    sys::error::{Result, fail},
};

impl MemObject {
    /// Its bytes. An image's are its pixels, row after row.
    pub(in crate::driver) fn builtin_buffer(&self) -> Result<&device::Buffer> {
        match &self.handle.resource().object {
            Object::Buffer(buffer) => Ok(buffer),
            Object::Image(image) => Ok(image.buffer()),
            _ => Err(fail!(Invalid, "the memory is not the built-in device's")),
        }
    }

    pub(in crate::driver) fn builtin_image(&self) -> Option<&device::Image> {
        match &self.handle.resource().object {
            Object::Image(image) => Some(image),
            _ => None,
        }
    }
}

/// A new image, whose pixels are those of `buffer` if there is one.
pub(super) fn create_image(
    device: &device::Device,
    image_type: ImageType,
    format: ImageFormat,
    size: [usize; 3],
    buffer: Option<&MemObject>,
) -> Result<Object> {
    let kind = match image_type {
        ImageType::D1 => ImageKind::Image1d,
        ImageType::D1Buffer => ImageKind::Image1dBuffer,
        ImageType::D1Array => ImageKind::Image1dArray,
        ImageType::D2 => ImageKind::Image2d,
        ImageType::D2Array => ImageKind::Image2dArray,
        ImageType::D3 => ImageKind::Image3d,
    };
    let known = device::Format::all().find(|known| raw_format(*known) == [format.order.raw(), format.channel.raw()]);
    let format = known.ok_or_else(|| fail!(Unsupported, "the built-in device has no images of {format:?}"))?;
    let size = size.map(|side| side as u32);
    Ok(Object::Image(match buffer {
        Some(buffer) => device::Image::in_buffer(buffer.builtin_buffer()?, kind, format, size)?.into(),
        None => device.image(kind, format, size)?.into(),
    }))
}

/// The formats of every type of image, by OpenCL's numbers.
pub(super) fn formats() -> Vec<[u32; 2]> {
    device::Format::all().map(raw_format).collect()
}

fn raw_format(format: device::Format) -> [u32; 2] {
    [format.order as u32, format.channel as u32]
}

impl Sampler {
    pub(in crate::driver) fn builtin(&self) -> device::Sampler {
        let addressing = match self.addressing() {
            Addressing::None => device::Addressing::None,
            Addressing::Clamp => device::Addressing::Clamp,
            Addressing::ClampToEdge => device::Addressing::ClampToEdge,
            Addressing::Repeat => device::Addressing::Repeat,
            Addressing::MirroredRepeat => device::Addressing::MirroredRepeat,
        };
        device::Sampler { normalized: self.is_normalized(), addressing, linear: self.filter() == Filter::Linear }
    }
}
