//! Buffers over memory that a graphics API owns.
#![cfg_attr(
    any(not(feature = "render"), target_vendor = "apple", target_family = "wasm"),
    expect(dead_code, reason = "only Vulkan and DirectX export memory")
)]

use std::{any::Any, ffi::CStr, ptr::null_mut, sync::Arc};

use crate::driver::{
    context::{
        handle::Context,
        hazards::{History, UseKind},
        resource::Resource,
    },
    device::info::Device,
    memory::{
        buffer::{Buffer, over_host_memory},
        object::{Access, MemObject},
    },
    queue::{
        command::Command,
        handle::Queue,
        native::EnqueueArgs,
        operation::{Call, Operation},
    },
    sys::{
        api::{HandOver, Ptr},
        call::{check, created, query},
        cl,
        error::{Result, fail},
        library::api,
        native::ObjectKind,
    },
};

/// Memory that Vulkan or DirectX exported.
#[cfg(not(target_family = "wasm"))]
pub(crate) type ExternalHandle = cfg_select! {
    windows => std::os::windows::io::OwnedHandle,
    _ => std::os::fd::OwnedFd,
};

/// What sort of handle that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum HandleType {
    OpaqueFd = cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
    DmaBuf = cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
    /// From the provisional `cl_khr_external_memory_dx`.
    D3d12Resource = 0x2066,
    OpaqueWin32 = cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR,
}

/// Those of this system, the best first, each with the extension that announces it.
const HANDLE_TYPES: [(HandleType, &str); 2] = if cfg!(windows) {
    [
        (HandleType::D3d12Resource, "cl_khr_external_memory_dx"),
        (HandleType::OpaqueWin32, "cl_khr_external_memory_win32"),
    ]
} else {
    [(HandleType::OpaqueFd, "cl_khr_external_memory_opaque_fd"), (HandleType::DmaBuf, "cl_khr_external_memory_dma_buf")]
};

impl Device {
    /// The handles that it imports, the best first. Intel's driver tells them only when it is asked.
    pub(crate) fn import_handle_types(&self) -> Vec<HandleType> {
        let Ok(api) = self.platform().api() else { return Vec::new() };
        let name = cl::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR;
        // SAFETY: the device is alive.
        let ask = || unsafe { query!(in api, clGetDeviceInfo(self.as_raw(), name)) }.ok();
        let told = self.has_extension("cl_khr_external_memory").then(ask).flatten().unwrap_or_default().list::<u32>();
        let has =
            |&(known, extension): &(HandleType, _)| told.contains(&(known as u32)) || self.has_extension(extension);
        HANDLE_TYPES.into_iter().filter(has).map(|(known, _)| known).collect()
    }
}

/// Memory lies on the first device. A context of several has to be told so, or it asks the memory of them all.
fn import_properties(handle_type: u32, handle: u64, devices: &[Device]) -> Vec<u64> {
    const CL_MEM_DEVICE_HANDLE_LIST_KHR: u64 = 0x2051;
    let mut properties = vec![handle_type.into(), handle];
    if let [first, _, ..] = devices {
        properties.extend([CL_MEM_DEVICE_HANDLE_LIST_KHR, first.as_raw().addr() as u64, 0]);
    }
    properties.push(0);
    properties
}

impl Buffer<u8> {
    /// Imports exported memory, which has to be acquired before use.
    ///
    /// # Safety
    /// `handle` has to be of `bytes` bytes on the context's device, which `owner` keeps alive.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) unsafe fn import(
        context: &Context,
        handle_type: HandleType,
        handle: ExternalHandle,
        bytes: usize,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        let create_buffer = api()?
            .clCreateBufferWithProperties
            .ok_or_else(|| fail!(Unsupported, "the OpenCL library is older than 3.0"))?;
        let value = cfg_select! {
            windows => std::os::windows::io::AsRawHandle::as_raw_handle(&handle) as u64,
            _ => std::os::fd::AsRawFd::as_raw_fd(&handle) as u64,
        };
        let properties = import_properties(handle_type as u32, value, context.devices());
        // SAFETY: the properties end in zero, and the caller vouches for the handle.
        let raw = created("clCreateBufferWithProperties", |code| unsafe {
            create_buffer(context.as_raw(), properties.as_ptr(), cl::CL_MEM_READ_WRITE, bytes, null_mut(), code)
        })?;
        // A successful import owns a file descriptor, but not a Win32 handle.
        let after: Box<dyn Any + Send + Sync> = cfg_select! {
            windows => Box::new((handle, owner)),
            _ => {{
                std::mem::forget(handle);
                Box::new(owner)
            }}
        };
        let history = Some(Arc::new(History::released(context.id())));
        let resource = context
            .with_owner(Resource { bytes: bytes as u64, history, ..Resource::new(raw, ObjectKind::Memory) }, after);
        Ok(Self::over(MemObject::new(&context.0.store, resource, Access::ReadWrite), bytes))
    }

    /// Uses `bytes` at `memory` in place.
    ///
    /// # Safety
    /// `owner` has to keep the memory valid.
    pub(crate) unsafe fn over_memory(
        context: &Context,
        memory: Ptr,
        bytes: usize,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        let resource = context.with_owner(unsafe { over_host_memory(context, memory, bytes) }?, owner);
        Ok(Self::over(MemObject::new(&context.0.store, resource, Access::ReadWrite), bytes))
    }
}

