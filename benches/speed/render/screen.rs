//! An `App` that draws off screen, and whose frames can be timed.

use std::time::{Duration, Instant};

use bevy::{
    app::Plugins,
    camera::RenderTarget,
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    log::{Level, LogPlugin},
    pbr::PbrPlugin,
    post_process::PostProcessPlugin,
    prelude::*,
    render::{
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::{PollType, TextureFormat},
        renderer::RenderDevice,
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
    time::TimeUpdateStrategy,
    ui_render::UiRenderPlugin,
};
use bevy_opencl::{driver::Device, prelude::*};

use super::renderer::{self, Backend};
use crate::{Outcome, median, time_ms};

pub const SIZE: UVec2 = UVec2::new(1920, 1080);

/// How much of Bevy runs in a frame, on both sides alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    /// No PBR, UI or post-processing, and systems on one thread, so that the frame is mostly what is measured.
    Lean,
    /// All of `DefaultPlugins`.
    Stock,
    /// The same, and the renderer draws each frame while the next is simulated.
    Game,
}

pub struct Screen {
    pub app: App,
    pub canvas: Handle<Image>,
}

#[derive(Resource)]
struct Shot(Image);

#[derive(Resource)]
struct Failure(ClError);

impl Screen {
    /// Only with `Engine::Game` do frames overlap. Otherwise each one's time is all its own.
    pub fn new<M>(engine: Engine, plugins: impl Plugins<M>) -> Self {
        static LOG: std::sync::Once = std::sync::Once::new();
        let mut app = App::new();
        LOG.call_once(|| _ = app.add_plugins(LogPlugin { level: Level::ERROR, filter: String::new(), ..default() }));
        let mut bevy = renderer::plugins(Backend::from_env(), None).disable::<LogPlugin>();
        if engine != Engine::Game {
            bevy = bevy.disable::<PipelinedRenderingPlugin>();
        }
        if engine == Engine::Lean {
            bevy = bevy.disable::<PbrPlugin>().disable::<UiRenderPlugin>().disable::<PostProcessPlugin>();
        }
        app.add_plugins(bevy)
            .add_plugins(plugins)
            .insert_resource(ClearColor(Color::BLACK))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
            .add_observer(|failed: On<ClFailed>, mut commands: Commands| {
                commands.insert_resource(Failure(failed.error.clone()))
            });
        app.finish();
        app.cleanup();
        if engine == Engine::Lean {
            renderer::run_systems_in_turn(&mut app);
        }
        let canvas = app.world_mut().add_asset(renderer::canvas(SIZE, TextureFormat::Rgba8UnormSrgb));
        Self { app, canvas }
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn device(&self) -> Outcome<Device> {
        Ok(self.app.world().get_resource::<ClContext>().ok_or("there is no OpenCL device")?.device().clone())
    }

    pub fn add_camera(&mut self, kind: impl Bundle) {
        let target = RenderTarget::from(self.canvas.clone());
        self.world().spawn((kind, target, Msaa::Off, Tonemapping::None, DebandDither::Disabled));
    }

    pub fn kernel(&mut self, source: &str, name: &str) -> ClKernel {
        ClKernel::new(self.world().add_asset(ClProgram::from_source("bench.cl", source)), name)
    }

    fn frame(&mut self) -> Outcome<()> {
        self.app.update();
        self.app.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely())?;
        match (self.app.world().get_resource::<Failure>(), self.app.should_exit()) {
            (Some(Failure(error)), _) => Err(error.clone().into()),
            (_, Some(_)) => Err("the renderer has failed".into()),
            _ => Ok(()),
        }
    }

    pub fn until(&mut self, mut done: impl FnMut(&mut World) -> bool) -> Outcome<()> {
        let start = Instant::now();
        while self.frame().map(|()| !done(self.world()))? {
            if start.elapsed() > Duration::from_secs(120) {
                return Err("the scene never became ready".into());
            }
        }
        Ok(())
    }

    /// Runs frames until all is built and drawn, and some more.
    pub fn warm_up(&mut self) -> Outcome<()> {
        self.until(|world| {
            world.query::<&ClKernelState>().iter(world).all(|state| *state == ClKernelState::Ready)
                && world.query::<&ClInstances>().iter(world).all(ClInstances::is_drawn)
                && world.query::<&ClParticles>().iter(world).all(ClParticles::is_drawn)
                && world.query::<&ClSprites>().iter(world).all(ClSprites::is_drawn)
        })?;
        (0..6).try_for_each(|_| self.frame())
    }

    /// The mean of `frames` frames that wait for nothing, once the queues between their stages are full.
    pub fn overlapping_frame_ms(&mut self, frames: usize) -> Outcome<f64> {
        let mut run = |frames| {
            (0..frames).for_each(|_| self.app.update());
            Ok(())
        };
        run(6)?;
        let total = time_ms(|| run(frames))?;
        self.frame().map(|()| total / frames as f64)
    }

    /// The median of `frames` frames.
    pub fn frame_ms(&mut self, frames: usize) -> Outcome<f64> {
        Ok(median((0..frames).map(|_| time_ms(|| self.frame())).collect::<Outcome<_>>()?))
    }

    /// What the next frame draws, as sRGB and alpha.
    pub fn picture(&mut self) -> Outcome<Vec<u8>> {
        let shot = Screenshot::image(self.canvas.clone());
        self.world().spawn(shot).observe(|shot: On<ScreenshotCaptured>, mut commands: Commands| {
            commands.insert_resource(Shot(shot.image.clone()));
        });
        self.until(|world| world.contains_resource::<Shot>())?;
        Ok(self.world().remove_resource::<Shot>().and_then(|shot| shot.0.data).unwrap_or_default())
    }

    /// The share of pixels that are lit, and their mean linear brightness.
    pub fn coverage_and_brightness(&mut self) -> Outcome<[f64; 2]> {
        let bytes = self.picture()?;
        let reds = || bytes.iter().step_by(4).map(|&red| f64::from(Srgba::gamma_function(f32::from(red) / 255.0)));
        let pixels = f64::from(SIZE.element_product());
        Ok([reds().filter(|&red| red > 0.0).count() as f64 / pixels, reds().sum::<f64>() / pixels])
    }
}
