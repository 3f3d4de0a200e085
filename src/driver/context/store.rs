//! Who releases native objects, and when.
//!
//! On NVIDIA a release blocks until the queue drains, even for an idle buffer and even from another
//! thread. So inside an `App` a dropped object is only sent here, and waits for an idle moment;
//! buffers meanwhile serve new requests of their size. Outside an `App` a drop releases at once.

use std::{
    any::Any,
    cmp::Reverse,
    collections::HashMap,
    mem::{ManuallyDrop, take},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    exports::Exports,
    hazards::History,
    resource::{PoolKey, Resource},
};
use crate::driver::{
    device::info::Device,
    sys::{
        api::{Ptr, Raw},
        error::{Result, or_null},
        lock,
        native::Native,
    },
};

/// Frames for which a pooled buffer outlasts idle moments, so that one which is made and dropped
/// every frame is made only once.
const GRACE_FRAMES: u64 = 8;
/// The most objects that may wait for an idle moment, however small they are.
const MAX_WAITING: u64 = 8192;

/// An object in use. Dropping it sends the object back to the store.
pub(crate) struct Handle {
    /// Null on the built-in device.
    raw: Raw,
    /// Boxed, so that what a command needs of a kernel or buffer lies close together.
    resource: ManuallyDrop<Box<Resource>>,
    pub store: Arc<Store>,
}

impl Handle {
    #[inline]
    pub fn raw(&self) -> Ptr {
        self.raw.get()
    }

    /// The handle, for code outside this crate.
    pub fn as_raw(&self) -> Ptr {
        or_null(self.store.backend.raw().map(|_| self.raw()))
    }

    pub fn resource(&self) -> &Resource {
        &self.resource
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let resource = *unsafe { ManuallyDrop::take(&mut self.resource) };
        let store = &self.store;
        store.live.remove(&resource);
        store.pooled.add(&resource);
        // The store holds the receiver, so this cannot fail.
        let _ = store.dropped.0.send(resource);
        // Read after sending: whichever of this and `stop_deferring` comes second finds the object.
        if !store.deferring.load(SeqCst) {
            store.release_all();
        }
    }
}

/// What a context holds and has moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Buffers, images, samplers, programs, kernels and extra queues in use.
    pub live_objects: usize,
    /// The memory of the live objects.
    pub device_bytes: u64,
    /// Objects that were dropped and wait to be reused or released.
    pub pooled_objects: usize,
    /// The memory of the pooled objects.
    pub pooled_bytes: u64,
    /// Bytes written to the device so far.
    pub uploaded_bytes: u64,
    /// Bytes read from the device so far.
    pub downloaded_bytes: u64,
}

#[derive(Default)]
struct Counts {
    objects: AtomicU64,
    bytes: AtomicU64,
}

impl Counts {
    fn add(&self, resource: &Resource) {
        self.objects.fetch_add(1, Relaxed);
        self.bytes.fetch_add(resource.bytes, Relaxed);
    }

    fn remove(&self, resource: &Resource) {
        self.objects.fetch_sub(1, Relaxed);
        self.bytes.fetch_sub(resource.bytes, Relaxed);
    }
}

#[derive(Default)]
struct Pool {
    frame: u64,
    /// Buffers by class, oldest first, each with the frame in which it came.
    reusable: HashMap<PoolKey, Vec<(u64, Resource)>>,
    /// Buffers that another queue still works on. Reusing one would make the frame wait for it.
    busy: Vec<Resource>,
    unusable: Vec<Resource>,
    /// Buffers that wait for another library to let go of their sub-buffers. Each release looks at them again.
    held: Vec<Resource>,
}

/// What runs a context's commands.
pub(crate) enum Backend {
    /// A driver's `cl_context`.
    Native(Native),
    #[cfg(feature = "builtin")]
    BuiltIn(Arc<super::builtin::BuiltInContext>),
}

impl Backend {
    /// The `cl_context`.
    pub fn raw(&self) -> Result<Ptr> {
        match self {
            Self::Native(native) => Ok(native.raw()),
            #[cfg(feature = "builtin")]
            Self::BuiltIn(_) => Err(crate::driver::sys::error::needs_driver("OpenCL handles")),
        }
    }
}

/// The part of a context that its objects keep alive.
pub(crate) struct Store {
    dropped: (Sender<Resource>, Receiver<Resource>),
    pool: Mutex<Pool>,
    deferring: AtomicBool,
    live: Counts,
    pooled: Counts,
    uploaded: AtomicU64,
    downloaded: AtomicU64,
    pub exports: Mutex<Exports>,
    /// What `interop` keeps for the `ocl` crate.
    #[cfg(feature = "ocl")]
    pub ocl: std::sync::OnceLock<Box<dyn Any + Send + Sync>>,
    /// Tells contexts apart. A driver given another driver's object crashes.
    pub id: u64,
    pub backend: Backend,
    pub devices: Vec<Device>,
    /// What has to outlive the native context, and so is dropped after it.
    #[allow(dead_code, reason = "only the `gl` route uses it")]
    pub gl_owner: Mutex<Option<Box<dyn Any + Send + Sync>>>,
}

