//! Images, and their commands.

use std::{ffi::c_void, mem, ptr};

use bevy_opencl_device::{Format, Image, Region, Rows, compiler::ImageKind};
use opencl_sys::*;

use crate::{
    call::*,
    context::Context,
    device::device,
    event::Command,
    memory::{IMAGE_TYPES, Memory, check_flags, memory_in},
    object::get,
    transfer::{Transfer, rows_at, triple},
};

fn raw_format(format: Format) -> [u32; 2] {
    [format.order as u32, format.channel as u32]
}

/// A size that does not fit becomes one that no image has.
fn narrow(values: [u64; 3]) -> [u32; 3] {
    values.map(|value| value.try_into().unwrap_or(u32::MAX))
}

pub unsafe fn region(origin: *const usize, size: *const usize) -> Result<Region> {
    Ok(Region { origin: narrow(triple(origin)?), size: narrow(triple(size)?) })
}

/// OpenCL calls the distance between the rows of a 1D array its slice pitch.
pub fn transfer(image: &Image, region: Region, row_pitch: usize, slice_pitch: usize) -> Result<Transfer> {
    let (rows, size) = or_code(image.locate(region), CL_INVALID_VALUE)?;
    let host_rows = match image.kind() {
        ImageKind::Image1dArray => rows_at([0; 3], row_pitch.max(slice_pitch), 0, size)?,
        _ => rows_at([0; 3], row_pitch, slice_pitch, size)?,
    };
    Ok(Transfer { buffer: image.buffer().clone(), rows, host_rows, size })
}

pub fn slice_pitch(image: &Image, rows: Rows) -> usize {
    match image.kind() {
        ImageKind::Image1dArray => rows.row_pitch as usize,
        ImageKind::Image2dArray | ImageKind::Image3d => rows.slice_pitch as usize,
        _ => 0,
    }
}

pub unsafe extern "C" fn create(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    shape: *const cl_image_desc,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    created(error, || {
        let context = get(context)?;
        check_flags(flags, host)?;
        let format = *format.cast::<[u32; 2]>().as_ref().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
        let format = Format::all().find(|&known| raw_format(known) == format).ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
        let shape = shape.as_ref().ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        let known = IMAGE_TYPES.into_iter().find(|known| known.0 == shape.image_type);
        let kind = known.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?.1;
        let [height, depth] = match kind {
            ImageKind::Image1d | ImageKind::Image1dBuffer => [1, 1],
            ImageKind::Image1dArray => [shape.image_array_size, 1],
            ImageKind::Image2d => [shape.image_height, 1],
            ImageKind::Image2dArray => [shape.image_height, shape.image_array_size],
            ImageKind::Image3d => [shape.image_height, shape.image_depth],
        };
        let size = narrow([shape.image_width, height, depth].map(|side| side as u64));
        let parent = (kind == ImageKind::Image1dBuffer).then(|| memory_in(&context, shape.buffer)).transpose()?;
        let image = match &parent {
            Some(parent) => Image::in_buffer(parent.as_buffer()?, kind, format, size),
            None => device()?.image(kind, format, size),
        };
        let image = or_code(image, CL_INVALID_IMAGE_SIZE)?;
        let whole = transfer(&image, image.region(), shape.image_row_pitch, shape.image_slice_pitch)?;
        let mut memory = Memory::new(context, flags, image.buffer().clone());
        (memory.image, memory.parent) = (Some(image), parent);
        memory.finish(host, whole)
    })
}

fn shape(image_type: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> cl_image_desc {
    let ([image_width, image_height, image_depth], [image_row_pitch, image_slice_pitch]) = (size, pitches);
    // SAFETY: It holds only numbers and a pointer.
    let rest = unsafe { mem::zeroed() };
    cl_image_desc { image_type, image_width, image_height, image_depth, image_row_pitch, image_slice_pitch, ..rest }
}

pub unsafe extern "C" fn create_2d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    create(context, flags, format, &shape(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]), host, error)
}

pub unsafe extern "C" fn create_3d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    let shape = shape(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    create(context, flags, format, &shape, host, error)
}

pub unsafe extern "C" fn formats(
    context: cl_context,
    _: cl_mem_flags,
    _: cl_mem_object_type,
    room: cl_uint,
    to: *mut cl_image_format,
    count: *mut cl_uint,
) -> cl_int {
    status(|| {
        get::<Context>(context)?;
        require(to.is_null() || room > 0, CL_INVALID_VALUE)?;
        let room = if to.is_null() { 0 } else { room as usize };
        for (index, format) in Format::all().take(room).enumerate() {
            to.add(index).cast::<[u32; 2]>().write(raw_format(format));
        }
        store(count, Format::all().count() as cl_uint);
        Ok(())
    })
}

