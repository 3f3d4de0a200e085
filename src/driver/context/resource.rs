//! An object of either back end, with all that the store has to know of it.

use std::{
    any::Any,
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::hazards::History;
#[cfg(feature = "builtin")]
use crate::driver::sys::shallow::Shallow;
use crate::driver::sys::{
    api::{Ptr, Raw},
    call::query,
    cl, lock,
    native::{Native, ObjectKind},
};

/// What a pooled buffer can be reused as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum PoolKey {
    Device(usize),
    Pinned(usize),
}

/// What a buffer, image, sampler, program, kernel or queue is to its back end.
pub(crate) enum Object {
    Native(Native),
    #[cfg(feature = "builtin")]
    Buffer(Shallow<bevy_opencl_device::Buffer>),
    #[cfg(feature = "builtin")]
    Image(Shallow<bevy_opencl_device::Image>),
    #[cfg(feature = "builtin")]
    Program {
        program: Shallow<bevy_opencl_device::Program>,
        binary: String,
    },
    /// Host memory for its reads.
    #[cfg(feature = "builtin")]
    Host(Vec<u128>),
    /// The built-in device keeps nothing for it.
    #[cfg(feature = "builtin")]
    Plain,
}

impl Object {
    /// The driver's handle. It is null on the built-in device.
    pub fn raw(&self) -> Ptr {
        match self {
            Self::Native(native) => native.raw(),
            #[cfg(feature = "builtin")]
            _ => std::ptr::null_mut(),
        }
    }
}

/// An object with what has to go before and after it. Fields drop in this order.
pub(crate) struct Resource {
    pub before: Option<Box<dyn Any + Send + Sync>>,
    pub sub_buffers: Mutex<KeptSubBuffers>,
    pub object: Object,
    #[allow(dead_code, reason = "it is held for its drop")]
    pub after: Option<Box<dyn Any + Send + Sync>>,
    pub bytes: u64,
    pub key: Option<PoolKey>,
    pub history: Option<Arc<History>>,
    /// Its place in the order of creation.
    pub serial: u64,
}

impl Resource {
    /// Takes over the reference that creating `raw` gave.
    pub fn new(raw: Raw, kind: ObjectKind) -> Self {
        Self::of(Object::Native(Native::new(raw, kind)))
    }

    pub fn of(object: Object) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT.fetch_add(1, Relaxed);
        Self {
            before: None,
            sub_buffers: Mutex::default(),
            object,
            after: None,
            bytes: 0,
            key: None,
            history: None,
            serial,
        }
    }

    /// Whether another library still holds one of the sub-buffers that have to be released newest first.
    pub fn has_held_sub_buffers(&self) -> bool {
        let is_held = |part: &Native| {
            // SAFETY: `part` keeps the object alive.
            let references = unsafe { query!(clGetMemObjectInfo(part.raw(), cl::CL_MEM_REFERENCE_COUNT)) };
            references.is_ok_and(|references| references.get::<u32>() > 1)
        };
        self.history.as_deref().is_some_and(History::is_exported) && lock(&self.sub_buffers).all.iter().any(is_held)
    }
}

/// Sub-buffers that are released with their allocation, newest first.
#[derive(Default)]
pub(crate) struct KeptSubBuffers {
    all: Vec<Native>,
    /// The handle and length of the longest one at each start.
    longest: BTreeMap<usize, (Raw, usize)>,
}

impl KeptSubBuffers {
    pub fn longest_at(&self, start: usize) -> Option<(Raw, usize)> {
        self.longest.get(&start).copied()
    }

    /// Takes over a sub-buffer that is longer than any other at `start`.
    pub fn push(&mut self, raw: Raw, start: usize, bytes: usize) {
        self.all.push(Native::new(raw, ObjectKind::Memory));
        self.longest.insert(start, (raw, bytes));
    }
}

impl Drop for KeptSubBuffers {
    fn drop(&mut self) {
        while self.all.pop().is_some() {}
    }
}

/// Rounds a size up to one of four steps between powers of two, so that buffers of like sizes can
/// stand in for each other. A quarter of a large buffer is too much to waste, so those have 64 steps.
pub(crate) fn size_class(bytes: usize) -> usize {
    const SMALLEST: usize = 256;
    const LARGE: usize = 32 << 20;
    match bytes {
        ..=SMALLEST => SMALLEST,
        LARGE.. => bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 6)).unwrap_or(bytes),
        _ => bytes.next_multiple_of(1 << (bytes.ilog2() - 2)),
    }
}
