//! Reads that never block the caller. On a GPU they land in pinned memory, which is several times
//! faster than ordinary memory, and into which alone NVIDIA's reads are asynchronous.

use std::{
    ptr::{null, null_mut},
    sync::Arc,
};

use super::{command::Command, handle::Queue, transfer::host_transfer};
use crate::driver::{
    context::{
        handle::Context,
        hazards::UseKind,
        native_queue::{NativeQueue, QueueOptions},
        resource::{PoolKey, Resource, size_class},
        store::Handle,
    },
    memory::view::View,
    sys::{
        api::Raw,
        call::{call, create},
        cl,
        error::{Result, fail},
        lock,
        native::{Native, ObjectKind},
    },
};

/// Host memory that holds a finished read.
#[derive(Clone)]
pub(crate) struct Staging(Arc<HostMemory>);

pub(super) struct HostMemory {
    pub address: Raw,
    len: usize,
    _owner: Box<dyn Send + Sync>,
}

/// A pinned buffer stays mapped for life. This unmaps it before its release.
struct PinnedMapping {
    queue: Arc<Native>,
    memory: Raw,
    address: Raw,
}

impl Drop for PinnedMapping {
    fn drop(&mut self) {
        let (queue, memory, address) = (self.queue.raw(), self.memory.get(), self.address.get());
        // SAFETY: the buffer is released after this, and nothing uses the address any more.
        let unmapped = unsafe {
            call!(clEnqueueUnmapMemObject(queue, memory, address, 0, null(), null_mut()))
                .and_then(|()| call!(clFinish(queue)))
        };
        if let Err(error) = unmapped {
            tracing::debug!("{error}");
        }
    }
}

impl HostMemory {
    pub fn new(context: &Context, len: usize) -> Result<Self> {
        if context.device().has_unified_memory() {
            let mut words = words(len)?;
            return Ok(Self { address: Raw(words.as_mut_ptr().cast()), len, _owner: Box::new(words) });
        }
        #[cfg(feature = "builtin")]
        if context.device().is_builtin() {
            return Self::pooled(context, len);
        }
        let handle = pinned(context, size_class(len))?;
        let pin = handle.resource().before.as_ref().and_then(|pin| pin.downcast_ref::<PinnedMapping>());
        let address = pin.ok_or_else(|| fail!(Driver, "pinned memory is not mapped"))?.address;
        Ok(Self { address, len, _owner: Box::new(handle) })
    }

    /// Ordinary memory that serves read after read, because touching new pages costs more than copying to them.
    #[cfg(feature = "builtin")]
    fn pooled(context: &Context, len: usize) -> Result<Self> {
        use crate::driver::context::resource::Object;
        let (store, room) = (&context.0.store, size_class(len));
        let key = PoolKey::Pinned(room);
        let mut resource = match store.reuse(key) {
            Some(resource) => resource,
            None => Resource { key: Some(key), bytes: room as u64, ..Resource::of(Object::Host(words(room)?)) },
        };
        let Object::Host(words) = &mut resource.object else { return Err(fail!(Driver, "the pool has other memory")) };
        Ok(Self { address: Raw(words.as_mut_ptr().cast()), len, _owner: Box::new(store.adopt(resource)) })
    }
}

/// Room for `len` bytes, aligned for any number.
fn words(len: usize) -> Result<Vec<u128>> {
    bytemuck::try_zeroed_vec(len.div_ceil(16)).map_err(|()| fail!(OutOfMemory, "the host has no room for {len} bytes"))
}

fn pinned(context: &Context, bytes: usize) -> Result<Handle> {
    let (store, key) = (&context.0.store, PoolKey::Pinned(bytes));
    if let Some(resource) = store.reuse(key) {
        return Ok(store.adopt(resource));
    }
    let queue = match &mut *lock(&context.0.map_queue) {
        Some(queue) => queue.clone(),
        none => none.insert(Arc::new(NativeQueue::create(store, context.device(), QueueOptions::default())?)).clone(),
    };
    context.retrying(|| {
        // SAFETY: the context is alive, and no host memory is passed.
        let memory =
            unsafe { create!(clCreateBuffer(context.as_raw(), cl::CL_MEM_ALLOC_HOST_PTR, bytes, null_mut())) }?;
        let mut resource =
            Resource { bytes: bytes as u64, key: Some(key), ..Resource::new(memory, ObjectKind::Memory) };
        let flags = cl::CL_MAP_WRITE_INVALIDATE_REGION;
        // SAFETY: the range is the whole of a live buffer.
        let address = unsafe {
            create!(clEnqueueMapBuffer(queue.raw(), memory.get(), cl::CL_TRUE, flags, 0, bytes, 0, null(), null_mut()))
        }?;
        resource.before = Some(Box::new(PinnedMapping { queue: queue.clone(), memory, address }));
        Ok(store.adopt(resource))
    })
}

impl Staging {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a `Staging` is handed out only once the read that filled it is complete, and the
        // memory is not reused while it lives.
        unsafe { std::slice::from_raw_parts(self.0.address.get().cast(), self.0.len) }
    }
}

impl Queue {
    pub(crate) fn stage<'a>(&'a self, source: View<'a>) -> Command<'a, Staging> {
        let operation = HostMemory::new(&self.context, source.bytes).map(Arc::new).map(|room| {
            // SAFETY: the room has the view's size, and `keep_alive` holds it until the read is over.
            unsafe { host_transfer(source, UseKind::Read, room.address.get()) }
                .keep_alive(room.clone())
                .with_output(|| || Staging(room))
        });
        Command::new(self, operation)
    }
}
