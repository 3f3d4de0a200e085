//! The buffer component.

use std::sync::Arc;

use bevy::prelude::*;
use bytemuck::Pod;

use super::{
    allocator::Allocation,
    buffer_storage::{BufferStorage, byte_size},
    cloning::clone_memory,
    edit::{Edit, Operation},
    inbox::{memory_discarded, memory_inserted, memory_removed},
    sequence::SequenceNumber,
    shared::{Memory, Owner},
    shown::SizeHandle,
    storage::Contents,
};
use crate::{
    driver::{Buffer, ClError, Result, fail},
    program::ElementType,
};

/// Device memory for elements of one type. It keeps no copy on the host; read it with a
/// [`ClReadback`](crate::ClReadback). Lengths and offsets count elements.
///
/// Writes and resizes take effect in the order of the calls, among requests, ticks and saves. They reach the device
/// in [`ClSystems::Prepare`](crate::ClSystems::Prepare), unless an earlier run on the buffer still waits for a build.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// let mut buffer = ClBuffer::from_slice(&[1.0f32, 2.0]);
/// assert!(buffer.write(2, &[3.0f32]).is_err());
/// buffer.resize(4)?;
/// buffer.write(2, &[3.0f32])?;
/// # Ok::<(), ClError>(())
/// ```
///
/// A clone of its entity gets a copy, which is made on the device.
#[derive(Component, Debug)]
#[component(clone_behavior = Custom(clone_memory::<Self>))]
#[component(on_insert = memory_inserted::<Self>, on_discard = memory_discarded::<Self>, on_remove = memory_removed::<Self>)]
pub struct ClBuffer {
    pub(crate) element: ElementType,
    memory: Memory,
}

impl ClBuffer {
    fn new(storage: BufferStorage) -> Self {
        Self { element: storage.element, memory: Memory::new(storage) }
    }

    /// A buffer that fails with `error` once there is a device.
    pub(crate) fn refused(error: ClError) -> Self {
        Self::new(BufferStorage { refusal: Some(error), ..BufferStorage::new(ElementType::of::<u8>(), 0) })
    }

    /// `len` zeroed elements. This costs the host nothing, whatever the size.
    pub fn zeroed<T: Pod>(len: usize) -> Self {
        Self::new(BufferStorage::new(ElementType::of::<T>(), len))
    }

    /// A copy of `data`.
    pub fn from_slice<T: Pod>(data: &[T]) -> Self {
        let buffer = Self::zeroed::<T>(data.len());
        buffer.memory.lock().call(Edit::Write(0, Arc::new(bytemuck::cast_slice(data).to_vec())));
        buffer
    }

    /// A buffer of the direct API as a component. The entity fails if it is not of the `App`'s context.
    pub fn from_native<T: Pod + Send + Sync>(buffer: &Buffer<T>) -> Result<Self, ClError> {
        let memory = Allocation::of(buffer.bytes().sub_buffer(..)?);
        Ok(Self::new(BufferStorage::around(memory, ElementType::of::<T>(), buffer.len())))
    }

