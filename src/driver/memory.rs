//! What buffers and images have in common.

use std::sync::Arc;

use bytemuck::Pod;

use super::{
    ImageFormat, ImageType,
    ffi::{Ptr, Raw, constants},
    hazards::Usage,
    store::{Handle, Kind, Object, Store},
};

constants! {
    /// What kernels may do with a buffer or image. The host may always read and write it.
    Access: u64 {
        ReadWrite = CL_MEM_READ_WRITE,
        ReadOnly = CL_MEM_READ_ONLY,
        WriteOnly = CL_MEM_WRITE_ONLY,
    }
}

/// One `cl_mem`.
pub struct Block {
    handle: Handle,
    pub(super) usage: Arc<Usage>,
    pub(super) access: Access,
    /// For a sub-buffer or an image made from a buffer, the allocation that it lies in, and at which byte.
    parent: Option<(Arc<Block>, usize)>,
}

impl Block {
    pub(super) fn new(store: &Arc<Store>, mut object: Object, access: Access) -> Self {
        let usage = object.usage.get_or_insert_default().clone();
        Self { handle: store.adopt(object), usage, access, parent: None }
    }

    /// A second `cl_mem` over this one's memory from byte `offset`. It keeps this one out of the pool
    /// until released.
    pub(super) fn alias(self: &Arc<Self>, raw: Raw, offset: usize) -> Self {
        let object = Object {
            after: Some(Box::new(self.clone())),
            usage: Some(self.usage.clone()),
            ..Object::new(raw, Kind::Memory)
        };
        let (root, base) = self.root();
        Self { parent: Some((root.clone(), base + offset)), ..Self::new(self.store(), object, self.access) }
    }

    /// The allocation that it lies in, and at which byte.
    pub(super) fn root(self: &Arc<Self>) -> (&Arc<Self>, usize) {
        self.parent.as_ref().map_or((self, 0), |(root, base)| (root, *base))
    }

    pub(super) fn raw(&self) -> Ptr {
        self.handle.raw()
    }

    pub(super) fn store(&self) -> &Arc<Store> {
        &self.handle.store
    }

    pub(super) fn context_id(&self) -> u64 {
        self.store().id
    }
}

/// The part of a [`Block`] that a command works on.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(super) block: &'a Arc<Block>,
    pub(super) bytes: usize,
    pub(super) place: Place,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Offset(usize),
    Region { origin: [usize; 3], size: [usize; 3], format: ImageFormat, image_type: ImageType },
}

pub trait Sealed {
    fn view(&self) -> View<'_>;
}

/// A [`Buffer`](super::Buffer) or an [`Image`](super::Image), or part of one.
pub trait Memory: Sealed {
    /// What the host reads and writes: a buffer's elements, or an image's bytes, row after row.
    type Element: Pod + Send + Sync;
}

impl View<'_> {
    /// The same bytes as a range of the allocation, if they are a sub-buffer or an image made from a
    /// buffer. Transfers go there: PoCL crashes on some that name such a view, and rusticl garbles them.
    pub(super) fn beneath(self) -> Self {
        let Some((block, base)) = &self.block.parent else { return self };
        let offset = match self.place {
            Place::Offset(offset) => offset,
            Place::Region { origin, format, .. } => origin[0] * format.pixel_bytes(),
        };
        Self { block, place: Place::Offset(base + offset), ..self }
    }

    /// A number that each write changes, and that differs between allocations.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only sharing asks"))]
    pub(crate) fn writes(&self) -> u64 {
        self.block.usage.writes()
    }

    /// Whether a queue other than the main one is still writing the memory.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only sharing asks"))]
    pub(crate) fn is_written_elsewhere(&self) -> bool {
        self.block.usage.is_written_elsewhere()
    }
}