pub unsafe extern "C" fn info(handle: cl_mem, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
    answer(room, to, size, || {
        use ImageKind::*;
        let memory = get::<Memory>(handle)?;
        let image = memory.as_image()?;
        let rows = memory.host.unwrap_or(transfer(image, image.region(), 0, 0)?.rows);
        let [width, height, depth] = image.region().size.map(|side| side as usize);
        Ok(match (name, image.kind()) {
            (CL_IMAGE_FORMAT, _) => value(raw_format(image.format())),
            (CL_IMAGE_ELEMENT_SIZE, _) => value(image.format().pixel_bytes() as usize),
            (CL_IMAGE_ROW_PITCH, _) => value(rows.row_pitch as usize),
            (CL_IMAGE_SLICE_PITCH, _) => value(slice_pitch(image, rows)),
            (CL_IMAGE_WIDTH, _) => value(width),
            (CL_IMAGE_HEIGHT, Image2d | Image2dArray | Image3d) | (CL_IMAGE_ARRAY_SIZE, Image1dArray) => value(height),
            (CL_IMAGE_DEPTH, Image3d) | (CL_IMAGE_ARRAY_SIZE, Image2dArray) => value(depth),
            (CL_IMAGE_HEIGHT | CL_IMAGE_DEPTH | CL_IMAGE_ARRAY_SIZE, _) => value(0usize),
            (CL_IMAGE_BUFFER, _) => pointer(memory.parent.as_ref().map_or(ptr::null_mut(), |parent| parent.handle())),
            (CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES, _) => value(0u32),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    image: cl_mem,
    _blocking: cl_bool,
    origin: *const usize,
    size: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_READ_IMAGE, |context| {
        let memory = memory_in(context, image)?;
        memory.check_host_reads()?;
        transfer(memory.as_image()?, region(origin, size)?, row_pitch, slice_pitch)?.read(host)
    })
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    image: cl_mem,
    _blocking: cl_bool,
    origin: *const usize,
    size: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *const c_void,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_WRITE_IMAGE, |context| {
        let memory = memory_in(context, image)?;
        memory.check_host_writes()?;
        transfer(memory.as_image()?, region(origin, size)?, row_pitch, slice_pitch)?.write(host)
    })
}

pub unsafe extern "C" fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    destination: cl_mem,
    from: *const usize,
    to: *const usize,
    size: *const usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_COPY_IMAGE, |context| {
        let (source, destination) = (memory_in(context, source)?, memory_in(context, destination)?);
        let (source, destination) = (source.as_image()?, destination.as_image()?);
        require(source.format() == destination.format(), CL_IMAGE_FORMAT_MISMATCH)?;
        let copied = device()?.queue().copy_image(source, region(from, size)?, destination, narrow(triple(to)?));
        or_code(copied, CL_INVALID_VALUE)
    })
}

pub unsafe extern "C" fn fill(
    queue: cl_command_queue,
    image: cl_mem,
    color: *const c_void,
    origin: *const usize,
    size: *const usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_FILL_IMAGE, |context| {
        let memory = memory_in(context, image)?;
        let color = bytemuck::pod_read_unaligned(bytes(color, size_of::<[u32; 4]>())?);
        or_code(device()?.queue().fill_image(memory.as_image()?, region(origin, size)?, color), CL_INVALID_VALUE)
    })
}

pub unsafe extern "C" fn copy_to_buffer(
    queue: cl_command_queue,
    image: cl_mem,
    buffer: cl_mem,
    origin: *const usize,
    size: *const usize,
    offset: usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_COPY_IMAGE_TO_BUFFER, |context| {
        let (image, buffer, region) = (memory_in(context, image)?, memory_in(context, buffer)?, region(origin, size)?);
        let copied = device()?.queue().copy_from_image(image.as_image()?, region, buffer.as_buffer()?, offset as u64);
        or_code(copied, CL_INVALID_VALUE)
    })
}

pub unsafe extern "C" fn copy_from_buffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    image: cl_mem,
    offset: usize,
    origin: *const usize,
    size: *const usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_COPY_BUFFER_TO_IMAGE, |context| {
        let (image, buffer, region) = (memory_in(context, image)?, memory_in(context, buffer)?, region(origin, size)?);
        let copied = device()?.queue().copy_to_image(buffer.as_buffer()?, offset as u64, image.as_image()?, region);
        or_code(copied, CL_INVALID_VALUE)
    })
}
