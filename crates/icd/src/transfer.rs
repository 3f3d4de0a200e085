//! Copies boxes of bytes between the host and a buffer.

use std::{ffi::c_void, ptr};

use bevy_opencl_device::{Buffer, Rows};
use opencl_sys::*;

use crate::{call::*, device::device};

/// A box of `[bytes, rows, slices]` in a buffer, and where its rows lie on the host.
#[derive(Clone)]
pub struct Transfer {
    pub buffer: Buffer,
    pub rows: Rows,
    pub host_rows: Rows,
    pub size: [u64; 3],
}

impl Transfer {
    pub fn of_bytes(buffer: &Buffer, offset: usize, bytes: usize) -> Self {
        let size = [bytes as u64, 1, 1];
        Self { buffer: buffer.clone(), rows: Rows::packed(offset as u64, size), host_rows: Rows::packed(0, size), size }
    }

    pub unsafe fn read(&self, host: *mut c_void) -> Result {
        let (queue, packed) = (device()?.queue(), self.packed_buffer(host)?);
        let copy = || {
            queue.copy_rows(&self.buffer, self.rows, &packed, Rows::packed(0, self.size), self.size)?;
            let readback = queue.read(&packed, 0, packed.size())?;
            queue.finish()?;
            readback.with_bytes(|bytes| {
                for (row, offset) in bytes.chunks(self.size[0] as usize).zip(self.host_offsets()) {
                    ptr::copy_nonoverlapping(row.as_ptr(), host.byte_add(offset).cast(), row.len());
                }
            })
        };
        or_code(copy(), CL_INVALID_VALUE)
    }

    pub unsafe fn write(&self, host: *const c_void) -> Result {
        let (queue, packed) = (device()?.queue(), self.packed_buffer(host)?);
        let mut rows = Vec::new();
        for offset in self.host_offsets() {
            rows.extend(bytes(host.byte_add(offset), self.size[0] as usize)?);
        }
        or_code(queue.write(&packed, 0, &rows), CL_INVALID_VALUE)?;
        let copied = queue.copy_rows(&packed, Rows::packed(0, self.size), &self.buffer, self.rows, self.size);
        or_code(copied, CL_INVALID_VALUE)
    }

    /// The size is checked before the host's memory is touched.
    fn packed_buffer(&self, host: *const c_void) -> Result<Buffer> {
        let bytes = self.size.into_iter().fold(1, u64::saturating_mul);
        require(!host.is_null() && self.rows.offset.saturating_add(bytes) <= self.buffer.size(), CL_INVALID_VALUE)?;
        or_code(device()?.buffer(bytes), CL_INVALID_VALUE)
    }

    fn host_offsets(&self) -> impl Iterator<Item = usize> {
        let (Rows { offset, row_pitch, slice_pitch }, [_, rows, slices]) = (self.host_rows, self.size);
        (0..rows * slices).map(move |row| (offset + row % rows * row_pitch + row / rows * slice_pitch) as usize)
    }
}

pub unsafe fn triple(values: *const usize) -> Result<[u64; 3]> {
    Ok(values.cast::<[usize; 3]>().as_ref().ok_or(CL_INVALID_VALUE)?.map(|value| value as u64))
}

/// A pitch of 0 means that there is no gap.
pub fn rows_at([x, y, z]: [u64; 3], row_pitch: usize, slice_pitch: usize, size: [u64; 3]) -> Result<Rows> {
    let row_pitch = if row_pitch == 0 { size[0] } else { row_pitch as u64 };
    let least_slice = row_pitch.saturating_mul(size[1]);
    let slice_pitch = if slice_pitch == 0 { least_slice } else { slice_pitch as u64 };
    require(!size.contains(&0) && row_pitch >= size[0] && slice_pitch >= least_slice, CL_INVALID_VALUE)?;
    let offset = x.saturating_add(y.saturating_mul(row_pitch)).saturating_add(z.saturating_mul(slice_pitch));
    Ok(Rows { offset, row_pitch, slice_pitch })
}
