//! A kernel reads a picture that Bevy has loaded, and finds its edges.

mod common;

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_opencl::prelude::*;
use clap::Parser;
use common::Cursor;

/// A picture before and after a Sobel filter. The mouse moves the line between the two.
#[derive(Parser, Resource)]
struct Options {
    /// The result's width in pixels.
    #[arg(long, value_name = "N", default_value_t = 1280, value_parser = clap::value_parser!(u32).range(2..=8192))]
    size: u32,
    #[command(flatten)]
    common: common::Options,
}

#[derive(Resource)]
struct Loading(Handle<Image>);

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Image filter", UVec2::new(1280, 720), options.common.clone())
        .insert_resource(options)
        .add_systems(Startup, setup)
        .add_systems(Update, (filter_when_loaded.run_if(resource_exists::<Loading>), move_line))
        .run()
}

fn setup(mut commands: Commands, assets: Res<AssetServer>) {
    commands.insert_resource(Loading(assets.load("image_filter.jpg")));
    commands.spawn(Camera2d);
}

fn filter_when_loaded(
    mut commands: Commands,
    loading: Res<Loading>,
    options: Res<Options>,
    assets: Res<AssetServer>,
    mut images: ResMut<Assets<Image>>,
) -> Result {
    let Some(picture) = images.get(&loading.0) else { return Ok(()) };
    commands.remove_resource::<Loading>();
    let picture = commands.spawn(ClImage::from_image(picture)?).id();

    let texture = images.add(Image::default());
    let result = ClImage::new_2d(UVec2::new(16, 9) * options.size / 16, TextureFormat::Rgba8UnormSrgb);
    let result = commands.spawn((result, ClShared::image(texture.clone()))).id();
    let sobel = ClKernel::new(assets.load("image_filter.cl"), "sobel");
    commands.spawn((sobel.arg("picture", picture).arg("result", result).arg("line", 0.5f32), ClDispatch::over(result)));
    commands.spawn((ImageNode::new(texture), Node { width: percent(100), height: percent(100), ..default() }));
    Ok(())
}

fn move_line(mut sobel: Single<&mut ClKernel>, cursor: Res<Cursor>) {
    sobel.set_arg("line", cursor.position.map_or(0.5, |position| position.x / cursor.area.x + 0.5));
}
