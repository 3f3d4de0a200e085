//! Naming memory, or a part of it.

use std::ops::{Bound, RangeBounds};

use bevy::{ecs::entity::MapEntities, prelude::*};
use bytemuck::Pod;

use crate::driver::ElementType;

/// A [`ClBuffer`](crate::ClBuffer) or a range of one, or a [`ClImage`](crate::ClImage) or a region of one.
/// An `Entity` converts into all of its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MapEntities)]
pub struct ClSlice {
    #[entities]
    pub(crate) entity: Entity,
    pub(crate) part: Part,
    pub(super) cast: Option<Cast>,
}

/// The type that a slice is reinterpreted as. A function takes less room than its result.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cast(pub fn() -> ElementType);

impl PartialEq for Cast {
    fn eq(&self, other: &Self) -> bool {
        self.0() == other.0()
    }
}

impl Eq for Cast {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    All,
    Range(Bound<usize>, Bound<usize>),
    Region { origin: UVec3, size: UVec3 },
}

impl ClSlice {
    /// A range of elements. As a kernel's argument it has to start at a multiple of
    /// [`Limits::alignment`](crate::driver::Limits::alignment) bytes; 4,096 suits common devices.
    pub fn new(buffer: Entity, range: impl RangeBounds<usize>) -> Self {
        Self { part: Part::Range(range.start_bound().cloned(), range.end_bound().cloned()), ..buffer.into() }
    }

    /// A box of an image's pixels, for a readback, a fill, a copy or
    /// [`ClDispatch::over`](crate::ClDispatch::over). In a 2D image `size.z` is 1. A kernel takes whole images.
    pub fn region(image: Entity, origin: UVec3, size: UVec3) -> Self {
        Self { part: Part::Region { origin, size }, ..image.into() }
    }

    /// The same bytes of a buffer as elements of `T`, whatever it holds. They have to be a whole number of those.
    /// The range still counts the buffer's own elements.
    ///
    /// ```
    /// # use {bevy::prelude::*, bevy_opencl::prelude::*};
    /// # let floats = Entity::PLACEHOLDER;
    /// let set_all_bits = ClFill::new(ClSlice::from(floats).reinterpret::<u32>(), u32::MAX);
    /// ```
    pub fn reinterpret<T: Pod>(self) -> Self {
        Self { cast: Some(Cast(ElementType::of::<T>)), ..self }
    }

    /// The buffer or image that it is a part of.
    pub fn entity(self) -> Entity {
        self.entity
    }

    /// How many elements it names of `buffer`, as far as the log has come. A range that does not fit names none.
    #[cfg(feature = "render")]
    pub(crate) fn len_within(self, buffer: &super::ClBuffer) -> usize {
        let (len, element) = (buffer.len_on_device(), buffer.element);
        let own = match self.part {
            Part::Range(start, end) => crate::driver::within((start, end), len).map_or(0, |range| range.len()),
            _ => len,
        };
        own.saturating_mul(element.size()).checked_div(self.cast.map_or(element, |cast| cast.0()).size()).unwrap_or(0)
    }
}

impl From<Entity> for ClSlice {
    fn from(entity: Entity) -> Self {
        Self { entity, part: Part::All, cast: None }
    }
}
