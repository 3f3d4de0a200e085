//! A fire among standing stones: flames, lit smoke, stretched sparks, and wisps that draw ribbons.

mod common;

use std::f32::consts::TAU;

use bevy::{
    camera::Hdr, light::CascadeShadowConfigBuilder, post_process::bloom::Bloom, prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};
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

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Particle {
    color: LinearRgba,
    position: Vec4,
    velocity: Vec4,
    size: f32,
    angle: f32,
    frame: f32,
    /// From 0 to 1.
    age: f32,
}

/// As in effects.cl: the flipbook's columns and rows, and the positions of one trail.
const GRID: UVec2 = UVec2::splat(8);
const TRAIL: u32 = 64;
const NIGHT: Color = Color::srgb(0.07, 0.09, 0.16);

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Effects", UVec2::new(16, 9) * options.size / 16, options.common.clone())
        .insert_resource(options)
        .insert_resource(ClearColor(NIGHT))
        .insert_resource(GlobalAmbientLight { color: Color::srgb(0.5, 0.6, 1.0), brightness: 60.0, ..default() })
        .add_systems(Startup, (spawn_effects, spawn_scene))
        .add_systems(Update, (flicker, orbit_camera))
        .run()
}

fn spawn_effects(mut commands: Commands, options: Res<Options>, assets: Res<AssetServer>) {
    let (program, texture) = (assets.load("effects.cl"), assets.add(Image::default()));
    let kernel = |name| ClKernel::new(program.clone(), name).declare::<Particle>();
    let flipbook = ClImage::new_2d(GRID * (options.size / 12), TextureFormat::Rgba8Unorm);
    let flipbook = commands.spawn((flipbook, ClShared::image(texture.clone()))).id();
    commands.spawn((kernel("draw_flipbook").arg("flipbook", flipbook), ClDispatch::over(flipbook).once()));

    let [flames, smoke, sparks, wisps] =
        [("flames", 160), ("smoke", 140), ("sparks", 500), ("wisps", 7 * TRAIL)].map(|(name, count)| {
            let buffer = commands.spawn(ClBuffer::zeroed::<Particle>(count as usize)).id();
            let animate = kernel(name).arg("particles", buffer).arg("time", ClArg::elapsed_secs());
            commands.spawn((animate, ClDispatch::over(buffer)));
            buffer
        });

    let positions = |buffer| ClField::of(buffer, |it: &Particle| &it.position);
    let styled = |particles: ClParticles, buffer| {
        particles
            .with_colors(ClField::of(buffer, |it: &Particle| &it.color))
            .with_sizes(ClField::of(buffer, |it: &Particle| &it.size))
    };
    let billboards = |buffer| styled(ClParticles::billboards(positions(buffer)), buffer);
    let puffs = |buffer| {
        billboards(buffer)
            .with_texture(texture.clone())
            .with_flipbook(GRID, ClField::of(buffer, |it: &Particle| &it.frame))
            .with_rotations(ClField::of(buffer, |it: &Particle| &it.angle))
    };
    // An entity sorts as one, by its translation. From above, the lower smoke is drawn before the fire.
    let below = Transform::from_xyz(0.0, -0.01, 0.0);
    let lit = puffs(smoke).with_blend(ClBlend::Alpha).with_depth_sort(true).with_lighting(true);
    commands.spawn((lit.with_softness(0.6), below));
    commands.spawn(puffs(flames).with_softness(0.15));
    commands.spawn(billboards(sparks).with_stretch(ClField::of(sparks, |it: &Particle| &it.velocity), 0.05));
    commands.spawn(styled(ClParticles::ribbons(positions(wisps), TRAIL), wisps));
}

fn spawn_scene(mut commands: Commands, assets: Res<AssetServer>) {
    let matte = |color: Color| assets.add(StandardMaterial { perceptual_roughness: 1.0, ..color.into() });
    let (earth, stone, wood) =
        (matte(Color::srgb(0.33, 0.36, 0.27)), matte(Color::srgb(0.6, 0.6, 0.62)), matte(Color::srgb(0.16, 0.1, 0.07)));
    let mut place = |mesh: Mesh, material: &Handle<StandardMaterial>, transform: Transform| {
        commands.spawn((Mesh3d(assets.add(mesh)), MeshMaterial3d(material.clone()), transform));
    };
    place(Plane3d::new(Vec3::Y, Vec2::splat(100.0)).into(), &earth, default());
    for index in 0..11 {
        let (turn, odd) = (Quat::from_rotation_y(TAU * index as f32 / 11.0), (index as f32 * 2.4).sin());
        let around = |distance, height, lean| {
            let rotation = turn * Quat::from_euler(EulerRot::XYZ, lean, 0.3 * odd, 0.06 * odd);
            Transform::from_translation(turn * Vec3::new(0.0, height, distance)).with_rotation(rotation)
        };
        place(Cuboid::new(0.9, 2.8 + 0.7 * odd, 0.5).into(), &stone, around(8.0, 1.0, 0.05 * odd));
        place(Sphere::new(0.2 + 0.04 * odd).mesh().ico(0).unwrap(), &stone, around(1.05, 0.05, odd));
        place(Cylinder::new(0.06, 1.0).into(), &wood, around(0.42, 0.25, -0.9 + 0.15 * odd));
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
