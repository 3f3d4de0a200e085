//! What can be done to one buffer or image.

use std::{fmt, sync::Arc};

use bevy::math::UVec3;

use super::{allocator::Allocator, view::MemoryRef};
use crate::driver::Result;

/// Elements or pixels along each axis. A buffer has only the first.
pub(crate) type Size = [usize; 3];

#[derive(Clone, Debug)]
pub(super) enum Edit {
    Resize(Size),
    /// Bytes of a buffer, from this one on.
    Write(usize, Arc<Vec<u8>>),
    /// A region of an image whose size is `of`.
    WritePixels {
        origin: UVec3,
        size: UVec3,
        of: UVec3,
        pixels: Arc<Vec<u8>>,
    },
    Operation(Arc<dyn Operation>),
}

/// Work on one piece of memory that keeps its place among the writes and resizes.
pub(crate) trait Operation: Send + Sync {
    /// Until it is, it waits in the log, and holds back the later commands on its memory.
    fn is_ready(&self) -> bool {
        true
    }

    fn apply(&self, memory: MemoryRef, allocator: &Allocator) -> Result<()>;
}

impl fmt::Debug for dyn Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Operation")
    }
}
