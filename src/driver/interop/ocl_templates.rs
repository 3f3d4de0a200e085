//! `ocl`'s queues and buffers cannot be made from a handle, but the handle in one can be replaced. So one of each
//! shape is made for real, and copied from then on.
//!
//! `ocl`'s types panic if the driver fails to retain or release them, as it may after a lost device. So this crate
//! neither clones nor drops one, and counts the references itself.

use std::{
    any::{Any, TypeId},
    collections::{HashMap, hash_map::Entry},
    mem::{ManuallyDrop, forget, replace},
    ptr::null_mut,
    sync::{Arc, Mutex},
};

use ocl::{OclPrm, core, ffi};

use crate::driver::{
    context::{resource::Resource, store::Store},
    device::{
        info::Device,
        platform::{DISCOVERY, Platform},
    },
    sys::{
        api::{Ptr, Raw},
        call::{check, list},
        error::{ClError, Result, fail},
        lock,
        native::ObjectKind,
    },
};

/// The most lengths of buffer that are remembered.
const MAX_BUFFERS: usize = 4096;

/// The handle in each template has been released, and is never used.
pub(crate) struct Templates {
    queues: Mutex<HashMap<Raw, ManuallyDrop<ocl::Queue>>>,
    /// A `ManuallyDrop<ocl::Buffer>` for each type and length.
    buffers: Mutex<HashMap<(TypeId, usize), Box<dyn Any + Send>>>,
    /// It borrows the store's reference.
    context: ManuallyDrop<ocl::Context>,
}

fn from_ocl_error(error: impl std::fmt::Display) -> ClError {
    fail!(Driver, "`ocl` failed: {error}")
}

impl Templates {
    pub fn of(store: &Store) -> Result<&Self> {
        if store.ocl.get().is_none() {
            let _ = store.ocl.set(Box::new(Self::new(store)?));
        }
        store.ocl.get().and_then(|it| it.downcast_ref()).ok_or_else(|| from_ocl_error("it has no templates"))
    }

    fn new(store: &Store) -> Result<Self> {
        let raw = store.backend.raw().map_err(|error| error.about("`ocl`"))?;
        check_loader_has(store.devices[0].platform())?;
        // SAFETY: the store keeps the context alive for as long as its templates, which do not release it.
        let context = ocl::Context::from(unsafe { core::Context::from_raw_create_ptr(raw) });
        Ok(Self { queues: Mutex::default(), buffers: Mutex::default(), context: ManuallyDrop::new(context) })
    }

    pub fn context(&self) -> Result<ocl::Context> {
        let raw = self.context.as_ptr();
        // SAFETY: the context is alive, and the result takes over the new reference.
        unsafe {
            check("clRetainContext", ffi::clRetainContext(raw))?;
            Ok(core::Context::from_raw_create_ptr(raw).into())
        }
    }

    /// # Safety
    /// `raw` has to be a live queue on `device`.
    pub unsafe fn queue(&self, raw: Ptr, device: &Device) -> Result<ocl::Queue> {
        let (mut queues, key) = (lock(&self.queues), Raw(device.as_raw()));
        if let Entry::Vacant(place) = queues.entry(key) {
            // SAFETY: the context keeps its devices alive.
            let device = unsafe { core::DeviceId::from_raw(device.as_raw()) };
            let new = ManuallyDrop::new(ocl::Queue::new(&self.context, device.into(), None).map_err(from_ocl_error)?);
            // SAFETY: this is the one reference to the new queue.
            unsafe { ffi::clReleaseCommandQueue(new.as_ptr()) };
            place.insert(new);
        }
        // SAFETY: the caller vouches for `raw`. A template owns nothing but its handle, and the copy gets the new
        // reference in place of that.
        unsafe {
            check("clRetainCommandQueue", ffi::clRetainCommandQueue(raw))?;
            let mut queue = std::ptr::read::<ocl::Queue>(&*queues[&key]);
            forget(replace(&mut *queue, core::CommandQueue::from_raw_create_ptr(raw)));
            Ok(queue)
        }
    }

    /// # Safety
    /// `raw` has to be a live buffer of at least `len` elements.
    pub unsafe fn buffer<T: OclPrm>(&self, store: &Arc<Store>, raw: Ptr, len: usize) -> Result<ocl::Buffer<T>> {
        let key = (TypeId::of::<T>(), len);
        let known = lock(&self.buffers).remove(&key).and_then(|template| template.downcast().ok());
        let template = match known {
            Some(template) => template,
            None => Box::new(self.new_buffer::<T>(store, len)?),
        };
        // SAFETY: the caller vouches for `raw`. A template has no queue, so it owns nothing but its handle, and the
        // copy gets the new reference in place of that.
        let buffer = unsafe {
            check("clRetainMemObject", ffi::clRetainMemObject(raw))?;
            let mut buffer = std::ptr::read::<ocl::Buffer<T>>(&**template);
            forget(replace(&mut *buffer, core::Mem::from_raw_create_ptr(raw)));
            buffer
        };
        let mut buffers = lock(&self.buffers);
        if buffers.len() == MAX_BUFFERS {
            buffers.clear();
        }
        buffers.insert(key, template);
        Ok(buffer)
    }

    fn new_buffer<T: OclPrm>(&self, store: &Arc<Store>, len: usize) -> Result<ManuallyDrop<ocl::Buffer<T>>> {
        // SAFETY: no host memory is passed.
        let buffer = unsafe { ocl::Buffer::<T>::new(&*self.context, core::MEM_READ_WRITE, len, None) };
        let buffer = ManuallyDrop::new(buffer.map_err(from_ocl_error)?);
        // Like every object, the one that gave the length waits for an idle moment to be released.
        let unused = Reference(Raw(buffer.as_core().as_ptr())).into_resource();
        drop(store.adopt(Resource { bytes: (len * size_of::<T>()) as u64, ..unused }));
        Ok(buffer)
    }
}

/// One reference to a memory object, counted through the loader that `ocl` uses.
pub(super) struct Reference(Raw);

impl Reference {
    /// # Safety
    /// `memory` has to be alive.
    pub unsafe fn retain(memory: Ptr) -> Result<Self> {
        // SAFETY: the caller vouches for the object.
        check("clRetainMemObject", unsafe { ffi::clRetainMemObject(memory) }).map(|()| Self(Raw(memory)))
    }

    pub fn into_resource(self) -> Resource {
        let resource = Resource::new(self.0, ObjectKind::Borrowed);
        Resource { after: Some(Box::new(self)), ..resource }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference, and is dropped once.
        if let Err(error) = check("clReleaseMemObject", unsafe { ffi::clReleaseMemObject(self.0.get()) }) {
            tracing::debug!("{error}");
        }
    }
}

/// `ocl` calls the loader that it was linked with, which need not be the library that this crate loaded.
fn check_loader_has(platform: &Platform) -> Result<()> {
    let _discovery = lock(&DISCOVERY);
    // SAFETY: `list` passes room for as many handles as it names.
    let listed = list(null_mut(), |room, ids, count| unsafe {
        check("clGetPlatformIDs", ffi::clGetPlatformIDs(room, ids, count))
    });
    if listed.is_ok_and(|listed| listed.contains(&platform.as_raw())) {
        Ok(())
    } else {
        Err(fail!(Unsupported, "`ocl` uses the system's OpenCL loader, which does not list {}", platform.name()))
    }
}
