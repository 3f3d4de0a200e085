//! The OpenCL library, loaded at run time so that a game starts where there is none.
//!
//! Any library can be asked for its devices. The first context settles which one the process uses,
//! because a library crashes on another's objects.

use std::{
    ffi::{OsStr, OsString, c_char},
    mem::{offset_of, transmute},
    ptr::null_mut,
    sync::OnceLock,
};

use libloading::Library;
use opencl_sys::{self as cl, cl_icd::cl_icd_dispatch};

use super::{
    api::{Api, Ptr},
    error::{ClError, Result, fail},
};

const LIBRARY: &str = cfg_select! {
    windows => "OpenCL.dll",
    target_os = "macos" => "/System/Library/Frameworks/OpenCL.framework/OpenCL",
    target_os = "android" => "libOpenCL.so",
    _ => "libOpenCL.so.1",
};

/// What a player can do about a missing driver.
pub(crate) const INSTALL: &str = cfg_select! {
    windows => "install the graphics card's current driver, or Intel's CPU Runtime for OpenCL",
    target_os = "macos" => "OpenCL comes with macOS; update the system",
    _ => "install the graphics card's OpenCL driver, or PoCL for the CPU (`pocl-opencl-icd` on Debian and Ubuntu)",
};

static IN_USE: OnceLock<&'static Api> = OnceLock::new();

/// The library in use; before the first context, the system's.
#[inline]
pub(crate) fn api() -> Result<&'static Api> {
    IN_USE.get().map_or_else(system_library, |api| Ok(api))
}

/// Makes `api` the library in use, unless another one is.
pub(crate) fn use_library(api: &'static Api) -> Result<()> {
    if std::ptr::eq(*IN_USE.get_or_init(|| api), api) {
        Ok(())
    } else {
        Err(fail!(Unavailable, "the process already uses another OpenCL library; take a device from `Device::all`"))
    }
}

/// Whether the process has had a usable device.
pub(crate) fn has_library_in_use() -> bool {
    IN_USE.get().is_some()
}

#[cold]
fn system_library() -> Result<&'static Api> {
    static SYSTEM: OnceLock<Result<&'static Api>> = OnceLock::new();
    let name = || std::env::var_os("BEVY_OPENCL_LIBRARY").unwrap_or_else(|| OsString::from(LIBRARY));
    SYSTEM.get_or_init(|| load_library(&name()).map_err(|error| fail!(Unavailable, "{error}; {INSTALL}"))).clone()
}

/// Loads a whole OpenCL library, or a bare ICD: a driver that expects a loader in front of it. It is never
/// unloaded, because drivers leave threads behind.
pub(crate) fn load_library(name: &OsStr) -> Result<&'static Api> {
    // SAFETY: the system's OpenCL library, or one that the game or the user named, is trusted code.
    let library =
        unsafe { open(name) }.map_err(|error| fail!(Unavailable, "no OpenCL library could be loaded ({error})"))?;
    let library: &Library = Box::leak(Box::new(library));
    // SAFETY: a symbol is taken only for its address.
    let export = |name: &str| unsafe { library.get::<Ptr>(name.as_bytes()) }.map_or(null_mut(), |address| *address);
    let api = if export("clCreateContext").is_null() {
        // SAFETY: the addresses are the library's own functions of these names.
        unsafe { bind_icd(export) }?
    } else {
        // SAFETY: as above.
        unsafe { Api::bind(|name, _| export(name)) }.map_err(too_old)?
    };
    Ok(Box::leak(Box::new(api)))
}

/// # Safety
/// Loading a library runs its code.
unsafe fn open(name: &OsStr) -> std::result::Result<Library, libloading::Error> {
    // Unless it is told to, Windows does not look in a library's own folder for those that it imports.
    #[cfg(windows)]
    if std::path::Path::new(name).components().count() > 1
        && let Ok(path) = std::path::absolute(name)
    {
        use libloading::os::windows::{self, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR};
        let folders = LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
        // SAFETY: the caller vouches for the library.
        return unsafe { windows::Library::load_with_flags(path, folders) }.map(Library::from);
    }
    // SAFETY: the caller vouches for the library.
    unsafe { Library::new(name) }
}

fn too_old(missing: &str) -> ClError {
    fail!(Unavailable, "the OpenCL library is older than 1.2 (it has no {missing})")
}

/// An ICD exports only a way to its platforms, each of which starts with a pointer to a table of functions.
///
/// # Safety
/// `export` has to give the address of a library's function, or null.
unsafe fn bind_icd(export: impl Fn(&str) -> Ptr) -> Result<Api> {
    type Lookup = unsafe extern "system" fn(*const c_char) -> Ptr;
    type Platforms = unsafe extern "system" fn(u32, *mut Ptr, *mut u32) -> i32;
    type PlatformInfo = unsafe extern "system" fn(Ptr, u32, usize, Ptr, *mut usize) -> i32;

    // SAFETY: the signatures and the table are those of `cl_khr_icd`. A table is read only as far as its
    // platform's version says that it goes.
    unsafe {
        let lookup = transmute::<Ptr, Option<Lookup>>(export("clGetExtensionFunctionAddress"));
        let entry = lookup.map_or(null_mut(), |lookup| lookup(c"clIcdGetPlatformIDsKHR".as_ptr()));
        let platforms = transmute::<Ptr, Option<Platforms>>(entry)
            .ok_or_else(|| fail!(Unavailable, "the file is neither an OpenCL library nor an ICD"))?;
        let mut platform: Ptr = null_mut();
        if platforms(1, &mut platform, null_mut()) != 0 || platform.is_null() {
            return Err(fail!(Unavailable, "the ICD has no platform"));
        }
        let table = platform.cast::<*const Ptr>().read();
        let function = |offset: usize| table.byte_add(offset).read();

        let info = transmute::<Ptr, Option<PlatformInfo>>(function(offset_of!(cl_icd_dispatch, clGetPlatformInfo)));
        let mut version = [0u8; 1024];
        info.map(|info| {
            info(platform, cl::CL_PLATFORM_VERSION, version.len(), version.as_mut_ptr().cast(), null_mut())
        });
        let end = match &version[..b"OpenCL 1.2".len()] {
            version if version < &b"OpenCL 1.2"[..] => 0,
            version if version < &b"OpenCL 3.0"[..] => offset_of!(cl_icd_dispatch, clCreateCommandQueueWithProperties),
            _ => size_of::<cl_icd_dispatch>(),
        };
        let find = |name: &str, offset| match name {
            "clGetPlatformIDs" => entry,
            _ if offset < end => function(offset),
            _ => null_mut(),
        };
        Api::bind(find).map_err(too_old)
    }
}
