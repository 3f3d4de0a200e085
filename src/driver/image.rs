//! Device memory that kernels sample.

use std::{ffi::c_void, fmt, ptr::null_mut, sync::Arc};

use bytemuck::Pod;
use opencl_sys as cl;

use super::{
    Access, Buffer, Context, ImageFormat, Memory, Result, fail,
    ffi::{Ptr, Raw, constants, create, query},
    memory::{Block, Place, Sealed, View},
    store::{Kind, Object},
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

/// Pixels on the device. Clones and regions are views of the same memory.
#[derive(Clone)]
pub struct Image {
    pub(super) block: Arc<Block>,
    image_type: ImageType,
    format: ImageFormat,
    origin: [usize; 3],
    size: [usize; 3],
    pub(super) is_whole: bool,
}

impl Image {
    /// A zeroed image. Axes that its type lacks have size 1.
    pub fn zeroed(context: &Context, image_type: ImageType, format: ImageFormat, size: [usize; 3]) -> Result<Self> {
        Self::with_access(context, image_type, format, size, Access::ReadWrite)
    }

    /// A zeroed image, with a limit on what kernels may do to it.
    pub fn with_access(
        context: &Context,
        image_type: ImageType,
        format: ImageFormat,
        size: [usize; 3],
        access: Access,
    ) -> Result<Self> {
        let bytes = check(context, image_type, format, size, access)?;
        if image_type == ImageType::D1Buffer {
            return Self::from_buffer(context, &Buffer::<u8>::with_access(context, bytes, access)?, format);
        }
        context.check_fits(bytes)?;
        let raw = create_image(context, image_type, format, size, access, null_mut())?;
        let object = Object { bytes: bytes as u64, ..Object::new(raw, Kind::Memory) };
        let image = Self::over(Block::new(&context.0.store, object, access), image_type, format, size);
        context.queue().fill_bits(&image, [0; 4]).enqueue()?;
        Ok(image)
    }

    /// An [`ImageType::D1Buffer`] image whose pixels are the bytes of `buffer`.
    pub fn from_buffer<T: Pod + Send + Sync>(
        context: &Context,
        buffer: &Buffer<T>,
        format: ImageFormat,
    ) -> Result<Self> {
        context.check_owns(buffer.block.context_id(), "buffer")?;
        let buffer = buffer.bytes().sub_buffer(..)?;
        let size = [buffer.len() / format.pixel_bytes(), 1, 1];
        check(context, ImageType::D1Buffer, format, size, buffer.access())?;
        let raw = create_image(context, ImageType::D1Buffer, format, size, buffer.access(), buffer.as_raw());
        let raw = match raw {
            Err(error) if error.code() == Some(cl::CL_INVALID_MEM_OBJECT) && buffer.block.root().1 > 0 => {
                return Err(fail!(
                    Unsupported,
                    "{} makes an image only from the start of a buffer",
                    context.device().name()
                ));
            }
            raw => raw?,
        };
        Ok(Self::over(buffer.block.alias(raw, 0), ImageType::D1Buffer, format, size))
    }

    fn over(block: Block, image_type: ImageType, format: ImageFormat, size: [usize; 3]) -> Self {
        Self { block: Arc::new(block), image_type, format, origin: [0; 3], size, is_whole: true }
    }

    /// Asks the driver about an image that was made elsewhere.
    pub(super) fn describe(block: Block) -> Result<Self> {
        // SAFETY: `block` keeps the image alive.
        let info = |name| unsafe { query!(clGetImageInfo(block.raw(), name)) };
        let extent = |name| info(name).map(|info| info.get::<usize>().max(1));
        // SAFETY: as above.
        let image_type =
            ImageType::from_raw(unsafe { query!(clGetMemObjectInfo(block.raw(), cl::CL_MEM_TYPE)) }?.get());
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
        Ok(Self::over(block, image_type, format, size))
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
        self.block.access
    }

    /// The bytes from one row to the next, and from one slice or layer to the next, as the driver
    /// stores them. Reads and writes never have padding.
    pub fn pitches(&self) -> Result<[usize; 2]> {
        // SAFETY: `self` keeps the image alive.
        let pitch = |name| unsafe { query!(clGetImageInfo(self.as_raw(), name)) }.map(|info| info.get());
        // NVIDIA gives zero for an image made from a buffer.
        let least = self.size[0] * self.format.pixel_bytes();
        Ok([least.max(pitch(cl::CL_IMAGE_ROW_PITCH)?), pitch(cl::CL_IMAGE_SLICE_PITCH)?])
    }

    /// The `cl_mem`, for other OpenCL bindings.
    pub fn as_raw(&self) -> *mut c_void {
        self.block.raw()
    }
}

/// Checks that the context can make such an image, and gives its size in bytes.
fn check(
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

fn create_image(
    context: &Context,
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
    context.retrying(|| unsafe {
        create!(clCreateImage(context.as_raw(), access.raw(), &raw_format, &description, null_mut()))
    })
}

impl Sealed for Image {
    fn view(&self) -> View<'_> {
        let Self { origin, size, format, image_type, .. } = *self;
        let bytes = size.iter().product::<usize>() * format.pixel_bytes();
        View { block: &self.block, bytes, place: Place::Region { origin, size, format, image_type } }
    }
}

impl Memory for Image {
    type Element = u8;
}

/// Two images are equal when they are the same view of the same memory.
impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.block, &other.block) && (self.origin, self.size) == (other.origin, other.size)
    }
}

impl Eq for Image {}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(&self.image_type).field(&self.format).field(&self.size).finish()
    }
}
