//! Mappings, which are copies: wgpu maps no buffer that shaders use.

use std::{ffi::c_void, ptr};

use bevy_opencl_device::Rows;
use opencl_sys::*;

use crate::{
    call::*,
    event::Command,
    image,
    memory::{Mapping, Memory, memory_in},
    transfer::Transfer,
};

/// `offset` is where the bytes lie in the caller's own memory, if the object has that.
unsafe fn map(memory: &Memory, flags: cl_map_flags, transfer: Transfer, offset: u64) -> Result<*mut c_void> {
    require(flags <= CL_MAP_WRITE_INVALIDATE_REGION, CL_INVALID_VALUE)?;
    let writes = flags & !CL_MAP_READ != 0;
    if flags & CL_MAP_READ != 0 {
        memory.check_host_reads()?;
    }
    if writes {
        memory.check_host_writes()?;
    }
    let bytes: u64 = transfer.size.iter().product();
    require(bytes <= memory.buffer.size(), CL_INVALID_VALUE)?;
    let mut storage = Vec::new();
    let address = match memory.host {
        Some(host) => host.offset.wrapping_add(offset) as *mut c_void,
        None => {
            storage.resize((bytes as usize).div_ceil(size_of::<u128>()), 0);
            storage.as_mut_ptr().cast()
        }
    };
    transfer.read(address)?;
    let write_back = writes.then_some(transfer);
    memory.mappings.lock().push(Mapping { address: address as usize, write_back, _storage: storage });
    Ok(address)
}

pub unsafe extern "C" fn map_buffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    _blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
    error: *mut cl_int,
) -> *mut c_void {
    created(error, || {
        let mut address = ptr::null_mut();
        Command(queue, count, waits, event).run(CL_COMMAND_MAP_BUFFER, |context| {
            let memory = memory_in(context, buffer)?;
            address = map(&memory, flags, Transfer::of_bytes(memory.as_buffer()?, offset, size), offset as u64)?;
            Ok(())
        })?;
        Ok(address)
    })
}

pub unsafe extern "C" fn map_image(
    queue: cl_command_queue,
    image: cl_mem,
    _blocking: cl_bool,
    flags: cl_map_flags,
    origin: *const usize,
    size: *const usize,
    row_pitch: *mut usize,
    slice_pitch: *mut usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
    error: *mut cl_int,
) -> *mut c_void {
    created(error, || {
        let mut address = ptr::null_mut();
        Command(queue, count, waits, event).run(CL_COMMAND_MAP_IMAGE, |context| {
            let (memory, region) = (memory_in(context, image)?, image::region(origin, size)?);
            let image = memory.as_image()?;
            let mut transfer = image::transfer(image, region, 0, 0)?;
            let rows = Rows { offset: 0, ..memory.host.unwrap_or(transfer.host_rows) };
            transfer.host_rows = rows;
            store(row_pitch, rows.row_pitch as usize);
            store(slice_pitch, image::slice_pitch(image, rows));
            let [x, y, z] = region.origin.map(u64::from);
            let offset = x * u64::from(image.format().pixel_bytes()) + y * rows.row_pitch + z * rows.slice_pitch;
            address = map(&memory, flags, transfer, offset)?;
            Ok(())
        })?;
        Ok(address)
    })
}

pub unsafe extern "C" fn unmap(
    queue: cl_command_queue,
    memory: cl_mem,
    address: *mut c_void,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_UNMAP_MEM_OBJECT, |context| {
        let memory = memory_in(context, memory)?;
        let mut mappings = memory.mappings.lock();
        let index = mappings.iter().position(|mapping| mapping.address == address as usize).ok_or(CL_INVALID_VALUE)?;
        let mapping = mappings.remove(index);
        mapping.write_back.as_ref().map_or(Ok(()), |transfer| transfer.write(address))
    })
}
