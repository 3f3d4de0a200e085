//! Finding the memory that an entity stands for.

use std::ops::{Bound, Range, RangeBounds};

use bevy::{ecs::system::SystemParam, prelude::*};
use wgpu_types::TextureFormat;

use super::{Bands, ClBuffer, ClImage};
use crate::{
    compute::Stop,
    driver::{self, Buffer, Result, Sealed, fail, within},
    program::HostType,
};

/// A [`ClBuffer`], a range of one, or a [`ClImage`]. An `Entity` converts into all of its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClSlice {
    entity: Entity,
    range: Option<(Bound<usize>, Bound<usize>)>,
}

impl ClSlice {
    /// A range of elements. As a kernel's argument it has to start at a multiple of
    /// [`Limits::alignment`](crate::driver::Limits::alignment) bytes; 512 suits common devices.
    pub fn new(buffer: Entity, range: impl RangeBounds<usize>) -> Self {
        Self { entity: buffer, range: Some((range.start_bound().cloned(), range.end_bound().cloned())) }
    }

    pub(crate) fn entity(&self) -> Entity {
        self.entity
    }
}

impl From<Entity> for ClSlice {
    fn from(entity: Entity) -> Self {
        Self { entity, range: None }
    }
}

/// A range of a buffer as it is on the device now.
#[derive(Clone)]
pub(crate) struct BufferRef<'a> {
    pub whole: &'a Buffer<u8>,
    /// In bytes.
    pub range: Range<usize>,
    pub element: HostType,
    pub(in crate::compute) bands: Option<&'a Bands>,
}

impl BufferRef<'_> {
    pub fn len(&self) -> usize {
        self.range.len() / self.element.layout.size
    }

    /// For transfers.
    pub fn slice(&self) -> Result<Buffer<u8>> {
        self.whole.slice(self.range.clone())
    }

    /// For kernels.
    pub fn sub_buffer(&self) -> Result<Buffer<u8>> {
        self.whole.sub_buffer(self.range.clone())
    }
}

pub(crate) enum MemoryRef<'a> {
    Buffer(BufferRef<'a>),
    Image(
        &'a driver::Image,
        #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only sharing asks"))] TextureFormat,
    ),
}

impl MemoryRef<'_> {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Buffer(buffer) => buffer.range.len(),
            Self::Image(image, _) => image.size().iter().product::<usize>() * image.format().pixel_bytes(),
        }
    }

    /// All of the memory that it is part of.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only sharing asks"))]
    pub fn whole(&self) -> driver::View<'_> {
        match self {
            Self::Buffer(buffer) => buffer.whole.view(),
            Self::Image(image, _) => image.view(),
        }
    }
}

#[derive(SystemParam)]
pub(crate) struct Storage<'w, 's> {
    buffers: Query<'w, 's, &'static mut ClBuffer>,
    images: Query<'w, 's, &'static mut ClImage>,
}

impl Storage<'_, '_> {
    pub fn get(&self, ClSlice { entity, range }: ClSlice) -> Result<MemoryRef<'_>, Stop> {
        let failed = |error: &driver::ClError| Stop::Fail(error.clone().about(format_args!("{entity} has failed")));
        if let Ok(buffer) = self.buffers.get(entity) {
            buffer.failure.as_ref().map_or(Ok(()), |error| Err(failed(error)))?;
            let (memory, size) = (buffer.memory.as_ref().ok_or(Stop::Wait)?, buffer.element.layout.size);
            let range = match range {
                None => 0..memory.data.len(),
                Some(range) => {
                    within(range, memory.data.len() / size).map(|range| range.start * size..range.end * size)?
                }
            };
            let bands = memory.bands.as_ref();
            return Ok(MemoryRef::Buffer(BufferRef { whole: &memory.data, range, element: buffer.element, bands }));
        }
        let image = self.images.get(entity).map_err(|_| {
            fail!(Invalid, "{entity} was despawned, or has no `ClBuffer` or `ClImage`; name an entity that has one")
        })?;
        if range.is_some() {
            return Err(fail!(Invalid, "{entity} is an image, which has no ranges; pass the entity").into());
        }
        image.failure.as_ref().map_or(Ok(()), |error| Err(failed(error)))?;
        Ok(MemoryRef::Image(image.memory.as_ref().ok_or(Stop::Wait)?, image.format()))
    }

    pub fn buffer(&self, slice: ClSlice) -> Result<BufferRef<'_>, Stop> {
        match self.get(slice)? {
            MemoryRef::Buffer(buffer) => Ok(buffer),
            MemoryRef::Image(..) => Err(fail!(Invalid, "{} is an image, but a buffer is needed", slice.entity).into()),
        }
    }

    pub(in crate::compute) fn check_swap(&self, [a, b]: [Entity; 2]) -> Result<(), Stop> {
        let get = |entity: Entity| self.get(entity.into()).map_err(|stop| stop.about("`swap_each`"));
        let alike = match (get(a)?, get(b)?) {
            (MemoryRef::Buffer(a), MemoryRef::Buffer(b)) => (a.range, a.element.layout) == (b.range, b.element.layout),
            (MemoryRef::Image(a, _), MemoryRef::Image(b, _)) => {
                (a.image_type(), a.format(), a.size()) == (b.image_type(), b.format(), b.size())
            }
            _ => false,
        };
        if alike && a != b {
            Ok(())
        } else {
            Err(fail!(Invalid, "`swap_each` needs two buffers or images of one type and size, unlike {a} and {b}")
                .into())
        }
    }

    pub(in crate::compute) fn swap(&mut self, pair: [Entity; 2]) -> Result<(), Stop> {
        self.check_swap(pair)?;
        if let Ok([mut a, mut b]) = self.buffers.get_many_mut(pair) {
            std::mem::swap(&mut a.bypass_change_detection().memory, &mut b.bypass_change_detection().memory);
        } else if let Ok([mut a, mut b]) = self.images.get_many_mut(pair) {
            std::mem::swap(&mut a.bypass_change_detection().memory, &mut b.bypass_change_detection().memory);
        }
        Ok(())
    }
}
