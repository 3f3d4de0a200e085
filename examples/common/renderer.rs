//! Bevy's plugins, set up to run with no window, or on GL. The tests and benchmarks use this too.

#[cfg(target_os = "linux")]
#[path = "glx.rs"]
mod glx;

use std::sync::Arc;

use bevy::{
    app::{PluginGroupBuilder, ScheduleRunnerPlugin},
    prelude::*,
    render::{
        RenderPlugin,
        render_resource::{TextureFormat, TextureUsages},
        renderer::{RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue, WgpuWrapper},
        settings::{Backends, RenderCreation, WgpuSettings},
    },
    tasks::block_on,
    window::ExitCondition,
    winit::{DisplayHandleWrapper, WinitPlugin},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    /// What `WGPU_BACKEND` names, or else wgpu's choice.
    Default,
    Gl,
    /// GL on a GLX context, with no window. NVIDIA's OpenCL shares with that, but not with wgpu's EGL.
    #[cfg(target_os = "linux")]
    Glx,
}

impl Backend {
    pub fn from_env() -> Self {
        if Backends::from_env() == Some(Backends::GL) { Self::Gl } else { Self::Default }
    }

    pub fn open(self, display: Option<&DisplayHandleWrapper>) -> RenderCreation {
        let mut gl = wgpu::InstanceDescriptor {
            backends: Backends::GL,
            // That validation is a shader, which does not compile on NVIDIA's GL 3.3.
            flags: wgpu::InstanceFlags::default() - wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        match self {
            Self::Default => WgpuSettings::default().into(),
            Self::Gl => {
                // Bevy passes no display, without which GL opens no window on Linux.
                gl.display = display.map(|display| Box::new(display.0.clone()) as _);
                let instance = wgpu::Instance::new(gl);
                let adapter = block_on(instance.request_adapter(&default())).expect("no GL driver was found");
                with_device(instance, adapter)
            }
            #[cfg(target_os = "linux")]
            Self::Glx => {
                let functions = glx::make_current();
                let find = |name: &str| functions(&std::ffi::CString::new(name).unwrap());
                let instance = wgpu::Instance::new(gl);
                // SAFETY: the context stays current on this thread, the only one that runs systems.
                let adapter = unsafe {
                    let adopted = wgpu::hal::gles::Adapter::new_external(find, default());
                    instance.create_adapter_from_hal(adopted.expect("wgpu does not accept the GLX context"))
                };
                with_device(instance, adapter)
            }
        }
    }
}

/// `DefaultPlugins`, with `window` or with none.
pub fn plugins(backend: Backend, window: Option<Window>) -> PluginGroupBuilder {
    let mut plugins = DefaultPlugins.build().disable::<RenderPlugin>().add_after::<RenderPlugin>(Renderer(backend));
    let exit_condition = if window.is_some() { ExitCondition::OnAllClosed } else { ExitCondition::DontExit };
    if window.is_none() {
        plugins = plugins.disable::<WinitPlugin>().add(ScheduleRunnerPlugin::default());
    }
    #[cfg(target_os = "linux")]
    if backend == Backend::Glx {
        // An adopted context stays current on this thread, so every system has to run here.
        let mut pools = TaskPoolPlugin::default();
        let compute = &mut pools.task_pool_options.compute;
        (compute.min_threads, compute.max_threads) = (0, 0);
        plugins = plugins.set(pools).disable::<bevy::render::pipelined_rendering::PipelinedRenderingPlugin>();
    }
    if cfg!(target_family = "wasm") {
        // Each `.meta` file that the server lacks would be an error in the console.
        plugins = plugins.set(AssetPlugin { meta_check: bevy::asset::AssetMetaCheck::Never, ..default() });
    }
    plugins.set(WindowPlugin { primary_window: window, exit_condition, ..default() })
}

/// An image that cameras can draw to, and that can be read back.
pub fn canvas(size: UVec2, format: TextureFormat) -> Image {
    let mut image = Image::new_target_texture(size.x, size.y, format, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    image
}

/// Runs each schedule's systems on one thread. In a light frame, waking others costs more than they save.
pub fn run_systems_in_turn(app: &mut App) {
    for sub_app in app.sub_apps_mut().iter_mut() {
        for (_, schedule) in sub_app.world_mut().resource_mut::<Schedules>().iter_mut() {
            schedule.set_executor(bevy::ecs::schedule::SingleThreadedExecutor::new());
        }
    }
}

struct Renderer(Backend);

impl Plugin for Renderer {
    fn build(&self, app: &mut App) {
        let display = app.world().get_resource::<DisplayHandleWrapper>();
        let synchronous_pipeline_compilation = display.is_none();
        let render_creation = self.0.open(display);
        #[cfg(target_os = "linux")]
        if self.0 == Backend::Glx {
            // Those never finish where there are no worker threads.
            app.insert_resource(bevy::transform::systems::StaticTransformOptimizations::Disabled);
        }
        app.add_plugins(RenderPlugin { render_creation, synchronous_pipeline_compilation, ..default() });
    }
}

/// Whether this is GL 3.3 with the extension for compute shaders, which is what NVIDIA gives wgpu. wgpu 29 then takes
/// it that its shaders name their bindings, which they cannot in that version.
pub fn misbinds(adapter: &wgpu::Adapter) -> bool {
    let (info, abilities) = (adapter.get_info(), adapter.get_downlevel_capabilities().flags);
    info.backend == wgpu::Backend::Gl
        && info.driver_info.starts_with("3.")
        && abilities.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
}

fn with_device(instance: wgpu::Instance, adapter: wgpu::Adapter) -> RenderCreation {
    // With no more than four storage textures Bevy leaves out SSAO, whose shader GL cannot compile.
    let mut required_limits = wgpu::Limits { max_storage_textures_per_shader_stage: 4, ..adapter.limits() };
    if misbinds(&adapter) {
        warn!("wgpu draws wrongly with this GL driver; use Vulkan and BEVY_OPENCL_SHARING=gl, or --headless --glx");
    }
    // wgpu cannot write compute shaders for GL 3.3, whatever extensions that lists.
    if adapter.get_info().driver_info.starts_with("3.") {
        required_limits = wgpu::Limits::downlevel_webgl2_defaults().using_resolution(adapter.limits());
    }
    let required_features =
        adapter.features() - wgpu::Features::MAPPABLE_PRIMARY_BUFFERS - wgpu::Features::all_experimental_mask();
    let description = wgpu::DeviceDescriptor { required_limits, required_features, ..default() };
    let (device, queue) = block_on(adapter.request_device(&description)).expect("GL gave no device");
    RenderCreation::manual(
        device.into(),
        RenderQueue(Arc::new(WgpuWrapper::new(queue))),
        RenderAdapterInfo(WgpuWrapper::new(adapter.get_info())),
        RenderAdapter(Arc::new(WgpuWrapper::new(adapter))),
        RenderInstance(Arc::new(WgpuWrapper::new(instance))),
    )
}
