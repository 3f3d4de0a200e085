//! Buffers, and their commands.

use std::ffi::c_void;

use bevy_opencl_device::Rows;
use opencl_sys::*;

use crate::{
    call::*,
    device::device,
    event::Command,
    memory::{HOST_ACCESS, HOST_MEMORY, KERNEL_ACCESS, Memory, check_flags, memory_in},
    object::{get, register},
    transfer::{Transfer, rows_at, triple},
};

pub unsafe extern "C" fn create(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    created(error, || {
        let context = get(context)?;
        check_flags(flags, host)?;
        let buffer = or_code(device()?.buffer(size as u64), CL_INVALID_BUFFER_SIZE)?;
        let whole = Transfer::of_bytes(&buffer, 0, size);
        Memory::new(context, flags, buffer).finish(host, whole)
    })
}

pub unsafe extern "C" fn create_part(
    parent: cl_mem,
    mut flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: *const c_void,
    error: *mut cl_int,
) -> cl_mem {
    created(error, || {
        let parent = get::<Memory>(parent)?;
        require(parent.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
        require(kind == CL_BUFFER_CREATE_TYPE_REGION && flags & HOST_MEMORY == 0, CL_INVALID_VALUE)?;
        check_flags(flags, std::ptr::null_mut())?;
        for group in [KERNEL_ACCESS, HOST_ACCESS, HOST_MEMORY] {
            if flags & group == 0 {
                flags |= parent.flags & group;
            }
        }
        let region = region.cast::<cl_buffer_region>().as_ref().ok_or(CL_INVALID_VALUE)?;
        let (offset, size) = (region.origin as u64, region.size as u64);
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        require(offset.is_multiple_of(device()?.info().buffer_alignment), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        let buffer = or_code(parent.as_buffer()?.sub_buffer(offset, size), CL_INVALID_VALUE)?;
        let mut memory = Memory::new(parent.context.clone(), flags, buffer);
        memory.host = parent.host.map(|host| Rows { offset: host.offset + offset, ..host });
        memory.parent = Some(parent);
        Ok(register(memory).handle())
    })
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    buffer: cl_mem,
    _blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *mut c_void,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_READ_BUFFER, |context| {
        let memory = memory_in(context, buffer)?;
        memory.check_host_reads()?;
        Transfer::of_bytes(memory.as_buffer()?, offset, size).read(host)
    })
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    buffer: cl_mem,
    _blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *const c_void,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_WRITE_BUFFER, |context| {
        let memory = memory_in(context, buffer)?;
        memory.check_host_writes()?;
        Transfer::of_bytes(memory.as_buffer()?, offset, size).write(host)
    })
}

pub unsafe extern "C" fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    destination: cl_mem,
    from: usize,
    to: usize,
    size: usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_COPY_BUFFER, |context| {
        let overlaps = source == destination && from.abs_diff(to) < size;
        let (source, destination) = (memory_in(context, source)?, memory_in(context, destination)?);
        require(size > 0, CL_INVALID_VALUE)?;
        require(!overlaps, CL_MEM_COPY_OVERLAP)?;
        let (source, destination) = (source.as_buffer()?, destination.as_buffer()?);
        or_code(device()?.queue().copy(source, from as u64, destination, to as u64, size as u64), CL_INVALID_VALUE)
    })
}

pub unsafe extern "C" fn fill(
    queue: cl_command_queue,
    buffer: cl_mem,
    pattern: *const c_void,
    period: usize,
    offset: usize,
    size: usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_FILL_BUFFER, |context| {
        let memory = memory_in(context, buffer)?;
        require(period.is_power_of_two() && period <= 128 && offset.is_multiple_of(period), CL_INVALID_VALUE)?;
        let filled = device()?.queue().fill(memory.as_buffer()?, offset as u64, size as u64, bytes(pattern, period)?);
        or_code(filled, CL_INVALID_VALUE)
    })
}

pub unsafe extern "C" fn read_box(
    queue: cl_command_queue,
    buffer: cl_mem,
    _blocking: cl_bool,
    origin: *const usize,
    host_origin: *const usize,
    size: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *mut c_void,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_READ_BUFFER_RECT, |context| {
        let (memory, size) = (memory_in(context, buffer)?, triple(size)?);
        memory.check_host_reads()?;
        let rows = rows_at(triple(origin)?, row_pitch, slice_pitch, size)?;
        let host_rows = rows_at(triple(host_origin)?, host_row_pitch, host_slice_pitch, size)?;
        Transfer { buffer: memory.as_buffer()?.clone(), rows, host_rows, size }.read(host)
    })
}

pub unsafe extern "C" fn write_box(
    queue: cl_command_queue,
    buffer: cl_mem,
    _blocking: cl_bool,
    origin: *const usize,
    host_origin: *const usize,
    size: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *const c_void,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_WRITE_BUFFER_RECT, |context| {
        let (memory, size) = (memory_in(context, buffer)?, triple(size)?);
        memory.check_host_writes()?;
        let rows = rows_at(triple(origin)?, row_pitch, slice_pitch, size)?;
        let host_rows = rows_at(triple(host_origin)?, host_row_pitch, host_slice_pitch, size)?;
        Transfer { buffer: memory.as_buffer()?.clone(), rows, host_rows, size }.write(host)
    })
}

pub unsafe extern "C" fn copy_box(
    queue: cl_command_queue,
    source: cl_mem,
    destination: cl_mem,
    from: *const usize,
    to: *const usize,
    size: *const usize,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_COPY_BUFFER_RECT, |context| {
        let (source, destination, size) =
            (memory_in(context, source)?, memory_in(context, destination)?, triple(size)?);
        let from = rows_at(triple(from)?, from_row_pitch, from_slice_pitch, size)?;
        let to = rows_at(triple(to)?, to_row_pitch, to_slice_pitch, size)?;
        let copied = device()?.queue().copy_rows(source.as_buffer()?, from, destination.as_buffer()?, to, size);
        or_code(copied, CL_INVALID_VALUE)
    })
}