    /// The memory behind it, once [`ClSystems::Prepare`](crate::ClSystems::Prepare) has made it. Commands on the
    /// context's main queue run in order with the frame's. A resize or a swap gives the component other memory, so ask
    /// again each frame.
    ///
    /// `T` is the type of its elements or of their numbers, or `u8` for bytes that [`Buffer::cast`] can reinterpret.
    /// Any other is logged, and gives none.
    pub fn native<T: Pod + Send + Sync>(&self) -> Option<Buffer<T>> {
        let (element, wanted) = (self.element, ElementType::of::<T>());
        if !element.reads_as(wanted) && wanted != ElementType::of::<u8>() {
            tracing::error!("`ClBuffer::native`: the buffer holds `{element}`, not `{wanted}`; ask for `{element}`");
            return None;
        }
        match self.memory.lock().contents() {
            Contents::Buffer(memory, _) => memory.data.cast().ok(),
            _ => None,
        }
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.memory.lock().size[0]
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its length as far as the log has come.
    #[cfg(feature = "render")]
    pub(crate) fn len_on_device(&self) -> usize {
        self.memory.lock().storage.size()[0]
    }

    /// Changes the length, keeping the contents and zeroing the rest. If the device then has no room,
    /// the buffer stays as it was and gets a [`ClFailed`](crate::ClFailed). A buffer that has failed
    /// tries again.
    pub fn resize(&mut self, len: usize) -> Result<(), ClError> {
        let mut memory = self.memory.lock();
        byte_size(self.element, len, memory.limit)?;
        memory.call(Edit::Resize([len, 1, 1]));
        drop(memory);
        self.size_handle().set([len, 1, 1]);
        Ok(())
    }

    /// Overwrites the elements from `offset` on. Only they are uploaded.
    pub fn write<T: Pod>(&mut self, offset: usize, data: &[T]) -> Result<(), ClError> {
        let (given, element) = (ElementType::of::<T>(), self.element);
        if given != element {
            return Err(fail!(Invalid, "the buffer holds `{element}`, but `{given}` was written to it"));
        }
        let mut memory = self.memory.lock();
        let (count, len) = (data.len(), memory.size[0]);
        if offset.checked_add(count).is_none_or(|end| end > len) {
            return Err(fail!(Invalid, "{count} elements at {offset} go past the buffer's {len}; `resize` it first"));
        }
        byte_size(element, len, memory.limit)?;
        memory.failure.clone().map_or(Ok(()), Err)?;

        let (start, bytes) = (offset * size_of::<T>(), bytemuck::cast_slice(data));
        match memory.calls.last_mut() {
            Some((at, Edit::Write(first, earlier)))
                if *at == SequenceNumber::now() && *first + earlier.len() == start =>
            {
                Arc::make_mut(earlier).extend_from_slice(bytes)
            }
            _ => memory.call(Edit::Write(start, Arc::new(bytes.to_vec()))),
        }
        Ok(())
    }

    /// Puts `operation` after the writes and resizes so far.
    pub(crate) fn push_operation(&mut self, operation: Arc<dyn Operation>) {
        self.memory.push_operation(operation);
    }

    /// Says whether it lacks the picture of its capture, for the calls from now on.
    #[cfg(feature = "render")]
    pub(crate) fn set_blank(&mut self, is_blank: bool) {
        self.memory.lock().call(Edit::Blank(is_blank));
    }

    /// Has later calls wait for new contents. It shows their length at once, if their bytes are known.
    #[cfg(feature = "render")]
    pub(crate) fn promise(&mut self, bytes: Option<usize>, has_stand_in: bool) -> super::Promise {
        if let Some(bytes) = bytes {
            self.memory.lock().size[0] = self.len_for(bytes);
        }
        super::Promise::new(&self.memory, has_stand_in)
    }

    /// Has `fill` write the contents that were promised, which take so many bytes.
    #[cfg(feature = "render")]
    pub(crate) fn keep(&mut self, promise: super::Promise, bytes: usize, fill: Arc<dyn Operation>) {
        promise.keep(vec![Edit::Resize([self.len_for(bytes), 1, 1]), Edit::Operation(fill), Edit::Blank(false)]);
    }

    /// How many whole elements fit in `bytes`.
    #[cfg(feature = "render")]
    pub(crate) fn len_for(&self, bytes: usize) -> usize {
        bytes.checked_div(self.element.size()).unwrap_or(0)
    }

    /// Gives it room to grow in, because its length will often change.
    pub(crate) fn with_room(self) -> Self {
        self.memory.lock().storage.keep_room();
        self
    }

    pub(crate) fn size_handle(&self) -> SizeHandle {
        self.memory.size_handle()
    }
}

impl Owner for ClBuffer {
    const KIND: usize = 0;

    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn moved(&self) -> Self {
        Self { memory: self.memory.clone(), ..*self }
    }

    fn blank(&self) -> Self {
        Self::new(BufferStorage::new(self.element, self.len()))
    }
}
