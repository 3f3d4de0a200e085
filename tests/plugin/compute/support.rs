//! What several topics use.

use std::{
    fs,
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Poll, Waker},
    time::Duration,
};

pub use bevy::prelude::*;
use bevy::{
    log::tracing_subscriber::{Layer, Registry, layer, prelude::*},
    time::TimeUpdateStrategy,
};
use bevy_opencl::pass::{Prepare, Readiness, Record, Uses};
pub use bevy_opencl::{driver::*, prelude::*};
use tempfile::TempDir;

pub use crate::app::{IDLE_BYTES, IDLE_OBJECTS, Results, TestApp, app_with, assets, plugin, start};
use crate::double::{Double, run_with_double};
pub use crate::skips::skip;

/// A cold build is slow, so most tests share this program.
pub const COMMON: &str = "
// The digits of an element tell what ran on it, and in which order.
kernel void append(global uint *data, uint digit) { size_t i = get_global_id(0); data[i] = data[i] * 10 + digit; }
kernel void add(global uint *data, uint amount) { data[get_global_id(0)] += amount; }
kernel void next(global const uint *src, global uint *dst) { size_t i = get_global_id(0); dst[i] = src[i] + 1; }
kernel void poke(global uint *data, int index) { data[index] = 1; }
kernel void stamp(global float *out, float dt, float time, uint frame, ulong tick) {
    out[0] = dt; out[1] = time; out[2] = frame; out[3] = tick;
}
kernel void drift(global float *data, float dt, float time, float push) {
    size_t i = get_global_id(0);
    data[i] = data[i] * (1.0f - dt) + (push + i) * time;
}
";

/// Bevy's default fixed step.
pub const TICK: Duration = Duration::from_micros(15_625);

#[derive(Resource)]
struct Common(Handle<ClProgram>);

/// An `App` whose clock stands still, and in which a kernel of [`COMMON`] is ready in its first frame.
pub fn ready_app() -> App {
    warmed(app_with(plugin()))
}

pub fn warmed(mut app: App) -> App {
    app.set_frame_time(Duration::ZERO);
    let program = app.program(COMMON);
    app.insert_resource(Common(program));
    let data = app.buffer(&[0]);
    let kernel = app.spawn_with(|app| app.append(data, 0));
    app.settle();
    app.despawn([data, kernel]);
    app.update();
    app.assert_no_failures();
    app
}

/// An `App` whose assets are `files`, in a folder of their own.
pub fn app_with_files(files: &[(&str, impl AsRef<[u8]>)], watch: bool) -> (App, TempDir) {
    app_with_files_and(plugin(), files, watch)
}

pub fn app_with_files_and(plugin: OpenClPlugin, files: &[(&str, impl AsRef<[u8]>)], watch: bool) -> (App, TempDir) {
    let (mut app, folder) = app_for_files(plugin, files, watch);
    start(&mut app);
    (app, folder)
}

/// The same, before it is started.
pub fn app_for_files(plugin: OpenClPlugin, files: &[(&str, impl AsRef<[u8]>)], watch: bool) -> (App, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| save(folder.path(), name, bytes));
    let file_path = folder.path().canonicalize().unwrap().to_string_lossy().into_owned();
    let mut app = App::new();
    let assets = AssetPlugin { file_path, watch_for_changes_override: Some(watch), ..default() };
    app.add_plugins((MinimalPlugins, assets, plugin));
    (app, folder)
}

