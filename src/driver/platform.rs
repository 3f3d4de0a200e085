//! Installed drivers.

use std::{
    ffi::{CStr, c_void},
    ptr::null_mut,
    sync::{Arc, Mutex},
};

use opencl_sys as cl;

use super::{
    Device, Result, Version,
    ffi::{self, Ptr, Raw, call, query},
    lock,
};

/// Held round discovery and context creation: loaders and drivers start lazily, and crash when two
/// threads start them at once.
pub(super) static DISCOVERY: Mutex<()> = Mutex::new(());

/// One installed OpenCL driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform(Arc<Facts>);

#[derive(Debug, PartialEq, Eq)]
struct Facts {
    raw: Raw,
    name: String,
    vendor: String,
    profile: String,
    version: Version,
    extensions: Vec<String>,
}

impl Platform {
    /// Every installed platform; none is no error.
    pub fn all() -> Result<Vec<Self>> {
        Self::each()?.into_iter().collect()
    }

    /// Every platform, or why it does not answer, so that one broken driver need not hide the rest.
    pub(super) fn each() -> Result<Vec<Result<Self>>> {
        let _discovery = lock(&DISCOVERY);
        // SAFETY: `list` passes room for as many handles as it names.
        match ffi::list(null_mut(), |room, ids, count| unsafe { call!(clGetPlatformIDs(room, ids, count)) }) {
            Err(error) if error.code() == Some(cl::CL_PLATFORM_NOT_FOUND_KHR) => Ok(Vec::new()),
            ids => Ok(ids?.into_iter().map(Self::describe).collect()),
        }
    }

    fn describe(raw: Ptr) -> Result<Self> {
        // SAFETY: the loader has just listed this platform.
        let text = |name| unsafe { query!(clGetPlatformInfo(raw, name)) }.map(|info| info.text());
        Ok(Self(Arc::new(Facts {
            raw: Raw(raw),
            name: text(cl::CL_PLATFORM_NAME)?,
            vendor: text(cl::CL_PLATFORM_VENDOR)?,
            profile: text(cl::CL_PLATFORM_PROFILE)?,
            version: Version::parse(&text(cl::CL_PLATFORM_VERSION)?),
            extensions: text(cl::CL_PLATFORM_EXTENSIONS)?.split_whitespace().map(String::from).collect(),
        })))
    }

    /// The platform's devices; none is no error.
    pub fn devices(&self) -> Result<Vec<Device>> {
        let _discovery = lock(&DISCOVERY);
        // SAFETY: platforms are never released, and `list` passes room for as many handles as it names.
        let ids = ffi::list(null_mut(), |room, ids, count| unsafe {
            call!(clGetDeviceIDs(self.as_raw(), cl::CL_DEVICE_TYPE_ALL, room, ids, count))
        });
        match ids {
            Err(error) if error.code() == Some(cl::CL_DEVICE_NOT_FOUND) => Ok(Vec::new()),
            ids => ids?.into_iter().map(|id| Device::describe(Raw(id), self.clone(), None)).collect(),
        }
    }

    /// The platform's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Who made it.
    pub fn vendor(&self) -> &str {
        &self.0.vendor
    }

    /// `FULL_PROFILE` or `EMBEDDED_PROFILE`.
    pub fn profile(&self) -> &str {
        &self.0.profile
    }

    /// Its OpenCL version. A device may be older, and features follow the device.
    pub fn version(&self) -> &Version {
        &self.0.version
    }

    /// The extensions that all its devices have.
    pub fn extensions(&self) -> &[String] {
        &self.0.extensions
    }

    /// The `cl_platform_id`, for other OpenCL bindings.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.raw.get()
    }

    /// The address of an extension's function, or null.
    pub(super) fn function(&self, name: &CStr) -> Result<Ptr> {
        // SAFETY: platforms are never released, and the name ends in a zero.
        Ok(unsafe { (ffi::api()?.clGetExtensionFunctionAddressForPlatform)(self.as_raw(), name.as_ptr()) })
    }
}
