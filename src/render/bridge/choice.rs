//! The choice of a route, and of the context that it needs.

use std::sync::Arc;

use bevy::{prelude::*, render::renderer::RenderAdapter};

use super::{
    renderer::Renderer,
    routes::{self, ClRoute, Route},
    sharing::ClSharing,
    trial,
};
use crate::{
    driver::{ClError, Context, Device, IS_BROWSER, Queue, QueueOptions, Result},
    schedule::{ClContext, RendererSubmits},
};

/// The plugin's setting, unless `BEVY_OPENCL_SHARING` overrides it.
#[derive(Resource)]
pub(super) struct Preferred(Option<ClRoute>);

impl Preferred {
    pub fn new(setting: Option<ClRoute>) -> Self {
        if IS_BROWSER {
            // The others have to wait for the device.
            return Self(Some(ClRoute::Direct));
        }
        let name = std::env::var("BEVY_OPENCL_SHARING").ok().filter(|name| !name.is_empty());
        let ignore = |error: &ClError| tracing::warn!("BEVY_OPENCL_SHARING is ignored: {error}");
        Self(name.and_then(|name| name.parse().inspect_err(ignore).ok()).or(setting))
    }

    /// The routes to try before `copy`, in order.
    fn candidates(&self, renderer: &Renderer, device: &Device) -> Vec<ClRoute> {
        let is_next = |route: &ClRoute| Some(*route) != self.0 && routes::suits(*route, renderer, device);
        let better = self.0.into_iter().chain(ClRoute::ALL.into_iter().filter(is_next));
        better.take_while(|route| *route != ClRoute::Copy).collect()
    }
}

/// Why the context does not share with GL.
#[derive(Resource)]
struct GlRefusal(ClError);

/// The route, once a real hand-over has shown that it works.
fn open_and_try(name: ClRoute, queue: &Queue, renderer: &Renderer) -> Result<Arc<dyn Route>> {
    let route = routes::open(name, renderer, queue.context())?;
    if !IS_BROWSER {
        trial::run(&*route, queue, renderer)?;
    }
    Ok(route)
}

/// A context on `devices`. OpenCL shares with GL only from a context's start, so this settles whether the `gl`
/// route will be needed.
pub(crate) fn open_context(world: &mut World, devices: &[Device], options: QueueOptions) -> Result<Context> {
    world.remove_resource::<GlRefusal>();
    let plain = || Context::with_options(devices, options);
    let (Some(renderer), Some(preferred), Some(device)) =
        (Renderer::of(world), world.get_resource::<Preferred>(), devices.first())
    else {
        return plain();
    };
    if device.is_builtin() {
        return plain();
    }
    // On Bevy's GL back end, the game may share objects of its own whatever the route.
    if renderer.backend() != wgpu::Backend::Gl {
        let candidates = preferred.candidates(&renderer, device);
        let Some(place) = candidates.iter().position(|route| *route == ClRoute::Gl) else { return plain() };
        if place > 0 {
            let context = plain()?;
            if candidates[..place].iter().any(|route| open_and_try(*route, &context.queue(), &renderer).is_ok()) {
                return Ok(context);
            }
        }
    }
    routes::gl_context(&renderer, devices, options).or_else(|refusal| {
        world.insert_resource(GlRefusal(refusal));
        plain()
    })
}

/// Links the world's context to its renderer, if it has both and they are not linked yet.
pub(crate) fn connect(world: &mut World) {
    let (Some(context), Some(renderer), Some(preferred)) =
        (world.get_resource::<ClContext>(), Renderer::of(world), world.get_resource::<Preferred>())
    else {
        world.remove_resource::<ClSharing>();
        world.remove_resource::<RendererSubmits>();
        return;
    };
    let is_current = |old: &ClSharing| old.queue.context().id() == context.id() && old.renderer == renderer;
    if world.get_resource().is_some_and(is_current) {
        return;
    }
    let candidates = preferred.candidates(&renderer, context.device());
    let route = candidates.into_iter().find_map(|name| {
        let tried = match (name, world.get_resource()) {
            (ClRoute::Gl, Some(GlRefusal(refusal))) => Err(refusal.clone()),
            _ => open_and_try(name, &context.main, &renderer),
        };
        tried.inspect_err(|error| tracing::warn!("the `{name}` route to the renderer is not used: {error}")).ok()
    });
    let abilities = world.get_resource::<RenderAdapter>().map(|adapter| adapter.get_downlevel_capabilities().flags);
    let sharing =
        ClSharing::new(context.main.clone(), renderer, abilities.unwrap_or(wgpu::DownlevelFlags::empty()), route);
    tracing::info!("OpenCL reaches the renderer by the `{}` route", sharing.route());
    if sharing.renderer.hosts(sharing.queue.device()) {
        world.init_resource::<RendererSubmits>();
    } else {
        world.remove_resource::<RendererSubmits>();
    }
    world.insert_resource(sharing);
}

/// Whether a context on `device` was made on a wgpu device, or with a GL context, that Bevy has replaced.
pub(crate) fn needs_new_context(world: &World, device: &Device) -> bool {
    let Some(renderer) = Renderer::of(world) else { return false };
    if device.renderer().is_some() {
        return !renderer.hosts(device);
    }
    world.get_resource::<ClSharing>().is_some_and(|old| {
        old.renderer != renderer && old.queue.context().shares_with_gl() && old.renderer.backend() == wgpu::Backend::Gl
    })
}

/// The built-in device on the renderer's own wgpu device, or if that cannot compute, on another.
#[cfg_attr(not(feature = "builtin"), expect(unused_variables, reason = "there is no such device"))]
pub(crate) fn builtin_device(world: &World) -> Result<Device> {
    // GL lacks too much of WebGPU.
    #[cfg(feature = "builtin")]
    if let Some(Renderer { device, queue }) = Renderer::of(world).filter(|it| it.backend() != wgpu::Backend::Gl)
        && let Ok(builtin) = Device::builtin_on(device, wgpu::Queue::clone(&queue), queue.0.clone())
    {
        return Ok(builtin);
    }
    Device::builtin()
}

/// The one of `devices` that the renderer runs on, if that can be told.
pub(crate) fn renderer_device<'a>(world: &World, devices: &'a [Device]) -> Option<&'a Device> {
    routes::identity(&Renderer::of(world)?).find_in(devices)
}
