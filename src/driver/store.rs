//! Who releases native objects, and when.
//!
//! On NVIDIA a release blocks until the queue drains, even for an idle buffer and even from another
//! thread. So inside an `App` a dropped object is only sent here, and waits for an idle moment;
//! buffers meanwhile serve new requests of their size. Outside an `App` a drop releases at once.

use std::{
    any::Any,
    collections::HashMap,
    mem::{ManuallyDrop, take},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    Device,
    ffi::{Ptr, Raw, call},
    hazards::Usage,
    lock,
};

/// Frames for which a pooled buffer outlasts idle moments, so that one which is made and dropped
/// every frame is made only once.
const GRACE_FRAMES: u64 = 8;
/// The most objects that may wait for an idle moment, however small they are.
const MAX_WAITING: u64 = 8192;

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Device,
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}

/// One reference to a native object, released when this is dropped.
#[derive(Debug)]
pub(super) struct Native(Raw, Kind);

impl Native {
    /// Takes over the reference that creating `raw` gave.
    pub fn new(raw: Raw, kind: Kind) -> Self {
        Self(raw, kind)
    }

    pub fn raw(&self) -> Ptr {
        self.0.get()
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        let raw = self.raw();
        // SAFETY: this value owns one reference to an object of its kind, and is dropped once.
        let released = unsafe {
            match self.1 {
                Kind::Device => call!(clReleaseDevice(raw)),
                Kind::Context => call!(clReleaseContext(raw)),
                Kind::Queue => call!(clReleaseCommandQueue(raw)),
                Kind::Memory => call!(clReleaseMemObject(raw)),
                Kind::Sampler => call!(clReleaseSampler(raw)),
                Kind::Program => call!(clReleaseProgram(raw)),
                Kind::Kernel => call!(clReleaseKernel(raw)),
                Kind::Event => call!(clReleaseEvent(raw)),
            }
        };
        if let Err(error) = released {
            tracing::debug!("{error}");
        }
    }
}

/// What a pooled buffer can be reused as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Device(usize),
    Pinned(usize),
}

/// A native object with what has to go before and after it. Fields drop in this order.
pub(super) struct Object {
    pub before: Option<Box<dyn Any + Send + Sync>>,
    pub native: Native,
    #[allow(dead_code, reason = "it is held for its drop")]
    pub after: Option<Box<dyn Any + Send + Sync>>,
    pub bytes: u64,
    pub class: Option<Class>,
    pub usage: Option<Arc<Usage>>,
}

impl Object {
    pub fn new(raw: Raw, kind: Kind) -> Self {
        Self { before: None, native: Native::new(raw, kind), after: None, bytes: 0, class: None, usage: None }
    }
}

/// An object in use. Dropping it sends the object back to the store.
pub(super) struct Handle {
    object: ManuallyDrop<Object>,
    pub store: Arc<Store>,
}

impl Handle {
    pub fn raw(&self) -> Ptr {
        self.object.native.raw()
    }

