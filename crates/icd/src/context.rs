//! Contexts, which only group objects: all are on the one device.

use std::{
    ffi::{c_char, c_void},
    sync::Arc,
};

use opencl_sys::*;

use crate::{
    call::*,
    device::{PLATFORM, check_device, device, device_of_type},
    object::{Handled, Shared, get, register},
};

pub struct Context {
    properties: Vec<cl_context_properties>,
}

impl Handled for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub fn check_same(first: &Shared<Context>, second: &Shared<Context>) -> Result {
    require(Arc::ptr_eq(first, second), CL_INVALID_CONTEXT)
}

unsafe fn new(mut next: *const cl_context_properties, notify: Notify, data: *mut c_void) -> Result<cl_context> {
    require(notify.is_some() || data.is_null(), CL_INVALID_VALUE)?;
    let mut properties = Vec::new();
    while !next.is_null() && *next != 0 {
        let (name, setting) = (*next, *next.add(1));
        require(!properties.iter().step_by(2).any(|&earlier| earlier == name), CL_INVALID_PROPERTY)?;
        match name {
            CL_CONTEXT_PLATFORM => require(setting == PLATFORM.handle() as _, CL_INVALID_PLATFORM)?,
            CL_CONTEXT_INTEROP_USER_SYNC => require(matches!(setting, 0 | 1), CL_INVALID_PROPERTY)?,
            _ => return Err(CL_INVALID_PROPERTY),
        }
        properties.extend([name, setting]);
        next = next.add(2);
    }
    if !next.is_null() {
        properties.push(0);
    }
    Ok(register(Context { properties }).handle())
}

pub unsafe extern "C" fn create(
    properties: *const cl_context_properties,
    count: cl_uint,
    devices: *const cl_device_id,
    notify: Notify,
    data: *mut c_void,
    error: *mut cl_int,
) -> cl_context {
    created(error, || {
        require(count > 0, CL_INVALID_VALUE)?;
        for &device in list(devices, count, CL_INVALID_VALUE)? {
            check_device(device)?;
        }
        new(properties, notify, data)
    })
}

pub unsafe extern "C" fn create_from_type(
    properties: *const cl_context_properties,
    types: cl_device_type,
    notify: Notify,
    data: *mut c_void,
    error: *mut cl_int,
) -> cl_context {
    created(error, || {
        device_of_type(types)?;
        new(properties, notify, data)
    })
}

pub unsafe extern "C" fn info(handle: cl_context, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
    answer(room, to, size, || {
        let context = get::<Context>(handle)?;
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => context.reference_count(),
            CL_CONTEXT_NUM_DEVICES => value(1u32),
            CL_CONTEXT_DEVICES => pointer(device()?.handle()),
            CL_CONTEXT_PROPERTIES => values(&context.properties),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
