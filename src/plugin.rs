//! The plugin: its settings, the choice of device, and the wiring of the layers.

use std::{path::PathBuf, sync::Arc};

use bevy::{
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    prelude::*,
};

#[cfg(feature = "render")]
use crate::render::{
    bridge::{self, ClRoute},
    capture, particles,
};
use crate::{
    algorithms,
    backend::{ClBackend, DeviceChoice},
    driver::{Context, Device, QueueOptions, Result},
    gameplay,
    program::{self, ClCache},
    schedule::{self, ClContext, ClStatus, KernelTimes, Settings},
};

/// Gives the `App` OpenCL. Add it after `DefaultPlugins`, or after `MinimalPlugins` and
/// `AssetPlugin`. If there is no device at all, [`ClStatus`] says why and the game goes on.
///
/// It chooses as [`ClBackend::Auto`] says. `BEVY_OPENCL_DEVICE`, set to `built-in` or to part of a device's name,
/// overrides that, the back end and any chooser.
#[derive(Clone)]
pub struct OpenClPlugin {
    choice: DeviceChoice,
    settings: Settings,
    include_folders: Vec<PathBuf>,
    tick_schedule: InternedScheduleLabel,
    #[cfg(feature = "render")]
    route: Option<ClRoute>,
}

impl Default for OpenClPlugin {
    fn default() -> Self {
        Self {
            choice: DeviceChoice::default(),
            tick_schedule: FixedPostUpdate.intern(),
            settings: Settings {
                cache: ClCache::default(),
                frames_in_flight: 2,
                pool_budget: 256 << 20,
                guard_bands: false,
                checks: cfg!(debug_assertions),
            },
            include_folders: Vec::new(),
            #[cfg(feature = "render")]
            route: None,
        }
    }
}

impl OpenClPlugin {
    /// Sets whether kernels run on an OpenCL driver, on the built-in device, or on whichever suits the machine.
    pub fn with_backend(mut self, backend: ClBackend) -> Self {
        self.choice.backend = backend;
        self
    }

    /// Replaces the choice of device, where there is a driver. `chooser` gets the drivers' usable devices and the one
    /// that the renderer uses, if known. It returns the context's devices: the frame's work runs on the first, and a
    /// [`ClQueue`](crate::ClQueue) can name the others. See [`rank`](crate::driver::rank) and [`Device::builtin`].
    pub fn with_device_chooser(
        mut self,
        chooser: impl Fn(&[Device], Option<&Device>) -> Vec<Device> + Send + Sync + 'static,
    ) -> Self {
        self.choice.chooser = Some(Arc::new(chooser));
        self
    }

    /// Adds a folder in which includes are looked for, as a compiler's `-I` does. It is relative to the assets,
    /// and `"."` is the asset folder itself. Folders are searched in the order in which they were added.
    pub fn with_include_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_folders.push(folder.into());
        self
    }

    /// Adds an OpenCL runtime that the game ships, for players whose system has no usable device. It is a
    /// whole library or a bare ICD, and a relative path starts at the executable's folder. Several are tried
    /// in order, and the process stays with the first that has a usable device.
    pub fn with_fallback_library(mut self, path: impl Into<PathBuf>) -> Self {
        self.choice.fallback_libraries.push(path.into());
        self
    }

    /// Sets where built programs are kept between runs.
    pub fn with_cache(mut self, cache: ClCache) -> Self {
        self.settings.cache = cache;
        self
    }

    /// Sets how many frames of work may be unfinished before a frame waits; 2 by default. With 0,
    /// each frame waits for its own work.
    pub fn with_frames_in_flight(mut self, frames: usize) -> Self {
        self.settings.frames_in_flight = frames;
        self
    }

    /// Sets how many bytes of dropped buffers may wait for reuse or an idle moment; 256 MiB by
    /// default. Past that, one frame waits for the queue and releases them all.
    pub fn with_pool_budget(mut self, bytes: u64) -> Self {
        self.settings.pool_budget = bytes;
        self
    }

    /// Sets whether the built-in device checks what kernels do, as it does in a debug build. An access out of bounds or
    /// a false `bcl_assert` then triggers a [`ClFailed`](crate::ClFailed) that says where. Off, checks cost nothing.
    pub fn with_checks(mut self, checks: bool) -> Self {
        self.settings.checks = checks;
        self
    }

    /// For development: puts 4 KiB bands round each `ClBuffer`, and fails a `ClKernel` that writes
    /// into one, naming the buffer. Every launch then waits for the device.
    pub fn with_guard_bands(mut self, guard_bands: bool) -> Self {
        self.settings.guard_bands = guard_bands;
        self
    }

    /// Runs fixed pipelines each time that `schedule` runs, and not in `FixedPostUpdate`. `ClSystems::Prepare` and
    /// `Enqueue` move there too, and a tick's time is that schedule's `Time`. It is for rollback networking.
    pub fn with_tick_schedule(mut self, schedule: impl ScheduleLabel) -> Self {
        self.tick_schedule = schedule.intern();
        self
    }

    /// Tries this route to the renderer first. `BEVY_OPENCL_SHARING` overrides it.
    #[cfg(feature = "render")]
    pub fn with_route(mut self, route: ClRoute) -> Self {
        self.route = Some(route);
        self
    }

    fn open(&self, world: &mut World, chosen: Option<Vec<Device>>) -> Result<Context> {
        let devices = self.choice.devices(world, chosen)?;
        let options = QueueOptions::default().with_profiling(world.contains_resource::<KernelTimes>());
        cfg_select! {
            feature = "render" => bridge::open_context(world, &devices, options),
            _ => Context::with_options(&devices, options),
        }
    }
}

