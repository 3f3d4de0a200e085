//! A GPU on which devices can be opened.

use std::sync::OnceLock;

use bevy_opencl_compiler::Features;

use crate::{
    device::Device,
    error::{Error, Result},
    gpu::Gpu,
    info::Info,
};

/// How much to ask of the adapter when opening a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capabilities {
    /// All that it has.
    Adapter,
    /// What every browser has, to see how a program fares there.
    WebGpu,
}

/// A GPU, or a program that stands in for one.
#[derive(Debug)]
pub struct Adapter {
    source: Source,
    info: Info,
    /// What the first device has found out.
    probed: OnceLock<Features>,
}

#[derive(Debug)]
enum Source {
    #[cfg(not(target_family = "wasm"))]
    Own(Box<crate::own_device::OwnDevice>),
    Shared(wgpu::Device, wgpu::Queue),
}

impl Adapter {
    /// The adapter of a wgpu device that is open already, such as a renderer's. All its devices work on that one, and
    /// leave its callbacks alone.
    pub fn of(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let info = Info::new(device.adapter_info(), device.features(), device.limits());
        Self::new(Source::Shared(device, queue), info)
    }

    /// The fastest adapter. wgpu's variables, such as `WGPU_BACKEND` and `WGPU_POWER_PREF`, change the choice.
    #[cfg(not(target_family = "wasm"))]
    pub fn find(capabilities: Capabilities) -> Result<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        descriptor = descriptor.with_env();
        // GL lacks too much of WebGPU. A game that draws with it still computes with another back end.
        descriptor.backends = match descriptor.backends {
            wgpu::Backends::GL => wgpu::Backends::PRIMARY,
            wanted => wanted & wgpu::Backends::PRIMARY,
        };
        let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let found = futures_lite::future::block_on(wgpu::Instance::new(descriptor).request_adapter(&options));
        let adapter = found.map_err(|error| Error::NoDevice(error.to_string()))?;

        let mut descriptor = wgpu::DeviceDescriptor { label: Some("OpenCL"), ..Default::default() };
        if capabilities == Capabilities::Adapter {
            descriptor.required_features = adapter.features() & Device::FEATURES;
            descriptor.required_limits = adapter.limits();
        }
        let info = Info::new(adapter.get_info(), descriptor.required_features, descriptor.required_limits.clone());
        Self::new(Source::Own(Box::new(crate::own_device::OwnDevice::new(adapter, descriptor))), info)
    }

    fn new(source: Source, info: Info) -> Result<Self> {
        if info.limits.max_compute_workgroups_per_dimension == 0 {
            return Err(Error::NoDevice(format!("{} has no compute shaders", info.adapter.name)));
        }
        Ok(Self { source, info, probed: OnceLock::new() })
    }

    /// What its devices can do. Only an open device knows how it rounds, and whether it limits loops.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// A new device. Those of one adapter work on one wgpu device, which stays open until it is lost or the adapter is
    /// dropped.
    ///
    /// Outside a browser the first one waits for a few small shaders, which find out how the adapter rounds and loops.
    pub fn open(&self) -> Result<Device> {
        let (device, queue) = match &self.source {
            #[cfg(not(target_family = "wasm"))]
            Source::Own(own) => own.get()?,
            Source::Shared(device, queue) => (device.clone(), queue.clone()),
        };
        #[cfg(not(target_family = "wasm"))]
        if self.probed.get().is_none() {
            let features = crate::queue::probe::features(Gpu::new(self.info.clone(), device.clone(), queue.clone())?)?;
            self.probed.get_or_init(|| features);
        }
        let features = self.probed.get().copied().unwrap_or(self.info.features);
        Ok(Device::on(Gpu::new(Info { features, ..self.info.clone() }, device, queue)?))
    }
}
