//! Real `App`s for tests.

#![allow(dead_code, reason = "each program uses a part of it")]

use std::time::{Duration, Instant};

use bevy::{app::PluginsState, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::Pod;

/// Every `ClFailed` so far.
#[derive(Resource, Default)]
pub struct Failures(pub Vec<(Entity, ClError)>);

/// Every `ClReadbackComplete` so far.
#[derive(Resource, Default)]
pub struct Results(pub Vec<ClReadbackComplete>);

/// What any `App` has on the device from its first frame: the buffer of a world with no colliders.
pub const IDLE_OBJECTS: usize = 1;
pub const IDLE_BYTES: u64 = 256;

/// The plugin as tests use it: without the user's cache.
pub fn plugin() -> OpenClPlugin {
    OpenClPlugin::default().with_cache(ClCache::off())
}

/// The repository's assets. Tests run from its root.
pub fn assets() -> AssetPlugin {
    let file_path = std::env::current_dir().unwrap().join("assets").to_string_lossy().into_owned();
    // A test can load a file of its own with `override_unapproved`.
    let unapproved_path_mode = bevy::asset::UnapprovedPathMode::Deny;
    AssetPlugin { file_path, unapproved_path_mode, watch_for_changes_override: Some(false), ..default() }
}

/// An `App` with no renderer, which has OpenCL or fails the test.
pub fn app() -> App {
    app_with(plugin())
}

pub fn app_with(plugin: OpenClPlugin) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin));
    start(&mut app);
    assert_eq!(*app.world().resource::<ClStatus>(), ClStatus::Ready);
    app
}

/// Finishes the plugins, as `App::run` would, and records failures and results.
pub fn start(app: &mut App) {
    app.init_resource::<Failures>().init_resource::<Results>();
    app.add_observer(|failed: On<ClFailed>, mut all: ResMut<Failures>| {
        all.0.push((failed.entity, failed.error.clone()))
    });
    app.add_observer(|done: On<ClReadbackComplete>, mut all: ResMut<Results>| all.0.push(done.clone()));
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app.cleanup();
}

pub trait TestApp {
    fn app(&mut self) -> &mut App;

    fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.app().world_mut().spawn(bundle).id()
    }

    fn program(&mut self, source: &str) -> Handle<ClProgram> {
        self.app().world_mut().resource_mut::<Assets<ClProgram>>().add(ClProgram::from_source("test.cl", source))
    }

    fn get<C: Component<Mutability = bevy::ecs::component::Mutable>>(&mut self, entity: Entity) -> Mut<'_, C> {
        self.app().world_mut().get_mut(entity).unwrap()
    }

    fn frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.app().update());
    }

    /// Runs frames until `done`. The deadline only ends a hang.
    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut World) -> bool) {
        let start = Instant::now();
        loop {
            self.app().update();
            if done(self.app().world_mut()) {
                return;
            }
            assert_eq!(self.app().should_exit(), None, "the game has ended");
            assert!(start.elapsed() < Duration::from_secs(180), "it never happened; failures: {:#?}", self.failures());
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Runs frames until no kernel, pass or pipeline is `Pending`.
    #[track_caller]
    fn settle(&mut self) {
        self.until(|world| world.query::<&ClKernelState>().iter(world).all(|state| *state != ClKernelState::Pending));
    }

    /// Takes the failures so far.
    fn failures(&mut self) -> Vec<(Entity, ClError)> {
        std::mem::take(&mut self.app().world_mut().resource_mut::<Failures>().0)
    }

    /// The bytes that `source` holds after the next frame's work, as `T`. More frames may pass before they arrive.
    #[track_caller]
    fn read<T: Pod>(&mut self, source: impl Into<ClSlice>) -> Vec<T> {
        let reader = self.spawn(ClReadback::of(source).once().blocking());
        self.until(|world| {
            let failures = &world.resource::<Failures>().0;
            assert!(failures.iter().all(|(entity, _)| *entity != reader), "the read failed: {failures:#?}");
            world.resource::<Results>().0.iter().any(|done| done.entity == reader)
        });
        let world = self.app().world_mut();
        world.despawn(reader);
        world.resource_mut::<Results>().0.extract_if(.., |done| done.entity == reader).next().unwrap().reinterpret()
    }
}

impl TestApp for App {
    fn app(&mut self) -> &mut App {
        self
    }
}
