//! The table of OpenCL's functions.

use std::ffi::{c_char, c_void};

use super::cl::{cl_image_desc, cl_image_format};

/// A pointer that belongs to the driver.
pub(crate) type Ptr = *mut c_void;

/// A driver handle, or a pointer to memory whose owner keeps it alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Raw(pub Ptr);

// SAFETY: OpenCL calls are thread-safe except `clSetKernelArg`, which `Kernel` guards with `&mut`.
unsafe impl Send for Raw {}
// SAFETY: as for `Send`.
unsafe impl Sync for Raw {}

impl Raw {
    pub fn get(self) -> Ptr {
        self.0
    }
}

type Destructor = unsafe extern "system" fn(Ptr, Ptr);
/// The signature of the calls that acquire and release GL objects and external memory.
pub(crate) type HandOver = unsafe extern "system" fn(Ptr, u32, *const Ptr, u32, *const Ptr, *mut Ptr) -> i32;

macro_rules! api {
    (
        required { $($name:ident($($arg:ty),*) -> $ret:ty;)* }
        optional { $($opt_name:ident($($opt_arg:ty),*) -> $opt_ret:ty;)* }
    ) => {
        #[expect(non_snake_case, reason = "the fields are named as the specification's functions")]
        pub(in crate::driver) struct Api {
            $(pub $name: unsafe extern "system" fn($($arg),*) -> $ret,)*
            $(pub $opt_name: Option<unsafe extern "system" fn($($opt_arg),*) -> $opt_ret>,)*
        }

        #[cfg(not(target_family = "wasm"))]
        impl Api {
            /// Fills the table from `find`, which gets a function's name and its offset in an ICD's dispatch
            /// table, and gives its address or null. The error is the name of a function that is missing.
            ///
            /// # Safety
            /// Each address has to be that function's, and to stay valid for the life of the process.
            pub unsafe fn bind(find: impl Fn(&str, usize) -> Ptr) -> Result<Self, &'static str> {
                use std::mem::{offset_of, transmute};
                use opencl_sys::cl_icd::cl_icd_dispatch;

                // SAFETY: the signatures are those of the specification, and null becomes `None`.
                unsafe {
                    Ok(Self {
                        $($name: transmute::<Ptr, Option<unsafe extern "system" fn($($arg),*) -> $ret>>(
                            find(stringify!($name), offset_of!(cl_icd_dispatch, $name)),
                        ).ok_or(stringify!($name))?,)*
                        $($opt_name: transmute::<Ptr, Option<unsafe extern "system" fn($($opt_arg),*) -> $opt_ret>>(
                            find(stringify!($opt_name), offset_of!(cl_icd_dispatch, $opt_name)),
                        ),)*
                    })
                }
            }
        }
    };
}

