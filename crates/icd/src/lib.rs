//! The built-in device as an OpenCL 1.2 driver, so that programs such as piglit and clinfo can test it.
//!
//! Every command has run by the time its call returns. There is no separate compiling and linking.
//!
//! With `BEVY_OPENCL_WEBGPU` set, the device has only what every browser has. If `BEVY_OPENCL_WGSL` names a folder,
//! each shader is saved there.
#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "all unsafe functions here have one contract: their pointers are what OpenCL's specification asks for"
)]

mod buffer;
mod call;
mod context;
mod device;
mod event;
mod image;
mod kernel;
mod mapping;
mod memory;
mod object;
mod program;
mod queue;
mod sampler;
mod transfer;

use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
};

use opencl_sys::{cl_icd::cl_icd_dispatch, *};

use self::object::{release, retain};

/// The one function that the OpenCL loader looks up by name.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    function_address(name)
}

unsafe extern "C" fn function_address(name: *const c_char) -> *mut c_void {
    object::TABLE.get_or_init(table);
    match (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes()) {
        Some(b"clIcdGetPlatformIDsKHR") => device::platform_ids as _,
        Some(b"clGetPlatformInfo") => device::platform_info as _,
        _ => ptr::null_mut(),
    }
}

unsafe extern "C" fn function_address_for_platform(_: cl_platform_id, name: *const c_char) -> *mut c_void {
    function_address(name)
}

macro_rules! table {
    ($($name:ident: $function:expr,)*) => {
        fn table() -> cl_icd_dispatch {
            // SAFETY: Each field is a pointer that may be null.
            cl_icd_dispatch { $($name: Some($function),)* ..unsafe { std::mem::zeroed() } }
        }
    };
}

table! {
    clGetExtensionFunctionAddress: function_address,
    clGetExtensionFunctionAddressForPlatform: function_address_for_platform,
    clGetPlatformIDs: device::platform_ids,
    clGetPlatformInfo: device::platform_info,
    clGetDeviceIDs: device::ids,
    clGetDeviceInfo: device::info,
    clCreateSubDevices: device::partition,
    clRetainDevice: device::keep,
    clReleaseDevice: device::keep,

    clCreateContext: context::create,
    clCreateContextFromType: context::create_from_type,
    clRetainContext: retain::<context::Context>,
    clReleaseContext: release::<context::Context>,
    clGetContextInfo: context::info,

    clCreateCommandQueue: queue::create,
    clRetainCommandQueue: retain::<queue::Queue>,
    clReleaseCommandQueue: release::<queue::Queue>,
    clGetCommandQueueInfo: queue::info,
    clFlush: queue::finish,
    clFinish: queue::finish,
    clEnqueueBarrier: queue::finish,

    clCreateUserEvent: event::create,
    clSetUserEventStatus: event::set_status,
    clSetEventCallback: event::set_callback,
    clRetainEvent: retain::<event::Event>,
    clReleaseEvent: release::<event::Event>,
    clGetEventInfo: event::info,
    clGetEventProfilingInfo: event::profiling_info,
    clWaitForEvents: event::wait,
    clEnqueueWaitForEvents: event::enqueue_wait,
    clEnqueueMarker: event::enqueue_marker,
    clEnqueueMarkerWithWaitList: event::enqueue_empty::<CL_COMMAND_MARKER>,
    clEnqueueBarrierWithWaitList: event::enqueue_empty::<CL_COMMAND_BARRIER>,

    clRetainMemObject: retain::<memory::Memory>,
    clReleaseMemObject: release::<memory::Memory>,
    clGetMemObjectInfo: memory::info,
    clSetMemObjectDestructorCallback: memory::set_destructor,
    clEnqueueMigrateMemObjects: memory::migrate,
    clEnqueueMapBuffer: mapping::map_buffer,
    clEnqueueMapImage: mapping::map_image,
    clEnqueueUnmapMemObject: mapping::unmap,

    clCreateBuffer: buffer::create,
    clCreateSubBuffer: buffer::create_part,
    clEnqueueReadBuffer: buffer::read,
    clEnqueueWriteBuffer: buffer::write,
    clEnqueueCopyBuffer: buffer::copy,
    clEnqueueFillBuffer: buffer::fill,
    clEnqueueReadBufferRect: buffer::read_box,
    clEnqueueWriteBufferRect: buffer::write_box,
    clEnqueueCopyBufferRect: buffer::copy_box,

    clCreateImage: image::create,
    clCreateImage2D: image::create_2d,
    clCreateImage3D: image::create_3d,
    clGetSupportedImageFormats: image::formats,
    clGetImageInfo: image::info,
    clEnqueueReadImage: image::read,
    clEnqueueWriteImage: image::write,
    clEnqueueCopyImage: image::copy,
    clEnqueueFillImage: image::fill,
    clEnqueueCopyImageToBuffer: image::copy_to_buffer,
    clEnqueueCopyBufferToImage: image::copy_from_buffer,

    clCreateSampler: sampler::create,
    clRetainSampler: retain::<sampler::Sampler>,
    clReleaseSampler: release::<sampler::Sampler>,
    clGetSamplerInfo: sampler::info,

    clCreateProgramWithSource: program::create,
    clCreateProgramWithBinary: program::create_from_binary,
    clCreateProgramWithBuiltInKernels: program::create_built_in,
    clRetainProgram: retain::<program::Program>,
    clReleaseProgram: release::<program::Program>,
    clBuildProgram: program::build,
    clCompileProgram: program::compile,
    clLinkProgram: program::link,
    clUnloadCompiler: program::unload_compiler,
    clUnloadPlatformCompiler: program::unload_platform_compiler,
    clGetProgramInfo: program::info,
    clGetProgramBuildInfo: program::build_info,

    clCreateKernel: kernel::create,
    clCreateKernelsInProgram: kernel::create_all,
    clRetainKernel: retain::<kernel::Kernel>,
    clReleaseKernel: release::<kernel::Kernel>,
    clSetKernelArg: kernel::set_arg,
    clGetKernelInfo: kernel::info,
    clGetKernelArgInfo: kernel::arg_info,
    clGetKernelWorkGroupInfo: kernel::group_info,
    clEnqueueNDRangeKernel: kernel::launch,
    clEnqueueTask: kernel::launch_one,
}
