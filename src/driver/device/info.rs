//! Devices and what they can do.

use std::{ffi::c_void, fmt, sync::Arc};

use super::{
    identity::Identity,
    partition::Partition,
    platform::{Platform, Provider},
    version::Version,
};
use crate::driver::sys::{
    api::Raw,
    call::{Info, constants, query},
    cl,
    error::{Result, fail, or_null},
    native::Native,
};

constants! {
    /// What sort of processor a device is.
    DeviceType: u64 {
        Gpu = CL_DEVICE_TYPE_GPU,
        Cpu = CL_DEVICE_TYPE_CPU,
        Accelerator = CL_DEVICE_TYPE_ACCELERATOR,
        Custom = CL_DEVICE_TYPE_CUSTOM,
    }
}

/// The most that a device can do. Sizes of memory are in bytes, and of images in pixels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Cores or multiprocessors. wgpu does not tell a GPU's, so the built-in device has a typical number.
    pub compute_units: u32,
    /// The highest clock rate in MHz, or 0 if that is not known.
    pub clock_mhz: u32,
    /// Work-items in one group.
    pub group_size: usize,
    /// Work-items along each axis of a group.
    pub group_extent: [usize; 3],
    /// Device memory, or `u64::MAX` if that is not known.
    pub global_memory: u64,
    /// Local memory for one group.
    pub local_memory: u64,
    /// One `constant` buffer.
    pub constant_buffer: u64,
    /// One buffer or image.
    pub allocation: u64,
    /// What the offset of a sub-buffer has to be a multiple of.
    pub alignment: usize,
    /// The bits of a pointer, and of `size_t`.
    pub(crate) address_bits: u32,
    /// Width and height of a 2D image.
    pub image_2d: [usize; 2],
    /// Width, height and depth of a 3D image.
    pub image_3d: [usize; 3],
    /// Layers of an image array.
    pub image_layers: usize,
    /// Width of an image made from a buffer.
    pub image_buffer: usize,
}

/// A processor that runs kernels.
#[derive(Clone)]
pub struct Device(Arc<Properties>);

struct Properties {
    /// Null for the built-in device.
    raw: Raw,
    platform: Platform,
    origin: Option<Origin>,
    /// Stands for the renderer whose wgpu device it is on.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "there is no renderer"))]
    renderer: Option<RendererId>,
    name: String,
    vendor: String,
    vendor_id: u32,
    profile: String,
    device_type: DeviceType,
    version: Version,
    c_version: Version,
    driver_version: Version,
    extensions: Vec<String>,
    limits: Limits,
    identity: Identity,
    usable: bool,
    images: bool,
    unified_memory: bool,
    little_endian: bool,
    out_of_order: bool,
}

/// Tells renderers apart by its address. wgpu takes devices of two instances for equal.
pub(crate) type RendererId = Arc<dyn Send + Sync>;

/// What a sub-device came from. Root devices have none, so they are never released.
pub(crate) struct Origin {
    pub _native: Native,
    pub parent: Device,
    pub partition: Partition,
}

impl Device {
    pub(in crate::driver) fn check_usable(&self) -> Result<()> {
        if !self.version().at_least(1, 2) {
            Err(fail!(Unavailable, "{} has {}, which is older than 1.2", self.name(), self.version()))
        } else if !self.0.usable {
            Err(fail!(Unavailable, "{} is switched off or has no compiler", self.name()))
        } else {
            Ok(())
        }
    }

