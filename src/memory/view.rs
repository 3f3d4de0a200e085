//! Memory as it is on the device now.

use std::{borrow::Cow, ops::Range};

use wgpu_types::TextureFormat;

use super::guard::Bands;
use crate::{
    driver::{self, Buffer, Result, Sealed, fail},
    program::ElementType,
};

/// A range of a buffer as it is on the device now.
#[derive(Clone)]
pub(crate) struct BufferRef<'a> {
    pub whole: &'a Buffer<u8>,
    /// In bytes.
    pub range: Range<usize>,
    pub element: ElementType,
    pub bands: Option<&'a Bands>,
}

impl BufferRef<'_> {
    pub fn len(&self) -> usize {
        self.range.len() / self.element.size()
    }

    pub fn slice(&self) -> Result<Buffer<u8>> {
        self.whole.slice(self.range.clone())
    }

    /// The same bytes as elements of another type.
    pub(super) fn cast(self, element: ElementType) -> Result<Self> {
        let (len, own) = (self.len(), self.element);
        if self.range.len().checked_rem(element.size()) != Some(0) {
            return Err(fail!(Invalid, "{len} elements of `{own}` are no whole number of `{element}`"));
        }
        Ok(Self { element, ..self })
    }
}

pub(crate) enum MemoryRef<'a> {
    Buffer(BufferRef<'a>),
    Image(
        /// Owned if it is a region.
        Cow<'a, driver::Image>,
        TextureFormat,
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
