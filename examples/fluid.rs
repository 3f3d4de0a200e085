//! Dye in a fluid that the mouse stirs: a pipeline of passes on the fixed clock, shown as a texture.

mod common;
#[path = "fluid/solver.rs"]
mod solver;

use bevy::prelude::*;
use bevy_opencl::prelude::*;
use clap::Parser;
use common::Cursor;

/// Dye in a fluid. Move the mouse to stir it.
#[derive(Parser, Resource)]
struct Options {
    /// How many cells there are along each side.
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..=8192))]
    size: u32,
    #[command(flatten)]
    common: common::Options,
}

/// Where the mouse was at the last tick.
#[derive(Component)]
struct Spoon(Option<Vec2>);

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Fluid", UVec2::splat(800), options.common.clone())
        .insert_resource(options)
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, stir)
        .run()
}

fn setup(mut commands: Commands, options: Res<Options>, assets: Res<AssetServer>, mut images: ResMut<Assets<Image>>) {
    let solver = solver::spawn(&mut commands, assets.load("fluid.cl"), UVec2::splat(options.size));
    commands.entity(solver.stir).insert(Spoon(None));

    let texture = images.add(Image::default());
    commands.entity(solver.canvas).insert(ClShared::image(texture.clone()));
    commands.spawn((ImageNode::new(texture), Node { width: percent(100), height: percent(100), ..default() }));
    commands.spawn(Camera2d);
}

fn stir(spoon: Single<(&mut ClKernel, &mut Spoon)>, cursor: Res<Cursor>, time: Res<Time>) {
    let (mut kernel, mut spoon) = spoon.into_inner();
    // From 0 to 1, starting at the top left.
    let now = cursor.position.map(|position| position / cursor.area * Vec2::new(1.0, -1.0) + 0.5);
    let (from, to) = spoon.0.zip(now).unwrap_or_default();
    spoon.0 = now;
    kernel.set_arg("from", from);
    kernel.set_arg("to", to);
    kernel.set_arg("hue", time.elapsed_secs() * 100.0);
}
