//! Particles that the centre and the mouse pull on. The physics are in assets/particles.cl; save
//! that file while this runs to change them.

mod common;
#[path = "particles/controls.rs"]
mod controls;
#[path = "particles/devices.rs"]
mod devices;
#[path = "particles/picture.rs"]
mod picture;

use std::path::PathBuf;

use bevy::{camera::Hdr, core_pipeline::tonemapping::Tonemapping, post_process::bloom::Bloom, prelude::*};
use bevy_opencl::prelude::*;
use clap::Parser;
use common::Cursor;

/// Particles that the centre and the mouse pull on.
#[derive(Parser)]
struct Options {
    /// How many particles there are; each takes 32 bytes on the device.
    #[arg(long, value_name = "N", default_value_t = 102_400, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// How they are drawn; by default as points if there are over a million.
    #[arg(long)]
    mode: Option<Mode>,
    /// A PNG or JPEG on whose opaque pixels they start. One can also be dropped on the window.
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    common: common::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Mode {
    Billboards,
    Points,
}

#[derive(Resource)]
struct Settings {
    count: u32,
    mode: Mode,
    blend: ClBlend,
    is_paused: bool,
    stays_inside: bool,
    mouse_weight: f32,
    /// These multiply the standard factors.
    speed: f32,
    mass: f32,
}

const SPEED_FACTOR: f32 = 2.0;
const MASS_FACTOR: f32 = 2.0;

#[derive(Resource)]
struct Swarm {
    motion: Entity,
    look: Entity,
    scatter: Entity,
    advance: Entity,
    particles: Entity,
}

/// Scatters the particles anew: over these pixels, or near the centre if there are none.
#[derive(Event, Default)]
struct Restart(Vec<picture::Pixel>);

fn main() -> AppExit {
    let Options { count, mode, picture, common } = Options::parse_from(common::arguments());
    let size = UVec2::new(1000, 800);
    let pixels = match picture.map(|path| picture::read(&path, size.as_vec2())).transpose() {
        Ok(pixels) => pixels.unwrap_or_default(),
        Err(error) => {
            eprintln!("{error}");
            return AppExit::error();
        }
    };
    let settings = Settings {
        count,
        mode: mode.unwrap_or(if count > 1 << 20 { Mode::Points } else { Mode::Billboards }),
        blend: ClBlend::Additive,
        is_paused: false,
        stays_inside: false,
        mouse_weight: 0.7,
        speed: 1.0,
        mass: 1.0,
    };
    let start = move |mut commands: Commands| commands.trigger(Restart(pixels.clone()));
    common::app("Particles", size, common)
        .insert_resource(settings)
        .add_plugins((controls::plugin, devices::plugin))
        .add_systems(Startup, (setup, start).chain())
        .add_systems(FixedUpdate, steer)
        .add_systems(Update, choose_look.run_if(resource_changed::<Settings>))
        .add_observer(restart)
        .run()
}

fn setup(mut commands: Commands, assets: Res<AssetServer>, settings: Res<Settings>) {
    let program: Handle<ClProgram> = assets.load("particles.cl");
    let [motion, look] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<Vec4>(settings.count as usize)).id());
    let kernel = |name| ClKernel::new(program.clone(), name).arg("motion", motion).arg("look", look);

    let scatter = commands.spawn((kernel("scatter"), ClDispatch::over(motion).on_request())).id();
    let advance = kernel("advance")
        .arg("mouse", Vec2::ZERO)
        .arg("mouse_weight", 0f32)
        .arg("mass_factor", MASS_FACTOR)
        .arg("speed_factor", SPEED_FACTOR)
        .arg("bounds", Vec2::MAX);
    let pipeline = commands.spawn(ClPipeline::fixed()).id();
    let advance = commands.spawn((advance, ClDispatch::over(motion), ClPassOf(pipeline))).id();
    let particles = commands.spawn_empty().id();
    commands.insert_resource(Swarm { motion, look, scatter, advance, particles });
    commands.spawn((Camera2d, Hdr, Msaa::Off, Tonemapping::TonyMcMapface, Bloom::NATURAL));
}

fn restart(
    restart: On<Restart>,
    swarm: Res<Swarm>,
    mut kernels: Query<(&mut ClKernel, &mut ClDispatch)>,
    mut seed: Local<u32>,
    mut commands: Commands,
) -> Result {
    // The kernel's own entity holds the picture.
    commands.entity(swarm.scatter).insert(ClBuffer::from_slice(restart.0.as_flattened()));
    let (mut kernel, mut dispatch) = kernels.get_mut(swarm.scatter)?;
    *seed += 1;
    kernel.set_arg("pixels", swarm.scatter);
    kernel.set_arg("pixel_count", restart.0.len() as u32);
    kernel.set_arg("seed", *seed);
    dispatch.request();
    Ok(())
}

fn steer(
    swarm: Res<Swarm>,
    settings: Res<Settings>,
    cursor: Res<Cursor>,
    mut kernels: Query<(&mut ClKernel, &mut ClDispatch)>,
) -> Result {
    let (mut kernel, mut dispatch) = kernels.get_mut(swarm.advance)?;
    dispatch.set_paused(settings.is_paused);
    kernel.set_arg("mouse", cursor.position.unwrap_or_default());
    kernel.set_arg("mouse_weight", cursor.position.map_or(0.0, |_| settings.mouse_weight));
    kernel.set_arg("mass_factor", MASS_FACTOR * settings.mass);
    kernel.set_arg("speed_factor", SPEED_FACTOR * settings.speed);
    kernel.set_arg("bounds", if settings.stays_inside { cursor.area / 2.0 } else { Vec2::MAX });
    Ok(())
}

fn choose_look(swarm: Res<Swarm>, settings: Res<Settings>, mut commands: Commands) {
    let positions = ClField::new::<Vec2>(swarm.motion, 0);
    let particles = match settings.mode {
        Mode::Billboards => ClParticles::billboards(positions).with_size(2.5),
        Mode::Points => ClParticles::points(positions),
    };
    // The more there are, the fainter each is.
    let faintness = (20_000.0 / settings.count as f32).powf(0.8).min(1.0);
    let alpha = if settings.blend == ClBlend::Additive { faintness } else { 1.0 };
    let particles = particles.with_colors(ClField::new::<Vec3>(swarm.look, 0)).with_blend(settings.blend);
    commands.entity(swarm.particles).insert(particles.with_color(LinearRgba::WHITE.with_alpha(alpha)));
}
