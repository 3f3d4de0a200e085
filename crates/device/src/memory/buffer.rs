//! Buffers, and parts of them.

use std::sync::Arc;

use wgpu::BufferUsages;

use crate::{
    error::{Error, Result, check_limit},
    gpu::Gpu,
    info::BUFFER_PADDING,
};

/// Memory on the device. Clones are the same memory, which lives as long as they and the commands that use it.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub(crate) gpu: Arc<Gpu>,
    raw: wgpu::Buffer,
    offset: u64,
    size: u64,
    /// Whether the bytes next to it belong to another buffer.
    pub(crate) has_neighbours: bool,
}

impl Buffer {
    pub(crate) fn new(gpu: &Arc<Gpu>, size: u64, more_usages: BufferUsages) -> Result<Self> {
        if size == 0 {
            return Err(Error::Invalid("a buffer needs at least one byte".into()));
        }
        check_limit("a buffer's size in bytes", size, gpu.info.max_buffer_size)?;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST | more_usages;
        let raw = gpu.create_buffer(size.next_multiple_of(BUFFER_PADDING), usage)?;
        Ok(Self { gpu: gpu.clone(), raw, offset: 0, size, has_neighbours: false })
    }

    /// A buffer for the queue's own use.
    pub(crate) fn temporary(gpu: &Arc<Gpu>, size: u64) -> Result<Self> {
        Self::new(gpu, size, BufferUsages::empty())
    }

    /// A part of this buffer. Its offset is a multiple of [`Info::buffer_alignment`](crate::Info::buffer_alignment).
    pub fn sub_buffer(&self, offset: u64, size: u64) -> Result<Self> {
        let alignment = self.gpu.info.buffer_alignment;
        if size == 0 || !offset.is_multiple_of(alignment) {
            return Err(Error::Invalid(format!(
                "a sub-buffer starts at a multiple of {alignment} and is not empty, but has {size} bytes at {offset}"
            )));
        }
        self.check_range(offset, size)?;
        let has_neighbours = self.has_neighbours || size < self.size;
        Ok(Self { offset: self.offset + offset, size, has_neighbours, ..self.clone() })
    }

    /// Its first bytes, if any, for a kernel. The rest is taken to be spare room, which needs no guarding.
    pub fn prefix(&self, size: u64) -> Result<Self> {
        self.check_range(0, size)?;
        Ok(Self { size, ..self.clone() })
    }

    /// Its bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The wgpu buffer that holds it, from [`Self::raw_offset`] on. Flush the queue before submitting work that uses it.
    pub fn raw(&self) -> &wgpu::Buffer {
        &self.raw
    }

    /// Where it starts in [`Self::raw`].
    pub fn raw_offset(&self) -> u64 {
        self.offset
    }

    pub(crate) fn check_range(&self, offset: u64, size: u64) -> Result<()> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            let available = self.size;
            return Err(Error::Invalid(format!("{size} bytes at {offset} are not inside a buffer of {available}")));
        }
        Ok(())
    }
}

/// Where the rows of a box of bytes lie in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// The start of the first row.
    pub offset: u64,
    /// The bytes from one row to the next.
    pub row_pitch: u64,
    /// The bytes from one slice of rows to the next.
    pub slice_pitch: u64,
}

impl Rows {
    /// Rows with no gaps, for a box of `[bytes, rows, slices]`.
    pub fn packed(offset: u64, [bytes, rows, _]: [u64; 3]) -> Self {
        Self { offset, row_pitch: bytes, slice_pitch: bytes.saturating_mul(rows) }
    }

    /// The bytes from the start of a box that is not empty to its end. Its rows must not overlap.
    pub(crate) fn span(self, [bytes, rows, slices]: [u64; 3]) -> Result<u64> {
        let slice = self.row_pitch.saturating_mul(rows - 1).saturating_add(bytes);
        if (rows > 1 && self.row_pitch < bytes) || (slices > 1 && self.slice_pitch < slice) {
            return Err(Error::Invalid(format!("rows of {bytes} bytes overlap in {self:?}")));
        }
        Ok(self.slice_pitch.saturating_mul(slices - 1).saturating_add(slice))
    }
}