pub fn save(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// The kernel that [`ComputeApp::answer`] runs.
pub const ANSWER: &str = "kernel void answer(global uint *out) { *out = ANSWER; }";

pub trait ComputeApp: TestApp {
    fn view(&self) -> &World;

    fn context(&self) -> &ClContext {
        self.view().resource()
    }

    fn state(&self, entity: Entity) -> ClKernelState {
        self.view().get::<ClKernelState>(entity).unwrap().clone()
    }

    fn load(&self, path: &str) -> Handle<ClProgram> {
        self.view().resource::<AssetServer>().load(path.to_owned())
    }

    fn common_program(&self) -> Handle<ClProgram> {
        self.view().resource::<Common>().0.clone()
    }

    fn common(&self, name: &str) -> ClKernel {
        ClKernel::new(self.common_program(), name)
    }

    fn append(&self, data: impl Into<ClSlice>, digit: u32) -> ClKernel {
        self.common("append").arg("data", data.into()).arg("digit", digit)
    }

    /// Adds `amount` to each element, every frame.
    fn adder(&self, data: Entity, amount: u32) -> (ClKernel, ClDispatch) {
        (self.common("add").arg("data", data).arg("amount", amount), ClDispatch::over(data))
    }

    /// Spawns a bundle that is made from the `App`.
    fn spawn_with<B: Bundle>(&mut self, make: impl FnOnce(&Self) -> B) -> Entity {
        let bundle = make(self);
        self.spawn(bundle)
    }

    fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.app().world_mut().entity_mut(entity).insert(bundle);
    }

    fn despawn(&mut self, entities: impl IntoIterator<Item = Entity>) {
        entities.into_iter().for_each(|entity| assert!(self.app().world_mut().despawn(entity)));
    }

    fn buffer(&mut self, data: &[u32]) -> Entity {
        self.spawn(ClBuffer::from_slice(data))
    }

    fn set_frame_time(&mut self, time: Duration) {
        self.app().insert_resource(TimeUpdateStrategy::ManualDuration(time));
    }

    fn restart(&mut self, restart: ClRestart) {
        self.app().world_mut().commands().queue(restart);
        self.app().world_mut().flush();
        assert_eq!(*self.view().resource::<ClStatus>(), ClStatus::Ready);
    }

    /// Runs a frame, and waits for its work.
    fn finish_frame(&mut self) {
        self.app().update();
        self.context().queue().finish().unwrap();
    }

    /// Takes the results so far.
    fn results(&mut self) -> Vec<ClReadbackComplete> {
        std::mem::take(&mut self.app().world_mut().resource_mut::<Results>().0)
    }

    #[track_caller]
    fn wait_for_results(&mut self, count: usize) -> Vec<ClReadbackComplete> {
        self.until(|world| world.resource::<Results>().0.len() >= count);
        self.results()
    }

    #[track_caller]
    fn assert_no_failures(&mut self) {
        assert_eq!(self.failures(), []);
    }

    /// Asserts that the only failure since the last is of `entity`, and has all of `words`.
    #[track_caller]
    fn assert_failed(&mut self, entity: Entity, kind: ClErrorKind, words: &[&str]) {
        let failures = self.failures();
        let [(failed, error)] = &failures[..] else { panic!("expected one failure with {words:?}: {failures:#?}") };
        assert_eq!((*failed, error.kind()), (entity, kind), "{error}");
        assert_says(error, words);
    }

    /// Runs `kernel` once on one work-item, and gives what it wrote to `out`, or its error.
    #[track_caller]
    fn output<T: bytemuck::Pod>(&mut self, kernel: ClKernel, len: usize) -> Result<Vec<T>, ClError> {
        let out = self.spawn(ClBuffer::zeroed::<T>(len));
        let kernel = self.spawn((kernel.arg("out", out), ClDispatch::default().once()));
        self.settle();
        let result = self.failures().pop().map_or_else(|| Ok(self.read(out)), |(_, error)| Err(error));
        self.despawn([kernel, out]);
        result
    }

    #[track_caller]
    fn answer(&mut self, program: Handle<ClProgram>) -> Result<u32, ClError> {
        self.output(ClKernel::new(program, "answer"), 1).map(|out| out[0])
    }

    /// [`COMMON`] as a program that goes on loading until the function is called.
    fn slow_program(&self) -> (Handle<ClProgram>, impl FnOnce() + use<Self>) {
        slow_source(self.view(), COMMON)
    }

    /// Runs one frame with so many ticks.
    fn ticks(&mut self, count: u32) {
        self.set_frame_time(TICK * count);
        self.app().update();
        self.set_frame_time(Duration::ZERO);
    }

    /// Runs frames until all is built, and all results so far have arrived.
    fn rest(&mut self) {
        self.until(|world| world.run_system_cached(opencl_ready).unwrap());
        for _ in 0..3 {
            self.finish_frame();
        }
    }
}

