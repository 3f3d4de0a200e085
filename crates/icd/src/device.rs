//! The one platform, and its one device.

use std::{env, ffi::c_void, sync::LazyLock};

use bevy_opencl_device::{Capabilities, Device, Image};
use opencl_sys::*;

use crate::{call::*, object::Object};

const VENDOR: &str = "bevy_opencl";
const VERSION: &str = concat!("OpenCL 1.2 bevy_opencl ", env!("CARGO_PKG_VERSION"));

pub static PLATFORM: LazyLock<Object<()>> = LazyLock::new(|| Object::new(()));
static DEVICE: LazyLock<Result<Object<Device>>> = LazyLock::new(|| {
    let is_limited = env::var_os("BEVY_OPENCL_WEBGPU").is_some();
    let device = Device::open_with(if is_limited { Capabilities::WebGpu } else { Capabilities::Adapter });
    or_code(device, CL_DEVICE_NOT_FOUND).map(Object::new)
});

pub fn device() -> Result<&'static Object<Device>> {
    DEVICE.as_ref().map_err(|&error| error)
}

pub fn check_device(handle: cl_device_id) -> Result {
    require(handle == device()?.handle(), CL_INVALID_DEVICE)
}

/// The device, if it is of one of these types.
pub fn device_of_type(types: cl_device_type) -> Result<&'static Object<Device>> {
    require(types == CL_DEVICE_TYPE_ALL || (1..2 * CL_DEVICE_TYPE_CUSTOM).contains(&types), CL_INVALID_DEVICE_TYPE)?;
    let device = device()?;
    require(types & (CL_DEVICE_TYPE_DEFAULT | device_type(device)) != 0, CL_DEVICE_NOT_FOUND)?;
    Ok(device)
}

fn device_type(device: &Device) -> cl_device_type {
    if device.info().adapter.device_type == wgpu::DeviceType::Cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU }
}

unsafe fn list_one(
    room: cl_uint,
    to: *mut *mut c_void,
    count: *mut cl_uint,
    find: impl FnOnce() -> Result<*mut c_void>,
) -> cl_int {
    status(|| {
        require(if to.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
        let found = find();
        store(count, found.is_ok().into());
        store(to, found?);
        Ok(())
    })
}

pub unsafe extern "C" fn platform_ids(room: cl_uint, to: *mut cl_platform_id, count: *mut cl_uint) -> cl_int {
    list_one(room, to, count, || Ok(PLATFORM.handle()))
}

pub unsafe extern "C" fn ids(
    _: cl_platform_id,
    types: cl_device_type,
    room: cl_uint,
    to: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    list_one(room, to, count, || Ok(device_of_type(types)?.handle()))
}

pub extern "C" fn keep(device: cl_device_id) -> cl_int {
    status(|| check_device(device))
}

pub extern "C" fn partition(
    _: cl_device_id,
    _: *const cl_device_partition_property,
    _: cl_uint,
    _: *mut cl_device_id,
    _: *mut cl_uint,
) -> cl_int {
    CL_INVALID_VALUE
}

pub unsafe extern "C" fn platform_info(
    _: cl_platform_id,
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    answer(room, to, size, || match name {
        CL_PLATFORM_PROFILE => Ok(text("FULL_PROFILE")),
        CL_PLATFORM_VERSION => Ok(text(VERSION)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Ok(text(VENDOR)),
        CL_PLATFORM_EXTENSIONS => Ok(text("cl_khr_icd")),
        CL_PLATFORM_ICD_SUFFIX_KHR => Ok(text("BEVY")),
        _ => Err(CL_INVALID_VALUE),
    })
}

pub unsafe extern "C" fn info(
    handle: cl_device_id,
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    answer(room, to, size, || {
        check_device(handle)?;
        let device = device()?;
        describe(device, name)
            .or_else(|| limit(device, name))
            .or_else(|| arithmetic(device, name))
            .ok_or(CL_INVALID_VALUE)
    })
}

fn describe(device: &Device, name: cl_device_info) -> Option<Vec<u8>> {
    let info = device.info();
    Some(match name {
        CL_DEVICE_TYPE => value(device_type(device)),
        CL_DEVICE_NAME => text(format!("built-in on {}", info.adapter.name)),
        CL_DEVICE_VENDOR => text(VENDOR),
        CL_DEVICE_VENDOR_ID => value(info.adapter.vendor),
        CL_DEVICE_VERSION => text(VERSION),
        CL_DRIVER_VERSION => text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_OPENCL_C_VERSION => text("OpenCL C 1.2 "),
        CL_DEVICE_PROFILE => text("FULL_PROFILE"),
        CL_DEVICE_EXTENSIONS => text(info.features.extensions().join(" ")),
        CL_DEVICE_BUILT_IN_KERNELS => text(""),
        CL_DEVICE_PLATFORM => pointer(PLATFORM.handle()),
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => flag(true),
        CL_DEVICE_LINKER_AVAILABLE | CL_DEVICE_ERROR_CORRECTION_SUPPORT | CL_DEVICE_HOST_UNIFIED_MEMORY => flag(false),
        CL_DEVICE_EXECUTION_CAPABILITIES => value(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_PROPERTIES => value(CL_QUEUE_PROFILING_ENABLE),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => value(1usize),
        CL_DEVICE_LOCAL_MEM_TYPE => value(CL_LOCAL),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => value(CL_NONE),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => value(0usize),
        // wgpu knows no clock, cache or count of cores.
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN | CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => value(0u64),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES | CL_DEVICE_MAX_CLOCK_FREQUENCY | CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => {
            value(0u32)
        }
        CL_DEVICE_REFERENCE_COUNT | CL_DEVICE_MAX_COMPUTE_UNITS => value(1u32),
        _ => return None,
    })
}

fn limit(device: &Device, name: cl_device_info) -> Option<Vec<u8>> {
    let (info, limits) = (device.info(), &device.info().limits);
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => value(32u32),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => value(3u32),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => value(info.max_group_shape().map(|size| size as usize)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => value(limits.max_compute_invocations_per_workgroup as usize),
        CL_DEVICE_LOCAL_MEM_SIZE => value(u64::from(limits.max_compute_workgroup_storage_size)),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => value(info.max_buffer_size),
        // wgpu does not tell. OpenCL expects no more than four of the largest buffers.
        CL_DEVICE_GLOBAL_MEM_SIZE => value((4 * info.max_buffer_size).min(1 << 32)),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => value(8 * info.buffer_alignment as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => value(128u32),
        CL_DEVICE_MAX_PARAMETER_SIZE => value(4096usize),
        CL_DEVICE_PRINTF_BUFFER_SIZE => value(1usize << 20),
        CL_DEVICE_MAX_CONSTANT_ARGS | CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS => {
            value(limits.max_storage_buffers_per_shader_stage.min(128))
        }
        CL_DEVICE_MAX_SAMPLERS => value(128u32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH
        | CL_DEVICE_IMAGE2D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => value(Image::MAX_SIDE as usize),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => value(info.max_buffer_size as usize / size_of::<[f32; 4]>()),
        _ => return None,
    })
}

fn arithmetic(device: &Device, name: cl_device_info) -> Option<Vec<u8>> {
    let has_doubles = device.info().features.doubles;
    let floats = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => value(if device.info().features.fused_fma { floats | CL_FP_FMA } else { floats }),
        CL_DEVICE_DOUBLE_FP_CONFIG => value(if has_doubles { floats | CL_FP_FMA | CL_FP_DENORM } else { 0 }),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => flag(has_doubles),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => value(0u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => value(1u32),
        _ => return None,
    })
}
