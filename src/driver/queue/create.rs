//! New buffers and images, whose first contents take a command.

use bytemuck::Pod;

use crate::driver::{
    context::handle::Context,
    memory::{
        buffer::Buffer,
        format::{ImageFormat, ImageType},
        image::{Image, check_image},
        object::Access,
    },
    sys::error::Result,
};

impl<T: Pod + Send + Sync> Buffer<T> {
    /// `len` zeroed elements that kernels may read and write.
    pub fn zeroed(context: &Context, len: usize) -> Result<Self> {
        Self::with_access(context, len, Access::ReadWrite)
    }

    /// `len` zeroed elements, with a limit on what kernels may do to them.
    pub fn with_access(context: &Context, len: usize, access: Access) -> Result<Self> {
        let buffer = Self::allocate(context, len, access)?;
        if len > 0 {
            context.queue().fill(&buffer.bytes(), &[0]).enqueue()?;
        }
        Ok(buffer)
    }

    /// A copy of `data`.
    pub fn from_slice(context: &Context, data: &[T]) -> Result<Self> {
        let buffer = Self::uninitialised(context, data.len())?;
        context.queue().write(&buffer, data).enqueue()?;
        Ok(buffer)
    }

    /// A copy of `data` in host memory that the device uses in place where it can, which makes
    /// [mapping](crate::driver::Queue::map) free with the drivers of CPUs and integrated GPUs.
    pub fn host_backed(context: &Context, data: &[T]) -> Result<Self> {
        if context.device().is_builtin() {
            Self::from_slice(context, data)
        } else {
            Self::in_host_memory(context, data)
        }
    }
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
        let bytes = check_image(context, image_type, format, size, access)?;
        if image_type == ImageType::D1Buffer {
            return Self::from_buffer(context, &Buffer::<u8>::with_access(context, bytes, access)?, format);
        }
        let image = Self::allocate(context, image_type, format, size, access, bytes)?;
        context.queue().fill_bits(&image, [0; 4]).enqueue()?;
        Ok(image)
    }
}
