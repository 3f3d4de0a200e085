//! A kernel paints a Julia set into a texture, which a UI node shows.

mod common;

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_opencl::prelude::*;
use clap::Parser;
use common::Cursor;

/// A Julia set. Drag with the mouse to change its shape.
#[derive(Parser, Resource)]
struct Options {
    /// The texture's width in pixels.
    #[arg(long, value_name = "N", default_value_t = 1280, value_parser = clap::value_parser!(u32).range(2..=8192))]
    size: u32,
    #[command(flatten)]
    common: common::Options,
}

/// The complex number that picks the set.
#[derive(Component)]
struct Constant(Vec2);

const START: Vec2 = Vec2::new(-0.7746, 0.1242);
const CHANGE_PER_PIXEL: f32 = 0.0003;

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Julia", UVec2::new(1280, 720), options.common.clone())
        .insert_resource(options)
        .add_systems(Startup, setup)
        .add_systems(Update, drag)
        .run()
}

fn setup(mut commands: Commands, options: Res<Options>, assets: Res<AssetServer>, mut images: ResMut<Assets<Image>>) {
    let texture = images.add(Image::default());
    let canvas = ClImage::new_2d(UVec2::new(16, 9) * options.size / 16, TextureFormat::Rgba8UnormSrgb);
    let canvas = commands.spawn((canvas, ClShared::image(texture.clone()))).id();
    commands.spawn((
        ClKernel::new(assets.load("julia.cl"), "paint").arg("canvas", canvas).arg("c", START),
        ClDispatch::over(canvas),
        Constant(START),
    ));
    commands.spawn((ImageNode::new(texture), Node { width: percent(100), height: percent(100), ..default() }));
    commands.spawn(Camera2d);
}

fn drag(julia: Single<(&mut ClKernel, &mut Constant)>, cursor: Res<Cursor>, mut held: Local<Option<Vec2>>) {
    let (mut kernel, mut constant) = julia.into_inner();
    let now = cursor.position.filter(|_| cursor.is_pressed);
    if let Some((from, to)) = held.zip(now) {
        constant.0 += (to - from) * CHANGE_PER_PIXEL;
        kernel.set_arg("c", constant.0);
    }
    *held = now;
}
