//! Device memory that kernels sample.

use std::{ffi::c_void, fmt, ptr::null_mut, sync::Arc};

use bytemuck::Pod;

use super::{
    buffer::Buffer,
    format::{ImageFormat, ImageType},
    object::{Access, MemObject},
    view::{Location, Memory, Sealed, View},
};
use crate::driver::{
    context::{handle::Context, resource::Resource, store::Backend},
    sys::{
        api::{Ptr, Raw},
        call::{create, query},
        cl,
        error::{Result, fail},
        native::{Native, ObjectKind},
    },
};

/// Pixels on the device. Clones and regions are views of the same memory.
#[derive(Clone)]
pub struct Image {
    pub(in crate::driver) object: Arc<MemObject>,
    image_type: ImageType,
    format: ImageFormat,
    origin: [usize; 3],
    size: [usize; 3],
    pub(in crate::driver) is_whole: bool,
}

impl Image {
    /// An image with unspecified pixels, which has passed [`check_image`] with this many `bytes`.
    pub(in crate::driver) fn allocate(
        context: &Context,
        image_type: ImageType,
        format: ImageFormat,
        size: [usize; 3],
        access: Access,
        bytes: usize,
    ) -> Result<Self> {
        context.check_fits(bytes)?;
        let resource =
            Resource { bytes: bytes as u64, ..create_image(context, image_type, format, size, access, None)? };
        Ok(Self::over(MemObject::new(&context.0.store, resource, access), image_type, format, size))
    }

    /// An [`ImageType::D1Buffer`] image whose pixels are the bytes of `buffer`.
    pub fn from_buffer<T: Pod + Send + Sync>(
        context: &Context,
        buffer: &Buffer<T>,
        format: ImageFormat,
    ) -> Result<Self> {
        context.check_owns(buffer.object.context_id(), "buffer")?;
        let buffer = buffer.bytes().sub_buffer(..)?;
        let size = [buffer.len() / format.pixel_bytes(), 1, 1];
        check_image(context, ImageType::D1Buffer, format, size, buffer.access())?;
        let created = create_image(context, ImageType::D1Buffer, format, size, buffer.access(), Some(&buffer.object));
        let resource = match created {
            Err(error) if error.code() == Some(cl::CL_INVALID_MEM_OBJECT) && buffer.object.root().1 > 0 => {
                return Err(fail!(
                    Unsupported,
                    "{} makes an image only from the start of a buffer",
                    context.device().name()
                ));
            }
            created => created?,
        };
        Ok(Self::over(buffer.object.alias(resource, 0), ImageType::D1Buffer, format, size))
    }

    fn over(object: MemObject, image_type: ImageType, format: ImageFormat, size: [usize; 3]) -> Self {
        Self { object: Arc::new(object), image_type, format, origin: [0; 3], size, is_whole: true }
    }

    /// Asks the driver about an image that was made elsewhere.
    pub(in crate::driver) fn describe(object: MemObject) -> Result<Self> {
        // SAFETY: `object` keeps the image alive.
        let info = |name| unsafe { query!(clGetImageInfo(object.raw(), name)) };
        let extent = |name| info(name).map(|info| info.get::<usize>().max(1));
        // SAFETY: as above.
        let image_type =
            ImageType::from_raw(unsafe { query!(clGetMemObjectInfo(object.raw(), cl::CL_MEM_TYPE)) }?.get());
        let (Some(image_type), Some(format)) = (image_type, ImageFormat::from_raw(info(cl::CL_IMAGE_FORMAT)?.get()))
        else {
            return Err(fail!(Unsupported, "the image has a type or format that this crate does not know"));
        };
        let (width, height) = (extent(cl::CL_IMAGE_WIDTH)?, extent(cl::CL_IMAGE_HEIGHT)?);
        let size = match image_type {
            ImageType::D1Array => [width, extent(cl::CL_IMAGE_ARRAY_SIZE)?, 1],
            ImageType::D2Array => [width, height, extent(cl::CL_IMAGE_ARRAY_SIZE)?],
            _ => [width, height, extent(cl::CL_IMAGE_DEPTH)?],
        };
        Ok(Self::over(object, image_type, format, size))
    }

    /// A box within it, for transfers.
    pub fn region(&self, origin: [usize; 3], size: [usize; 3]) -> Result<Self> {
        if (0..3).any(|axis| origin[axis].checked_add(size[axis]).is_none_or(|end| end > self.size[axis])) {
            return Err(fail!(Invalid, "{size:?} pixels at {origin:?} do not lie within the image's {:?}", self.size));
        }
        Ok(Self {
            origin: std::array::from_fn(|axis| self.origin[axis] + origin[axis]),
            size,
            is_whole: self.is_whole && size == self.size,
            ..self.clone()
        })
    }

