//! The context, which owns all other objects.

use std::{
    ffi::c_void,
    fmt,
    ptr::null_mut,
    sync::{Arc, Mutex},
};

use opencl_sys as cl;

use super::{
    ClErrorKind, Device, Event, GlContext, Preference, Queue, QueueOptions, Result, Stats,
    command::InFlight,
    fail,
    ffi::{Ptr, call, create},
    lock,
    platform::DISCOVERY,
    queue::Lane,
    rank,
    store::{Kind, Native, Store},
};

/// One or more devices of a platform, with the memory and programs that they share. Clones are cheap.
#[derive(Clone)]
pub struct Context(pub(super) Arc<Shared>);

pub(super) struct Shared {
    /// Held during each enqueue, so that checking a command's memory and issuing it are one step.
    pub in_flight: Mutex<InFlight>,
    pub main: Arc<Lane>,
    /// An otherwise unused queue on which pinned memory is mapped without waiting behind work.
    pub mapper: Mutex<Option<Arc<Native>>>,
    pub user_events: Mutex<Vec<std::sync::Weak<super::event::Switch>>>,
    pub gl: Option<GlContext>,
    pub store: Arc<Store>,
}

impl Context {
    /// A context on the best device by [`Preference::FASTEST`], or on the one that the variable
    /// `BEVY_OPENCL_DEVICE` names.
    pub fn best() -> Result<Self> {
        match Device::from_env()? {
            Some(device) => Self::new(&[device]),
            None => Self::new(&rank(&Device::all()?, Preference::FASTEST)[..1]),
        }
    }

    /// A context on `devices`, which have to be of one platform.
    pub fn new(devices: &[Device]) -> Result<Self> {
        Self::create(devices, None, QueueOptions::default())
    }

    pub(crate) fn with_options(devices: &[Device], options: QueueOptions) -> Result<Self> {
        Self::create(devices, None, options)
    }

    pub(super) fn create(devices: &[Device], gl: Option<GlContext>, options: QueueOptions) -> Result<Self> {
        let first = devices.first().ok_or_else(|| fail!(Unavailable, "no OpenCL device was chosen"))?;
        let mut unique: Vec<Device> = Vec::new();
        for device in devices {
            device.check_usable()?;
            if device.platform() != first.platform() {
                let (first, other) = (first.name(), device.name());
                return Err(fail!(Invalid, "{first} and {other} are of two platforms; make a context for each"));
            }
            if !unique.contains(device) {
                unique.push(device.clone());
            }
        }
        let ids: Vec<Ptr> = unique.iter().map(Device::as_raw).collect();
        let mut properties = vec![cl::CL_CONTEXT_PLATFORM, first.platform().as_raw() as isize];
        properties.extend(gl.iter().flat_map(GlContext::properties));
        properties.push(0);

        let _discovery = lock(&DISCOVERY);
        // SAFETY: the devices are alive and of this platform, and the properties end in zero.
        let raw = unsafe {
            create!(clCreateContext(properties.as_ptr(), ids.len() as u32, ids.as_ptr(), null_mut(), null_mut()))
        }?;
        let store = Arc::new(Store::new(Native::new(raw, Kind::Context), unique));
        let main = Arc::new(Lane::main(&store, options)?);
        Ok(Self(Arc::new(Shared {
            in_flight: Mutex::default(),
            main,
            mapper: Mutex::default(),
            user_events: Mutex::default(),
            gl,
            store,
        })))
    }

    /// Its devices.
    pub fn devices(&self) -> &[Device] {
        &self.0.store.devices
    }

    /// Its first device, on which the main queue runs.
    pub fn device(&self) -> &Device {
        &self.devices()[0]
    }

    /// The main queue. It runs in order, and is the only one on which a command can do without an
    /// event: commands on other queues make one internally, so that others can wait for them.
    pub fn queue(&self) -> Queue {
        Queue { lane: self.0.main.clone(), context: self.clone() }
    }

    /// What it holds and has moved.
    pub fn stats(&self) -> Stats {
        self.0.store.stats()
    }

