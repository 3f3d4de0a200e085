//! Flocks. Each tick `ClGrid` sorts the boids into cells, so that each finds its neighbours quickly.

mod common;

use std::f32::consts::PI;

use bevy::{
    camera::{Hdr, ScalingMode},
    post_process::bloom::Bloom,
    prelude::*,
};
use bevy_opencl::prelude::*;
use clap::Parser;
use common::Cursor;

/// Flocks of boids, which flee from the mouse.
#[derive(Parser, Resource)]
struct Options {
    /// How many boids there are. The sky grows with them.
    #[arg(long, value_name = "N", default_value_t = 40_000, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    #[command(flatten)]
    common: common::Options,
}

/// How many others a boid likes to see. It sees one unit far.
const NEIGHBOURS: f32 = 30.0;
/// The share of the sky that the flocks then cover.
const COVER: f32 = 0.35;
/// With more than this, a boid is smaller than a pixel.
const CROWD: usize = 200_000;

/// Its size, in units.
#[derive(Component)]
struct Sky(Vec2);

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Boids", UVec2::new(1280, 720), options.common.clone())
        .insert_resource(options)
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, move_hawk)
        .run()
}

fn setup(mut commands: Commands, options: Res<Options>, assets: Res<AssetServer>) {
    let count = options.count as usize;
    let area = count as f32 * PI / NEIGHBOURS / COVER;
    let sky = Vec2::new(16.0, 9.0) * area.sqrt() / 12.0;

    let [positions, colors] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<Vec4>(count)).id());
    let [headings, next_headings] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<Vec2>(count)).id());
    let [seen, total_seen] = [count, 1].map(|len| commands.spawn(ClBuffer::zeroed::<f32>(len)).id());
    let grid = commands.spawn(ClGrid::of(positions, 1.0)).id();

    let program = assets.load("boids.cl");
    let kernel = |name| ClKernel::new(program.clone(), name).arg("positions", positions).arg("headings", headings);
    commands.spawn((kernel("hatch").arg("nest", sky * COVER.sqrt()), ClDispatch::over(positions).once()));
    let fly = kernel("fly")
        .arg("grid", grid)
        .arg("next_headings", next_headings)
        .arg("colors", colors)
        .arg("seen", seen)
        .arg("liked", NEIGHBOURS)
        .arg("sky", sky)
        .arg("hawk", sky)
        .arg("time", ClArg::elapsed_secs());
    let fly = commands.spawn((fly, ClDispatch::over(positions).swap_each(headings, next_headings), Sky(sky))).id();
    let add_up = commands.spawn(ClReduce::sum(seen, total_seen)).id();
    commands
        .spawn((ClPipeline::fixed(), ClReadback::of(total_seen)))
        .add_related::<ClPassOf>(&[grid, fly, add_up])
        .observe(show_neighbours);

    let boids = if count > CROWD { ClParticles::points(positions) } else { ClParticles::billboards(positions) };
    let tint = LinearRgba::WHITE.with_alpha((CROWD as f32 / count as f32).min(1.0));
    commands.spawn(boids.with_colors(colors).with_color(tint).with_size(0.35).with_interpolation(true));
    let scaling_mode = ScalingMode::Fixed { width: sky.x, height: sky.y };
    let projection = Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() });
    commands.spawn((Camera2d, projection, Hdr, Msaa::Off, Bloom::NATURAL));
    commands.spawn((Text::default(), Node { margin: px(12).all(), ..default() }));
}

fn move_hawk(fly: Single<(&mut ClKernel, &Sky)>, cursor: Res<Cursor>) {
    let (mut kernel, &Sky(sky)) = fly.into_inner();
    kernel.set_arg("hawk", cursor.position.map_or(sky, |position| position / cursor.area * sky));
}

fn show_neighbours(total: On<ClReadbackComplete>, options: Res<Options>, mut text: Single<&mut Text>) {
    let mean = total.to_vec::<f32>()[0] / options.count as f32;
    text.0 = format!("{} boids, {mean:.1} neighbours each", options.count);
}