    pub fn object(&self) -> &Object {
        &self.object
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let object = unsafe { ManuallyDrop::take(&mut self.object) };
        let store = &self.store;
        store.live.remove(&object);
        store.pooled.add(&object);
        // The store holds the receiver, so this cannot fail.
        let _ = store.dropped.0.send(object);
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
struct Tally {
    objects: AtomicU64,
    bytes: AtomicU64,
}

impl Tally {
    fn add(&self, object: &Object) {
        self.objects.fetch_add(1, Relaxed);
        self.bytes.fetch_add(object.bytes, Relaxed);
    }

    fn remove(&self, object: &Object) {
        self.objects.fetch_sub(1, Relaxed);
        self.bytes.fetch_sub(object.bytes, Relaxed);
    }
}

#[derive(Default)]
struct Pool {
    frame: u64,
    /// Buffers by class, oldest first, each with the frame in which it came.
    reusable: HashMap<Class, Vec<(u64, Object)>>,
    /// Buffers that another queue still works on. Reusing one would make the frame wait for it.
    busy: Vec<Object>,
    spent: Vec<Object>,
}

/// The part of a context that its objects keep alive.
pub(super) struct Store {
    dropped: (Sender<Object>, Receiver<Object>),
    pool: Mutex<Pool>,
    deferring: AtomicBool,
    live: Tally,
    pooled: Tally,
    pub uploaded: AtomicU64,
    pub downloaded: AtomicU64,
    /// Tells contexts apart. A driver given another driver's object crashes.
    pub id: u64,
    pub context: Native,
    pub devices: Vec<Device>,
    /// What has to outlive the native context, and so is dropped after it.
    #[allow(dead_code, reason = "only the `gl` route sets it")]
    pub outlasting: Mutex<Option<Box<dyn Any + Send + Sync>>>,
}

impl Store {
    pub fn new(context: Native, devices: Vec<Device>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            dropped: crossbeam_channel::unbounded(),
            pool: Mutex::default(),
            deferring: AtomicBool::new(false),
            live: Tally::default(),
            pooled: Tally::default(),
            uploaded: AtomicU64::new(0),
            downloaded: AtomicU64::new(0),
            id: NEXT_ID.fetch_add(1, Relaxed),
            context,
            devices,
            outlasting: Mutex::default(),
        }
    }

    pub fn adopt(self: &Arc<Self>, object: Object) -> Handle {
        self.live.add(&object);
        Handle { object: ManuallyDrop::new(object), store: self.clone() }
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

    pub fn start_deferring(&self) {
        self.deferring.store(true, SeqCst);
    }

    pub fn stop_deferring(&self) {
        self.deferring.store(false, SeqCst);
        self.release_all();
    }

    /// Takes a buffer from the pool. Work on the main queue may still use it; new work queues behind.
    pub fn reuse(&self, class: Class) -> Option<Object> {
        let (_, object) = lock(&self.pool).reusable.get_mut(&class)?.pop()?;
        self.pooled.remove(&object);
        Some(object)
    }

    /// Ends a frame: pools what was dropped in it. Returns whether the pool is past its budget.
    pub fn retire(&self, budget: u64) -> bool {
        let pool = &mut *lock(&self.pool);
        pool.frame += 1;
        for object in take(&mut pool.busy).into_iter().chain(self.dropped.1.try_iter()) {
            match object.class {
                None => pool.spent.push(object),
                Some(_) if object.usage.as_ref().is_some_and(|usage| usage.is_mapped()) => pool.spent.push(object),
                Some(_) if object.usage.as_ref().is_some_and(|usage| usage.is_busy_elsewhere()) => {
                    pool.busy.push(object)
                }
                Some(class) => pool.reusable.entry(class).or_default().push((pool.frame, object)),
            }
        }
        self.pooled.bytes.load(Relaxed) > budget || self.pooled.objects.load(Relaxed) > MAX_WAITING
    }

    /// Releases what is not likely to be reused. For idle moments.
    pub fn release_stale(&self) {
        let mut pool = lock(&self.pool);
        let (mut stale, now) = (take(&mut pool.spent), pool.frame);
        pool.reusable.retain(|_, objects| {
            let old = objects.partition_point(|(frame, _)| frame + GRACE_FRAMES <= now);
            stale.extend(objects.drain(..old).map(|(_, object)| object));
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
            objects.append(&mut pool.spent);
            objects.append(&mut pool.busy);
            objects.extend(pool.reusable.drain().flat_map(|(_, objects)| objects).map(|(_, object)| object));
            drop(pool);
            if objects.is_empty() {
                return;
            }
            self.release(objects);
        }
    }

    fn release(&self, objects: Vec<Object>) {
        if !objects.is_empty() {
            tracing::trace!("releasing {} OpenCL objects", objects.len());
        }
        for object in objects {
            self.pooled.remove(&object);
        }
    }
}

/// Rounds a size up to one of four steps between powers of two, so that buffers of like sizes can
/// stand in for each other. Large buffers are rare, and a quarter of one is too much to waste.
pub(super) fn size_class(bytes: usize) -> usize {
    const SMALLEST: usize = 256;
    const EXACT_FROM: usize = 32 << 20;
    match bytes {
        ..=SMALLEST => SMALLEST,
        EXACT_FROM.. => bytes,
        _ => bytes.next_multiple_of(1 << (bytes.ilog2() - 2)),
    }
}
