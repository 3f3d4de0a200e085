//! Commands that write, read, copy and fill images. In a buffer or on the host, pixels lie with no gaps.

use super::{event::Readback, submit::Queue};
use crate::{
    error::{Error, Result},
    memory::{
        buffer::{Buffer, Rows},
        image::{Image, Region},
    },
};

impl Queue {
    /// Writes pixels to an image. They are copied before this returns.
    pub fn write_image(&self, image: &Image, region: Region, pixels: &[u8]) -> Result<()> {
        let bytes: u64 = image.locate(region)?.1.iter().product();
        if pixels.len() as u64 != bytes {
            return Err(Error::Invalid(format!("{region:?} takes {bytes} bytes, not {}", pixels.len())));
        }
        self.copy_to_image(&self.stage(pixels)?, 0, image, region)
    }

    /// Reads pixels of an image, as they are at this point in the queue.
    pub fn read_image(&self, image: &Image, region: Region) -> Result<Readback> {
        let pixels = Buffer::temporary(&self.gpu, image.locate(region)?.1.iter().product())?;
        self.copy_from_image(image, region, &pixels, 0)?;
        self.read(&pixels, 0, pixels.size())
    }

    /// Copies pixels between two images of one format, or within one.
    pub fn copy_image(&self, source: &Image, region: Region, destination: &Image, origin: [u32; 3]) -> Result<()> {
        let (from, to) = (source.format(), destination.format());
        if from != to {
            return Err(Error::Invalid(format!("an image of {from:?} cannot be copied to one of {to:?}")));
        }
        let ((from, size), (to, _)) = (source.locate(region)?, destination.locate(Region { origin, ..region })?);
        self.copy_rows(source.buffer(), from, destination.buffer(), to, size)
    }

    /// Fills pixels with a colour: the bits of four floats, or four integers for a format of integers.
    pub fn fill_image(&self, image: &Image, region: Region, color: [u32; 4]) -> Result<()> {
        self.gpu.check_owns(&image.buffer().gpu)?;
        let (rows, size) = image.locate(region)?;
        self.fill_rows(image.buffer(), rows, size, &image.format().encode(color))
    }

    /// Copies pixels from a buffer to an image.
    pub fn copy_to_image(&self, buffer: &Buffer, offset: u64, image: &Image, region: Region) -> Result<()> {
        let (rows, size) = image.locate(region)?;
        self.copy_rows(buffer, Rows::packed(offset, size), image.buffer(), rows, size)
    }

    /// Copies pixels from an image to a buffer.
    pub fn copy_from_image(&self, image: &Image, region: Region, buffer: &Buffer, offset: u64) -> Result<()> {
        let (rows, size) = image.locate(region)?;
        self.copy_rows(image.buffer(), rows, buffer, Rows::packed(offset, size), size)
    }
}
