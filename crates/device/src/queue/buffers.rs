//! Commands that write, read, copy and fill buffers, at any alignment.

use wgpu::COPY_BUFFER_ALIGNMENT;

use super::{
    blit::{Blit, VECTOR},
    event::Readback,
    submit::Queue,
};
use crate::{
    error::{Error, Result},
    memory::buffer::{Buffer, Rows},
};

/// A write of up to this many bytes travels with the parameters of launches, and needs no buffer of its own.
const SMALL_WRITE: usize = 16 << 10;
/// From this many bytes on, a shader copies faster than wgpu's own command, as measured on an H200.
const LARGE_COPY: u64 = 8 << 20;

impl Queue {
    /// Writes bytes to a buffer. They are copied before this returns.
    pub fn write(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let size = bytes.len() as u64;
        self.check_range(buffer, offset, size)?;
        if bytes.is_empty() {
            return Ok(());
        }
        if !are_whole_words(&[offset, size]) {
            return self.copy(&self.stage(bytes)?, 0, buffer, offset, size);
        }
        if bytes.len() > SMALL_WRITE {
            let (source, to) = (self.in_host_memory(bytes)?, buffer.raw_offset() + offset);
            return self.record(0, |batch| batch.encoder().copy_buffer_to_buffer(&source, 0, buffer.raw(), to, size));
        }
        self.record(bytes.len(), |batch| {
            let (from, to) = (batch.upload(bytes).into(), buffer.raw_offset() + offset);
            batch.encoder().copy_buffer_to_buffer(&self.gpu.uploads, from, buffer.raw(), to, size);
        })
    }

    /// Reads `size` bytes of a buffer, as they are at this point in the queue.
    pub fn read(&self, buffer: &Buffer, offset: u64, size: u64) -> Result<Readback> {
        self.check_range(buffer, offset, size)?;
        let start = buffer.raw_offset() + offset;
        self.record(0, |batch| batch.read(buffer.raw(), start..start + size))?
    }

    /// Copies `size` bytes. The two ranges may overlap.
    pub fn copy(&self, source: &Buffer, from: u64, destination: &Buffer, to: u64, size: u64) -> Result<()> {
        let size = [size, 1, 1];
        self.copy_rows(source, Rows::packed(from, size), destination, Rows::packed(to, size), size)
    }

    /// Copies a box of `[bytes, rows, slices]`. The two boxes may overlap.
    pub fn copy_rows(&self, source: &Buffer, from: Rows, destination: &Buffer, to: Rows, size: [u64; 3]) -> Result<()> {
        if size.contains(&0) {
            return Ok(());
        }
        let (source_span, destination_span) = (from.span(size)?, to.span(size)?);
        self.check_range(source, from.offset, source_span)?;
        self.check_range(destination, to.offset, destination_span)?;
        let bytes = size.iter().product();

        // wgpu cannot read and write one buffer in one command.
        if source.raw() == destination.raw() {
            let (between, packed) = (Buffer::temporary(&self.gpu, bytes)?, Rows::packed(0, size));
            self.copy_rows(source, from, &between, packed, size)?;
            return self.copy_rows(&between, packed, destination, to, size);
        }
        let has_gaps = source_span > bytes || destination_span > bytes;
        if !has_gaps && bytes >= LARGE_COPY && from.offset.is_multiple_of(VECTOR) && to.offset.is_multiple_of(VECTOR) {
            let whole = bytes - bytes % VECTOR;
            self.copy_vectors((source, from.offset), (destination, to.offset), whole)?;
            return self.copy(source, from.offset + whole, destination, to.offset + whole, bytes - whole);
        }
        if has_gaps || !are_whole_words(&[from.offset, to.offset, bytes]) {
            return self.blit(Blit { source: (source, from), destination: (destination, to), size, period: size[0] });
        }
        let (from, to) = (source.raw_offset() + from.offset, destination.raw_offset() + to.offset);
        self.record(0, |batch| batch.encoder().copy_buffer_to_buffer(source.raw(), from, destination.raw(), to, bytes))
    }

    /// Repeats a pattern over `size` bytes, which is a multiple of its length.
    pub fn fill(&self, buffer: &Buffer, offset: u64, size: u64, pattern: &[u8]) -> Result<()> {
        self.check_range(buffer, offset, size)?;
        let period = pattern.len() as u64;
        if period == 0 || !size.is_multiple_of(period) {
            return Err(Error::Invalid(format!("a pattern of {period} bytes cannot fill {size}")));
        }
        self.fill_rows(buffer, Rows::packed(offset, [size, 1, 1]), [size, 1, 1], pattern)
    }

    /// Fills a box that has been checked.
    pub(super) fn fill_rows(&self, buffer: &Buffer, rows: Rows, size: [u64; 3], pattern: &[u8]) -> Result<()> {
        let bytes = size.iter().product();
        if bytes == 0 {
            return Ok(());
        }
        let is_zero = pattern.iter().all(|&byte| byte == 0);
        if is_zero && rows.span(size)? == bytes && are_whole_words(&[rows.offset, bytes]) {
            let start = buffer.raw_offset() + rows.offset;
            return self.record(0, |batch| batch.encoder().clear_buffer(buffer.raw(), start, Some(bytes)));
        }
        let source = (&self.stage(pattern)?, Rows { offset: 0, row_pitch: 0, slice_pitch: 0 });
        self.blit(Blit { source, destination: (buffer, rows), size, period: pattern.len() as u64 })
    }

    /// These whole words, in a buffer to copy from. wgpu's own writes lose the device if there is no room for theirs.
    fn in_host_memory(&self, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let (size, usage) = (bytes.len() as u64, wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC);
        let descriptor = wgpu::BufferDescriptor { label: Some("OpenCL"), size, usage, mapped_at_creation: true };
        let buffer = self.gpu.catch(|| self.gpu.device.create_buffer(&descriptor))?;
        self.gpu.catch_loss(|| buffer.get_mapped_range_mut(..).copy_from_slice(bytes))?;
        self.gpu.catch(|| buffer.unmap())?;
        Ok(buffer)
    }

    /// A new buffer that holds these bytes. wgpu's writes overtake the commands that have not been submitted, which
    /// does no harm to a buffer that none of them uses.
    pub(super) fn stage(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = Buffer::temporary(&self.gpu, bytes.len() as u64)?;
        let (words, rest) = bytes.split_at(bytes.len() & !3);
        let mut last_word = [0; 4];
        last_word[..rest.len()].copy_from_slice(rest);
        self.gpu.catch(|| {
            self.gpu.queue.write_buffer(buffer.raw(), 0, words);
            if !rest.is_empty() {
                self.gpu.queue.write_buffer(buffer.raw(), words.len() as u64, &last_word);
            }
        })?;
        Ok(buffer)
    }

    fn check_range(&self, buffer: &Buffer, offset: u64, size: u64) -> Result<()> {
        self.gpu.check_owns(&buffer.gpu)?;
        buffer.check_range(offset, size)
    }
}

fn are_whole_words(bytes: &[u64]) -> bool {
    bytes.iter().all(|bytes| bytes.is_multiple_of(COPY_BUFFER_ALIGNMENT))
}
