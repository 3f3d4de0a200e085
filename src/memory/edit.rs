//! What can be done to one buffer or image.

use std::{fmt, sync::Arc};

use bevy::math::UVec3;
use wgpu_types::TextureFormat;

use super::{allocator::Allocator, promise::Promised, view::MemoryRef};
use crate::driver::{ImageType, Result};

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
    /// Gives an image this type and format. If they are new, it loses its pixels.
    #[cfg_attr(not(feature = "render"), allow(dead_code, reason = "only a capture changes its format"))]
    Format(ImageType, TextureFormat),
    Operation(Arc<dyn Operation>),
    /// Says whether it is the memory of a capture that has had no picture. Passes cannot use such memory.
    #[cfg_attr(not(feature = "render"), allow(dead_code, reason = "only a capture is ever blank"))]
    Blank(bool),
    /// Stands for edits that are not known yet.
    Promised(Promised),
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