    /// The `cl_context`, for other OpenCL bindings.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.store.context.raw()
    }

    pub(crate) fn id(&self) -> u64 {
        self.0.store.id
    }

    pub(super) fn check_owns(&self, context_id: u64, what: &str) -> Result<()> {
        if context_id == self.id() { Ok(()) } else { Err(fail!(Invalid, "the {what} belongs to another context")) }
    }

    pub(super) fn check_has(&self, device: &Device) -> Result<()> {
        if self.devices().contains(device) {
            Ok(())
        } else {
            Err(fail!(Invalid, "{} is not one of the context's devices", device.name()))
        }
    }

    /// The largest buffer that all its devices take, in bytes.
    pub(crate) fn allocation_limit(&self) -> u64 {
        self.devices().iter().map(|device| device.limits().allocation).min().unwrap_or(0)
    }

    /// Refuses what cannot fit. Drivers allocate lazily, and would accept it now and fail later.
    pub(super) fn check_fits(&self, bytes: usize) -> Result<()> {
        let (limit, memory) = (self.allocation_limit(), self.device().limits().global_memory);
        let name = self.device().name();
        if bytes as u64 > limit {
            Err(fail!(OutOfMemory, "{bytes} bytes are more than the {limit} that {name} allows in one object"))
        } else if self.stats().device_bytes + bytes as u64 > memory {
            Err(fail!(OutOfMemory, "{bytes} more bytes do not fit in the {memory} of {name}"))
        } else {
            Ok(())
        }
    }

    /// Runs `attempt`, and once more with an empty pool if memory ran out.
    pub(super) fn retrying<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(error) if error.kind() == ClErrorKind::OutOfMemory => {
                if self.stats().pooled_objects > 0 {
                    self.empty_pool();
                }
                attempt()
            }
            result => result,
        }
    }

    /// Makes dropped objects wait for [`Self::retire`].
    pub(crate) fn defer_releases(&self) {
        self.0.store.start_deferring();
    }

    /// Pools the objects that were dropped. Past `budget` bytes it drains the queue and releases all.
    pub(crate) fn retire(&self, budget: u64) {
        let finished = lock(&self.0.in_flight).take_finished();
        drop(finished);
        if self.0.store.retire(budget) {
            self.empty_pool();
        }
    }

    /// Releases pooled objects if no queue has work beyond the main queue's first `done` commands.
    pub(crate) fn release_if_idle(&self, done: u64) {
        if self.stats().pooled_objects > 0 && lock(&self.0.in_flight).is_idle(done) {
            self.0.store.release_stale();
        }
    }

    fn empty_pool(&self) {
        self.0.finish_main();
        self.0.store.release_all();
    }

    /// Finishes all work, and makes drops release at once again.
    pub(crate) fn shut_down(&self) {
        lock(&self.0.user_events).drain(..).filter_map(|switch| switch.upgrade()).for_each(|switch| switch.abandon());
        self.0.finish_all();
        self.0.store.stop_deferring();
    }

    /// How many commands the main queue has been given.
    pub(crate) fn commands_issued(&self) -> u64 {
        lock(&self.0.in_flight).issued
    }
}

impl Shared {
    fn finish_main(&self) {
        // SAFETY: `self` keeps the queue alive.
        if let Err(error) = unsafe { call!(clFinish(self.main.raw())) } {
            tracing::debug!("{error}");
        }
    }

    fn finish_all(&self) {
        self.finish_main();
        let events = lock(&self.in_flight).events();
        events.iter().for_each(Event::outlast);
        let finished = lock(&self.in_flight).take_finished();
        drop(finished);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // Transfers in flight use host memory that is about to be freed.
        self.finish_all();
        // A waiting sub-buffer holds its parent, and through it the store that it waits in.
        self.store.stop_deferring();
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.devices()).finish()
    }
}

impl Device {
    /// The device that `BEVY_OPENCL_DEVICE` names, if it is set.
    pub(crate) fn from_env() -> Result<Option<Self>> {
        let part = std::env::var("BEVY_OPENCL_DEVICE").ok().filter(|part| !part.is_empty());
        part.map(|part| Self::named(&part).map_err(|error| error.about("BEVY_OPENCL_DEVICE"))).transpose()
    }
}
