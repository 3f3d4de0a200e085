//! The OpenCL library, loaded at run time so that a game starts where there is none, and the macros
//! that turn its codes into `Result`s.

use std::{
    ffi::{OsString, c_char, c_void},
    sync::OnceLock,
};

use bytemuck::Pod;
use libloading::Library;
use opencl_sys::{cl_image_desc, cl_image_format};

use super::{ClError, Result, fail};

/// A pointer that belongs to the driver.
pub(super) type Ptr = *mut c_void;

/// A driver handle, or a pointer to memory whose owner keeps it alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(super) struct Raw(pub Ptr);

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
pub(super) type HandOver = unsafe extern "system" fn(Ptr, u32, *const Ptr, u32, *const Ptr, *mut Ptr) -> i32;

macro_rules! api {
    (
        required { $($name:ident($($arg:ty),*) -> $ret:ty;)* }
        optional { $($opt_name:ident($($opt_arg:ty),*) -> $opt_ret:ty;)* }
    ) => {
        #[expect(non_snake_case, reason = "the fields are named as the specification's functions")]
        pub(super) struct Api {
            $(pub $name: unsafe extern "system" fn($($arg),*) -> $ret,)*
            $(pub $opt_name: Option<unsafe extern "system" fn($($opt_arg),*) -> $opt_ret>,)*
            _library: Library,
        }

        impl Api {
            fn bind(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of the specification, and `_library` keeps the
                // functions loaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        $($opt_name: library.get(stringify!($opt_name).as_bytes()).ok().map(|f| *f),)*
                        _library: library,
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

const LIBRARY: &str = cfg_select! {
    windows => "OpenCL.dll",
    target_os = "macos" => "/System/Library/Frameworks/OpenCL.framework/OpenCL",
    target_os = "android" => "libOpenCL.so",
    _ => "libOpenCL.so.1",
};

/// What a player can do about a missing driver.
pub(super) const INSTALL: &str = cfg_select! {
    windows => "install the graphics card's current driver, or Intel's CPU Runtime for OpenCL",
    target_os = "macos" => "OpenCL comes with macOS; update the system",
    _ => "install the graphics card's OpenCL driver, or PoCL for the CPU (`pocl-opencl-icd` on Debian and Ubuntu)",
};

/// The library's functions. It is loaded once and stays for the life of the process.
pub(super) fn api() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    let load = || {
        let name = std::env::var_os("BEVY_OPENCL_LIBRARY").unwrap_or_else(|| OsString::from(LIBRARY));
        // SAFETY: the system's OpenCL library, or the one that the user named, is trusted code.
        let library = unsafe { Library::new(&name) }
            .map_err(|error| fail!(Unavailable, "no OpenCL library could be loaded ({error}); {INSTALL}"))?;
        Api::bind(library)
            .map_err(|error| fail!(Unavailable, "the OpenCL library is older than 1.2 ({error}); {INSTALL}"))
    };
    API.get_or_init(load).as_ref().map_err(ClError::clone)
}

pub(super) fn check(call: &'static str, code: i32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(ClError::from_code(call, code)) }
}

/// Runs a function that returns an object and writes a code.
pub(super) fn created(call: &'static str, create: impl FnOnce(*mut i32) -> Ptr) -> Result<Raw> {
    let mut code = 0;
    let raw = create(&mut code);
    check(call, code)?;
    if raw.is_null() { Err(fail!(Driver, "{call} returned nothing")) } else { Ok(Raw(raw)) }
}

/// Calls a function that returns a code.
macro_rules! call {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::ffi::api()
            .and_then(|api| $crate::driver::ffi::check(stringify!($name), (api.$name)($($arg),*)))
    };
}

/// Calls a function that returns an object; its last parameter, the code, is left out.
macro_rules! create {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::ffi::api()
            .and_then(|api| $crate::driver::ffi::created(stringify!($name), |code| (api.$name)($($arg,)* code)))
    };
}

/// Calls a `clGet…Info` function; its last three parameters are left out.
macro_rules! query {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::ffi::Info::ask(|size, value, needed| $crate::driver::ffi::call!($name($($arg,)* size, value, needed)))
    };
}

pub(super) use {call, create, query};

/// The answer to a `clGet…Info` call.
#[derive(Default)]
pub(super) struct Info(Vec<u8>);

impl Info {
    pub fn ask(get: impl Fn(usize, Ptr, *mut usize) -> Result<()>) -> Result<Self> {
        let mut size = 0;
        get(0, std::ptr::null_mut(), &mut size)?;
        // Drivers store words through this pointer, so it has to be aligned for them.
        let mut words = vec![0u64; size.div_ceil(8)];
        if size > 0 {
            get(size, words.as_mut_ptr().cast(), std::ptr::null_mut())?;
        }
        Ok(Self(bytemuck::cast_slice(&words)[..size].to_vec()))
    }

    pub fn list<T: Pod>(&self) -> Vec<T> {
        self.0.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// The first value, or zero if the driver gave too little.
    pub fn get<T: Pod>(&self) -> T {
        self.0.get(..size_of::<T>()).map_or_else(T::zeroed, bytemuck::pod_read_unaligned)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_matches(|c: char| c == '\0' || c.is_whitespace()).to_owned()
    }
}

/// Runs a function that is called once for a count and once more for that many values.
pub(super) fn list<T: Clone>(blank: T, get: impl Fn(u32, *mut T, *mut u32) -> Result<()>) -> Result<Vec<T>> {
    let mut count = 0;
    get(0, std::ptr::null_mut(), &mut count)?;
    let mut values = vec![blank; count as usize];
    if count > 0 {
        get(count, values.as_mut_ptr(), std::ptr::null_mut())?;
    }
    Ok(values)
}

/// Declares an enum whose variants stand for OpenCL constants.
macro_rules! constants {
    ($(#[$meta:meta])* $name:ident: $raw:ty { $($(#[$doc:meta])* $variant:ident = $value:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", stringify!($value), "`.")] $(#[$doc])* $variant,)*
        }

        #[allow(dead_code, reason = "not every enum is converted both ways")]
        impl $name {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(super) fn raw(self) -> $raw {
                match self {
                    $(Self::$variant => opencl_sys::$value,)*
                }
            }

            pub(super) fn from_raw(raw: $raw) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.raw() == raw)
            }
        }
    };
}
pub(super) use constants;
