//! The texture formats that OpenCL images can have.

use wgpu_types::TextureFormat;

use crate::driver::{
    Access, ChannelOrder, ChannelType, Context, ElementType, ImageFormat, ImageType, Result, Scalar, fail,
};

macro_rules! formats {
    ($($texture:ident $order:ident $channel:ident,)*) => {
        &[$((TextureFormat::$texture, ImageFormat::new(ChannelOrder::$order, ChannelType::$channel))),*]
    };
}

const FORMATS: &[(TextureFormat, ImageFormat)] = formats! {
    R8Unorm R Unorm8, R8Snorm R Snorm8, R8Uint R Uint8, R8Sint R Sint8,
    R16Unorm R Unorm16, R16Snorm R Snorm16, R16Uint R Uint16, R16Sint R Sint16, R16Float R Float16,
    R32Uint R Uint32, R32Sint R Sint32, R32Float R Float32,
    Rg8Unorm Rg Unorm8, Rg8Snorm Rg Snorm8, Rg8Uint Rg Uint8, Rg8Sint Rg Sint8,
    Rg16Unorm Rg Unorm16, Rg16Snorm Rg Snorm16, Rg16Uint Rg Uint16, Rg16Sint Rg Sint16, Rg16Float Rg Float16,
    Rg32Uint Rg Uint32, Rg32Sint Rg Sint32, Rg32Float Rg Float32,
    Rgba8Unorm Rgba Unorm8, Rgba8UnormSrgb Rgba Unorm8, Rgba8Snorm Rgba Snorm8, Rgba8Uint Rgba Uint8, Rgba8Sint Rgba Sint8,
    Bgra8Unorm Bgra Unorm8, Bgra8UnormSrgb Bgra Unorm8,
    Rgba16Unorm Rgba Unorm16, Rgba16Snorm Rgba Snorm16, Rgba16Uint Rgba Uint16, Rgba16Sint Rgba Sint16, Rgba16Float Rgba Float16,
    Rgba32Uint Rgba Uint32, Rgba32Sint Rgba Sint32, Rgba32Float Rgba Float32,
};

#[cfg(feature = "render")]
pub(crate) fn texture_formats() -> impl Iterator<Item = TextureFormat> {
    FORMATS.iter().map(|(texture, _)| *texture)
}

/// The OpenCL twin of `wanted`, or an error that names the formats which the device has.
pub(super) fn image_format(context: &Context, image_type: ImageType, wanted: TextureFormat) -> Result<ImageFormat> {
    let supported = ImageFormat::supported(context, image_type, Access::ReadWrite)?;
    let usable = || FORMATS.iter().filter(|(_, format)| supported.contains(format));
    usable().find(|(texture, _)| *texture == wanted).map(|(_, format)| *format).ok_or_else(|| {
        let (device, names) = (context.device().name(), usable().map(|(texture, _)| texture).collect::<Vec<_>>());
        fail!(Unsupported, "{device} has no images of {wanted:?}; use one of {names:?}")
    })
}

/// Refuses numbers that are not those of the format's channels. Bytes and structs may stand for any pixel, and an
/// unsigned integer for a packed one.
pub(crate) fn check_pixels(format: TextureFormat, element: ElementType) -> Result<()> {
    let known = FORMATS.iter().find(|(texture, _)| *texture == format);
    let (Some((_, twin)), Some(given)) = (known, element.scalar()) else { return Ok(()) };
    let channel = match twin.channel {
        ChannelType::Float32 => Scalar::F32,
        ChannelType::Sint32 => Scalar::I32,
        ChannelType::Uint32 => Scalar::U32,
        ChannelType::Sint16 | ChannelType::Snorm16 => Scalar::I16,
        ChannelType::Sint8 | ChannelType::Snorm8 => Scalar::I8,
        ChannelType::Uint8 | ChannelType::Unorm8 => Scalar::U8,
        // Rust has no `half`, so those come as their bits.
        _ => Scalar::U16,
    };
    let is_packed = matches!(given, Scalar::U16 | Scalar::U32 | Scalar::U64) && given.size() > channel.size();
    if given == channel || given == Scalar::U8 || is_packed {
        return Ok(());
    }
    let channel = channel.rust_name();
    Err(fail!(Invalid, "the channels of {format:?} are `{channel}`, not `{element}`; use `{channel}`, or bytes"))
}