/// A program that goes on loading until the function is called.
pub fn slow_source(world: &World, source: &'static str) -> (Handle<ClProgram>, impl FnOnce() + Send + Sync + use<>) {
    let state = Arc::new(Mutex::new((false, Waker::noop().clone())));
    let seen = state.clone();
    let loading = std::future::poll_fn(move |task| {
        let (done, waker) = &mut *seen.lock().unwrap();
        waker.clone_from(task.waker());
        if *done { Poll::Ready(Ok::<_, ClError>(ClProgram::from_source("test.cl", source))) } else { Poll::Pending }
    });
    let finish = move || {
        let (done, waker) = &mut *state.lock().unwrap();
        *done = true;
        waker.wake_by_ref();
    };
    (world.resource::<AssetServer>().add_async(loading), finish)
}

/// A program that loads on its own after a moment. With an exact mirror, a frame that has called for it waits for that.
pub fn late_source(world: &World, source: &'static str) -> Handle<ClProgram> {
    let (program, finish) = slow_source(world, source);
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_millis(5));
        finish();
    });
    program
}

/// Keeps its job `Pending` until it is opened, as a slow build of a map or an algorithm would.
#[derive(Component, Clone, Default)]
pub struct Gate(Arc<AtomicBool>);

impl Gate {
    pub fn open(&self) {
        self.0.store(true, Relaxed);
    }
}

impl ClPass for Gate {
    type State = ();

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, _: &mut Uses) {}

    fn prepare(&self, _: &mut (), _: &mut Prepare) -> Result<Readiness, ClError> {
        Ok(if self.0.load(Relaxed) { Readiness::Ready } else { Readiness::Pending })
    }

    fn record(&self, _: &mut (), _: &mut Record) -> Result<(), ClError> {
        Ok(())
    }
}

impl ComputeApp for App {
    fn view(&self) -> &World {
        self.world()
    }
}

#[track_caller]
pub fn assert_says(error: &ClError, words: &[&str]) {
    for word in words {
        assert!(error.to_string().contains(word), "expected {word:?} in: {error}");
    }
}

/// A driver's device for a game on the built-in one, and the other way round.
pub fn other_back_end(world: &World) -> Device {
    match world.resource::<ClContext>().device().is_builtin() {
        true => rank(&Device::all().unwrap(), Preference::FASTEST).remove(0),
        false => Device::builtin().unwrap(),
    }
}

/// Holds `queue` back until the event is completed.
pub fn hold(queue: &Queue) -> UserEvent {
    let gate = UserEvent::new(queue.context()).unwrap();
    queue.barrier().after([gate.event()]).enqueue().unwrap();
    gate
}

/// The name by which the harness knows the function `test`.
pub fn name_of<F: Fn()>(_test: F) -> &'static str {
    std::any::type_name::<F>().split_once("::").unwrap().1
}

/// Runs the body of `test` over the test double, and checks that it leaves no native object behind.
pub fn doubled(test: impl Fn(), body: impl FnOnce(&Double)) {
    run_with_double(name_of(test), &[], |double| {
        body(double);
        assert_eq!(double.live_objects(), 0);
    });
}

struct Lines(Arc<Mutex<Vec<String>>>, tracing::Level);

impl Layer<Registry> for Lines {
    fn on_event(&self, event: &tracing::Event, _: layer::Context<Registry>) {
        if *event.metadata().level() == self.1 {
            let mut lines = self.0.lock().unwrap();
            event
                .record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| lines.push(format!("{value:?}")));
        }
    }
}

/// The warnings from now on. The log is the process's own, so this is for a test that is [`doubled`].
pub fn record_warnings() -> Arc<Mutex<Vec<String>>> {
    record_log(tracing::Level::WARN)
}

pub fn record_log(level: tracing::Level) -> Arc<Mutex<Vec<String>>> {
    let lines = Arc::<Mutex<Vec<String>>>::default();
    Registry::default().with(Lines(lines.clone(), level)).init();
    lines
}

pub fn has_images(app: &App) -> bool {
    let has = app.context().device().has_images();
    if !has {
        skip("images");
    }
    has
}

/// Whether the tests are running on the built-in device.
pub fn is_builtin() -> bool {
    bevy_opencl::driver::Context::best().unwrap().device().is_builtin()
}
