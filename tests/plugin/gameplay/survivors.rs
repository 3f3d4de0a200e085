//! A kernel's parameters are like a system's: the type says what they get. Enemies are entities, deaths are messages, and
//! the player is a resource. No kernel declares a type, and only `grid` and `dt` are given by name.

use bevy::prelude::*;
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

#[derive(Component, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Enemy {
    position: Vec4,
    rotation: Quat,
    velocity: Vec2,
    health: f32,
    size: f32,
}

#[derive(Message, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Death {
    place: Vec4,
    enemy: ClEntity,
    bounty: u32,
    weapon: u32,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Player {
    position: Vec4,
}

#[expect(dead_code, reason = "it needs a window")]
fn main() {
    App::new()
        .add_plugins((DefaultPlugins, OpenClPlugin::default()))
        .add_plugins((
            ClMirrorPlugin::<Enemy>::default(),
            ClMessagePlugin::<Death>::default(),
            ClResourcePlugin::<Player>::default(),
        ))
        .init_resource::<Player>()
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, (poison, bury))
        .run();
}

fn setup(
    mut commands: Commands,
    assets: Res<AssetServer>,
    enemies: Res<ClMirror<Enemy>>,
    deaths: Res<ClMessages<Death>>,
) {
    let positions = ClField::of(enemies.buffer(), |enemy: &Enemy| &enemy.position);
    let gold = commands.spawn(ClBuffer::zeroed::<u32>(1)).id();
    // It owns and sizes its memory, and has no bounds.
    let grid = commands.spawn(ClGrid::of(positions, 2.0)).id();
    let kernel = |name| ClKernel::new(assets.load("survivors.cl"), name);
    let chase = kernel("chase").arg("grid", grid).arg("dt", ClArg::delta_secs());
    let chase = commands.spawn((chase, ClDispatch::over(enemies.buffer()))).id();
    let loot = commands.spawn((kernel("loot").arg("gold", gold), ClDispatch::over(deaths.events()))).id();
    commands.spawn(ClPipeline::fixed()).add_related::<ClPassOf>(&[grid, chase, loot]);

    let (mesh, material) = (assets.add(Mesh::from(Cuboid::default())), assets.add(StandardMaterial::default()));
    let rotations = ClField::of(enemies.buffer(), |enemy: &Enemy| &enemy.rotation);
    commands.spawn(ClInstances::new(mesh, material, positions).with_rotations(rotations).with_interpolation(true));
}

/// Ordinary code, which loses nothing although a kernel changes `health` too.
fn poison(mut enemies: Query<&mut Enemy>, time: Res<Time>) {
    for mut enemy in &mut enemies {
        enemy.health -= time.delta_secs();
    }
}

fn bury(mut commands: Commands, mut deaths: MessageReader<Death>) {
    for death in deaths.read() {
        commands.entity(death.enemy.get()).despawn();
    }
}

#[test]
fn the_game_runs() {
    use crate::compute::support::{ComputeApp, TestApp, app_for_files, plugin, start};

    let (mut app, _folder) = app_for_files(plugin(), &[("survivors.cl", include_str!("survivors.cl"))], false);
    app.add_plugins((
        ClMirrorPlugin::<Enemy>::default(),
        ClMessagePlugin::<Death>::default(),
        ClResourcePlugin::<Player>::default(),
    ));
    app.insert_resource(Player { position: Vec4::X * 100.0 }).init_asset::<Mesh>().init_asset::<StandardMaterial>();
    app.add_systems(Startup, setup).add_systems(FixedUpdate, (poison, bury)).set_frame_time(default());
    start(&mut app);
    // The poison kills one in each tick, and that is buried in the next.
    let enemies = [1, 2, 3, 4, 5, 6].map(|ticks| app.spawn(Enemy { health: ticks as f32 / 64.0, ..default() }));
    app.rest();
    app.ticks(4);
    let left = enemies.map(|enemy| app.world().get::<Enemy>(enemy).map(|it| [64.0 * it.position.x, 64.0 * it.health]));
    let left = left.map(|enemy| enemy.map(|numbers| numbers.map(f32::round)));
    assert_eq!(left, [None, None, None, Some([4.0, 0.0]), Some([4.0, 1.0]), Some([4.0, 2.0])]);
    app.assert_no_failures();
}
