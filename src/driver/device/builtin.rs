//! Finding the built-in device, and its limits.

use bevy_opencl_device::{Adapter, Image, Info};

use super::{
    info::{Device, Limits, RendererId},
    platform::Platform,
};
use crate::driver::sys::error::{Result, fail};

impl Device {
    /// The built-in device on a wgpu device of its own. Its adapter is looked for once.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn find_builtin() -> Result<Self> {
        use std::sync::OnceLock;

        use bevy_opencl_device::Capabilities;

        static FOUND: OnceLock<Result<Device>> = OnceLock::new();
        check_allowed()?;
        let find = || {
            let is_like_a_browser = std::env::var_os("BEVY_OPENCL_WEBGPU").is_some_and(|value| !value.is_empty());
            let capabilities = if is_like_a_browser { Capabilities::WebGpu } else { Capabilities::Adapter };
            Ok(Self::on_adapter(Adapter::find(capabilities)?, None))
        };
        FOUND.get_or_init(find).clone()
    }

    /// A browser opens a device in the background, so the only one that is at hand is the renderer's.
    #[cfg(target_family = "wasm")]
    pub(super) fn find_builtin() -> Result<Self> {
        if !crate::driver::sys::browser::has_webgpu() {
            return Err(fail!(Unavailable, "this browser has no WebGPU, or the page is not served over HTTPS"));
        }
        Err(fail!(Unavailable, "in a browser, kernels need Bevy's renderer on WebGPU; turn on its feature `webgpu`"))
    }

    /// The built-in device on a renderer's wgpu device.
    #[cfg(feature = "render")]
    pub(crate) fn builtin_on(device: wgpu::Device, queue: wgpu::Queue, renderer: RendererId) -> Result<Self> {
        check_allowed()?;
        Ok(Self::on_adapter(Adapter::of(device, queue)?, Some(renderer)))
    }

    fn on_adapter(adapter: Adapter, renderer: Option<RendererId>) -> Self {
        let info = adapter.info().clone();
        Self::describe_builtin(Platform::builtin(adapter), &info, renderer)
    }
}

fn check_allowed() -> Result<()> {
    if std::env::var_os("BEVY_OPENCL_BUILTIN").is_some_and(|value| value == "off") {
        return Err(fail!(Unavailable, "BEVY_OPENCL_BUILTIN is `off`"));
    }
    Ok(())
}

pub(super) fn limits(info: &Info) -> Limits {
    let compute_units = match info.adapter.device_type {
        wgpu::DeviceType::Cpu => std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        wgpu::DeviceType::DiscreteGpu => 64,
        _ => 16,
    };
    let side = Image::MAX_SIDE as usize;
    Limits {
        compute_units,
        clock_mhz: 0,
        group_size: info.limits.max_compute_invocations_per_workgroup as usize,
        group_extent: info.max_group_shape().map(|extent| extent as usize),
        global_memory: u64::MAX,
        local_memory: info.limits.max_compute_workgroup_storage_size.into(),
        constant_buffer: info.max_buffer_size,
        allocation: info.max_buffer_size,
        alignment: info.buffer_alignment as usize,
        address_bits: 32,
        image_2d: [side; 2],
        image_3d: [side; 3],
        image_layers: side,
        image_buffer: info.max_buffer_size as usize,
    }
}

#[cfg(test)]
mod tests {
    use bevy_opencl_device::Capabilities;

    use super::*;
    use crate::driver::{ClErrorKind, DeviceType, device::choose::faster_of, driver_or_builtin};

    fn builtin_on(device_type: wgpu::DeviceType) -> Result<Device> {
        let adapter = Adapter::find(Capabilities::Adapter)?;
        let mut info = adapter.info().clone();
        info.adapter.device_type = device_type;
        Ok(Device::describe_builtin(Platform::builtin(adapter), &info, None))
    }

    #[test]
    fn the_built_in_device_comes_after_the_gpu_s_driver_and_in_software_after_any() {
        let driver = || Device::all().map(|devices| devices[0].clone());
        let (gpu, software) = (builtin_on(wgpu::DeviceType::IntegratedGpu), builtin_on(wgpu::DeviceType::Cpu));
        let none = || Err(fail!(Unavailable, "there is none"));
        let choose = |driver, is_right, builtin: &Result<Device>| {
            let device = faster_of(driver, |_| is_right, || builtin.clone());
            device.map(|device| device.is_builtin().then(|| device.device_type())).map_err(|error| error.kind())
        };
        assert_eq!(choose(driver(), true, &gpu), Ok(None));
        assert_eq!(choose(driver(), false, &gpu), Ok(Some(DeviceType::Gpu)));
        assert_eq!(choose(driver(), false, &software), Ok(None));
        assert_eq!(choose(driver(), false, &none()), Ok(None));
        assert_eq!(choose(none(), false, &software), Ok(Some(DeviceType::Cpu)));
        assert_eq!(choose(none(), false, &none()), Err(ClErrorKind::Unavailable));

        // The feature `ocl` puts any driver first, if there is one.
        let takes_builtin = |driver| driver_or_builtin(driver, |_| false, || gpu.clone()).unwrap().is_builtin();
        assert_eq!((takes_builtin(driver()), takes_builtin(none())), (!cfg!(feature = "ocl"), true));
    }
}
