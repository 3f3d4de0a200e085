//! The buffer component.

use bevy::prelude::*;
use bytemuck::Pod;

use super::Bands;
use crate::{
    compute::ClContext,
    driver::{Buffer, ClError, Queue, Result, fail},
    program::HostType,
};

/// Device memory for elements of one type. It keeps no copy on the host; read it with a
/// [`ClReadback`](crate::ClReadback). Lengths and offsets count elements.
///
/// Writes and resizes reach the device in [`ClSystems::Prepare`](crate::ClSystems::Prepare).
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// let mut buffer = ClBuffer::from_slice(&[1.0f32, 2.0]);
/// assert!(buffer.write(2, &[3.0f32]).is_err());
/// buffer.resize(4)?;
/// buffer.write(2, &[3.0f32])?;
/// # Ok::<(), ClError>(())
/// ```
#[derive(Component, Debug)]
pub struct ClBuffer {
    pub(crate) element: HostType,
    len: usize,
    /// How many of the device's bytes survive the resizes since the last `prepare`.
    keep: usize,
    /// Byte offsets and what to write there, in order.
    writes: Vec<(usize, Vec<u8>)>,
    pub(super) memory: Option<Allocation>,
    pub(super) failure: Option<ClError>,
    /// The device's limit, once known.
    limit: u64,
    is_new: bool,
}

#[derive(Debug)]
pub(super) struct Allocation {
    pub data: Buffer<u8>,
    pub bands: Option<Bands>,
}

impl ClBuffer {
    /// `len` zeroed elements. This costs the host nothing, whatever the size.
    pub fn zeroed<T: Pod>(len: usize) -> Self {
        let element = HostType::of::<T>();
        Self { element, len, keep: 0, writes: Vec::new(), memory: None, failure: None, limit: u64::MAX, is_new: true }
    }

    /// A copy of `data`.
    pub fn from_slice<T: Pod>(data: &[T]) -> Self {
        Self { writes: vec![(0, bytemuck::cast_slice(data).to_vec())], ..Self::zeroed::<T>(data.len()) }
    }

    /// A buffer of the direct API as a component. The entity fails if it is not of the `App`'s context.
    pub fn from_native<T: Pod + Send + Sync>(buffer: &Buffer<T>) -> Result<Self, ClError> {
        let data = buffer.bytes().sub_buffer(..)?;
        Ok(Self { keep: data.len(), memory: Some(Allocation { data, bands: None }), ..Self::zeroed::<T>(buffer.len()) })
    }

