//! Telling whether memory has to be sent again.

use std::ops::Range;

use crate::{
    driver::{Buffer, Sealed},
    memory::MemoryRef,
};

/// Tells whether memory may have changed since the frame before.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Stamp {
    writes: u64,
    range: Range<usize>,
}

impl Stamp {
    pub fn of_buffer(buffer: &Buffer<u8>) -> Self {
        Self { writes: buffer.view().writes(), range: 0..buffer.len() }
    }

    pub fn of(memory: &MemoryRef) -> Self {
        let range = match memory {
            MemoryRef::Buffer(buffer) => buffer.range.clone(),
            MemoryRef::Image(..) => 0..memory.bytes(),
        };
        Self { writes: memory.whole().writes(), range }
    }
}
