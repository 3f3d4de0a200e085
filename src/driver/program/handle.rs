//! Compiled OpenCL C.

use std::{
    ffi::{CString, c_void},
    fmt,
    ptr::null_mut,
    sync::Arc,
};

use super::{names::PREFIX, signature::Signature};
use crate::driver::{
    context::{resource::Resource, store::Handle},
    device::info::Device,
    sys::{
        call::{call, create, query},
        cl,
        error::{Result, fail},
        native::ObjectKind,
    },
};

/// A program that is built for all devices of its context. Clones are cheap.
#[derive(Clone)]
pub struct Program {
    pub(in crate::driver) handle: Arc<Handle>,
    pub(in crate::driver) signatures: Arc<[Signature]>,
}

impl Program {
    pub(in crate::driver) fn create_kernel(&self, name: &str) -> Result<Handle> {
        let create = |name: &str| {
            let name = c_string(name, "kernel's name")?;
            // SAFETY: the program is alive, and the name ends in a zero.
            unsafe { create!(clCreateKernel(self.as_raw(), name.as_ptr())) }
        };
        let raw = match create(name) {
            Err(error) if error.code() == Some(cl::CL_INVALID_KERNEL_NAME) && self.is_on_pocl() => {
                create(&format!("{PREFIX}{name}"))
            }
            created => created,
        }?;
        Ok(self.handle.store.adopt(Resource::new(raw, ObjectKind::Kernel)))
    }

    pub(super) fn is_on_pocl(&self) -> bool {
        self.handle.store.devices[0].is_pocl()
    }

    /// What its kernels take.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// What the compiler said for `device`, such as warnings.
    pub fn log(&self, device: &Device) -> Result<String> {
        self.check_built_for(device)?;
        // Our compiler has no warnings.
        if device.is_builtin() {
            return Ok(String::new());
        }
        // SAFETY: the program is alive, and the device is one of its own.
        Ok(unsafe { query!(clGetProgramBuildInfo(self.as_raw(), device.as_raw(), cl::CL_PROGRAM_BUILD_LOG)) }?.text())
    }

    /// The compiled program for `device`.
    pub fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        self.check_built_for(device)?;
        #[cfg(feature = "builtin")]
        if let crate::driver::context::resource::Object::Program { binary, .. } = &self.handle.resource().object {
            return Ok(binary.clone().into_bytes());
        }
        // SAFETY: the program is alive.
        let info = |name| unsafe { query!(clGetProgramInfo(self.as_raw(), name)) };
        let listed: Vec<usize> = info(cl::CL_PROGRAM_DEVICES)?.list();
        let mut binaries: Vec<_> =
            info(cl::CL_PROGRAM_BINARY_SIZES)?.list().into_iter().map(|size| vec![0u8; size]).collect();
        let mut starts: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        let (size, value) = (size_of_val(&*starts), starts.as_mut_ptr().cast());
        // SAFETY: each pointer has room for the size that the driver named for it.
        unsafe { call!(clGetProgramInfo(self.as_raw(), cl::CL_PROGRAM_BINARIES, size, value, null_mut())) }?;
        // PoCL lists a sub-device's root in its place.
        let index = std::iter::successors(Some(device), |device| device.parent())
            .find_map(|device| listed.iter().position(|&raw| raw == device.as_raw() as usize));
        index
            .and_then(|index| binaries.into_iter().nth(index))
            .filter(|binary| !binary.is_empty())
            .ok_or_else(|| fail!(Unsupported, "the driver gives no binary for {}", device.name()))
    }

    pub(in crate::driver) fn check_built_for(&self, device: &Device) -> Result<()> {
        if self.handle.store.devices.contains(device) {
            Ok(())
        } else {
            Err(fail!(Invalid, "the program was not built for {}", device.name()))
        }
    }

    /// The `cl_program`, for other OpenCL bindings. It is null on the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.as_raw()
    }
}

pub(crate) fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|_| fail!(Build, "there is a zero byte in the {what}"))
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.signatures).finish()
    }
}