    /// The memory behind it, once [`ClSystems::Prepare`](crate::ClSystems::Prepare) has made it, if
    /// it is a whole number of `T`. Commands on the context's main queue run in order with the
    /// frame's. A resize or a swap gives the component other memory, so ask again each frame.
    pub fn native<T: Pod + Send + Sync>(&self) -> Option<Buffer<T>> {
        self.memory.as_ref()?.data.cast().ok()
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn byte_size(&self, len: usize) -> Result<usize> {
        let (element, limit) = (self.element, self.limit);
        match len.checked_mul(element.layout.size) {
            _ if element.layout.size == 0 => Err(fail!(Invalid, "`{element}` has no size, so a buffer cannot hold it")),
            None => Err(fail!(OutOfMemory, "the size of {len} elements of `{element}` overflows")),
            Some(bytes) if bytes as u64 > limit => Err(fail!(
                OutOfMemory,
                "{len} elements of `{element}` are more than the device's limit of {limit} bytes"
            )),
            Some(bytes) => Ok(bytes),
        }
    }

    /// Changes the length, keeping the contents and zeroing the rest. If the device then has no room,
    /// the buffer stays as it was and gets a [`ClFailed`](crate::ClFailed). A buffer that has failed
    /// tries again.
    pub fn resize(&mut self, len: usize) -> Result<(), ClError> {
        let bytes = self.byte_size(len)?;
        self.len = len;
        self.is_new |= self.failure.take().is_some();
        self.cut_to(bytes);
        Ok(())
    }

    fn cut_to(&mut self, bytes: usize) {
        self.keep = self.keep.min(bytes);
        self.writes.retain_mut(|(offset, data)| {
            data.truncate(bytes.saturating_sub(*offset));
            !data.is_empty()
        });
    }

    /// Overwrites the elements from `offset` on. Only they are uploaded.
    pub fn write<T: Pod>(&mut self, offset: usize, data: &[T]) -> Result<(), ClError> {
        let (given, element) = (HostType::of::<T>(), self.element);
        let scalars = given.layout.numeric.zip(element.layout.numeric);
        if given.layout.size != element.layout.size || scalars.is_some_and(|(a, b)| a.scalar != b.scalar) {
            return Err(fail!(Invalid, "the buffer holds `{element}`, but `{given}` was written to it"));
        }
        if offset.checked_add(data.len()).is_none_or(|end| end > self.len) {
            let (count, len) = (data.len(), self.len);
            return Err(fail!(Invalid, "{count} elements at {offset} go past the buffer's {len}; `resize` it first"));
        }
        self.byte_size(self.len)?;
        self.failure.clone().map_or(Ok(()), Err)?;
        let (offset, bytes) = (offset * size_of::<T>(), bytemuck::cast_slice(data));
        match self.writes.last_mut() {
            Some((start, earlier)) if *start + earlier.len() == offset => earlier.extend_from_slice(bytes),
            _ => self.writes.push((offset, bytes.to_vec())),
        }
        Ok(())
    }

    /// Brings the device up to date. Returns whether what kernels may have bound has changed.
    pub(super) fn prepare(&mut self, context: Option<&ClContext>) -> Result<bool> {
        let is_new = std::mem::take(&mut self.is_new);
        let Some(context) = context else {
            // With no device they would pile up for ever.
            self.writes.clear();
            return Ok(false);
        };
        if self.failure.is_some() {
            return Ok(false);
        }
        self.limit = context.allocation_limit();
        if self.memory.take_if(|memory| !memory.data.is_of(context)).is_some() {
            self.keep = 0;
            let error = fail!(Invalid, "its native buffer belongs to another context; make it with the `ClContext`");
            return Err(self.failure.insert(error).clone());
        }
        let resized = self.fit(context);
        if let Err(error) = &resized {
            let Some(bytes) = self.memory.as_ref().map(|memory| memory.data.len()) else {
                self.failure = Some(error.clone());
                return resized;
            };
            self.len = bytes / self.element.layout.size;
            self.keep = bytes;
            self.cut_to(bytes);
        }
        if let Some(Allocation { data, .. }) = &self.memory {
            for (offset, bytes) in self.writes.drain(..).filter(|(_, bytes)| !bytes.is_empty()) {
                let written = data
                    .slice(offset..offset + bytes.len())
                    .and_then(|part| context.main.write(&part, bytes).enqueue());
                written.inspect_err(|error| self.failure = Some(error.clone()))?;
            }
        }
        resized.map(|resized| resized || is_new)
    }

    /// Gives it memory of its present length. Returns whether that is new.
    fn fit(&mut self, context: &ClContext) -> Result<bool> {
        let (bytes, keep, queue) = (self.byte_size(self.len)?, self.keep, &context.main);
        if keep == bytes && self.memory.as_ref().is_some_and(|memory| memory.data.len() == bytes) {
            return Ok(false);
        }
        let new = if context.settings.guard_bands {
            Bands::allocate(queue, bytes).map(|(data, bands)| Allocation { data, bands: Some(bands) })?
        } else {
            Allocation { data: Buffer::uninitialised(context, bytes)?, bands: None }
        };
        if let Some(old) = self.memory.as_ref().filter(|_| keep > 0) {
            queue.copy(&old.data.slice(..keep)?, &new.data.slice(..keep)?).enqueue()?;
        }
        let overwritten = self.writes.iter().any(|(offset, data)| *offset <= keep && offset + data.len() == bytes);
        if keep < bytes && !overwritten {
            queue.fill(&new.data.slice(keep..)?, &[0]).enqueue()?;
        }
        (self.memory, self.keep) = (Some(new), bytes);
        Ok(true)
    }

    pub(super) fn forget(&mut self) {
        (self.memory, self.failure, self.keep, self.limit) = (None, None, 0, u64::MAX);
    }

    pub(super) fn download(&self, queue: &Queue) -> Result<Vec<u8>> {
        let memory = self.memory.as_ref().filter(|memory| memory.data.is_of(queue.context()));
        memory.map_or(Ok(Vec::new()), |memory| queue.read(&memory.data.slice(..self.keep)?).wait())
    }

    pub(super) fn restore(&mut self, bytes: Vec<u8>) {
        self.writes.insert(0, (0, bytes));
    }
}