/// The settings, kept for [`ClRestart`].
#[derive(Resource)]
struct Setup(OpenClPlugin);

impl Plugin for OpenClPlugin {
    fn build(&self, app: &mut App) {
        if !app.world().contains_resource::<AssetServer>() {
            let reason = crate::driver::fail!(
                Unavailable,
                "`OpenClPlugin` needs assets; add it after `DefaultPlugins` or `AssetPlugin`"
            );
            tracing::error!("{reason}");
            app.insert_resource(ClStatus::Unavailable(reason));
            return;
        }
        if app.world().contains_resource::<Setup>() {
            return tracing::warn!("`OpenClPlugin` was added again; the settings of the first one hold");
        }
        schedule::plugin(app, self.tick_schedule);
        program::plugin(app, &self.include_folders);
        app.insert_resource(Setup(self.clone())).add_plugins((algorithms::plugin, gameplay::plugin));
        #[cfg(feature = "world")]
        crate::world::plugin(app);
        app.world_mut().remove_resource::<ClStatus>();
        #[cfg(feature = "render")]
        if app.get_sub_app(bevy::render::RenderApp).is_some() {
            bridge::plugin(app, self.route);
            capture::plugin(app);
            #[cfg(feature = "pbr")]
            crate::render::instances::plugin(app);
            #[cfg(feature = "sprites")]
            crate::render::sprites::plugin(app);
            app.add_systems(First, follow_renderer.after(bridge::Clearing).ambiguous_with_all());
        }
        #[cfg(feature = "render")]
        particles::plugin(app);
        #[cfg(feature = "effects")]
        {
            crate::effects::plugin(app);
            app.configure_sets(PostUpdate, crate::effects::Playing.after_ignore_deferred(bridge::Watching));
        }
    }

    // The renderer's device is known only now.
    fn finish(&self, app: &mut App) {
        if !app.world().contains_resource::<ClStatus>() {
            ClRestart::default().apply(app.world_mut());
        }
    }

    #[cfg(feature = "render")]
    fn cleanup(&self, app: &mut App) {
        if crate::driver::IS_BROWSER && app.world().contains_resource::<Setup>() {
            crate::render::browser_frames::install(app, schedule::is_waiting);
        }
    }

    // A game and a library that it uses may both add it.
    fn is_unique(&self) -> bool {
        false
    }
}

/// The devices of the last context, which may have been lost since.
#[derive(Resource)]
struct LastDevices(
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only a renderer is followed"))] Vec<Device>,
);

/// Follows a renderer that has recreated its device, and a context that was lost. A context on the renderer's wgpu
/// device, or one that shares with its GL context, cannot move to the new one, so it is restarted.
#[cfg(feature = "render")]
fn follow_renderer(world: &mut World, mut refused: Local<Option<bridge::Renderer>>) {
    let renderer = bridge::Renderer::of(world);
    if let Some(LastDevices(devices)) = world.get_resource()
        && *refused != renderer
        && bridge::needs_new_context(world, &devices[0])
    {
        ClRestart::on(devices.clone()).apply(world);
        // A renderer on which no context opens is not tried again in every frame.
        *refused = renderer.filter(|_| !world.contains_resource::<ClContext>());
    }
    bridge::connect(world);
}

/// A command that starts a new context: to switch device, or after [`ClStatus::Lost`].
///
/// Programs rebuild, and buffers and images keep their contents, which pass through the host. After
/// a loss they come back zeroed. If the new context cannot be made, the error is logged and a working
/// one stays.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::{driver::Device, prelude::*}};
/// fn use_the_cpu(mut commands: Commands) -> Result {
///     commands.queue(ClRestart::on([Device::named("cpu")?]));
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct ClRestart {
    devices: Option<Vec<Device>>,
}

impl ClRestart {
    /// Restarts on these devices. `ClRestart::default()` chooses as at the start.
    pub fn on(devices: impl Into<Vec<Device>>) -> Self {
        Self { devices: Some(devices.into()) }
    }
}

impl Command for ClRestart {
    type Out = ();

    fn apply(self, world: &mut World) {
        let Some(Setup(plugin)) = world.get_resource() else { return };
        let (plugin, settings) = (plugin.clone(), plugin.settings.clone());
        let opened = plugin.open(world, self.devices);
        match opened.and_then(|context| schedule::evacuate(world).map(|()| context)) {
            Ok(context) => {
                let device = context.device();
                tracing::info!(
                    "OpenCL runs on {} ({}, driver {})",
                    device.name(),
                    device.version(),
                    device.driver_version()
                );
                world.insert_resource(LastDevices(context.devices().to_vec()));
                schedule::install(world, context, settings);
            }
            Err(error) if world.contains_resource::<ClContext>() => {
                tracing::error!("the OpenCL device was not switched: {error}")
            }
            Err(error) => {
                tracing::warn!("OpenCL is unavailable: {error}");
                schedule::uninstall(world, ClStatus::Unavailable(error));
            }
        }
        #[cfg(feature = "render")]
        bridge::connect(world);
    }
}