impl Drop for Store {
    fn drop(&mut self) {
        // A leak at the context's end is better than the crash that releasing these could lead to.
        for resource in take(&mut lock(&self.pool).held) {
            if resource.has_held_sub_buffers() {
                std::mem::forget(resource);
            }
        }
        // Any of `ocl`'s objects may keep the native context alive, for a time that cannot be known.
        #[cfg(feature = "ocl")]
        if self.ocl.get().is_some() {
            std::mem::forget(lock(&self.gl_owner).take());
        }
    }
}

impl Store {
    pub fn new(backend: Backend, devices: Vec<Device>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            dropped: crossbeam_channel::unbounded(),
            pool: Mutex::default(),
            deferring: AtomicBool::new(false),
            live: Counts::default(),
            pooled: Counts::default(),
            uploaded: AtomicU64::new(0),
            downloaded: AtomicU64::new(0),
            exports: Mutex::default(),
            #[cfg(feature = "ocl")]
            ocl: Default::default(),
            id: NEXT_ID.fetch_add(1, Relaxed),
            backend,
            devices,
            gl_owner: Mutex::default(),
        }
    }

    pub fn adopt(self: &Arc<Self>, resource: Resource) -> Handle {
        self.live.add(&resource);
        Handle { raw: Raw(resource.object.raw()), resource: ManuallyDrop::new(Box::new(resource)), store: self.clone() }
    }

    pub fn stats(&self) -> Stats {
        Stats {
            live_objects: self.live.objects.load(Relaxed) as usize,
            device_bytes: self.live.bytes.load(Relaxed),
            pooled_objects: self.pooled.objects.load(Relaxed) as usize,
            pooled_bytes: self.pooled.bytes.load(Relaxed),
            uploaded_bytes: self.uploaded.load(Relaxed),
            downloaded_bytes: self.downloaded.load(Relaxed),
        }
    }

    #[inline]
    pub fn count_traffic(&self, [uploaded, downloaded]: [usize; 2]) {
        if uploaded > 0 {
            self.uploaded.fetch_add(uploaded as u64, Relaxed);
        }
        if downloaded > 0 {
            self.downloaded.fetch_add(downloaded as u64, Relaxed);
        }
    }

    pub fn has_pooled(&self) -> bool {
        self.pooled.objects.load(Relaxed) > 0
    }

    pub fn start_deferring(&self) {
        self.deferring.store(true, SeqCst);
    }

    pub fn stop_deferring(&self) {
        self.deferring.store(false, SeqCst);
        self.release_all();
    }

    /// Takes a buffer from the pool. Work on the main queue may still use it; new work queues behind.
    pub fn reuse(&self, key: PoolKey) -> Option<Resource> {
        let (_, resource) = lock(&self.pool).reusable.get_mut(&key)?.pop()?;
        self.pooled.remove(&resource);
        Some(resource)
    }

    /// Ends a frame: pools what was dropped in it. Returns whether the pool is past its budget.
    pub fn retire(&self, budget: u64) -> bool {
        if !self.has_pooled() {
            return false;
        }
        let pool = &mut *lock(&self.pool);
        pool.frame += 1;
        for resource in take(&mut pool.busy).into_iter().chain(self.dropped.1.try_iter()) {
            let history = resource.history.as_deref();
            match resource.key {
                None => pool.unusable.push(resource),
                // Whoever had its handle may have retained it. A reference count cannot tell: some drivers add
                // their commands in flight, and others leave out sub-buffers.
                Some(_) if history.is_some_and(|it| it.is_mapped() || it.is_exported()) => pool.unusable.push(resource),
                Some(_) if history.is_some_and(History::is_busy_elsewhere) => pool.busy.push(resource),
                Some(key) => pool.reusable.entry(key).or_default().push((pool.frame, resource)),
            }
        }
        self.pooled.bytes.load(Relaxed) > budget || self.pooled.objects.load(Relaxed) > MAX_WAITING
    }

    /// Releases what is not likely to be reused. For idle moments.
    pub fn release_stale(&self) {
        let mut pool = lock(&self.pool);
        let (mut stale, now) = (take(&mut pool.unusable), pool.frame);
        pool.reusable.retain(|_, objects| {
            let old = objects.partition_point(|(frame, _)| frame + GRACE_FRAMES <= now);
            stale.extend(objects.drain(..old).map(|(_, resource)| resource));
            !objects.is_empty()
        });
        drop(pool);
        self.release(stale);
    }

    pub fn release_all(&self) {
        // Releasing a sub-buffer drops its parent, so there may be more each time round.
        loop {
            let mut objects: Vec<_> = self.dropped.1.try_iter().collect();
            let mut pool = lock(&self.pool);
            objects.append(&mut pool.unusable);
            objects.append(&mut pool.busy);
            objects.extend(pool.reusable.drain().flat_map(|(_, objects)| objects).map(|(_, resource)| resource));
            drop(pool);
            if objects.is_empty() {
                return;
            }
            self.release(objects);
        }
    }

    fn release(&self, mut objects: Vec<Resource>) {
        // PoCL searches a list from its newest kernel for each release, so any other order is quadratic.
        objects.sort_unstable_by_key(|resource| Reverse(resource.serial));
        if !objects.is_empty() {
            tracing::trace!("releasing {} OpenCL objects", objects.len());
        }
        for resource in &objects {
            self.pooled.remove(resource);
        }
        objects.append(&mut lock(&self.pool).held);
        for resource in objects {
            if resource.has_held_sub_buffers() {
                lock(&self.pool).held.push(resource);
            }
        }
    }
}
