//! Command queues, which all feed the device's one queue.

use std::ffi::c_void;

use opencl_sys::*;

use crate::{
    call::*,
    context::Context,
    device::{check_device, device},
    object::{Handled, Shared, get, register},
};

pub struct Queue {
    pub context: Shared<Context>,
    pub properties: cl_command_queue_properties,
}

impl Handled for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

pub unsafe extern "C" fn create(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
    error: *mut cl_int,
) -> cl_command_queue {
    created(error, || {
        let context = get(context)?;
        check_device(device)?;
        let unsupported = properties & !CL_QUEUE_PROFILING_ENABLE;
        require(unsupported != CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_INVALID_QUEUE_PROPERTIES)?;
        require(unsupported == 0, CL_INVALID_VALUE)?;
        Ok(register(Queue { context, properties }).handle())
    })
}

pub unsafe extern "C" fn info(
    handle: cl_command_queue,
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    answer(room, to, size, || {
        let queue = get::<Queue>(handle)?;
        Ok(match name {
            CL_QUEUE_CONTEXT => pointer(queue.context.handle()),
            CL_QUEUE_DEVICE => pointer(device()?.handle()),
            CL_QUEUE_REFERENCE_COUNT => queue.reference_count(),
            CL_QUEUE_PROPERTIES => value(queue.properties),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

/// Every command has run already.
pub extern "C" fn finish(queue: cl_command_queue) -> cl_int {
    status(|| get::<Queue>(queue).map(drop))
}
