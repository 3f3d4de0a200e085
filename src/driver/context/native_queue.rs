//! A queue without its context, which the context itself can hold.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{
    event::EventSource,
    hazards::QueueId,
    resource::{Object, Resource},
    store::{Backend, Store},
};
use crate::driver::{
    device::info::Device,
    sys::{
        api::{Ptr, Raw},
        call::{call, create},
        cl,
        error::{Result, fail},
        native::{Native, ObjectKind},
    },
};

/// What a new [`Queue`](crate::driver::Queue) does beyond running commands in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueOptions {
    out_of_order: bool,
    pub(in crate::driver) profiling: bool,
}

impl QueueOptions {
    /// Lets commands that share no memory run in any order.
    pub fn with_out_of_order(self, out_of_order: bool) -> Self {
        Self { out_of_order, ..self }
    }

    /// Records [`Timestamps`](crate::driver::Timestamps) in events.
    pub fn with_profiling(self, profiling: bool) -> Self {
        Self { profiling, ..self }
    }
}

/// On NVIDIA a kernel that indexes a buffer with a higher global id loses the device.
const NVIDIA_GLOBAL_IDS: usize = 1 << 31;

/// Where a queue's commands go.
#[derive(Clone)]
pub(crate) enum QueueObject {
    Native(Raw),
    /// All its queues are one.
    #[cfg(feature = "builtin")]
    BuiltIn(Arc<super::builtin::BuiltInContext>),
}

/// A queue, with all that a command has to know of it and of its device.
pub(crate) struct NativeQueue {
    pub id: QueueId,
    pub object: QueueObject,
    /// Where the global ids that the device can take end.
    pub global_ids: usize,
    /// Apple's driver may skip a fill that makes no event.
    pub fills_need_events: bool,
    pub events: EventSource,
    pub options: QueueOptions,
    pub device: Device,
    _owner: Box<dyn Send + Sync>,
}

impl NativeQueue {
    /// A new `cl_command_queue`.
    pub fn create(store: &Store, device: &Device, options: QueueOptions) -> Result<Native> {
        let flags = (u64::from(options.out_of_order) * cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
            | (u64::from(options.profiling) * cl::CL_QUEUE_PROFILING_ENABLE);
        let context = store.backend.raw()?;
        // SAFETY: the context is alive, and callers pass one of its devices.
        let raw = unsafe { create!(clCreateCommandQueue(context, device.as_raw(), flags)) }?;
        Ok(Native::new(raw, ObjectKind::Queue))
    }

    /// A new queue, and what owns it.
    fn open(store: &Store, device: &Device, options: QueueOptions) -> Result<(QueueObject, Object)> {
        if options.out_of_order && !device.has_out_of_order_queues() {
            return Err(fail!(Unsupported, "{} has no out-of-order queues", device.name()));
        }
        match &store.backend {
            Backend::Native(_) => {
                let native = Self::create(store, device, options)?;
                Ok((QueueObject::Native(Raw(native.raw())), Object::Native(native)))
            }
            #[cfg(feature = "builtin")]
            Backend::BuiltIn(context) => Ok((QueueObject::BuiltIn(context.clone()), Object::Plain)),
        }
    }

    pub fn main(store: &Store, options: QueueOptions) -> Result<Self> {
        let (object, owner) = Self::open(store, &store.devices[0], options)?;
        Ok(Self::new(object, true, &store.devices[0], options, Box::new(owner)))
    }

    pub fn extra(store: &Arc<Store>, device: &Device, options: QueueOptions) -> Result<Self> {
        let (object, owner) = Self::open(store, device, options)?;
        Ok(Self::new(object, false, device, options, Box::new(store.adopt(Resource::of(owner)))))
    }

    fn new(
        object: QueueObject,
        is_main: bool,
        device: &Device,
        options: QueueOptions,
        owner: Box<dyn Send + Sync>,
    ) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: QueueId { serial: NEXT.fetch_add(1, Relaxed), is_main, is_in_order: !options.out_of_order },
            object,
            global_ids: if device.is_nvidia() { NVIDIA_GLOBAL_IDS } else { usize::MAX },
            fills_need_events: device.is_apple(),
            events: EventSource::new(device, options.profiling),
            options,
            device: device.clone(),
            _owner: owner,
        }
    }

    /// The `cl_command_queue`.
    pub fn raw(&self) -> Result<Ptr> {
        match &self.object {
            QueueObject::Native(raw) => Ok(raw.get()),
            #[cfg(feature = "builtin")]
            QueueObject::BuiltIn(_) => Err(crate::driver::sys::error::needs_driver("queue for other libraries")),
        }
    }

    pub fn flush(&self) -> Result<()> {
        let _turn = self.events.turn();
        match &self.object {
            // SAFETY: `self` keeps the queue alive.
            QueueObject::Native(raw) => unsafe { call!(clFlush(raw.get())) },
            #[cfg(feature = "builtin")]
            QueueObject::BuiltIn(context) => Ok(context.device.queue().flush()?),
        }
    }

    /// Lets commands on other queues wait for those so far. Only a driver needs a flush for that.
    pub fn flush_for_others(&self) -> Result<()> {
        if self.device.is_builtin() { Ok(()) } else { self.flush() }
    }

    /// Waits for all its commands, for callers that can do nothing about a failure.
    pub fn drain(&self) {
        let _turn = self.events.turn();
        let finished = match &self.object {
            // SAFETY: `self` keeps the queue alive.
            QueueObject::Native(raw) => unsafe { call!(clFinish(raw.get())) },
            #[cfg(feature = "builtin")]
            QueueObject::BuiltIn(context) => context.finish(),
        };
        if let Err(error) = finished {
            tracing::debug!("{error}");
        }
    }
}
