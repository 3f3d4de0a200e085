//! The buffers through which reads reach the host. Making a large one costs more than the read, so they are reused.

use std::{ops::Deref, sync::Arc};

use wgpu::BufferUsages;

use super::submit::Queue;
use crate::{error::Result, gpu::Gpu};

/// For how many frames a buffer that is not used is kept.
const GRACE_FRAMES: u64 = 8;

/// Buffers that no read uses.
#[derive(Default)]
pub(crate) struct SpareStaging {
    /// It stays zero for a caller that has no frames, and then nothing is kept.
    frame: u64,
    /// Each with the frame in which it came back.
    buffers: Vec<(u64, wgpu::Buffer)>,
}

/// A buffer that can be mapped for reading. Keep it until its submission is over.
#[derive(Debug)]
pub(super) struct Staging {
    gpu: Arc<Gpu>,
    buffer: wgpu::Buffer,
}

impl Staging {
    /// One of at least `size` bytes.
    pub fn new(gpu: &Arc<Gpu>, size: u64) -> Result<Arc<Self>> {
        let room = size.next_multiple_of((size.next_power_of_two() / 16).max(256));
        let room = room.min(gpu.info.limits.max_buffer_size).max(size);
        let mut spare = gpu.spare_staging.lock();
        let found = spare.buffers.iter().rposition(|(_, buffer)| buffer.size() == room);
        let found = found.map(|index| spare.buffers.remove(index).1);
        drop(spare);
        let buffer = match found {
            Some(buffer) => buffer,
            None => gpu.create_buffer(room, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        };
        Ok(Arc::new(Self { gpu: gpu.clone(), buffer }))
    }
}

impl Deref for Staging {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.buffer
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let frame = self.gpu.spare_staging.lock().frame;
        if frame > 0 && self.gpu.catch(|| self.buffer.unmap()).is_ok() {
            self.gpu.spare_staging.lock().buffers.push((frame, self.buffer.clone()));
        }
    }
}

impl Queue {
    /// Says that a frame has passed. For a caller that does, reads reuse the host's buffers of the last few frames.
    pub fn end_frame(&self) {
        let SpareStaging { frame, buffers } = &mut *self.gpu.spare_staging.lock();
        *frame += 1;
        buffers.retain(|(returned, _)| returned + GRACE_FRAMES > *frame);
    }
}
