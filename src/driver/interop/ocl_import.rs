//! The `ocl` crate's buffers as this crate's.

use std::{mem::ManuallyDrop, ptr::with_exposed_provenance_mut, sync::Arc};

use bytemuck::Pod;
use ocl::{OclPrm, core, ffi};

use super::ocl_templates::{Reference, Templates};
use crate::driver::{
    context::{
        exports::Exports,
        handle::Context,
        hazards::{History, UseKind},
        resource::Resource,
    },
    memory::{
        buffer::{Buffer, byte_size},
        object::{Access, MemObject},
    },
    sys::{
        api::Raw,
        call::{Info, check},
        cl,
        error::{Result, fail},
        lock,
    },
};

impl<T: Pod + OclPrm> Buffer<T> {
    /// The memory of an `ocl` buffer that was made on [`Context::to_ocl`], with its length and its limits on what
    /// kernels may do. It keeps the memory alive, and cannot be [mapped](crate::driver::Queue::map). All that
    /// come from one allocation, sub-buffers included, keep their order with each other.
    ///
    /// Commands that `ocl` has in flight on it have to be on the main queue, or declared with
    /// [`Queue::foreign`](crate::driver::Queue::foreign).
    pub fn from_ocl(context: &Context, buffer: &ocl::Buffer<T>) -> Result<Self> {
        Templates::of(&context.0.store)?;
        let memory = buffer.as_core();
        let (owner, size) = (info::<usize>(memory, cl::CL_MEM_CONTEXT)?, info::<usize>(memory, cl::CL_MEM_SIZE)?);
        if owner != context.as_raw().addr() {
            return Err(fail!(Invalid, "the `ocl` buffer belongs to another context; make it on `Context::to_ocl`"));
        }
        if info::<u32>(memory, cl::CL_MEM_TYPE)? != cl::CL_MEM_OBJECT_BUFFER || byte_size::<T>(buffer.len())? > size {
            return Err(fail!(Invalid, "the `ocl` buffer's handle is not a buffer of {} elements", buffer.len()));
        }
        let object = import(context, memory, &mut lock(&context.0.store.exports))?;
        object.history.forbid_mapping()?;
        Ok(Self::over(object, buffer.len()))
    }
}

fn info<T: Pod>(memory: &core::Mem, name: u32) -> Result<T> {
    // SAFETY: `memory` keeps the object alive, and `ask` passes room for the size that it names.
    let info = Info::ask(|size, value, needed| unsafe {
        check("clGetMemObjectInfo", ffi::clGetMemObjectInfo(memory.as_ptr(), name, size, value, needed))
    });
    Ok(info?.get())
}

/// The one object that stands for `memory`.
fn import(context: &Context, memory: &core::Mem, exports: &mut Exports) -> Result<Arc<MemObject>> {
    let raw = Raw(memory.as_ptr());
    if let Some(known) = exports.object(raw) {
        return Ok(known);
    }
    // SAFETY: `memory` keeps the object alive.
    let resource = unsafe { Reference::retain(memory.as_ptr()) }?.into_resource();
    let flags: u64 = info(memory, cl::CL_MEM_FLAGS)?;
    let access = Access::ALL.iter().copied().find(|access| flags & access.raw() != 0);
    let object = match info::<usize>(memory, cl::CL_MEM_ASSOCIATED_MEMOBJECT)? {
        0 if flags & cl::CL_MEM_USE_HOST_PTR != 0 => {
            return Err(fail!(
                Unsupported,
                "the `ocl` buffer uses a host slice, which could be freed first; make it with `copy_host_slice`"
            ));
        }
        0 => {
            let history = exports.busy_history(raw).unwrap_or_else(|| {
                // Its owner may have enqueued on the main queue, so other queues wait for that.
                let history = History::new(context.id());
                history.record(UseKind::Write, context.0.main.id, None);
                Arc::new(history)
            });
            let resource = Resource { history: Some(history), ..resource };
            MemObject::new(&context.0.store, resource, access.unwrap_or(Access::ReadWrite))
        }
        parent => {
            // SAFETY: a sub-buffer keeps its parent alive, and this borrows that reference.
            let parent = unsafe { core::Mem::from_raw_create_ptr(with_exposed_provenance_mut(parent)) };
            let parent = import(context, &ManuallyDrop::new(parent), exports)?;
            let mut part = parent.alias(resource, info(memory, cl::CL_MEM_OFFSET)?);
            part.access = access.unwrap_or(parent.access);
            part
        }
    };
    let object = Arc::new(object);
    object.register(exports);
    Ok(object)
}
