//! Command queues.

use std::{ffi::c_void, fmt, sync::Arc};

use opencl_sys as cl;

use super::{
    Command, Context, Device, Memory, Result,
    command::{Plan, enqueue},
    fail,
    ffi::{Ptr, Raw, call, create},
    hazards::Touch,
    store::{Handle, Kind, Native, Object, Store},
};

/// What a new [`Queue`] does beyond running commands in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueOptions {
    out_of_order: bool,
    profiling: bool,
}

impl QueueOptions {
    /// Lets commands that share no memory run in any order.
    pub fn with_out_of_order(self, out_of_order: bool) -> Self {
        Self { out_of_order, ..self }
    }

    /// Records [`Timestamps`](super::Timestamps) in events.
    pub fn with_profiling(self, profiling: bool) -> Self {
        Self { profiling, ..self }
    }
}

/// A queue without its context, which the context itself can hold.
pub(super) struct Lane {
    owner: Owner,
    pub device: Device,
    pub options: QueueOptions,
}

enum Owner {
    Main(Native),
    Extra(Handle),
}

impl Lane {
    pub fn open(store: &Store, device: &Device, options: QueueOptions) -> Result<Raw> {
        if options.out_of_order && !device.has_out_of_order_queues() {
            return Err(fail!(Unsupported, "{} has no out-of-order queues", device.name()));
        }
        let flags = (u64::from(options.out_of_order) * cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
            | (u64::from(options.profiling) * cl::CL_QUEUE_PROFILING_ENABLE);
        // SAFETY: the context is alive, and callers pass one of its devices.
        unsafe { create!(clCreateCommandQueue(store.context.raw(), device.as_raw(), flags)) }
    }

    pub fn main(store: &Store, options: QueueOptions) -> Result<Self> {
        let device = store.devices[0].clone();
        let native = Native::new(Self::open(store, &device, options)?, Kind::Queue);
        Ok(Self { owner: Owner::Main(native), device, options })
    }

    pub fn raw(&self) -> Ptr {
        match &self.owner {
            Owner::Main(native) => native.raw(),
            Owner::Extra(handle) => handle.raw(),
        }
    }

    pub fn is_main(&self) -> bool {
        matches!(self.owner, Owner::Main(_))
    }

    pub fn is_in_order(&self) -> bool {
        !self.options.out_of_order
    }

    pub fn flush(&self) -> Result<()> {
        // SAFETY: `self` keeps the queue alive.
        unsafe { call!(clFlush(self.raw())) }
    }
}

/// Sends commands to one device. Clones are cheap, and are the same queue.
#[derive(Clone)]
pub struct Queue {
    pub(super) lane: Arc<Lane>,
    pub(super) context: Context,
}

impl Queue {
    /// Another queue, on one of the context's devices.
    pub fn new(context: &Context, device: &Device, options: QueueOptions) -> Result<Self> {
        context.check_has(device)?;
        let store = &context.0.store;
        let handle = store.adopt(Object::new(Lane::open(store, device, options)?, Kind::Queue));
        let lane = Lane { owner: Owner::Extra(handle), device: device.clone(), options };
        Ok(Self { lane: Arc::new(lane), context: context.clone() })
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The device that runs its commands.
    pub fn device(&self) -> &Device {
        &self.lane.device
    }

    /// What it was made with.
    pub fn options(&self) -> QueueOptions {
        self.lane.options
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.lane.options.profiling
    }

    /// Makes sure that the device starts on what was enqueued.
    pub fn flush(&self) -> Result<()> {
        self.lane.flush()
    }

    /// Waits for all that was enqueued, without spinning a core.
    pub fn finish(&self) -> Result<()> {
        self.marker().wait()
    }

    /// Completes when its wait list has, or with an empty list when all earlier commands have.
    pub fn marker(&self) -> Command<'_> {
        // SAFETY: `at` holds a live queue and live events.
        Command::new(self, Ok(Plan::new([], |at| unsafe { enqueue!(at, clEnqueueMarkerWithWaitList()) })))
    }

    /// A [`marker`](Self::marker) that later commands wait for, also on an out-of-order queue.
    pub fn barrier(&self) -> Command<'_> {
        // SAFETY: `at` holds a live queue and live events.
        Command::new(self, Ok(Plan::new([], |at| unsafe { enqueue!(at, clEnqueueBarrierWithWaitList()) })))
    }

    /// Moves memory to this queue's device ahead of its use there.
    pub fn migrate<'a>(&'a self, memory: &'a impl Memory) -> Command<'a> {
        self.migrate_with(memory, 0)
    }

    /// Moves memory off its device, to the host.
    pub fn migrate_to_host<'a>(&'a self, memory: &'a impl Memory) -> Command<'a> {
        self.migrate_with(memory, cl::CL_MIGRATE_MEM_OBJECT_HOST)
    }

    fn migrate_with<'a>(&'a self, memory: &'a impl Memory, flags: u64) -> Command<'a> {
        let block = memory.view().block;
        // SAFETY: the list is one live object of this context.
        let issue = move |at: &_| unsafe { enqueue!(at, clEnqueueMigrateMemObjects(1, &block.raw(), flags)) };
        Command::new(self, Ok(Plan::new([(&**block, Touch::Write)], issue)))
    }

    /// The `cl_command_queue`, for other OpenCL bindings.
    pub fn as_raw(&self) -> *mut c_void {
        self.lane.raw()
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(self.device()).field(&self.options()).finish()
    }
}
