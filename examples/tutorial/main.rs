//! The game that docs/tutorial.md builds. WASD walks, the mouse aims, P pauses and R starts again.

mod bullets;
mod chase;
mod enemies;
mod hero;
mod menu;

use std::time::Duration;

use bevy::prelude::*;
use bevy_opencl::prelude::*;

/// The arena has this many blocks along each side, and one wall in each block.
const BLOCKS: u32 = 16;
const BLOCK: f32 = 14.0;
const SIDE: f32 = BLOCKS as f32 * BLOCK;

#[derive(Resource)]
struct Round {
    /// The parent of all that a restart replaces.
    root: Entity,
    /// The pipeline that runs the kernels.
    rules: Entity,
}

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, OpenClPlugin::default()))
        .add_plugins(enemies::plugin)
        .add_plugins(hero::plugin)
        .add_plugins(bullets::plugin)
        .add_plugins(menu::plugin)
        // A slow device runs slow, and does not fall ever further behind.
        .insert_resource(Time::<Virtual>::from_max_delta(Duration::from_millis(34)))
        .add_systems(Startup, (spawn_arena, start_round))
        .run();
}

fn spawn_arena(mut commands: Commands, assets: Res<AssetServer>) {
    let middle = vec3(SIDE / 2.0, 0.0, SIDE / 2.0);
    let view = Transform::from_translation(middle + vec3(0.0, 22.0, 16.0)).looking_at(middle, Vec3::Y);
    commands.spawn((Camera3d::default(), view));
    commands.spawn((DirectionalLight::default(), Transform::from_xyz(-2.0, 4.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y)));

    let (cube, stone) = (assets.add(Mesh::from(Cuboid::default())), assets.add(StandardMaterial::default()));
    let mut wall = |place: Vec2, degrees: f32, length: f32| {
        let transform = Transform::from_xyz(place.x, 0.0, place.y)
            .with_rotation(Quat::from_rotation_y(degrees.to_radians()))
            .with_scale(vec3(length, 4.0, 1.0));
        commands.spawn((Mesh3d(cube.clone()), MeshMaterial3d(stone.clone()), transform, ClCollider::mesh()));
    };
    for edge in [0.0, SIDE] {
        wall(vec2(SIDE / 2.0, edge), 0.0, SIDE);
        wall(vec2(edge, SIDE / 2.0), 90.0, SIDE);
    }
    for block in 0..BLOCKS * BLOCKS {
        let corner = uvec2(block % BLOCKS, block / BLOCKS).as_vec2();
        wall((corner + 0.5) * BLOCK, 137.0 * block as f32, 0.8 * BLOCK);
    }
}

fn start_round(mut commands: Commands) {
    let root = commands.spawn((Transform::default(), Visibility::default())).id();
    let rules = commands.spawn((ClPipeline::fixed(), ChildOf(root))).id();
    commands.insert_resource(Round { root, rules });
    commands.run_system_cached(enemies::spawn);
    commands.run_system_cached(hero::spawn);
    commands.run_system_cached(chase::spawn);
    commands.run_system_cached(bullets::spawn);
}
