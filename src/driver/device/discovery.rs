//! Finding devices, and saying why there is none.

use std::{path::PathBuf, ptr::null_mut, sync::Mutex};

use super::{
    info::Device,
    platform::{DISCOVERY, Platform},
};
use crate::driver::sys::{
    api::{Api, Raw},
    call::{call, list},
    cl,
    error::{Result, fail},
    library::{INSTALL, api, has_library_in_use, load_library, use_library},
    lock,
};

impl Platform {
    /// The platform's devices; none is no error.
    pub fn devices(&self) -> Result<Vec<Device>> {
        #[cfg(feature = "builtin")]
        if let super::platform::Provider::BuiltIn(adapter) = &self.1 {
            return Ok(vec![Device::describe_builtin(self.clone(), adapter.info(), None)]);
        }
        let api = self.api()?;
        let _discovery = lock(&DISCOVERY);
        // SAFETY: platforms are never released, and `list` passes room for as many handles as it names.
        let ids = list(null_mut(), |room, ids, count| unsafe {
            call!(in api, clGetDeviceIDs(self.as_raw(), cl::CL_DEVICE_TYPE_ALL, room, ids, count))
        });
        match ids {
            Err(error) if error.code() == Some(cl::CL_DEVICE_NOT_FOUND) => Ok(Vec::new()),
            ids => ids?.into_iter().map(|id| Device::describe(Raw(id), self.clone(), None)).collect(),
        }
    }
}

impl Device {
    /// Every driver's device that this crate can use: available, with a compiler, and OpenCL 1.2 or later.
    /// If there is none, the error says why and what to do.
    pub fn all() -> Result<Vec<Self>> {
        usable_devices(api()?, false).map_err(|error| {
            if has_library_in_use() {
                fail!(Unavailable, "{error}; the driver has lost its device, and may need the game to be restarted")
            } else {
                fail!(Unavailable, "{error}; {INSTALL}")
            }
        })
    }

    /// The [built-in device](crate::guide::builtin_device), on the fastest GPU that wgpu finds. An `App` that is
    /// given it uses its renderer's GPU.
    pub fn builtin() -> Result<Self> {
        cfg_select! {
            feature = "builtin" => Self::find_builtin(),
            _ => Err(fail!(Unavailable, "the feature `builtin` of bevy_opencl is off")),
        }
    }

    /// Makes the process use the first of `libraries` that has a usable device, if the system has none. A
    /// relative path starts at the executable's folder.
    pub(crate) fn fall_back_on(libraries: &[PathBuf]) -> Result<()> {
        // A second `App` waits here, and then finds the library in use.
        static CHOOSING: Mutex<()> = Mutex::new(());
        let _choosing = lock(&CHOOSING);
        if libraries.is_empty() || has_library_in_use() {
            return Ok(());
        }
        let Err(mut error) = Self::all() else { return Ok(()) };
        let folder = std::env::current_exe().ok().and_then(|game| Some(game.parent()?.to_owned())).unwrap_or_default();
        for path in libraries.iter().map(|path| folder.join(path)) {
            let discovery = lock(&DISCOVERY);
            let library = load_library(path.as_os_str());
            drop(discovery);
            match library.and_then(|api| usable_devices(api, true).map(|_| api)) {
                Ok(api) => {
                    tracing::info!("OpenCL comes from {}, because the system has no usable device", path.display());
                    return use_library(api);
                }
                Err(refusal) => error = fail!(Unavailable, "{error}. The game's own {}: {refusal}", path.display()),
            }
        }
        Err(error)
    }

    /// The first usable device whose name, or whose platform's, contains `part` in either case. The built-in device
    /// comes last, and `built-in` names it.
    pub fn named(part: &str) -> Result<Self> {
        Self::named_among(part, Self::all, Self::builtin)
    }

    fn named_among(
        part: &str,
        drivers: impl FnOnce() -> Result<Vec<Self>>,
        builtin: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        if part.eq_ignore_ascii_case("built-in") {
            return builtin();
        }
        let contains = |name: &str| name.to_lowercase().contains(&part.to_lowercase());
        let find = |devices: &[Self]| {
            let by_name = devices.iter().find(|device| contains(device.name()));
            by_name.or_else(|| devices.iter().find(|device| contains(device.platform().name()))).cloned()
        };
        let drivers = drivers();
        let mut devices = drivers.clone().unwrap_or_default();
        if let Some(found) = find(&devices) {
            return Ok(found);
        }
        devices.extend(builtin());
        find(&devices).ok_or_else(|| {
            let names: Vec<_> = devices.iter().map(Self::name).collect();
            let why = drivers.err().map(|error| format!(": {error}")).unwrap_or_default();
            fail!(Unavailable, "no OpenCL device has `{part}` in its name; the devices are {names:?}{why}")
        })
    }

    /// The device that `BEVY_OPENCL_DEVICE` names, if it is set.
    pub(crate) fn from_env(
        drivers: impl FnOnce() -> Result<Vec<Self>>,
        builtin: impl FnOnce() -> Result<Self>,
    ) -> Result<Option<Self>> {
        let part = std::env::var("BEVY_OPENCL_DEVICE").ok().filter(|part| !part.is_empty());
        part.map(|part| Self::named_among(&part, drivers, builtin).map_err(|error| error.about("BEVY_OPENCL_DEVICE")))
            .transpose()
    }
}

/// At least one usable device of a library, or else what is wrong with each platform and device. The
/// compiler of a library that `is_shipped` with the game may lack its parts, so it is tried, and clvk's always is.
fn usable_devices(api: &'static Api, is_shipped: bool) -> Result<Vec<Device>> {
    let platforms = Platform::each(api)?;
    if platforms.is_empty() {
        return Err(fail!(Unavailable, "no OpenCL platform is installed"));
    }
    let (mut usable, mut reasons) = (Vec::new(), Vec::new());
    for platform in platforms {
        match platform.and_then(|platform| Ok((platform.devices()?, platform))) {
            Err(error) => reasons.push(error.to_string()),
            Ok((devices, platform)) if devices.is_empty() => reasons.push(why_empty(&platform)),
            Ok((devices, platform)) => {
                let is_doubtful = is_shipped || platform.name() == "clvk";
                for device in devices {
                    match device
                        .check_usable()
                        .and_then(|()| if is_doubtful { device.check_compiler() } else { Ok(()) })
                    {
                        Ok(()) => usable.push(device),
                        Err(error) => reasons.push(error.to_string()),
                    }
                }
            }
        }
    }
    if usable.is_empty() {
        return Err(fail!(Unavailable, "no usable OpenCL device ({})", reasons.join("; ")));
    }
    Ok(usable)
}

fn why_empty(platform: &Platform) -> String {
    match platform.name() {
        "rusticl" => "rusticl has no device until the variable RUSTICL_ENABLE names Mesa's driver, such as `radeonsi` \
                      or `iris`"
            .to_owned(),
        name => format!("{name} has no device"),
    }
}
