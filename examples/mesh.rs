//! A kernel moves the vertices of an ordinary mesh, which Bevy lights and which casts a shadow.

mod common;

use bevy::{light::CascadeShadowConfigBuilder, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};
use clap::Parser;

/// A box that pulses.
#[derive(Parser, Resource)]
struct Options {
    /// How many vertices there are along each edge.
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = clap::value_parser!(u32).range(2..=1024))]
    size: u32,
    #[command(flatten)]
    common: common::Options,
}

/// The mesh's attributes, in the order in which Bevy packs them.
#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
    uv: [f32; 2],
    color: [f32; 4],
}

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Mesh", UVec2::new(1280, 720), options.common.clone())
        .insert_resource(options)
        .add_systems(Startup, (spawn_box, spawn_stage))
        .run()
}

fn spawn_box(
    mut commands: Commands,
    options: Res<Options>,
    assets: Res<AssetServer>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) -> Result {
    let face =
        |normal| Plane3d::new(normal, Vec2::ONE).mesh().subdivisions(options.size - 2).build().translated_by(normal);
    let mut mesh = face(Vec3::X);
    for normal in [Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z] {
        mesh.merge(&face(normal))?;
    }
    mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, vec![Vec4::ONE; mesh.count_vertices()]);
    let vertices: Vec<Vertex> = bytemuck::pod_collect_to_vec(&mesh.create_packed_vertex_buffer_data());
    let mesh = meshes.add(mesh);

    let rest = commands.spawn(ClBuffer::from_slice(&vertices)).id();
    let moved = commands.spawn((ClBuffer::from_slice(&vertices), ClShared::mesh(mesh.clone()))).id();
    let pulse = ClKernel::new(assets.load("mesh.cl"), "pulse").declare::<Vertex>();
    commands.spawn((
        pulse.arg("rest", rest).arg("moved", moved).arg("time", ClArg::elapsed_secs()),
        ClDispatch::over(moved),
    ));

    let material = materials.add(StandardMaterial { perceptual_roughness: 0.3, ..default() });
    commands.spawn((Mesh3d(mesh), MeshMaterial3d(material)));
    Ok(())
}

fn spawn_stage(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    commands.spawn((
        Mesh3d(meshes.add(Cylinder::new(2.3, 0.2).mesh().resolution(96))),
        MeshMaterial3d(
            materials.add(StandardMaterial { perceptual_roughness: 1.0, ..Color::srgb(0.3, 0.35, 0.45).into() }),
        ),
        Transform::from_xyz(0.0, -1.45, 0.0),
    ));
    let facing_the_box = |x, y, z| Transform::from_xyz(x, y, z).looking_at(Vec3::ZERO, Vec3::Y);
    let sun = DirectionalLight { illuminance: 4500.0, shadow_maps_enabled: true, ..default() };
    // On GL, a single cascade leaves everything in shadow.
    let shadows = CascadeShadowConfigBuilder { num_cascades: 2, maximum_distance: 10.0, ..default() };
    commands.spawn((sun, shadows.build(), facing_the_box(-2.0, 7.0, 4.0)));
    commands.spawn((DirectionalLight { illuminance: 700.0, ..default() }, facing_the_box(5.0, 0.5, -1.0)));
    let eye = Transform::from_xyz(3.5, 2.5, 4.3).looking_at(Vec3::new(0.0, -0.6, 0.0), Vec3::Y);
    commands.spawn((Camera3d::default(), eye));
}
