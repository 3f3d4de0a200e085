//! A whole game. The walls are entities with colliders, and a flow field leads the enemies round them.

mod common;
#[path = "common/imp/mod.rs"]
mod imp;

use bevy::{asset::io::embedded::EmbeddedAssetRegistry, prelude::*};
use bevy_opencl::{ClTypePlugin, prelude::*};
use bytemuck::{Pod, Zeroable};
use clap::Parser;

/// Survive a horde. WASD walks, the mouse aims, P pauses and R starts again.
#[derive(Parser, Resource)]
struct Options {
    /// How many enemies there are. The arena grows with them.
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    #[command(flatten)]
    common: common::Options,
}

/// The side of a block of the arena, each of which has one wall.
const BLOCK: f32 = 14.0;

#[derive(Component, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Hero {
    position: Vec2,
    health: i32,
    kills: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Enemy {
    rotation: Quat,
    position: Vec2,
    size: f32,
    is_alive: u32,
    pose: ClPose,
    color: [u8; 4],
    padding: Vec2,
}

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Bullet {
    position: Vec2,
    heading: Vec2,
    size: f32,
    padding: f32,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Controls {
    walk: Vec2,
    aim: Vec2,
}

/// The parent of all that a restart replaces.
#[derive(Component)]
#[require(Transform, Visibility)]
struct Round;

fn main() -> AppExit {
    let options = Options::parse_from(common::arguments());
    common::app("Survivors", UVec2::new(1280, 720), options.common.clone())
        .add_plugins((ClMirrorPlugin::<Hero>::default(), ClResourcePlugin::<Controls>::default()))
        .add_plugins(ClTypePlugin::default().declare::<Enemy>().declare::<Bullet>())
        .init_resource::<Controls>()
        .insert_resource(options)
        .add_systems(Startup, (spawn_stage, start_round))
        .add_systems(Update, (control, follow_hero))
        .run()
}

fn spawn_stage(mut commands: Commands, assets: Res<AssetServer>) {
    let floor = assets.add(Mesh::from(Plane3d::new(Vec3::Y, Vec2::splat(5000.0))));
    commands.spawn((Mesh3d(floor), MeshMaterial3d(assets.add(StandardMaterial::from(Color::srgb(0.16, 0.17, 0.2))))));
    let sun = DirectionalLight { illuminance: 4000.0, shadow_maps_enabled: true, ..default() };
    commands.spawn((sun, Transform::from_xyz(-2.0, 4.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y)));
    commands.spawn(Camera3d::default());
    commands.spawn((Text::default(), Node { margin: px(12).all(), ..default() }));
}

fn start_round(
    mut commands: Commands,
    (assets, files): (Res<AssetServer>, Res<EmbeddedAssetRegistry>),
    heroes: Res<ClMirror<Hero>>,
    options: Res<Options>,
) {
    let (round, blocks) = (commands.spawn(Round).id(), 2 + 2 * ((options.count as f32).sqrt() / BLOCK / 2.0) as u32);
    let (side, paint) = (blocks as f32 * BLOCK, |color: Color| assets.add(StandardMaterial::from(color)));
    let (cube, stone) = (assets.add(Mesh::from(Cuboid::default())), paint(Color::srgb(0.6, 0.6, 0.65)));
    let mut wall = |place: Vec2, angle: f32, length: f32| {
        let place = Transform::from_xyz(place.x, 0.0, place.y).with_rotation(Quat::from_rotation_y(angle));
        let looks = (Mesh3d(cube.clone()), MeshMaterial3d(stone.clone()));
        commands.spawn((ClCollider::mesh(), looks, place.with_scale(vec3(length, 4.0, 1.0)), ChildOf(round)));
    };
    for edge in [0.0, side] {
        wall(vec2(side / 2.0, edge), 0.0, side);
        wall(vec2(edge, side / 2.0), 90f32.to_radians(), side);
    }
    for block in 0..blocks * blocks {
        wall((uvec2(block % blocks, block / blocks).as_vec2() + 0.5) * BLOCK, fastrand::f32() * 6.0, 0.8 * BLOCK);
    }
    let looks = (Mesh3d(assets.add(Mesh::from(Capsule3d::new(0.7, 2.0)))), MeshMaterial3d(paint(Color::WHITE)));
    commands.spawn((Hero { position: Vec2::splat(side / 2.0), health: 500, kills: 0 }, looks, ChildOf(round)));

    let enemies = commands.spawn((ClBuffer::zeroed::<Enemy>(options.count as usize), ChildOf(round))).id();
    let bullets = commands.spawn((ClBuffer::zeroed::<Bullet>(256), ChildOf(round))).id();
    let places = ClField::of(enemies, |enemy: &Enemy| &enemy.position).on_ground();
    let goal = ClField::of(heroes.buffer(), |hero: &Hero| &hero.position);
    let field = ClFlowField::new(goal, Rect::new(0.0, 0.0, side, side), 1.0).on_ground(0.0).with_radius(0.35);
    let (field, grid) = (commands.spawn(field).id(), commands.spawn(ClGrid::of(places, 0.7)).id());
    let kernel = |name| ClKernel::new(assets.load("survivors.cl"), name).arg("dt", ClArg::delta_secs());
    let of_horde = |name| kernel(name).arg("enemies", enemies).arg("grid", grid).arg("tick", ClArg::tick());
    let shoot = of_horde("shoot").arg("bullets", bullets).arg("count", ClArg::len(bullets));
    let walk = commands.spawn((kernel("walk"), ClDispatch::over(heroes.buffer()))).id();
    let shoot = commands.spawn((shoot, ClDispatch::over(bullets))).id();
    let chase =
        commands.spawn((of_horde("chase").arg("field", field).arg("side", side), ClDispatch::over(enemies))).id();
    commands.spawn((ClPipeline::fixed(), ChildOf(round))).add_related::<ClPassOf>(&[walk, field, grid, shoot, chase]);

    let horde = imp::crowd(&assets, &files, places, [22.0..24.0, 40.0..44.0])
        .with_poses(ClField::of(enemies, |enemy: &Enemy| &enemy.pose))
        .with_rotations(ClField::of(enemies, |enemy: &Enemy| &enemy.rotation))
        .with_colors(ClField::of(enemies, |enemy: &Enemy| &enemy.color))
        .with_scales(ClField::of(enemies, |enemy: &Enemy| &enemy.size));
    commands.spawn((horde, ChildOf(round)));
    let pellet = assets.add(Mesh::from(Cuboid::from_length(0.25)).translated_by(Vec3::Y));
    let glow = assets.add(StandardMaterial { unlit: true, ..Color::srgb(1.0, 0.9, 0.3).into() });
    let shots = ClInstances::new(pellet, glow, ClField::of(bullets, |bullet: &Bullet| &bullet.position).on_ground());
    commands.spawn((shots.with_scales(ClField::of(bullets, |bullet: &Bullet| &bullet.size)), ChildOf(round)));
}

fn control(
    (keys, cursor): (Res<ButtonInput<KeyCode>>, Res<common::Cursor>),
    (round, hero, mut rules): (Single<Entity, With<Round>>, Single<&Hero>, Single<&mut ClPipeline>),
    mut controls: ResMut<Controls>,
    mut commands: Commands,
) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    controls.walk = vec2(axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyW, KeyCode::KeyS)).normalize_or_zero();
    controls.aim = (cursor.position.unwrap_or_default() * vec2(1.0, -1.0)).normalize_or(Vec2::X);
    let is_paused = hero.health <= 0 || rules.is_paused() != keys.just_pressed(KeyCode::KeyP);
    if is_paused != rules.is_paused() {
        rules.set_paused(is_paused);
    }
    if keys.just_pressed(KeyCode::KeyR) {
        commands.entity(*round).despawn();
        commands.run_system_cached(start_round);
    }
}

fn follow_hero(
    hero: Single<(&Hero, &mut Transform)>,
    mut camera: Single<&mut Transform, (With<Camera>, Without<Hero>)>,
    mut text: Single<&mut Text>,
) {
    let (hero, mut body) = hero.into_inner();
    body.translation = vec3(hero.position.x, 0.0, hero.position.y);
    **camera =
        Transform::from_translation(body.translation + vec3(0.0, 22.0, 16.0)).looking_at(body.translation, Vec3::Y);
    text.0 = format!("Health {}   Kills {}   WASD walks, P pauses, R starts again", hero.health.max(0), hero.kills);
}