    /// Whether the two are views of one image, whatever their regions.
    pub fn is_same_memory(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object)
    }

    /// Its shape.
    pub fn image_type(&self) -> ImageType {
        self.image_type
    }

    /// The layout of its pixels.
    pub fn format(&self) -> ImageFormat {
        self.format
    }

    /// Its pixels along each axis.
    pub fn size(&self) -> [usize; 3] {
        self.size
    }

    /// What kernels may do with it.
    pub fn access(&self) -> Access {
        self.object.access
    }

    /// The bytes from one row to the next, and from one slice or layer to the next, as the driver
    /// stores them. Reads and writes never have padding.
    pub fn pitches(&self) -> Result<[usize; 2]> {
        // SAFETY: `self` keeps the image alive.
        let pitch = |name| unsafe { query!(clGetImageInfo(self.object.raw(), name)) }.map(|info| info.get());
        #[cfg(feature = "builtin")]
        if let Some(image) = self.object.builtin_image() {
            let (rows, _) = image.locate(image.region())?;
            let slice = match self.image_type {
                ImageType::D1Array => rows.row_pitch,
                ImageType::D2Array | ImageType::D3 => rows.slice_pitch,
                _ => 0,
            };
            return Ok([rows.row_pitch as usize, slice as usize]);
        }
        // NVIDIA gives zero for an image made from a buffer.
        let least = self.size[0] * self.format.pixel_bytes();
        Ok([least.max(pitch(cl::CL_IMAGE_ROW_PITCH)?), pitch(cl::CL_IMAGE_SLICE_PITCH)?])
    }

    /// The `cl_mem`, for other OpenCL bindings. It is null on the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        self.object.export()
    }
}

/// Checks that the context can make such an image, and gives its size in bytes.
pub(crate) fn check_image(
    context: &Context,
    image_type: ImageType,
    format: ImageFormat,
    size: [usize; 3],
    access: Access,
) -> Result<usize> {
    let device = context.device();
    if !device.has_images() {
        return Err(fail!(Unsupported, "{} has no images; use a buffer", device.name()));
    }
    let limits = device.limits();
    let [width, height] = limits.image_2d;
    let most = match image_type {
        ImageType::D1 => [width, 1, 1],
        ImageType::D1Buffer => [limits.image_buffer, 1, 1],
        ImageType::D1Array => [width, limits.image_layers, 1],
        ImageType::D2 => [width, height, 1],
        ImageType::D2Array => [width, height, limits.image_layers],
        ImageType::D3 => limits.image_3d,
    };
    if (0..3).any(|axis| !(1..=most[axis]).contains(&size[axis])) {
        let name = image_type.c_name();
        return Err(fail!(Invalid, "an `{name}` of {size:?} is not between [1, 1, 1] and this device's {most:?}"));
    }
    if !ImageFormat::supported(context, image_type, access)?.contains(&format) {
        return Err(fail!(Unsupported, "{} has no `{}` of {format:?}", device.name(), image_type.c_name()));
    }
    size.into_iter()
        .try_fold(format.pixel_bytes(), usize::checked_mul)
        .ok_or_else(|| fail!(OutOfMemory, "the size of an image of {size:?} overflows"))
}

/// A new image, whose pixels are those of `buffer` if there is one.
fn create_image(
    context: &Context,
    image_type: ImageType,
    format: ImageFormat,
    size: [usize; 3],
    access: Access,
    buffer: Option<&MemObject>,
) -> Result<Resource> {
    context.retrying(|| match context.backend() {
        Backend::Native(native) => {
            let buffer = buffer.map_or(null_mut(), MemObject::raw);
            Ok(Resource::new(create_native(native, image_type, format, size, access, buffer)?, ObjectKind::Memory))
        }
        #[cfg(feature = "builtin")]
        Backend::BuiltIn(builtin) => {
            super::builtin::create_image(&builtin.device, image_type, format, size, buffer).map(Resource::of)
        }
    })
}

fn create_native(
    context: &Native,
    image_type: ImageType,
    format: ImageFormat,
    [width, height, depth]: [usize; 3],
    access: Access,
    buffer: Ptr,
) -> Result<Raw> {
    let raw_format =
        cl::cl_image_format { image_channel_order: format.order.raw(), image_channel_data_type: format.channel.raw() };
    let (image_height, image_depth, image_array_size) = match image_type {
        ImageType::D1 | ImageType::D1Buffer => (0, 0, 0),
        ImageType::D1Array => (0, 0, height),
        ImageType::D2 => (height, 0, 0),
        ImageType::D2Array => (height, 0, depth),
        ImageType::D3 => (height, depth, 0),
    };
    let description = cl::cl_image_desc {
        image_type: image_type.raw(),
        image_width: width,
        image_height,
        image_depth,
        image_array_size,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer,
    };
    // SAFETY: the context is alive, and `buffer` is null or one of its buffers that holds the pixels.
    unsafe { create!(clCreateImage(context.raw(), access.raw(), &raw_format, &description, null_mut())) }
}

impl Sealed for Image {
    fn view(&self) -> View<'_> {
        let Self { origin, size, format, image_type, .. } = *self;
        let bytes = size.iter().product::<usize>() * format.pixel_bytes();
        View { object: &self.object, bytes, place: Location::Region { origin, size, format, image_type } }
    }
}

impl Memory for Image {
    type Element = u8;
}

/// Two images are equal when they are the same view of the same memory.
impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object) && (self.origin, self.size) == (other.origin, other.size)
    }
}

impl Eq for Image {}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(&self.image_type).field(&self.format).field(&self.size).finish()
    }
}
