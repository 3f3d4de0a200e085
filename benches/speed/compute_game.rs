//! A real `App` with no renderer, which is this crate's side of the compute rows.

use std::time::Duration;

use bevy::{app::Plugins, prelude::*, time::TimeUpdateStrategy};
use bevy_opencl::{driver::Device, prelude::*};

use crate::{Outcome, raw::Raw, render::renderer, time_ms};

/// What the observers have seen.
#[derive(Resource, Default)]
struct Seen {
    failure: Option<ClError>,
    result: Option<Vec<u8>>,
}

#[derive(Deref, DerefMut)]
pub struct Game(App);

/// An `App` without the plugin. Each frame is one fixed tick.
pub fn bare_app() -> Outcome<Game> {
    let file_path = std::env::current_dir()?.join("assets").to_string_lossy().into_owned();
    let assets = AssetPlugin { file_path, watch_for_changes_override: Some(false), ..default() };
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Time::<Fixed>::default().timestep()))
        .init_resource::<Seen>()
        .init_schedule(Update);
    Ok(Game(app))
}

impl Game {
    pub fn new(cache: ClCache) -> Outcome<Self> {
        Self::with_plugins(cache, ())
    }

    pub fn with_plugins<M>(cache: ClCache, plugins: impl Plugins<M>) -> Outcome<Self> {
        let mut game = bare_app()?;
        game.add_plugins((OpenClPlugin::default().with_cache(cache), plugins))
            .add_observer(|failed: On<ClFailed>, mut seen: ResMut<Seen>| seen.failure = Some(failed.error.clone()))
            .add_observer(|done: On<ClReadbackComplete>, mut seen: ResMut<Seen>| {
                seen.result = Some(done.sources()[0].bytes().to_vec())
            });
        game.finish_plugins();
        match game.world().resource::<ClStatus>() {
            ClStatus::Unavailable(error) => Err(error.clone().into()),
            _ => Ok(game),
        }
    }

    /// Systems run on one thread: they are too short to gain from more.
    pub fn finish_plugins(&mut self) {
        self.finish();
        self.cleanup();
        renderer::run_systems_in_turn(self);
    }

    /// A game with `program` among its assets, and the same program for the baseline.
    pub fn with_raw(program: ClProgram) -> Outcome<(Self, Handle<ClProgram>, Raw)> {
        let mut game = Self::new(ClCache::off())?;
        let (raw, handle) = (Raw::new(game.context(), &program)?, game.add(program));
        Ok((game, handle, raw))
    }

    pub fn context(&self) -> &ClContext {
        self.world().resource()
    }

    pub fn device(&self) -> Device {
        self.context().device().clone()
    }

    pub fn add(&mut self, program: ClProgram) -> Handle<ClProgram> {
        self.world_mut().resource_mut::<Assets<ClProgram>>().add(program)
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    /// Fails if any entity has.
    fn check(&mut self) -> Outcome<()> {
        self.world_mut().resource_mut::<Seen>().failure.take().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Runs frames until `found` gives something, and leaves the cores to the compiler in between.
    pub fn until<T>(&mut self, mut found: impl FnMut(&mut World) -> Option<T>) -> Outcome<T> {
        loop {
            self.update();
            self.check()?;
            match found(self.world_mut()) {
                Some(found) => return Ok(found),
                None => std::thread::sleep(Duration::from_micros(100)),
            }
        }
    }

    fn pause(&mut self, paused: bool) {
        let world = self.world_mut();
        world.query::<&mut ClDispatch>().iter_mut(world).for_each(|mut dispatch| dispatch.set_paused(paused));
    }

    /// Waits for the builds, and runs no kernel.
    pub fn settle(&mut self) -> Outcome<()> {
        self.pause(true);
        self.until(|world| {
            world.query::<&ClKernelState>().iter(world).all(|state| *state == ClKernelState::Ready).then_some(())
        })?;
        // The fixed clock starts with the second frame.
        self.update();
        self.pause(false);
        Ok(())
    }

    /// The milliseconds that a frame takes, over `frames` of them and the wait for the last one's work.
    pub fn time(&mut self, frames: usize) -> Outcome<f64> {
        self.time_with(frames, |_| {})
    }

    /// As [`Self::time`], with a call of `play` before each frame.
    pub fn time_with(&mut self, frames: usize, mut play: impl FnMut(&mut World)) -> Outcome<f64> {
        let ms = time_ms(|| {
            for _ in 0..frames {
                play(self.world_mut());
                self.update();
            }
            Ok(self.world().get_resource::<ClContext>().map_or(Ok(()), |context| context.queue().finish())?)
        })?;
        self.check().map(|()| ms / frames as f64)
    }

    /// Runs frames until a readback arrives.
    pub fn next_result(&mut self) -> Outcome<Vec<u8>> {
        self.until(|world| world.resource_mut::<Seen>().result.take())
    }

    /// Stops all kernels, and fails unless `memory` holds what the baseline has computed.
    pub fn expect(&mut self, memory: impl Into<ClSlice>, baseline: &[u8]) -> Outcome<()> {
        self.pause(true);
        self.spawn(ClReadback::of(memory).once());
        if self.next_result()? == baseline { Ok(()) } else { Err("the two sides' results differ".into()) }
    }
}
