//! The context, which owns all other objects.

use std::{
    ffi::c_void,
    fmt,
    ptr::null_mut,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{
    gl_context::{GlContext, make_symbols_global},
    in_flight::InFlight,
    native_queue::{NativeQueue, QueueOptions},
    store::{Backend, Stats, Store},
    user_state::UserEventState,
};
use crate::driver::{
    device::{
        choose::{Preference, driver_or_builtin, rank},
        info::{Device, DeviceType},
        platform::{DISCOVERY, Provider},
    },
    sys::{
        api::{Api, Ptr},
        browser::IS_BROWSER,
        call::create,
        cl,
        error::{ClErrorKind, Result, fail, or_null},
        library::use_library,
        lock,
        native::{Native, ObjectKind},
    },
};

/// One or more devices of a platform, with the memory and programs that they share. Clones are cheap.
#[derive(Clone)]
pub struct Context(pub(in crate::driver) Arc<ContextInner>);

pub(crate) struct ContextInner {
    /// Held during each enqueue, so that checking a command's memory and issuing it are one step.
    pub in_flight: Mutex<InFlight>,
    /// How many commands the main queue has been given. It changes only under that lock.
    pub issued: AtomicU64,
    /// The store's, kept where a command looks anyway.
    id: u64,
    pub main: Arc<NativeQueue>,
    /// An otherwise unused queue on which pinned memory is mapped without waiting behind work.
    pub map_queue: Mutex<Option<Arc<Native>>>,
    pub user_events: Mutex<Vec<Weak<UserEventState>>>,
    pub gl: Option<GlContext>,
    pub store: Arc<Store>,
}

impl Context {
    /// A context on the device that the variable `BEVY_OPENCL_DEVICE` names, or else on the best one: a GPU's own
    /// driver, the built-in device on a GPU, any other driver, or the built-in device in software. Drivers are ranked
    /// by [`Preference::FASTEST`]. With the feature `ocl`, which needs a driver, any driver comes first.
    pub fn best() -> Result<Self> {
        if let Some(device) = Device::from_env(Device::all, Device::builtin)? {
            return Self::new(&[device]);
        }
        let driver = Device::all().map(|devices| rank(&devices, Preference::FASTEST).remove(0));
        Self::new(&[driver_or_builtin(driver, |device| device.device_type() == DeviceType::Gpu, Device::builtin)?])
    }

    /// For tests of what only drivers have, whichever device the others run on.
    #[cfg(test)]
    pub(crate) fn on_driver() -> Self {
        let best = Self::best().unwrap();
        if best.device().is_builtin() { Self::new(&Device::all().unwrap()[..1]).unwrap() } else { best }
    }

    /// A context on `devices`, which have to be of one platform.
    pub fn new(devices: &[Device]) -> Result<Self> {
        Self::create(devices, None, QueueOptions::default())
    }

    pub(crate) fn with_options(devices: &[Device], options: QueueOptions) -> Result<Self> {
        Self::create(devices, None, options)
    }

    pub(in crate::driver) fn create(devices: &[Device], gl: Option<GlContext>, options: QueueOptions) -> Result<Self> {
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
        let backend = match &first.platform().1 {
            Provider::Library(api) => Backend::Native(create_native(api, &unique, gl.as_ref())?),
            #[cfg(feature = "builtin")]
            Provider::BuiltIn(adapter) => Backend::BuiltIn(Arc::new(super::builtin::BuiltInContext::new(adapter)?)),
        };
        let store = Arc::new(Store::new(backend, unique));
        let main = Arc::new(NativeQueue::main(&store, options)?);
        Ok(Self(Arc::new(ContextInner {
            in_flight: Mutex::default(),
            issued: AtomicU64::new(0),
            id: store.id,
            main,
            map_queue: Mutex::default(),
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

    /// What it holds and has moved.
    pub fn stats(&self) -> Stats {
        self.0.store.stats()
    }

    /// The `cl_context`, for other OpenCL bindings. It is null on the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        or_null(self.0.store.backend.raw())
    }

    pub(in crate::driver) fn backend(&self) -> &Backend {
        &self.0.store.backend
    }

    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    #[inline]
    pub(in crate::driver) fn check_owns(&self, context_id: u64, what: &str) -> Result<()> {
        if context_id == self.id() { Ok(()) } else { Err(fail!(Invalid, "the {what} belongs to another context")) }
    }

    pub(in crate::driver) fn check_has(&self, device: &Device) -> Result<()> {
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
    pub(in crate::driver) fn check_fits(&self, bytes: usize) -> Result<()> {
        let (limit, memory) = (self.allocation_limit(), self.device().limits().global_memory);
        let name = self.device().name();
        if bytes as u64 > limit {
            Err(fail!(OutOfMemory, "{bytes} bytes are more than the {limit} that {name} allows in one object"))
        } else if self.stats().device_bytes.saturating_add(bytes as u64) > memory {
            Err(fail!(OutOfMemory, "{bytes} more bytes do not fit in the {memory} of {name}"))
        } else {
            Ok(())
        }
    }

    /// Runs `attempt`, and once more with an empty pool if memory ran out.
    #[inline]
    pub(in crate::driver) fn retrying<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(error) if error.kind() == ClErrorKind::OutOfMemory => {
                if self.0.store.has_pooled() {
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
        #[cfg(feature = "builtin")]
        if let Backend::BuiltIn(builtin) = self.backend() {
            builtin.device.queue().end_frame();
        }
        if self.0.store.retire(budget) {
            if !self.device().is_builtin() {
                self.0.main.drain();
            }
            self.0.store.release_all();
        }
    }

    /// Releases pooled objects if no queue has work beyond the main queue's first `done` commands. The built-in
    /// device need not be idle, since wgpu keeps what its commands use.
    pub(crate) fn release_if_idle(&self, done: u64) {
        let is_idle = || self.commands_issued() == done && lock(&self.0.in_flight).extra_queues_are_idle();
        if self.0.store.has_pooled() && (self.device().is_builtin() || is_idle()) {
            self.0.store.release_stale();
        }
    }

    fn empty_pool(&self) {
        self.0.main.drain();
        self.0.store.release_all();
    }

    /// Finishes all work, and makes drops release at once again.
    pub(crate) fn shut_down(&self) {
        for state in lock(&self.0.user_events).drain(..).filter_map(|state| state.upgrade()) {
            state.abandon();
        }
        self.0.finish_all();
        self.0.store.stop_deferring();
    }

    /// How many commands the main queue has been given.
    pub(crate) fn commands_issued(&self) -> u64 {
        self.0.issued.load(Relaxed)
    }
}

/// A `cl_context` on `devices`, which `api` has listed for one platform.
fn create_native(api: &'static Api, devices: &[Device], gl: Option<&GlContext>) -> Result<Native> {
    let ids: Vec<Ptr> = devices.iter().map(Device::as_raw).collect();
    let mut properties = vec![cl::CL_CONTEXT_PLATFORM, devices[0].platform().as_raw() as isize];
    if let Some(gl) = gl {
        properties.extend(gl.properties());
        make_symbols_global();
    }
    properties.push(0);
    use_library(api)?;
    let _discovery = lock(&DISCOVERY);
    // SAFETY: the devices are alive and of this platform, and the properties end in zero.
    let raw = unsafe {
        create!(clCreateContext(properties.as_ptr(), ids.len() as u32, ids.as_ptr(), null_mut(), null_mut()))
    }?;
    Ok(Native::new(raw, ObjectKind::Context))
}

impl ContextInner {
    fn finish_all(&self) {
        self.main.drain();
        if IS_BROWSER {
            return lock(&self.in_flight).let_run_out();
        }
        let events = lock(&self.in_flight).events();
        for event in &events {
            event.wait_until_over();
        }
        let finished = lock(&self.in_flight).take_finished();
        drop(finished);
    }
}

impl Drop for ContextInner {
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
