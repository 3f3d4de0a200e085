//! Finding out whether a device's compiler works. A driver that runs another program to compile, as clvk does,
//! says that it has a compiler even when that program is missing.

use std::{
    collections::HashMap,
    ptr::{null, null_mut},
    sync::{LazyLock, Mutex},
};

use super::{info::Device, platform::DISCOVERY};
use crate::driver::sys::{
    api::Raw,
    call::{call, created, query},
    cl,
    error::{Result, fail},
    lock,
};

impl Device {
    /// Builds a small kernel, once for each device. It does not settle which library the process uses.
    pub(super) fn check_compiler(&self) -> Result<()> {
        static OUTCOMES: LazyLock<Mutex<HashMap<(usize, Raw), Result<()>>>> = LazyLock::new(Mutex::default);
        let build = || {
            let cannot = |error| fail!(Unavailable, "{} cannot build a kernel: {error}", self.name());
            self.build_a_kernel().map_err(cannot)
        };
        // Two libraries may lead to one device.
        let library = std::ptr::from_ref(self.platform().api()?).addr();
        lock(&OUTCOMES).entry((library, Raw(self.as_raw()))).or_insert_with(build).clone()
    }

    fn build_a_kernel(&self) -> Result<()> {
        let (api, device) = (self.platform().api()?, self.as_raw());
        let properties = [cl::CL_CONTEXT_PLATFORM, self.platform().as_raw() as isize, 0];
        let source = c"kernel void trial(global int *out) { *out = 1; }";
        let _discovery = lock(&DISCOVERY);
        // SAFETY: the device is alive, the properties and the texts end in zero, and each object is released once.
        unsafe {
            let context = created("clCreateContext", |code| {
                (api.clCreateContext)(properties.as_ptr(), 1, &device, null_mut(), null_mut(), code)
            })?;
            let program = created("clCreateProgramWithSource", |code| {
                (api.clCreateProgramWithSource)(context.get(), 1, &source.as_ptr(), null(), code)
            });
            let built = program.and_then(|program| {
                let program = program.get();
                let built = call!(in api, clBuildProgram(program, 0, null(), c"".as_ptr(), null_mut(), null_mut()));
                let log = query!(in api, clGetProgramBuildInfo(program, device, cl::CL_PROGRAM_BUILD_LOG));
                let _ = call!(in api, clReleaseProgram(program));
                built.map_err(|error| fail!(Build, "{}", format!("{error} {}", log.unwrap_or_default().text()).trim()))
            });
            let _ = call!(in api, clReleaseContext(context.get()));
            built
        }
    }
}