    pub(in crate::driver) fn describe(raw: Raw, platform: Platform, origin: Option<Origin>) -> Result<Self> {
        let api = platform.api()?;
        // SAFETY: root devices are never released, and `origin` owns a sub-device.
        let ask = |name| unsafe { query!(in api, clGetDeviceInfo(raw.get(), name)) };
        // Old devices do not know the newer questions, and still have to be listed.
        let info = |name| match ask(name) {
            Err(error) if error.code() == Some(cl::CL_INVALID_VALUE) => Ok(Info::default()),
            answer => answer,
        };
        let text = |name| info(name).map(|info| info.text());
        let number = |name| info(name).map(|info| info.get::<u32>());
        let bytes = |name| info(name).map(|info| info.get::<u64>());
        let size = |name| info(name).map(|info| info.get::<usize>());

        let extensions: Vec<_> = text(cl::CL_DEVICE_EXTENSIONS)?.split_whitespace().map(String::from).collect();
        let (name, vendor_id) = (text(cl::CL_DEVICE_NAME)?, number(cl::CL_DEVICE_VENDOR_ID)?);
        let type_bits = bytes(cl::CL_DEVICE_TYPE)?;
        let device_type = DeviceType::ALL.iter().copied().find(|known| type_bits & known.raw() != 0);
        Ok(Self(Arc::new(Properties {
            raw,
            platform,
            identity: Identity::named(name.clone(), vendor_id).with_extensions(&extensions, ask),
            name,
            vendor: text(cl::CL_DEVICE_VENDOR)?,
            vendor_id,
            profile: text(cl::CL_DEVICE_PROFILE)?,
            device_type: device_type.unwrap_or(DeviceType::Custom),
            version: Version::parse(&text(cl::CL_DEVICE_VERSION)?),
            c_version: Version::parse(&text(cl::CL_DEVICE_OPENCL_C_VERSION)?),
            driver_version: Version::parse(&text(cl::CL_DRIVER_VERSION)?),
            extensions,
            limits: Limits {
                compute_units: number(cl::CL_DEVICE_MAX_COMPUTE_UNITS)?,
                clock_mhz: number(cl::CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
                group_size: size(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
                group_extent: info(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES)?.get(),
                global_memory: bytes(cl::CL_DEVICE_GLOBAL_MEM_SIZE)?,
                local_memory: bytes(cl::CL_DEVICE_LOCAL_MEM_SIZE)?,
                constant_buffer: bytes(cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
                allocation: bytes(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
                alignment: (number(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8).max(1),
                address_bits: number(cl::CL_DEVICE_ADDRESS_BITS)?,
                image_2d: [size(cl::CL_DEVICE_IMAGE2D_MAX_WIDTH)?, size(cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT)?],
                image_3d: [
                    size(cl::CL_DEVICE_IMAGE3D_MAX_WIDTH)?,
                    size(cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT)?,
                    size(cl::CL_DEVICE_IMAGE3D_MAX_DEPTH)?,
                ],
                image_layers: size(cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE)?,
                image_buffer: size(cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)?,
            },
            usable: number(cl::CL_DEVICE_AVAILABLE)? != 0 && number(cl::CL_DEVICE_COMPILER_AVAILABLE)? != 0,
            images: number(cl::CL_DEVICE_IMAGE_SUPPORT)? != 0,
            unified_memory: number(cl::CL_DEVICE_HOST_UNIFIED_MEMORY)? != 0,
            little_endian: number(cl::CL_DEVICE_ENDIAN_LITTLE)? != 0,
            out_of_order: bytes(cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)? & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
                != 0,
            origin,
            renderer: None,
        })))
    }

    /// The one device of the built-in platform. `info` is that of its adapter.
    #[cfg(feature = "builtin")]
    pub(super) fn describe_builtin(
        platform: Platform,
        info: &bevy_opencl_device::Info,
        renderer: Option<RendererId>,
    ) -> Self {
        let adapter = &info.adapter;
        let is_software = adapter.device_type == wgpu::DeviceType::Cpu;
        // A browser does not name its GPU.
        let gpu = if adapter.name.is_empty() { "WebGPU" } else { &adapter.name };
        Self(Arc::new(Properties {
            raw: Raw(std::ptr::null_mut()),
            origin: None,
            renderer,
            name: format!("Built-in device on {gpu}"),
            vendor: adapter.driver.clone(),
            vendor_id: adapter.vendor,
            profile: platform.profile().to_owned(),
            device_type: if is_software { DeviceType::Cpu } else { DeviceType::Gpu },
            version: Version::parse(&format!("OpenCL 1.2 {}", adapter.backend)),
            c_version: Version::parse("OpenCL C 1.2"),
            driver_version: Version::parse(&adapter.driver_info),
            extensions: platform.extensions().to_vec(),
            limits: super::builtin::limits(info),
            identity: Identity::named(adapter.name.clone(), adapter.vendor),
            usable: true,
            images: true,
            unified_memory: false,
            little_endian: true,
            out_of_order: false,
            platform,
        }))
    }

    pub(in crate::driver) fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    /// The driver that it belongs to.
    pub fn platform(&self) -> &Platform {
        &self.0.platform
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Who made it.
    pub fn vendor(&self) -> &str {
        &self.0.vendor
    }

    /// The maker's PCI or Khronos number.
    pub fn vendor_id(&self) -> u32 {
        self.0.vendor_id
    }

    /// Whether it is the [built-in device](crate::guide::builtin_device), which runs on wgpu and has no OpenCL driver.
    pub fn is_builtin(&self) -> bool {
        !matches!(self.platform().1, Provider::Library(_))
    }

    /// Whether it runs on NVIDIA's own driver, which several of the crate's choices turn on.
    pub(crate) fn is_nvidia(&self) -> bool {
        self.platform().vendor().starts_with("NVIDIA")
    }

    /// Whether it runs on Apple's driver.
    pub(in crate::driver) fn is_apple(&self) -> bool {
        self.platform().name() == "Apple"
    }

    /// Whether it runs on Oclgrind, which runs kernels on the thread that flushes or waits, and aborts on two at once.
    pub(in crate::driver) fn is_oclgrind(&self) -> bool {
        self.platform().name() == "Oclgrind"
    }

    /// Whether it runs on PoCL, which compiles a kernel again for each group size.
    pub(crate) fn is_pocl(&self) -> bool {
        self.platform().name() == "Portable Computing Language"
    }

    /// Whether its driver translates to Vulkan or DirectX, as clvk, OpenCLOn12 and rusticl on Zink do.
    pub(crate) fn is_layered(&self) -> bool {
        matches!(self.platform().name(), "OpenCLOn12" | "clvk") || self.name().starts_with("zink")
    }

    /// `FULL_PROFILE` or `EMBEDDED_PROFILE`.
    pub fn profile(&self) -> &str {
        &self.0.profile
    }

    /// What sort of processor it is.
    pub fn device_type(&self) -> DeviceType {
        self.0.device_type
    }

    /// Its OpenCL version.
    pub fn version(&self) -> &Version {
        &self.0.version
    }

    /// The version of OpenCL C that it compiles.
    pub fn c_version(&self) -> &Version {
        &self.0.c_version
    }

    /// The driver's own version.
    pub fn driver_version(&self) -> &Version {
        &self.0.driver_version
    }

    /// Its extensions.
    pub fn extensions(&self) -> &[String] {
        &self.0.extensions
    }

    /// Whether it lists an extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.0.extensions.iter().any(|extension| extension == name)
    }

    /// The most that it can do.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// The identifier that Vulkan and GL also know it by, where the driver gives one.
    pub fn uuid(&self) -> Option<[u8; 16]> {
        self.0.identity.uuid
    }

    #[cfg(feature = "render")]
    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    #[cfg(feature = "render")]
    pub(crate) fn renderer(&self) -> Option<&RendererId> {
        self.0.renderer.as_ref()
    }

    /// Whether kernels can compute with `double`.
    pub fn has_doubles(&self) -> bool {
        self.has_extension("cl_khr_fp64")
    }

    /// Whether kernels can compute with `half`.
    pub fn has_halves(&self) -> bool {
        self.has_extension("cl_khr_fp16")
    }

    /// Whether it has images and samplers.
    pub fn has_images(&self) -> bool {
        self.0.images
    }

    /// Whether it works in the host's memory.
    pub fn has_unified_memory(&self) -> bool {
        self.0.unified_memory
    }

    /// Whether its queues can run commands out of order.
    pub fn has_out_of_order_queues(&self) -> bool {
        self.0.out_of_order
    }

    /// Whether it stores the low byte first.
    pub fn is_little_endian(&self) -> bool {
        self.0.little_endian
    }

    /// The `cl_device_id`, for other OpenCL bindings. It is null for the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        or_null(self.platform().api().map(|_| self.0.raw.get()))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.0.raw == other.0.raw && (!self.is_builtin() || self.name() == other.name())
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
