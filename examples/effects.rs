//! A fire among standing stones: flames, lit smoke, embers, cinders that bounce, and wisps that draw ribbons.
//! Embers, cinders and wisps are files, which reload as you edit them if Bevy has its feature `file_watcher`.

mod common;

use std::f32::consts::TAU;

use bevy::{
    camera::Hdr, light::CascadeShadowConfigBuilder, post_process::bloom::Bloom, prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_opencl::prelude::*;
use clap::Parser;

/// Fire, smoke, sparks and trails.
#[derive(Parser, Resource)]
struct Options {
    /// The width in pixels of the window.
    #[arg(long, value_name = "N", default_value_t = 1280, value_parser = clap::value_parser!(u32).range(16..=8192))]
    size: u32,
    #[command(flatten)]
    common: common::Options,
}

/// As in effects.cl: the flipbook's columns and rows.
const GRID: UVec2 = UVec2::splat(8);
const NIGHT: Color = Color::srgb(0.07, 0.09, 0.16);

fn main() -> AppExit {
    let options = Options::parse_from(common::arguments());
    common::app("Effects", UVec2::new(16, 9) * options.size / 16, options.common.clone())
        .insert_resource(options)
        .insert_resource(ClearColor(NIGHT))
        .insert_resource(GlobalAmbientLight { color: Color::srgb(0.5, 0.6, 1.0), brightness: 60.0, ..default() })
        .add_systems(Startup, (spawn_effects, spawn_scene))
        .add_systems(Update, (flicker, orbit_camera))
        .run()
}

fn spawn_effects(mut commands: Commands, options: Res<Options>, assets: Res<AssetServer>) {
    let texture = assets.add(Image::default());
    let flipbook = ClImage::new_2d(GRID * (options.size / 12), TextureFormat::Rgba8Unorm);
    let flipbook = commands.spawn((flipbook, ClShared::image(texture.clone()))).id();
    let draw = ClKernel::new(assets.load("effects.cl"), "draw_flipbook").arg("flipbook", flipbook);
    commands.spawn((draw, ClDispatch::over(flipbook).once()));

    let puffs = ClEffect::default().with_texture(texture).with_flipbook(GRID).with_angle(0.0..=TAU);
    let flames = (puffs.clone().with_lifetime(0.7..=1.2).with_shape(Cylinder::new(0.45, 0.15)).with_spin(-1.5..=1.5))
        .with_gravity(Vec3::Y * 4.2)
        .with_drag(1.2)
        .with_turbulence(2.0, 0.7)
        .with_attractor(Vec3::Y * 1.6, 1.6, f32::INFINITY)
        .with_size(0.5..=0.85)
        .with_sizes([(0.0, 0.8), (0.2, 1.0), (1.0, 0.25)])
        .with_colors([
            (0.0, LinearRgba::new(2.4, 1.0, 0.25, 0.0)),
            (0.15, LinearRgba::new(2.2, 0.7, 0.12, 0.6)),
            (0.55, LinearRgba::new(2.0, 0.4, 0.04, 0.8)),
            (1.0, LinearRgba::new(1.6, 0.15, 0.01, 0.0)),
        ])
        .with_softness(0.15);
    let fade =
        |alpha| [(0.0, 0.0), (0.12, alpha), (0.4, alpha), (1.0, 0.0)].map(|it| (it.0, Color::WHITE.with_alpha(it.1)));
    let cloud = puffs.with_lifetime(7.0..=9.0).with_spin(-0.2..=0.2).with_blend(ClBlend::Alpha);
    let cloud = cloud.with_lighting(true).with_softness(0.6).with_drag(1.0).with_turbulence(0.15, 1.5);
    let smoke = (cloud.clone().with_shape(Sphere::new(0.2)).with_cone(Dir3::Y, 0.3).with_speed(0.5..=0.9))
        .with_gravity(Vec3::new(0.22, 0.42, -0.07))
        .with_size(0.8..=1.2)
        .with_sizes([(0.0, 0.7), (1.0, 2.8)])
        .with_color(LinearRgba::gray(0.6))
        .with_colors(fade(0.5));
    let mist = cloud.with_shape(Torus::new(3.5, 4.0)).outward().with_speed(0.5..=1.5).with_size(2.6);

    let mut play = |emitter: ClEmitter, height| {
        commands.spawn((emitter.with_prewarm(9.0), Transform::from_xyz(0.0, height, 0.0)));
    };
    play(ClEmitter::rate(assets.add(flames), 170.0), 0.2);
    play(ClEmitter::rate(assets.add(smoke), 13.0), 1.4);
    play(ClEmitter::rate(assets.add(mist.with_colors(fade(0.13))), 4.0), 0.1);
    play(ClEmitter::rate(assets.load("embers.effect.ron"), 150.0), 0.6);
    play(ClEmitter::burst(assets.load("cinders.effect.ron"), 60).every(1.1), 0.7);
    play(ClEmitter::rate(assets.load("wisps.effect.ron"), 1.0), 0.0);
}

fn spawn_scene(mut commands: Commands, assets: Res<AssetServer>) {
    let matte = |color: Color| assets.add(StandardMaterial { perceptual_roughness: 1.0, ..color.into() });
    let (earth, stone, wood) =
        (matte(Color::srgb(0.33, 0.36, 0.27)), matte(Color::srgb(0.6, 0.6, 0.62)), matte(Color::srgb(0.16, 0.1, 0.07)));
    let prop = |mesh: Mesh, material: &Handle<StandardMaterial>, transform: Transform| {
        (Mesh3d(assets.add(mesh)), MeshMaterial3d(material.clone()), transform)
    };
    commands.spawn((prop(Plane3d::new(Vec3::Y, Vec2::splat(100.0)).into(), &earth, default()), ClCollider::mesh()));
    for index in 0..11 {
        let (turn, odd) = (Quat::from_rotation_y(TAU * index as f32 / 11.0), (index as f32 * 2.4).sin());
        let around = |distance, height, lean| {
            let rotation = turn * Quat::from_euler(EulerRot::XYZ, lean, 0.3 * odd, 0.06 * odd);
            Transform::from_translation(turn * Vec3::new(0.0, height, distance)).with_rotation(rotation)
        };
        let pillar = prop(Cuboid::new(0.9, 2.8 + 0.7 * odd, 0.5).into(), &stone, around(8.0, 1.0, 0.05 * odd));
        let rock = prop(Sphere::new(0.2 + 0.04 * odd).mesh().ico(0).unwrap(), &stone, around(1.05, 0.05, odd));
        let log = prop(Cylinder::new(0.06, 1.0).into(), &wood, around(0.42, 0.25, -0.9 + 0.15 * odd));
        commands.spawn((pillar, ClCollider::mesh()));
        commands.spawn((rock, ClCollider::mesh()));
        // Cinders lodge where all the logs cross. A capsule takes one test there, and a log's mesh about twenty.
        commands.spawn((log, ClCollider::from(Capsule3d::new(0.06, 0.9))));
    }

    let fire = PointLight { color: Color::srgb(1.0, 0.55, 0.2), shadow_maps_enabled: true, ..default() };
    commands.spawn((fire, Transform::from_xyz(0.0, 1.1, 0.0)));
    let color = Color::srgb(0.65, 0.75, 1.0);
    let moon = DirectionalLight { color, illuminance: 700.0, shadow_maps_enabled: true, ..default() };
    let shadows = CascadeShadowConfigBuilder { num_cascades: 2, maximum_distance: 30.0, ..default() };
    commands.spawn((moon, shadows.build(), Transform::from_xyz(-5.0, 5.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y)));
    let fog = DistanceFog { color: NIGHT, falloff: FogFalloff::ExponentialSquared { density: 0.055 }, ..default() };
    commands.spawn((Camera3d::default(), Hdr, Bloom::NATURAL, fog));
}

fn flicker(mut fire: Single<&mut PointLight>, time: Res<Time>) {
    let time = time.elapsed_secs();
    fire.intensity = 260_000.0 * (1.0 + 0.1 * (11.0 * time).sin() + 0.07 * (17.3 * time).sin());
}

fn orbit_camera(mut camera: Single<&mut Transform, With<Camera>>, time: Res<Time>) {
    let eye = Quat::from_rotation_y(0.08 * time.elapsed_secs()) * Vec3::new(0.0, 2.1, 7.0);
    **camera = Transform::from_translation(eye).looking_at(Vec3::new(0.0, 1.75, 0.0), Vec3::Y);
}
