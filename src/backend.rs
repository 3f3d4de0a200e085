//! The choice between OpenCL's drivers and the built-in device.

use std::{path::PathBuf, sync::Arc};

use bevy::prelude::*;

use crate::driver::{Device, DeviceType, Preference, Result, driver_or_builtin, rank};
#[cfg(feature = "render")]
use crate::render::bridge;

/// What runs a game's kernels. See [`OpenClPlugin::with_backend`](crate::OpenClPlugin::with_backend).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClBackend {
    /// The first that there is of: a driver for the renderer's GPU, the built-in device on a GPU, any other driver,
    /// and the built-in device in software. With no renderer, a driver for any GPU comes first, and with the feature
    /// `ocl` any driver does.
    #[default]
    Auto,
    /// Only an OpenCL driver. A game needs this if it uses raw handles, `ocl`, GL objects or a vendor's extensions.
    Driver,
    /// Only the [built-in device](crate::guide::builtin_device), on the renderer's own GPU.
    BuiltIn,
}

pub(crate) type Chooser = dyn Fn(&[Device], Option<&Device>) -> Vec<Device> + Send + Sync;

/// The plugin's settings for its devices.
#[derive(Clone, Default)]
pub(crate) struct DeviceChoice {
    pub backend: ClBackend,
    pub chooser: Option<Arc<Chooser>>,
    pub fallback_libraries: Vec<PathBuf>,
}

impl DeviceChoice {
    /// The devices for a new context: those that are `given`, or named by the environment, or else the best.
    pub fn devices(&self, world: &World, given: Option<Vec<Device>>) -> Result<Vec<Device>> {
        let libraries = match self.backend {
            ClBackend::BuiltIn => Ok(()),
            ClBackend::Auto | ClBackend::Driver => Device::fall_back_on(&self.fallback_libraries),
        };
        let drivers = || libraries.clone().and_then(|()| Device::all());
        let named = match given {
            Some(given) => Some(given),
            None => Device::from_env(drivers, || builtin_device(world))?.map(|device| vec![device]),
        };
        let devices = match named {
            Some(devices) => devices,
            None if self.backend == ClBackend::BuiltIn => vec![builtin_device(world)?],
            None => self.choose(world, drivers())?,
        };
        // Whichever built-in device the game has named, it gets the renderer's.
        devices.into_iter().map(|device| if device.is_builtin() { builtin_device(world) } else { Ok(device) }).collect()
    }

    fn choose(&self, world: &World, drivers: Result<Vec<Device>>) -> Result<Vec<Device>> {
        let renderers = drivers.as_ref().ok().and_then(|devices| renderer_device(world, devices)).cloned();
        if let (Some(chooser), Ok(devices)) = (&self.chooser, &drivers) {
            return Ok(chooser(devices, renderers.as_ref()));
        }
        let mut preferences = Vec::from_iter(renderers.clone().map(Preference::Device));
        preferences.extend_from_slice(Preference::FASTEST);
        let best = drivers.map(|devices| rank(&devices, &preferences).remove(0));
        if self.backend == ClBackend::Driver {
            return Ok(vec![best?]);
        }
        let is_on_the_right_gpu = |device: &Device| match has_renderer(world) {
            true => Some(device) == renderers.as_ref(),
            false => device.device_type() == DeviceType::Gpu,
        };
        Ok(vec![driver_or_builtin(best, is_on_the_right_gpu, || builtin_device(world))?])
    }
}

cfg_select! {
    feature = "render" => {
        use bridge::{builtin_device, renderer_device};

        fn has_renderer(world: &World) -> bool {
            bridge::Renderer::of(world).is_some()
        }
    }
    _ => {
        fn builtin_device(_: &World) -> Result<Device> {
            Device::builtin()
        }

        fn renderer_device<'a>(_: &World, _: &'a [Device]) -> Option<&'a Device> {
            None
        }

        fn has_renderer(_: &World) -> bool {
            false
        }
    }
}
