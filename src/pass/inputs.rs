//! What a pass can look up, both when it is prepared and when it runs.

use bevy::prelude::*;
use bytemuck::Pod;

use super::dispatch::Extent;
use crate::{
    driver::{Buffer, ClError, Context, Image, Queue, Result, WorkSize, fail},
    memory::{ClField, ClSlice, FieldValues, MemoryRef, Slots, Uses},
    program::ElementType,
};

/// The memory, the size and the world of a pass. [`Prepare`](super::Prepare) and
/// [`Record`](super::Record) dereference to it.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub(crate) world: &'a World,
    pub(crate) entity: Entity,
    pub(crate) queue: &'a Queue,
    pub(crate) slots: &'a Slots,
    pub(crate) uses: &'a Uses,
    /// In the clone of a closure: each entity that the closure names, and the clone that stands for it.
    pub(crate) clones: &'a [(Entity, Entity)],
    /// None if the entity has no `ClDispatch`.
    pub(crate) extent: Option<&'a Extent>,
}

/// The entity whose memory a closure with these `clones` gets when it asks for `named`.
pub(super) fn actual_entity(clones: &[(Entity, Entity)], named: Entity) -> Entity {
    clones.iter().find(|(original, _)| *original == named).map_or(named, |(_, clone)| *clone)
}

impl<'a> Inputs<'a> {
    /// The context that the pass runs in.
    pub fn context(&self) -> &'a Context {
        self.queue.context()
    }

    /// The entity that has the pass.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The main world. A change in it does not make the pass be prepared again.
    pub fn world(&self) -> &'a World {
        self.world
    }

    /// The size that the entity's [`ClDispatch`](crate::ClDispatch) gives, or else one work-item.
    pub fn size(&self) -> Result<WorkSize, ClError> {
        self.extent.map_or(Ok(1.into()), |extent| extent.resolve(self.slots))
    }

    /// Where the device has the number of work-items, if the size is only the most that there can be.
    pub(crate) fn count(&self) -> Option<ClSlice> {
        self.extent?.count(self.slots)
    }

    /// Where the values of a field lie.
    pub fn field(&self, field: impl Into<ClField>) -> Result<FieldValues, ClError> {
        let mut field = field.into();
        field.source = self.declared(field.source)?;
        field.find(self.slots)
    }

    /// A buffer or range of `T`. To pass a range to a kernel, make it a [`sub_buffer`](Buffer::sub_buffer).
    pub fn buffer<T: Pod + Send + Sync>(&self, buffer: impl Into<ClSlice>) -> Result<Buffer<T>, ClError> {
        let (buffer, wanted) = (buffer.into(), ElementType::of::<T>());
        match self.untyped_buffer(buffer)? {
            (bytes, element) if element == wanted => bytes.cast(),
            (_, element) => {
                Err(fail!(Invalid, "{} holds `{element}`; use a buffer of `{wanted}`", self.slots.label(buffer.entity)))
            }
        }
    }

    /// A buffer or range of any type, as its bytes and the type of its elements.
    pub fn untyped_buffer(&self, buffer: impl Into<ClSlice>) -> Result<(Buffer<u8>, ElementType), ClError> {
        let buffer = self.slots.buffer(self.declared(buffer.into())?)?;
        Ok((buffer.slice()?, buffer.element))
    }

    /// The memory of a [`ClImage`](crate::ClImage).
    pub fn image(&self, image: Entity) -> Result<Image, ClError> {
        match self.slots.get(self.declared(image.into())?)? {
            MemoryRef::Image(image, _) => Ok(image.into_owned()),
            MemoryRef::Buffer(_) => {
                Err(fail!(Invalid, "{} is a buffer, but an image is needed", self.slots.label(image)))
            }
        }
    }

    fn declared(&self, mut slice: ClSlice) -> Result<ClSlice> {
        slice.entity = actual_entity(self.clones, slice.entity);
        if self.uses.contains(slice.entity) {
            Ok(slice)
        } else {
            Err(fail!(
                Invalid,
                "the pass has not declared {}; name it among what it reads or writes",
                self.slots.label(slice.entity)
            ))
        }
    }
}
