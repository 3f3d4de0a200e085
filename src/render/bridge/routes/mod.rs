//! The ways in which bytes pass between OpenCL and the renderer.

mod copy;
#[cfg(feature = "builtin")]
mod direct;
#[cfg(windows)]
mod dx12;
#[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
mod external;
#[cfg(all(feature = "gl", not(any(target_vendor = "apple", target_family = "wasm"))))]
mod gl_backend;
#[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
mod gl_hidden;
#[cfg(not(target_family = "wasm"))]
mod mapped;
#[cfg(target_vendor = "apple")]
mod metal;
mod route;
#[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
mod vulkan;

use std::sync::Arc;

use wgpu::Backend;

pub(super) use copy::HostCopy;
pub use route::ClRoute;
pub(super) use route::{Direction, Route, RouteMemory, Work};

use super::renderer::Renderer;
use crate::driver::{ClError, Context, Device, DeviceType, Identity, Likeness, QueueOptions, Result, fail};

/// What the renderer tells of its device.
pub(super) fn identity(renderer: &Renderer) -> Identity {
    let info = renderer.adapter_info();
    let mut identity = Identity::named(info.name, info.vendor);
    // wgpu finds a DirectX adapter's address by its model, which is wrong where there are two alike.
    if info.backend == Backend::Vulkan {
        identity.set_pci_address(&info.device_pci_bus_id);
    }
    #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
    if let Some(ids) = vulkan::ids(renderer) {
        (identity.uuid, identity.luid) = (Some(ids.device), ids.luid);
    }
    #[cfg(windows)]
    if let Some(luid) = dx12::luid(renderer) {
        identity.luid = Some(luid);
    }
    identity
}

/// Whether a route is meant for this renderer and device. Only a trial shows that it works.
pub(super) fn suits(route: ClRoute, renderer: &Renderer, device: &Device) -> bool {
    let is_gpu = device.device_type() == DeviceType::Gpu;
    let likeness = identity(renderer).likeness(device.identity()).filter(|_| is_gpu);
    match (route, renderer.backend()) {
        (ClRoute::Direct, _) => renderer.hosts(device),
        (ClRoute::Copy, _) => true,
        _ if device.is_builtin() => false,
        (ClRoute::External, Backend::Vulkan | Backend::Dx12) => {
            likeness == Some(Likeness::Same) && !device.import_handle_types().is_empty()
        }
        (ClRoute::Mapped, Backend::Vulkan | Backend::Metal) => device.has_unified_memory(),
        (ClRoute::Gl, Backend::Vulkan) => {
            // At each acquire with no current GL context, Intel's driver for Linux waits a second for a fence.
            let stalls = cfg!(target_os = "linux") && device.platform().name().starts_with("Intel");
            likeness >= Some(Likeness::Name) && device.shares_with_gl() && !stalls
        }
        (ClRoute::Gl, Backend::Gl) => true,
        _ => false,
    }
}

fn unsuitable(renderer: &Renderer, device: &Device) -> ClError {
    let info = renderer.adapter_info();
    if info.backend == Backend::Gl && !device.is_builtin() && !cfg!(feature = "gl") {
        return fail!(Unsupported, "turn on the `gl` feature of bevy_opencl");
    }
    fail!(Unsupported, "it does not join {} to {} on {}", device.name(), info.name, info.backend)
}

pub(super) fn open(route: ClRoute, renderer: &Renderer, context: &Context) -> Result<Arc<dyn Route>> {
    let device = context.device();
    Ok(match (route, renderer.backend()) {
        _ if !suits(route, renderer, device) => return Err(unsuitable(renderer, device)),
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        (ClRoute::External, _) => Arc::new(external::External::new(renderer, context)?),
        #[cfg(feature = "builtin")]
        (ClRoute::Direct, _) => Arc::new(direct::Direct(context.clone())),
        #[cfg(not(target_family = "wasm"))]
        (ClRoute::Mapped, _) => Arc::new(mapped::Mapped::new(renderer, context)?),
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        (ClRoute::Gl, Backend::Vulkan) => Arc::new(gl_hidden::HiddenGl::new(renderer, context)?),
        #[cfg(all(feature = "gl", not(any(target_vendor = "apple", target_family = "wasm"))))]
        (ClRoute::Gl, Backend::Gl) => Arc::new(gl_backend::BackendGl::new(renderer, context)),
        _ => return Err(unsuitable(renderer, device)),
    })
}

/// A context for the `gl` route. `devices` is not empty.
#[cfg_attr(
    any(target_vendor = "apple", target_family = "wasm"),
    expect(unused_variables, reason = "wgpu has no GL or Vulkan there")
)]
pub(super) fn gl_context(renderer: &Renderer, devices: &[Device], options: QueueOptions) -> Result<Context> {
    match renderer.backend() {
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        Backend::Vulkan if suits(ClRoute::Gl, renderer, &devices[0]) => gl_hidden::context(renderer, devices, options),
        #[cfg(all(feature = "gl", not(any(target_vendor = "apple", target_family = "wasm"))))]
        Backend::Gl => gl_backend::context(renderer, devices, options),
        _ => Err(unsuitable(renderer, &devices[0])),
    }
}
