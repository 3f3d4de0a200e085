//! What buffers and images have in common.

use std::{ffi::c_void, ptr};

use bevy_opencl_device::{Buffer, Image, Rows, compiler::ImageKind};
use opencl_sys::*;
use parking_lot::Mutex;

use crate::{
    call::*,
    context::{Context, check_same},
    event::Command,
    object::{Handled, Shared, get, register},
    transfer::Transfer,
};

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
pub const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
pub const HOST_MEMORY: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub const IMAGE_TYPES: [(cl_mem_object_type, ImageKind); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::Image1d),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::Image1dBuffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::Image1dArray),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::Image2d),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::Image2dArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::Image3d),
];

type Destructor = unsafe extern "C" fn(cl_mem, *mut c_void);

pub struct Memory {
    pub context: Shared<Context>,
    pub flags: cl_mem_flags,
    pub buffer: Buffer,
    pub image: Option<Image>,
    pub parent: Option<Shared<Memory>>,
    /// With `CL_MEM_USE_HOST_PTR`, where the caller's copy lies. The offset is its address.
    pub host: Option<Rows>,
    pub mappings: Mutex<Vec<Mapping>>,
    /// Each with the handle, and the address of its data.
    destructors: Mutex<Vec<(Destructor, usize, usize)>>,
}

/// A copy on the host.
pub struct Mapping {
    pub address: usize,
    /// How it is written back, unless it is only read.
    pub write_back: Option<Transfer>,
    /// What `address` points to, unless that is the caller's memory.
    pub _storage: Vec<u128>,
}

impl Handled for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

impl Memory {
    pub fn new(context: Shared<Context>, flags: cl_mem_flags, buffer: Buffer) -> Self {
        let (mappings, destructors) = Default::default();
        Self { context, flags, buffer, image: None, parent: None, host: None, mappings, destructors }
    }

    /// Copies or keeps the host's memory, as the flags ask, and returns the handle.
    pub unsafe fn finish(mut self, host: *mut c_void, whole: Transfer) -> Result<cl_mem> {
        if !host.is_null() {
            whole.write(host)?;
        }
        if !host.is_null() && self.flags & CL_MEM_USE_HOST_PTR != 0 {
            self.host = Some(Rows { offset: host as u64, ..whole.host_rows });
        }
        Ok(register(self).handle())
    }

    pub fn check_host_reads(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    pub fn check_host_writes(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    pub fn as_buffer(&self) -> Result<&Buffer> {
        require(self.image.is_none(), CL_INVALID_MEM_OBJECT).map(|()| &self.buffer)
    }

    pub fn as_image(&self) -> Result<&Image> {
        self.image.as_ref().ok_or(CL_INVALID_MEM_OBJECT)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        for &(destructor, handle, data) in self.destructors.get_mut().iter().rev() {
            // SAFETY: The caller gave this function and its data for this moment.
            unsafe { destructor(handle as _, data as _) };
        }
    }
}

pub fn memory_in(context: &Shared<Context>, handle: cl_mem) -> Result<Shared<Memory>> {
    let memory = get::<Memory>(handle)?;
    check_same(context, &memory.context)?;
    Ok(memory)
}

pub fn check_flags(flags: cl_mem_flags, host: *mut c_void) -> Result {
    let is_known = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_MEMORY) == 0;
    let is_one_access = (flags & KERNEL_ACCESS).count_ones() <= 1 && (flags & HOST_ACCESS).count_ones() <= 1;
    let is_one_memory = flags & CL_MEM_USE_HOST_PTR == 0 || flags & HOST_MEMORY == CL_MEM_USE_HOST_PTR;
    require(is_known && is_one_access && is_one_memory, CL_INVALID_VALUE)?;
    require(host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0), CL_INVALID_HOST_PTR)
}

pub unsafe extern "C" fn info(handle: cl_mem, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
    answer(room, to, size, || {
        let memory = get::<Memory>(handle)?;
        let kind = memory.image.as_ref().map(Image::kind);
        let image_type = IMAGE_TYPES.into_iter().find(|known| Some(known.1) == kind);
        Ok(match name {
            CL_MEM_TYPE => value(image_type.map_or(CL_MEM_OBJECT_BUFFER, |known| known.0)),
            CL_MEM_FLAGS => value(memory.flags),
            CL_MEM_SIZE => value(memory.buffer.size() as usize),
            CL_MEM_HOST_PTR => value(memory.host.map_or(0, |host| host.offset as usize)),
            CL_MEM_MAP_COUNT => value(memory.mappings.lock().len() as u32),
            CL_MEM_REFERENCE_COUNT => memory.reference_count(),
            CL_MEM_CONTEXT => pointer(memory.context.handle()),
            CL_MEM_ASSOCIATED_MEMOBJECT => pointer(memory.parent.as_ref().map_or(ptr::null_mut(), |it| it.handle())),
            CL_MEM_OFFSET => value(memory.buffer.raw_offset() as usize),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn set_destructor(handle: cl_mem, destructor: Option<Destructor>, data: *mut c_void) -> cl_int {
    status(|| {
        let memory = get::<Memory>(handle)?;
        memory.destructors.lock().push((destructor.ok_or(CL_INVALID_VALUE)?, handle as usize, data as usize));
        Ok(())
    })
}

/// There is nowhere else for memory to go.
pub unsafe extern "C" fn migrate(
    queue: cl_command_queue,
    object_count: cl_uint,
    objects: *const cl_mem,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_MIGRATE_MEM_OBJECTS, |context| {
        let known_flags = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        require(object_count > 0 && flags & !known_flags == 0, CL_INVALID_VALUE)?;
        for &object in list(objects, object_count, CL_INVALID_VALUE)? {
            memory_in(context, object)?;
        }
        Ok(())
    })
}