impl Queue {
    pub(crate) fn acquire_external<'a>(&'a self, buffer: &'a Buffer<u8>) -> Command<'a> {
        self.hand_over_external(c"clEnqueueAcquireExternalMemObjectsKHR", buffer, UseKind::Acquire)
    }

    pub(crate) fn release_external<'a>(&'a self, buffer: &'a Buffer<u8>) -> Command<'a> {
        self.hand_over_external(c"clEnqueueReleaseExternalMemObjectsKHR", buffer, UseKind::Release)
    }

    fn hand_over_external<'a>(&'a self, name: &'static CStr, buffer: &'a Buffer<u8>, kind: UseKind) -> Command<'a> {
        // SAFETY: both functions have this signature, and null becomes `None`.
        let function =
            Ok(unsafe { std::mem::transmute::<Ptr, Option<HandOver>>(self.device().platform().function(name)) });
        self.hand_over(name.to_str().unwrap_or_default(), function, vec![&buffer.object], kind)
    }

    /// Moves `objects` between OpenCL and a graphics API.
    pub(in crate::driver) fn hand_over<'a>(
        &'a self,
        name: &'static str,
        function: Result<Option<HandOver>>,
        objects: Vec<&'a MemObject>,
        kind: UseKind,
    ) -> Command<'a> {
        let operation = function.and_then(|function| {
            let function = function.ok_or_else(|| fail!(Unsupported, "the driver has no {name}"))?;
            let list: Vec<Ptr> = objects.iter().map(|object| object.raw()).collect();
            if list.is_empty() {
                return Ok(Operation::nothing());
            }
            let issue = move |at: &EnqueueArgs| {
                // SAFETY: the list is of live objects of this context.
                check(name, unsafe {
                    function(at.queue, list.len() as u32, list.as_ptr(), at.wait_count, at.waits, at.event)
                })
            };
            Ok(Operation::new(objects.into_iter().map(|object| (object, kind)), Call::Native(Box::new(issue))))
        });
        Command::new(self, operation)
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread, time::Duration};

    use super::*;
    use crate::driver::{QueueOptions, UserEvent};

    #[test]
    fn an_import_names_its_device_only_among_several() {
        let device = Context::on_driver().device().clone();
        let address = device.as_raw().addr() as u64;
        assert_eq!(import_properties(1, 7, std::slice::from_ref(&device)), [1, 7, 0]);
        assert_eq!(import_properties(1, 7, &[device.clone(), device]), [1, 7, 0x2051, address, 0, 0]);
    }

    #[test]
    fn host_memory_outlives_the_commands_on_it() {
        let context = Context::on_driver();
        for queue in [context.queue(), Queue::new(&context, context.device(), QueueOptions::default()).unwrap()] {
            let (mut memory, (sender, freed)) = (vec![0u8; 4096], mpsc::channel::<()>());
            // SAFETY: the owner holds the vector.
            let buffer = unsafe { Buffer::over_memory(&context, memory.as_mut_ptr().cast(), 4096, (memory, sender)) };
            let (buffer, gate) = (buffer.unwrap(), UserEvent::new(&context).unwrap());
            let mapping = queue.map(&buffer).after([gate.event()]).track().unwrap();
            thread::spawn(|| drop((mapping, buffer)));
            assert_eq!(freed.recv_timeout(Duration::from_millis(100)), Err(mpsc::RecvTimeoutError::Timeout));
            gate.complete().unwrap();
            assert_eq!(freed.recv(), Err(mpsc::RecvError));
        }
    }
}
