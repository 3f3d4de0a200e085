//! A sea of many thousands of waves, which an FFT adds up each frame into a mesh that Bevy lights.

mod common;

use bevy::prelude::*;
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};
use clap::Parser;

/// A sea under a low sun.
#[derive(Parser, Resource)]
struct Options {
    /// How many cells there are along each side of a patch.
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(2..=2048))]
    size: u32,
    /// The wind's speed, in metres a second.
    #[arg(long, value_name = "SPEED", default_value_t = 10.0)]
    wind: f32,
    #[command(flatten)]
    common: common::Options,
}

/// The mesh's attributes, in the order in which Bevy packs them.
#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
    color: [f32; 4],
}

/// The side of the square of sea that repeats, in metres.
const PATCH: f32 = 100.0;
const HAZE: Color = Color::srgb(0.66, 0.74, 0.82);

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Ocean", UVec2::new(1280, 720), options.common.clone())
        .insert_resource(options)
        .insert_resource(ClearColor(HAZE))
        .add_systems(Startup, (spawn_sea, spawn_sky))
        .run()
}

fn spawn_sea(
    mut commands: Commands,
    options: Res<Options>,
    assets: Res<AssetServer>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let (size, side) = (options.size, options.size as usize);
    let mut mesh = Plane3d::default().mesh().subdivisions(size - 1).build();
    mesh.remove_attribute(Mesh::ATTRIBUTE_UV_0);
    mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, vec![Vec4::ONE; mesh.count_vertices()]);
    let vertices = ClBuffer::zeroed::<Vertex>(mesh.count_vertices());
    let mesh = meshes.add(mesh);

    // One batch transforms the movement along all three axes.
    let shape = UVec3::new(size, size, 1);
    let spectra = commands.spawn(ClBuffer::zeroed::<Vec2>(3 * ClFft::spectrum_len(shape))).id();
    let movement = commands.spawn(ClBuffer::zeroed::<f32>(3 * side * side)).id();
    let vertices = commands.spawn((vertices, ClShared::mesh(mesh.clone()))).id();

    let program: Handle<ClProgram> = assets.load("ocean.cl");
    let kernel =
        |name| ClKernel::new(program.clone(), name).declare::<Vertex>().arg("size", size as i32).arg("patch", PATCH);
    let stir = kernel("stir").arg("spectra", spectra).arg("wind", options.wind).arg("time", ClArg::elapsed_secs());
    commands.spawn(related!(ClPasses[
        (stir, ClDispatch::grid([side / 2 + 1, side])),
        ClFft::inverse_real(spectra, movement).with_shape(shape),
        (kernel("shape").arg("movement", movement).arg("vertices", vertices), ClDispatch::grid([side + 1; 2])),
    ]));

    let water = materials.add(StandardMaterial { perceptual_roughness: 0.2, reflectance: 0.4, ..default() });
    for z in 1..=4 {
        for x in -z..z {
            let place = Transform::from_xyz(x as f32 * PATCH, 0.0, -z as f32 * PATCH);
            commands.spawn((Mesh3d(mesh.clone()), MeshMaterial3d(water.clone()), place));
        }
    }
}

fn spawn_sky(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    let sun = DirectionalLight { illuminance: 2500.0, color: Color::srgb(1.0, 0.9, 0.75), ..default() };
    commands.spawn((sun, Transform::from_xyz(1.0, 1.1, -3.0).looking_at(Vec3::ZERO, Vec3::Y)));
    let sky = EnvironmentMapLight::hemispherical_gradient(&mut images, Color::srgb(0.25, 0.45, 0.8), HAZE, HAZE);
    commands.spawn((
        Camera3d::default(),
        Transform::from_xyz(0.0, 11.0, 0.0).looking_at(Vec3::new(0.0, 0.0, -42.0), Vec3::Y),
        EnvironmentMapLight { intensity: 900.0, ..sky },
        DistanceFog { color: HAZE, falloff: FogFalloff::Linear { start: 80.0, end: 4.0 * PATCH }, ..default() },
    ));
}
