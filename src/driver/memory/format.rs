//! The shape of an image, and the layout of its pixels.

use super::object::Access;
use crate::driver::{
    context::{handle::Context, store::Backend},
    sys::{
        call::{call, constants, list},
        error::Result,
    },
};

constants! {
    /// The shape of an image. The layers of an array lie along the axis after its last.
    ImageType: u32 {
        D1 = CL_MEM_OBJECT_IMAGE1D,
        D1Buffer = CL_MEM_OBJECT_IMAGE1D_BUFFER,
        D1Array = CL_MEM_OBJECT_IMAGE1D_ARRAY,
        D2 = CL_MEM_OBJECT_IMAGE2D,
        D2Array = CL_MEM_OBJECT_IMAGE2D_ARRAY,
        D3 = CL_MEM_OBJECT_IMAGE3D,
    }
}

impl ImageType {
    /// Its name in OpenCL C.
    pub(crate) fn c_name(self) -> &'static str {
        match self {
            Self::D1 => "image1d_t",
            Self::D1Buffer => "image1d_buffer_t",
            Self::D1Array => "image1d_array_t",
            Self::D2 => "image2d_t",
            Self::D2Array => "image2d_array_t",
            Self::D3 => "image3d_t",
        }
    }

    /// The type that an OpenCL C name stands for.
    pub(crate) fn from_c_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| known.c_name() == name)
    }
}

constants! {
    /// Which channels a pixel has, in memory order.
    ChannelOrder: u32 {
        R = CL_R,
        A = CL_A,
        Rg = CL_RG,
        Ra = CL_RA,
        Rgb = CL_RGB,
        Rgba = CL_RGBA,
        Bgra = CL_BGRA,
        Argb = CL_ARGB,
        Intensity = CL_INTENSITY,
        Luminance = CL_LUMINANCE,
        Rx = CL_Rx,
        Rgx = CL_RGx,
        Rgbx = CL_RGBx,
    }
}

constants! {
    /// How a channel is stored.
    ChannelType: u32 {
        Snorm8 = CL_SNORM_INT8,
        Snorm16 = CL_SNORM_INT16,
        Unorm8 = CL_UNORM_INT8,
        Unorm16 = CL_UNORM_INT16,
        Unorm565 = CL_UNORM_SHORT_565,
        Unorm555 = CL_UNORM_SHORT_555,
        Unorm101010 = CL_UNORM_INT_101010,
        Sint8 = CL_SIGNED_INT8,
        Sint16 = CL_SIGNED_INT16,
        Sint32 = CL_SIGNED_INT32,
        Uint8 = CL_UNSIGNED_INT8,
        Uint16 = CL_UNSIGNED_INT16,
        Uint32 = CL_UNSIGNED_INT32,
        Float16 = CL_HALF_FLOAT,
        Float32 = CL_FLOAT,
    }
}

/// The layout of one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    /// Which channels there are.
    pub order: ChannelOrder,
    /// How each is stored.
    pub channel: ChannelType,
}

impl ImageFormat {
    /// Four channels of one byte, which kernels see as 0 to 1.
    pub const RGBA8: Self = Self::new(ChannelOrder::Rgba, ChannelType::Unorm8);

    /// A format. Whether a device has it shows when an image is made.
    pub const fn new(order: ChannelOrder, channel: ChannelType) -> Self {
        Self { order, channel }
    }

    /// The formats that a context has for a type of image. Those unknown to this crate are left out.
    pub fn supported(context: &Context, image_type: ImageType, access: Access) -> Result<Vec<Self>> {
        if !context.devices().iter().any(|device| device.has_images()) {
            return Ok(Vec::new());
        }
        let formats = match context.backend() {
            // SAFETY: the context is alive, and `list` passes room for as many formats as it names.
            Backend::Native(native) => list([0; 2], |room, formats, count| unsafe {
                call!(clGetSupportedImageFormats(native.raw(), access.raw(), image_type.raw(), room, formats, count))
            })?,
            #[cfg(feature = "builtin")]
            Backend::BuiltIn(_) => super::builtin::formats(),
        };
        Ok(formats.into_iter().filter_map(Self::from_raw).collect())
    }

    pub(in crate::driver) fn from_raw([order, channel]: [u32; 2]) -> Option<Self> {
        Some(Self::new(ChannelOrder::from_raw(order)?, ChannelType::from_raw(channel)?))
    }

    /// The size of one pixel.
    pub fn pixel_bytes(self) -> usize {
        use {ChannelOrder::*, ChannelType::*};
        let channels = match self.order {
            R | A | Intensity | Luminance => 1,
            Rg | Ra | Rx => 2,
            Rgb | Rgx => 3,
            Rgba | Bgra | Argb | Rgbx => 4,
        };
        match self.channel {
            Unorm565 | Unorm555 => 2,
            Unorm101010 => 4,
            Snorm8 | Unorm8 | Sint8 | Uint8 => channels,
            Snorm16 | Unorm16 | Sint16 | Uint16 | Float16 => 2 * channels,
            Sint32 | Uint32 | Float32 => 4 * channels,
        }
    }

    /// The Rust type of the values that kernels read and write.
    pub(in crate::driver) fn value_type(self) -> &'static str {
        use ChannelType::*;
        match self.channel {
            Sint8 | Sint16 | Sint32 => "i32",
            Uint8 | Uint16 | Uint32 => "u32",
            _ => "f32",
        }
    }
}
