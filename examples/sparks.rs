//! Fireworks over a town. A rocket's death starts its stars, and theirs the glitter that settles on the roofs, all on
//! the device.

mod common;

use bevy::{camera::Hdr, core_pipeline::tonemapping::Tonemapping, post_process::bloom::Bloom, prelude::*};
use bevy_opencl::prelude::*;
use clap::Parser;
use common::Cursor;

/// Fireworks. Click, or hold the button.
#[derive(Parser, Resource)]
struct Options {
    /// How many stars a rocket has.
    #[arg(long, value_name = "N", default_value_t = 220, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    count: u32,
    #[command(flatten)]
    common: common::Options,
}

#[derive(Resource)]
struct Rocket(Handle<ClEffect>);

const SECONDS_BETWEEN_ROCKETS: f32 = 0.45;
/// How far a rocket climbs in the second that it lives, in pixels.
const CLIMB: f32 = 600.0;
const GROUND: f32 = -360.0;

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Sparks", UVec2::new(1280, 720), options.common.clone())
        .insert_resource(options)
        .insert_resource(ClearColor(Color::srgb(0.02, 0.03, 0.08)))
        .add_systems(Startup, (setup, build_town))
        .add_systems(Update, launch)
        .run()
}

fn setup(mut commands: Commands, options: Res<Options>, assets: Res<AssetServer>) {
    let rocket = ClEffect::default()
        .with_cone(Dir3::Y, 0.0)
        .with_speed(2.0 * CLIMB)
        .with_gravity(Vec3::NEG_Y * 2.0 * CLIMB)
        .with_size(6.0)
        .with_color(LinearRgba::gray(6.0))
        .with_trail(0.5, 16)
        .with_trail_width(0.5)
        .with_child(ClTrigger::Death, assets.load("stars.effect.ron"), options.count);
    commands.insert_resource(Rocket(assets.add(rocket)));
    commands.spawn((Camera2d, Hdr, Msaa::Off, Tonemapping::TonyMcMapface, Bloom::NATURAL));
    commands.spawn((Text::new("Click anywhere"), Node { margin: px(12).all(), ..default() }));
}

fn build_town(mut commands: Commands) {
    let (mut random, mut left) = (fastrand::Rng::with_seed(3), -1000.0);
    while left < 1000.0 {
        let size = Vec2::new(40.0 + 50.0 * random.f32(), 40.0 + 130.0 * random.f32().powi(2));
        let place = Transform::from_translation((Vec2::new(left, GROUND) + size / 2.0).extend(1.0));
        commands.spawn((Sprite::from_color(Color::BLACK, size), ClCollider::from(Rectangle::from_size(size)), place));
        let windows = ((size - 12.0) / 12.0).as_uvec2();
        for index in (0..windows.element_product()).filter(|_| random.f32() < 0.25) {
            let at =
                Vec2::new(left, GROUND) + 12.0 * UVec2::new(index % windows.x + 1, index / windows.x + 1).as_vec2();
            let window = Sprite::from_color(Color::srgb(0.8, 0.6, 0.3), Vec2::new(3.0, 5.0));
            commands.spawn((window, Transform::from_translation(at.extend(2.0))));
        }
        left += size.x;
    }
}

fn launch(mut commands: Commands, rocket: Res<Rocket>, cursor: Res<Cursor>, time: Res<Time>, mut wait: Local<f32>) {
    *wait = if cursor.is_pressed { *wait - time.delta_secs() } else { 0.0 };
    if let Some(target) = cursor.position.filter(|_| *wait < 0.0) {
        *wait = SECONDS_BETWEEN_ROCKETS;
        let tint = Color::hsv(305.0 * time.elapsed_secs() % 360.0, 0.65, 1.0);
        let place = Transform::from_xyz(target.x, target.y - CLIMB, 0.0);
        commands.spawn((ClEmitter::burst(rocket.0.clone(), 1).with_tint(tint).then_despawn(), place));
    }
}