api! {
    required {
        clGetPlatformIDs(u32, *mut Ptr, *mut u32) -> i32;
        clGetPlatformInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clGetExtensionFunctionAddressForPlatform(Ptr, *const c_char) -> Ptr;
        clGetDeviceIDs(Ptr, u64, u32, *mut Ptr, *mut u32) -> i32;
        clGetDeviceInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clCreateSubDevices(Ptr, *const isize, u32, *mut Ptr, *mut u32) -> i32;
        clReleaseDevice(Ptr) -> i32;
        clCreateContext(*const isize, u32, *const Ptr, Ptr, Ptr, *mut i32) -> Ptr;
        clReleaseContext(Ptr) -> i32;
        clCreateCommandQueue(Ptr, Ptr, u64, *mut i32) -> Ptr;
        clReleaseCommandQueue(Ptr) -> i32;
        clFlush(Ptr) -> i32;
        clFinish(Ptr) -> i32;
        clCreateBuffer(Ptr, u64, usize, Ptr, *mut i32) -> Ptr;
        clCreateSubBuffer(Ptr, u64, u32, *const c_void, *mut i32) -> Ptr;
        clCreateImage(Ptr, u64, *const cl_image_format, *const cl_image_desc, Ptr, *mut i32) -> Ptr;
        clGetSupportedImageFormats(Ptr, u64, u32, u32, *mut [u32; 2], *mut u32) -> i32;
        clGetMemObjectInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clGetImageInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clSetMemObjectDestructorCallback(Ptr, Destructor, Ptr) -> i32;
        clReleaseMemObject(Ptr) -> i32;
        clCreateSampler(Ptr, u32, u32, u32, *mut i32) -> Ptr;
        clReleaseSampler(Ptr) -> i32;
        clCreateProgramWithSource(Ptr, u32, *const *const c_char, *const usize, *mut i32) -> Ptr;
        clCreateProgramWithBinary(Ptr, u32, *const Ptr, *const usize, *const *const u8, *mut i32, *mut i32) -> Ptr;
        clBuildProgram(Ptr, u32, *const Ptr, *const c_char, Ptr, Ptr) -> i32;
        clGetProgramInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clGetProgramBuildInfo(Ptr, Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clReleaseProgram(Ptr) -> i32;
        clCreateKernel(Ptr, *const c_char, *mut i32) -> Ptr;
        clSetKernelArg(Ptr, u32, usize, *const c_void) -> i32;
        clGetKernelInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clGetKernelArgInfo(Ptr, u32, u32, usize, Ptr, *mut usize) -> i32;
        clGetKernelWorkGroupInfo(Ptr, Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clReleaseKernel(Ptr) -> i32;
        clWaitForEvents(u32, *const Ptr) -> i32;
        clGetEventInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clGetEventProfilingInfo(Ptr, u32, usize, Ptr, *mut usize) -> i32;
        clCreateUserEvent(Ptr, *mut i32) -> Ptr;
        clSetUserEventStatus(Ptr, i32) -> i32;
        clReleaseEvent(Ptr) -> i32;
        clEnqueueReadBuffer(Ptr, Ptr, u32, usize, usize, Ptr, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueWriteBuffer(Ptr, Ptr, u32, usize, usize, Ptr, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueCopyBuffer(Ptr, Ptr, Ptr, usize, usize, usize, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueCopyBufferRect(
            Ptr, Ptr, Ptr, &[usize; 3], &[usize; 3], &[usize; 3], usize, usize, usize, usize, u32, *const Ptr, *mut Ptr
        ) -> i32;
        clEnqueueFillBuffer(Ptr, Ptr, *const u8, usize, usize, usize, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueMapBuffer(Ptr, Ptr, u32, u64, usize, usize, u32, *const Ptr, *mut Ptr, *mut i32) -> Ptr;
        clEnqueueReadImage(Ptr, Ptr, u32, &[usize; 3], &[usize; 3], usize, usize, Ptr, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueWriteImage(Ptr, Ptr, u32, &[usize; 3], &[usize; 3], usize, usize, Ptr, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueCopyImage(Ptr, Ptr, Ptr, &[usize; 3], &[usize; 3], &[usize; 3], u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueCopyImageToBuffer(Ptr, Ptr, Ptr, &[usize; 3], &[usize; 3], usize, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueCopyBufferToImage(Ptr, Ptr, Ptr, usize, &[usize; 3], &[usize; 3], u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueFillImage(Ptr, Ptr, &[u32; 4], &[usize; 3], &[usize; 3], u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueMapImage(
            Ptr, Ptr, u32, u64, &[usize; 3], &[usize; 3], *mut usize, *mut usize, u32, *const Ptr, *mut Ptr, *mut i32
        ) -> Ptr;
        clEnqueueUnmapMemObject(Ptr, Ptr, Ptr, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueMigrateMemObjects(Ptr, u32, *const Ptr, u64, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueNDRangeKernel(Ptr, Ptr, u32, *const usize, *const usize, *const usize, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueMarkerWithWaitList(Ptr, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueBarrierWithWaitList(Ptr, u32, *const Ptr, *mut Ptr) -> i32;
    }
    optional {
        clCreateBufferWithProperties(Ptr, *const u64, u64, usize, Ptr, *mut i32) -> Ptr;
        clCreateFromGLBuffer(Ptr, u64, u32, *mut i32) -> Ptr;
        clCreateFromGLTexture(Ptr, u64, u32, i32, u32, *mut i32) -> Ptr;
        clCreateFromGLRenderbuffer(Ptr, u64, u32, *mut i32) -> Ptr;
        clEnqueueAcquireGLObjects(Ptr, u32, *const Ptr, u32, *const Ptr, *mut Ptr) -> i32;
        clEnqueueReleaseGLObjects(Ptr, u32, *const Ptr, u32, *const Ptr, *mut Ptr) -> i32;
    }
}
