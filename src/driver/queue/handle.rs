//! Command queues.

use std::{ffi::c_void, fmt, sync::Arc};

use crate::driver::{
    context::{
        handle::Context,
        native_queue::{NativeQueue, QueueOptions},
    },
    device::info::Device,
    sys::error::{Result, or_null},
};

/// Sends commands to one device. Clones are cheap, and are the same queue.
#[derive(Clone)]
pub struct Queue {
    pub(in crate::driver) native: Arc<NativeQueue>,
    pub(in crate::driver) context: Context,
}

impl Context {
    /// The main queue. It runs in order, and is the only one on which a command can do without an
    /// event: commands on other queues make one internally, so that others can wait for them.
    pub fn queue(&self) -> Queue {
        Queue { native: self.0.main.clone(), context: self.clone() }
    }
}

impl Queue {
    /// Another queue, on one of the context's devices.
    pub fn new(context: &Context, device: &Device, options: QueueOptions) -> Result<Self> {
        context.check_has(device)?;
        let native = Arc::new(NativeQueue::extra(&context.0.store, device, options)?);
        Ok(Self { native, context: context.clone() })
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The device that runs its commands.
    pub fn device(&self) -> &Device {
        &self.native.device
    }

    /// What it was made with.
    pub fn options(&self) -> QueueOptions {
        self.native.options
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.native.options.profiling
    }

    /// Makes sure that the device starts on what was enqueued.
    pub fn flush(&self) -> Result<()> {
        self.native.flush()
    }

    /// The `cl_command_queue`, for other OpenCL bindings. Enqueue on it inside [`Self::foreign`]. It is null on the
    /// built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        or_null(self.native.raw())
    }

    /// A number that no other queue has.
    pub(crate) fn serial(&self) -> u64 {
        self.native.id.serial
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(self.device()).field(&self.options()).finish()
    }
}
