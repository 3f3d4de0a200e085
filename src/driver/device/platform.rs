//! Installed drivers.

use std::{
    ffi::{CStr, c_void},
    fmt,
    ptr::null_mut,
    sync::{Arc, Mutex},
};

use super::version::Version;
use crate::driver::sys::{
    api::{Api, Ptr, Raw},
    call::{call, list, query},
    cl,
    error::{Result, or_null},
    library::api,
    lock,
};

/// Held round discovery and context creation: loaders and drivers start lazily, and crash when two
/// threads start them at once.
pub(crate) static DISCOVERY: Mutex<()> = Mutex::new(());

/// One installed OpenCL driver, or that of the built-in device.
#[derive(Clone)]
pub struct Platform(Arc<Properties>, pub(in crate::driver) Provider);

/// What is behind a platform.
#[derive(Clone)]
pub(in crate::driver) enum Provider {
    /// The library that listed it.
    Library(&'static Api),
    #[cfg(feature = "builtin")]
    BuiltIn(crate::driver::sys::shallow::Shallow<Arc<bevy_opencl_device::Adapter>>),
}

#[derive(Debug, PartialEq, Eq)]
struct Properties {
    /// Null for the built-in device's.
    raw: Raw,
    name: String,
    vendor: String,
    profile: String,
    version: Version,
    extensions: Vec<String>,
}

impl Platform {
    /// Every installed driver's platform; none is no error.
    pub fn all() -> Result<Vec<Self>> {
        Self::each(api()?)?.into_iter().collect()
    }

    /// Every platform, or why it does not answer, so that one broken driver need not hide the rest.
    pub(in crate::driver) fn each(api: &'static Api) -> Result<Vec<Result<Self>>> {
        let _discovery = lock(&DISCOVERY);
        // SAFETY: `list` passes room for as many handles as it names.
        match list(null_mut(), |room, ids, count| unsafe { call!(in api, clGetPlatformIDs(room, ids, count)) }) {
            Err(error) if error.code() == Some(cl::CL_PLATFORM_NOT_FOUND_KHR) => Ok(Vec::new()),
            ids => Ok(ids?.into_iter().map(|raw| Self::describe(api, raw)).collect()),
        }
    }

    fn describe(api: &'static Api, raw: Ptr) -> Result<Self> {
        // SAFETY: the loader has just listed this platform.
        let text = |name| unsafe { query!(in api, clGetPlatformInfo(raw, name)) }.map(|info| info.text());
        Ok(Self(
            Arc::new(Properties {
                raw: Raw(raw),
                name: text(cl::CL_PLATFORM_NAME)?,
                vendor: text(cl::CL_PLATFORM_VENDOR)?,
                profile: text(cl::CL_PLATFORM_PROFILE)?,
                version: Version::parse(&text(cl::CL_PLATFORM_VERSION)?),
                extensions: text(cl::CL_PLATFORM_EXTENSIONS)?.split_whitespace().map(String::from).collect(),
            }),
            Provider::Library(api),
        ))
    }

    #[cfg(feature = "builtin")]
    pub(super) fn builtin(adapter: bevy_opencl_device::Adapter) -> Self {
        let properties = Properties {
            raw: Raw(null_mut()),
            name: "Built-in".to_owned(),
            vendor: "bevy_opencl".to_owned(),
            profile: "FULL_PROFILE".to_owned(),
            version: Version::parse("OpenCL 1.2 wgpu"),
            extensions: adapter.info().features.extensions().into_iter().map(String::from).collect(),
        };
        Self(Arc::new(properties), Provider::BuiltIn(Arc::new(adapter).into()))
    }

    /// The library that listed it.
    pub(in crate::driver) fn api(&self) -> Result<&'static Api> {
        match self.1 {
            Provider::Library(api) => Ok(api),
            #[cfg(feature = "builtin")]
            Provider::BuiltIn(_) => Err(crate::driver::sys::error::needs_driver("OpenCL handles")),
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

    /// The `cl_platform_id`, for other OpenCL bindings. It is null for the built-in device's.
    pub fn as_raw(&self) -> *mut c_void {
        or_null(self.api().map(|_| self.0.raw.get()))
    }

    /// The address of an extension's function, or null.
    pub(in crate::driver) fn function(&self, name: &CStr) -> Ptr {
        let Ok(api) = self.api() else { return null_mut() };
        // SAFETY: platforms are never released, and the name ends in a zero.
        unsafe { (api.clGetExtensionFunctionAddressForPlatform)(self.as_raw(), name.as_ptr()) }
    }
}

impl PartialEq for Platform {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Platform {}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Platform").field(&self.0).finish()
    }
}
