//! Making sub-buffers.

use std::sync::Arc;

use super::object::MemObject;
use crate::driver::{
    context::resource::{Object, Resource},
    sys::{
        api::Raw,
        call::{create, query},
        cl,
        error::Result,
        lock,
        native::ObjectKind,
    },
};

impl MemObject {
    /// An object for `bytes` of this allocation from `start`, which are in bounds and aligned.
    pub(in crate::driver) fn sub_buffer(self: &Arc<Self>, start: usize, bytes: usize) -> Result<Self> {
        let resource = match &self.handle.resource().object {
            #[cfg(feature = "builtin")]
            Object::Buffer(buffer) => {
                Resource::of(Object::Buffer(buffer.sub_buffer(start as u64, bytes as u64)?.into()))
            }
            Object::Native(_) if self.store().devices[0].is_nvidia() => {
                Resource::new(self.kept_sub_buffer(start, bytes)?, ObjectKind::Borrowed)
            }
            _ => Resource::new(self.create_sub_buffer(start, bytes)?, ObjectKind::Memory),
        };
        Ok(self.alias(resource, start))
    }

    /// NVIDIA's driver crashes unless sub-buffers that overlap are released newest first. So there they stay
    /// with their allocation, and each serves every range that starts where it does and is no longer.
    fn kept_sub_buffer(&self, start: usize, bytes: usize) -> Result<Raw> {
        let mut kept = lock(&self.handle.resource().sub_buffers);
        let bytes = match kept.longest_at(start) {
            Some((raw, length)) if length >= bytes => return Ok(raw),
            // Doubling keeps a range that grows each frame to a few objects.
            Some((_, length)) => {
                // SAFETY: `self` keeps the object alive.
                let size: usize = unsafe { query!(clGetMemObjectInfo(self.raw(), cl::CL_MEM_SIZE)) }?.get();
                bytes.max(length.saturating_mul(2)).min(size - start)
            }
            None => bytes,
        };
        let raw = self.create_sub_buffer(start, bytes)?;
        kept.push(raw, start, bytes);
        Ok(raw)
    }

    fn create_sub_buffer(&self, start: usize, bytes: usize) -> Result<Raw> {
        let (kind, region) = (cl::CL_BUFFER_CREATE_TYPE_REGION, [start, bytes]);
        // SAFETY: the parent is alive, and `region` is laid out as a `cl_buffer_region` within it.
        unsafe { create!(clCreateSubBuffer(self.raw(), 0, kind, region.as_ptr().cast())) }
    }
}
