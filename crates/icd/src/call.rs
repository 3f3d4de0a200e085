//! OpenCL's conventions for errors, lists and queries.

use std::{ffi::c_void, ptr, slice};

use bevy_opencl_device::Error;
use bytemuck::NoUninit;
use opencl_sys::*;

pub type Result<T = ()> = std::result::Result<T, cl_int>;

pub fn require(condition: bool, error: cl_int) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Prints the device's words, which a code cannot carry. `mistake` is the code for a mistake of the caller's.
pub fn or_code<T>(result: bevy_opencl_device::Result<T>, mistake: cl_int) -> Result<T> {
    result.map_err(|error| {
        eprintln!("bevy_opencl: {error}");
        match error {
            Error::OutOfMemory => CL_MEM_OBJECT_ALLOCATION_FAILURE,
            Error::Lost | Error::Wgpu(_) => CL_OUT_OF_RESOURCES,
            Error::WorkSize(_) => CL_INVALID_WORK_GROUP_SIZE,
            _ => mistake,
        }
    })
}

pub fn status(call: impl FnOnce() -> Result) -> cl_int {
    call().err().unwrap_or(CL_SUCCESS)
}

/// Returns a handle, or null, and stores the code.
pub unsafe fn created(error: *mut cl_int, call: impl FnOnce() -> Result<*mut c_void>) -> *mut c_void {
    let result = call();
    store(error, result.err().unwrap_or(CL_SUCCESS));
    result.unwrap_or(ptr::null_mut())
}

/// Writes a result that the caller may not want.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        place.write(value);
    }
}

/// A list, whose pointer is null exactly if it is empty.
pub unsafe fn list<'a, T>(items: *const T, count: cl_uint, error: cl_int) -> Result<&'a [T]> {
    require(items.is_null() == (count == 0), error)?;
    Ok(if count == 0 { &[] } else { slice::from_raw_parts(items, count as usize) })
}

pub unsafe fn bytes<'a>(data: *const c_void, size: usize) -> Result<&'a [u8]> {
    require(!data.is_null(), CL_INVALID_VALUE)?;
    Ok(slice::from_raw_parts(data.cast(), size))
}

/// Answers a query.
pub unsafe fn answer(
    room: usize,
    to: *mut c_void,
    size: *mut usize,
    query: impl FnOnce() -> Result<Vec<u8>>,
) -> cl_int {
    status(|| {
        let bytes = query()?;
        if !to.is_null() {
            require(room >= bytes.len(), CL_INVALID_VALUE)?;
            ptr::copy_nonoverlapping(bytes.as_ptr(), to.cast(), bytes.len());
        }
        store(size, bytes.len());
        Ok(())
    })
}

pub fn value<T: NoUninit>(value: T) -> Vec<u8> {
    values(&[value])
}

pub fn values<T: NoUninit>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

pub fn text(text: impl AsRef<str>) -> Vec<u8> {
    [text.as_ref().as_bytes(), &[0]].concat()
}

pub fn flag(flag: bool) -> Vec<u8> {
    value(cl_bool::from(flag))
}

pub fn pointer(pointer: *mut c_void) -> Vec<u8> {
    value(pointer as usize)
}
