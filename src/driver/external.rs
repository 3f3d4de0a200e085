//! Buffers over memory that a graphics API owns.
#![cfg_attr(
    any(not(feature = "render"), target_vendor = "apple"),
    expect(dead_code, reason = "only Vulkan lends memory")
)]

use std::{any::Any, ffi::CStr, ptr::null_mut, sync::Arc};

use opencl_sys as cl;

use super::{
    Access, Buffer, Command, Context, Device, Queue, Result,
    buffer::over_host_memory,
    command::Plan,
    fail,
    ffi::{self, HandOver, Ptr, api},
    hazards::{Touch, Usage},
    memory::Block,
    store::{Kind, Object},
};

/// Memory that Vulkan exported.
pub(crate) type ExternalHandle = cfg_select! {
    windows => std::os::windows::io::OwnedHandle,
    _ => std::os::fd::OwnedFd,
};

impl Device {
    pub(crate) fn imports_memory(&self) -> bool {
        let extension = if cfg!(windows) { "cl_khr_external_memory_win32" } else { "cl_khr_external_memory_opaque_fd" };
        self.version().at_least(3, 0) && self.has_extension(extension)
    }
}

impl Buffer<u8> {
    /// Imports exported memory, which has to be acquired before use.
    ///
    /// # Safety
    /// `handle` has to be of `bytes` bytes on the context's device, which `owner` keeps alive. The
    /// context has to defer its releases, so that `owner` outlives the buffer's commands.
    pub(crate) unsafe fn import(
        context: &Context,
        handle: ExternalHandle,
        bytes: usize,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        let create = api()?
            .clCreateBufferWithProperties
            .ok_or_else(|| fail!(Unsupported, "the OpenCL library is older than 3.0"))?;
        let (handle_type, value) = cfg_select! {
            windows => (cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR, std::os::windows::io::AsRawHandle::as_raw_handle(&handle) as u64),
            _ => (cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, std::os::fd::AsRawFd::as_raw_fd(&handle) as u64),
        };
        let properties = [u64::from(handle_type), value, 0];
        // SAFETY: the properties end in zero, and the caller vouches for the handle.
        let raw = ffi::created("clCreateBufferWithProperties", |code| unsafe {
            create(context.as_raw(), properties.as_ptr(), cl::CL_MEM_READ_WRITE, bytes, null_mut(), code)
        })?;
        // A successful import owns a file descriptor, but not a Win32 handle.
        let after: Box<dyn Any + Send + Sync> = cfg_select! {
            windows => Box::new((handle, owner)),
            _ => {{
                let _ = std::os::fd::IntoRawFd::into_raw_fd(handle);
                Box::new(owner)
            }}
        };
        let usage = Some(Arc::new(Usage::lent()));
        let object = Object { after: Some(after), bytes: bytes as u64, usage, ..Object::new(raw, Kind::Memory) };
        Ok(Self::over(Block::new(&context.0.store, object, Access::ReadWrite), bytes))
    }

    /// Uses `bytes` at `memory` in place.
    ///
    /// # Safety
    /// `owner` has to keep the memory valid. The context has to defer its releases, so that `owner`
    /// outlives the buffer's commands.
    pub(crate) unsafe fn over_memory(
        context: &Context,
        memory: Ptr,
        bytes: usize,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        let mut object = unsafe { over_host_memory(context, memory, bytes) }?;
        object.after = Some(Box::new(owner));
        Ok(Self::over(Block::new(&context.0.store, object, Access::ReadWrite), bytes))
    }
}

impl Queue {
    pub(crate) fn acquire_external<'a>(&'a self, buffer: &'a Buffer<u8>) -> Command<'a> {
        self.hand_over_external(c"clEnqueueAcquireExternalMemObjectsKHR", buffer, Touch::Reclaim)
    }

    pub(crate) fn release_external<'a>(&'a self, buffer: &'a Buffer<u8>) -> Command<'a> {
        self.hand_over_external(c"clEnqueueReleaseExternalMemObjectsKHR", buffer, Touch::Lend)
    }

    fn hand_over_external<'a>(&'a self, name: &'static CStr, buffer: &'a Buffer<u8>, touch: Touch) -> Command<'a> {
        let function = self.device().platform().function(name).map(|address| {
            // SAFETY: both functions have this signature, and null becomes `None`.
            unsafe { std::mem::transmute::<Ptr, Option<HandOver>>(address) }
        });
        self.hand_over(name.to_str().unwrap_or_default(), function, vec![&buffer.block], touch)
    }

    /// Moves `blocks` between OpenCL and a graphics API.
    pub(super) fn hand_over<'a>(
        &'a self,
        name: &'static str,
        function: Result<Option<HandOver>>,
        blocks: Vec<&'a Block>,
        touch: Touch,
    ) -> Command<'a> {
        let plan = function.and_then(|function| {
            let function = function.ok_or_else(|| fail!(Unsupported, "the driver has no {name}"))?;
            let list: Vec<Ptr> = blocks.iter().map(|block| block.raw()).collect();
            if list.is_empty() {
                return Ok(Plan::nothing());
            }
            Ok(Plan::new(blocks.into_iter().map(|block| (block, touch)), move |at| {
                // SAFETY: the list is of live objects of this context.
                ffi::check(name, unsafe {
                    function(at.queue, list.len() as u32, list.as_ptr(), at.wait_count, at.waits, at.event)
                })
            }))
        });
        Command::new(self, plan)
    }
}
