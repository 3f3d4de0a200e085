//! Finding the built-in device, and its limits.

use std::sync::OnceLock;

use bevy_opencl_device::{Adapter, Capabilities, Image, Info};

use super::{
    info::{Device, Limits, RendererId},
    platform::Platform,
};
use crate::driver::sys::error::Result;

impl Device {
    /// The built-in device on a wgpu device of its own. Its adapter is looked for once.
    pub(super) fn find_builtin() -> Result<Self> {
        static FOUND: OnceLock<Result<Device>> = OnceLock::new();
        let find = || {
            let is_like_a_browser = std::env::var_os("BEVY_OPENCL_WEBGPU").is_some_and(|value| !value.is_empty());
            let capabilities = if is_like_a_browser { Capabilities::WebGpu } else { Capabilities::Adapter };
            Ok(Self::on_adapter(Adapter::find(capabilities)?, None))
        };
        FOUND.get_or_init(find).clone()
    }

    /// The built-in device on a renderer's wgpu device.
    #[cfg(feature = "render")]
    pub(crate) fn builtin_on(device: wgpu::Device, queue: wgpu::Queue, renderer: RendererId) -> Result<Self> {
        Ok(Self::on_adapter(Adapter::of(device, queue)?, Some(renderer)))
    }

    fn on_adapter(adapter: Adapter, renderer: Option<RendererId>) -> Self {
        let info = adapter.info().clone();
        Self::describe_builtin(Platform::builtin(adapter), &info, renderer)
    }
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
        image_2d: [side; 2],
        image_3d: [side; 3],
        image_layers: side,
        image_buffer: info.max_buffer_size as usize,
    }
}
