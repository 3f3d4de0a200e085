//! Ranking devices.

use std::cmp::Reverse;

use super::info::{Device, DeviceType};
use crate::driver::sys::error::{Result, fail};

/// One thing to look for in a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preference {
    /// This very device, such as the one that the renderer uses.
    Device(Device),
    /// This sort of processor.
    Type(DeviceType),
    /// Memory of its own, which tells a graphics card from an integrated GPU.
    DedicatedMemory,
    /// More compute units.
    ComputeUnits,
    /// `double`.
    Doubles,
    /// Images.
    Images,
    /// Out-of-order queues.
    OutOfOrderQueues,
    /// A driver that does not translate to Vulkan or DirectX, as clvk and OpenCLOn12 do.
    NativeDriver,
}

impl Preference {
    /// The best GPU, else an accelerator, else a CPU.
    pub const FASTEST: &[Self] = &[
        Self::Type(DeviceType::Gpu),
        Self::Type(DeviceType::Accelerator),
        Self::NativeDriver,
        Self::DedicatedMemory,
        Self::ComputeUnits,
    ];

    fn score(&self, device: &Device) -> u32 {
        match self {
            Self::Device(wanted) => (device == wanted).into(),
            Self::Type(wanted) => (device.device_type() == *wanted).into(),
            Self::DedicatedMemory => (!device.has_unified_memory()).into(),
            Self::ComputeUnits => device.limits().compute_units,
            Self::Doubles => device.has_doubles().into(),
            Self::Images => device.has_images().into(),
            Self::OutOfOrderQueues => device.has_out_of_order_queues().into(),
            Self::NativeDriver => (!device.is_layered()).into(),
        }
    }
}

/// Sorts devices, best first. Each preference only breaks the ties of those before it.
pub fn rank(devices: &[Device], preferences: &[Preference]) -> Vec<Device> {
    let mut ranked = devices.to_vec();
    ranked.sort_by_cached_key(|device| Reverse(preferences.iter().map(|p| p.score(device)).collect::<Vec<_>>()));
    ranked
}

/// Chooses between the drivers' best device and the built-in one.
pub(crate) fn driver_or_builtin(
    driver: Result<Device>,
    is_on_the_right_gpu: impl FnOnce(&Device) -> bool,
    builtin: impl FnOnce() -> Result<Device>,
) -> Result<Device> {
    // A game that links the `ocl` crate needs a driver, wherever that runs.
    if cfg!(feature = "ocl") && driver.is_ok() {
        return driver;
    }
    faster_of(driver, is_on_the_right_gpu, builtin)
}

/// A driver's own device comes first if it `is_on_the_right_gpu`, then the built-in device on a GPU, then any driver,
/// and last the built-in device in software.
pub(super) fn faster_of(
    driver: Result<Device>,
    is_on_the_right_gpu: impl FnOnce(&Device) -> bool,
    builtin: impl FnOnce() -> Result<Device>,
) -> Result<Device> {
    if driver.as_ref().is_ok_and(|device| !device.is_layered() && is_on_the_right_gpu(device)) {
        return driver;
    }
    match (driver, builtin()) {
        (_, Ok(builtin)) if builtin.device_type() == DeviceType::Gpu => Ok(builtin),
        (Ok(device), _) | (_, Ok(device)) => Ok(device),
        (Err(driver), Err(builtin)) => {
            Err(fail!(Unavailable, "{driver}. There is no built-in device either: {builtin}"))
        }
    }
}

#[cfg(feature = "render")]
impl super::identity::Identity {
    /// The GPU among `devices` that is most like this device of a graphics API. A layered driver comes last, even
    /// though it knows its adapter best.
    pub(crate) fn find_in<'a>(&self, devices: &'a [Device]) -> Option<&'a Device> {
        let gpus = devices.iter().filter(|device| device.device_type() == DeviceType::Gpu);
        let candidates = gpus.filter_map(|device| Some((device, self.closeness(device.identity())?)));
        let rank = |(device, closeness): &(&Device, _)| {
            Reverse((!device.is_layered(), *closeness, !device.has_unified_memory()))
        };
        candidates.min_by_key(rank).map(|(device, _)| device)
    }
}
