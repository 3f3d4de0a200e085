//! Images, whose pixels lie in a buffer with no gaps. Kernels decode and filter them, so every adapter has every format.

use bevy_opencl_compiler::ImageKind;

use super::{
    buffer::{Buffer, Rows},
    format::Format,
};
use crate::error::{Error, Result, check_limit};

/// An image on the device. Clones are the same image.
#[derive(Clone, Debug)]
pub struct Image {
    buffer: Buffer,
    kind: ImageKind,
    format: Format,
    size: [u32; 3],
}

/// A box of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its first pixel.
    pub origin: [u32; 3],
    /// Its pixels along each axis.
    pub size: [u32; 3],
}

impl Image {
    /// The most pixels along an axis. A `float` coordinate still tells 256 places apart within each.
    pub const MAX_SIDE: u32 = 1 << 16;

    /// The image whose pixels are the first bytes of a buffer.
    pub fn in_buffer(buffer: &Buffer, kind: ImageKind, format: Format, size: [u32; 3]) -> Result<Self> {
        Ok(Self { buffer: buffer.sub_buffer(0, Self::bytes(kind, format, size)?)?, kind, format, size })
    }

    /// Checks the description of an image, and returns the size of its pixels.
    pub(crate) fn bytes(kind: ImageKind, format: Format, size: [u32; 3]) -> Result<u64> {
        if !format.is_defined() {
            return Err(Error::Invalid(format!("there are no images of {format:?}")));
        }
        let side = Self::MAX_SIDE;
        let largest = match kind {
            ImageKind::Image1dBuffer => [u32::MAX, 1, 1],
            ImageKind::Image1d => [side, 1, 1],
            ImageKind::Image1dArray | ImageKind::Image2d => [side, side, 1],
            ImageKind::Image2dArray | ImageKind::Image3d => [side; 3],
        };
        if size.contains(&0) {
            return Err(Error::Invalid(format!("an image of {size:?} pixels is empty")));
        }
        for axis in 0..3 {
            check_limit(format_args!("axis {axis} of an {kind:?}"), size[axis].into(), largest[axis])?;
        }
        Ok(size.map(u64::from).iter().product::<u64>() * u64::from(format.pixel_bytes()))
    }

    /// Its type in a kernel.
    pub fn kind(&self) -> ImageKind {
        self.kind
    }

    /// The layout of its pixels.
    pub fn format(&self) -> Format {
        self.format
    }

    /// All of its pixels.
    pub fn region(&self) -> Region {
        Region { origin: [0; 3], size: self.size }
    }

    /// The buffer that holds its pixels.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Checks a region, and returns where it lies in the buffer and its size as `[bytes, rows, slices]`.
    pub fn locate(&self, region: Region) -> Result<(Rows, [u64; 3])> {
        let is_inside = |axis: usize| {
            let end = region.origin[axis].checked_add(region.size[axis]);
            region.size[axis] > 0 && end.is_some_and(|end| end <= self.size[axis])
        };
        if !(0..3).all(is_inside) {
            return Err(Error::Invalid(format!("{region:?} is empty, or not inside an image of {:?}", self.size)));
        }
        let (rows, [x, y, z]) = (Rows::packed(0, self.in_bytes(self.size)), self.in_bytes(region.origin));
        Ok((Rows { offset: x + y * rows.row_pitch + z * rows.slice_pitch, ..rows }, self.in_bytes(region.size)))
    }

    fn in_bytes(&self, [x, y, z]: [u32; 3]) -> [u64; 3] {
        [u64::from(x) * u64::from(self.format.pixel_bytes()), y.into(), z.into()]
    }

    /// Its size and its two pitches for a kernel, where the layers of every array are the third axis.
    pub(crate) fn layout_in_kernel(&self) -> ([u32; 3], [u32; 2]) {
        let [x, y, z] = self.size;
        let size = if self.kind == ImageKind::Image1dArray { [x, z, y] } else { [x, y, z] };
        let rows = Rows::packed(0, self.in_bytes(size));
        (size, [rows.row_pitch as u32, rows.slice_pitch as u32])
    }
}
