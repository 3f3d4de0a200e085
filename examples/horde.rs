//! Enemies are ordinary entities. A kernel steers them, chooses their clips and reports their deaths, and
//! `ClInstances` draws them as animated models, with shadows and three levels of detail.

mod common;
#[path = "common/imp/mod.rs"]
mod imp;

use std::f32::consts::TAU;

use bevy::{
    asset::io::embedded::EmbeddedAssetRegistry, camera::Hdr, light::CascadeShadowConfigBuilder,
    post_process::bloom::Bloom, prelude::*,
};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};
use clap::Parser;
use common::Cursor;

/// A horde that hunts a flame, which follows the mouse.
#[derive(Parser, Resource)]
struct Options {
    /// How many enemies there are. The field grows with them.
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    #[command(flatten)]
    common: common::Options,
}

impl Options {
    fn field_radius(&self) -> f32 {
        CLEARING + (self.count as f32).sqrt()
    }
}

/// No enemy is born this near the middle.
const CLEARING: f32 = 12.0;

#[derive(Component, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Enemy {
    position: Vec4,
    rotation: Quat,
    color: LinearRgba,
    velocity: Vec2,
    health: f32,
    size: f32,
    pose: ClPose,
    bites: u32,
    padding: Vec2,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Player {
    position: Vec2,
    bites: u64,
}

#[derive(Message, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Death {
    enemy: ClEntity,
    bites: u64,
}

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Horde", UVec2::new(1280, 720), options.common.clone())
        .add_plugins(ClMirrorPlugin::<Enemy>::default().without_readback())
        .add_plugins((ClMessagePlugin::<Death>::default(), ClResourcePlugin::<Player>::default()))
        .init_resource::<Player>()
        .insert_resource(options)
        .add_systems(Startup, (spawn_horde, spawn_stage))
        .add_systems(Update, (bury, refill_horde, move_player))
        .run()
}

fn spawn_horde(
    mut commands: Commands,
    (assets, files): (Res<AssetServer>, Res<EmbeddedAssetRegistry>),
    mirror: Res<ClMirror<Enemy>>,
) {
    let (enemies, positions) = (mirror.buffer(), ClField::of(mirror.buffer(), |enemy: &Enemy| &enemy.position));
    let grid = commands.spawn(ClGrid::of(positions, 2.0)).id();
    // Neighbours read a copy of each velocity, so that `chase` can change it in place.
    let headings = commands.spawn((ClBuffer::zeroed::<Vec2>(0), ClMatchLen::of(enemies))).id();
    let copy = ClMap::new("h = v").arg("h", headings).arg("v", ClField::of(enemies, |enemy: &Enemy| &enemy.velocity));
    let chase = ClKernel::new(assets.load("horde.cl"), "chase").arg("grid", grid).arg("headings", headings);
    let chase = (chase.arg("dt", ClArg::delta_secs()), ClDispatch::over(enemies));
    let passes = [grid, commands.spawn(copy).id(), commands.spawn(chase).id()];
    commands.spawn(ClPipeline::per_frame()).add_related::<ClPassOf>(&passes);

    commands.spawn(
        imp::crowd(&assets, &files, positions, [18.0..20.0, 45.0..50.0])
            .with_poses(ClField::of(enemies, |enemy: &Enemy| &enemy.pose))
            .with_rotations(ClField::of(enemies, |enemy: &Enemy| &enemy.rotation))
            .with_colors(ClField::of(enemies, |enemy: &Enemy| &enemy.color))
            .with_scales(ClField::of(enemies, |enemy: &Enemy| &enemy.size)),
    );
}

fn bury(mut commands: Commands, mut deaths: MessageReader<Death>, mut player: ResMut<Player>) {
    for death in deaths.read() {
        commands.entity(death.enemy.get()).despawn();
        player.bites += death.bites;
    }
}

/// Fills the field at the start, and later replaces the dead at its edge.
fn refill_horde(mut commands: Commands, options: Res<Options>, alive: Query<(), With<Enemy>>) {
    let (alive, edge) = (alive.count(), options.field_radius());
    commands.spawn_batch((alive..options.count as usize).map(move |_| {
        let distance = if alive == 0 { CLEARING.lerp(edge, fastrand::f32().sqrt()) } else { edge };
        let place = Vec2::from_angle(fastrand::f32() * TAU) * distance;
        let (position, pose) = (Vec4::new(place.x, 0.0, place.y, 0.0), ClPose::new(0, fastrand::f32()));
        Enemy { position, pose, health: 0.4 + fastrand::f32(), ..default() }
    }));
}

fn move_player(
    mut flame: Single<&mut Transform, With<PointLight>>,
    mut player: ResMut<Player>,
    mut text: Single<&mut Text>,
    (cursor, time, options): (Res<Cursor>, Res<Time>, Res<Options>),
) {
    let aim = cursor.position.unwrap_or_default() / cursor.area * 24.0;
    flame.translation.smooth_nudge(&Vec3::new(aim.x, 2.5, -aim.y), 1.0, time.delta_secs());
    player.position = flame.translation.xz();
    text.0 = format!("{} enemies, {} bites", options.count, player.bites);
}

fn spawn_stage(mut commands: Commands, assets: Res<AssetServer>) {
    let shape =
        |mesh: Mesh, material: StandardMaterial| (Mesh3d(assets.add(mesh)), MeshMaterial3d(assets.add(material)));
    let soil = StandardMaterial { perceptual_roughness: 1.0, ..Color::srgb(0.36, 0.33, 0.3).into() };
    commands.spawn(shape(Plane3d::new(Vec3::Y, Vec2::splat(2000.0)).into(), soil));
    let flame = StandardMaterial { emissive: LinearRgba::rgb(60.0, 22.0, 5.0), ..default() };
    let glow = PointLight { color: Color::srgb(1.0, 0.6, 0.3), intensity: 2e7, range: 40.0, ..default() };
    commands.spawn((shape(Sphere::new(0.8).into(), flame), glow));

    let facing = |x, y, z| Transform::from_xyz(x, y, z).looking_at(Vec3::new(0.0, 0.0, -8.0), Vec3::Y);
    let sun = DirectionalLight { illuminance: 3500.0, shadow_maps_enabled: true, ..default() };
    let shadows = CascadeShadowConfigBuilder { num_cascades: 2, first_cascade_far_bound: 35.0, ..default() };
    commands.spawn((sun, shadows.build(), facing(-30.0, 20.0, 0.0)));
    let haze = Color::srgb(0.42, 0.47, 0.58);
    commands.insert_resource(ClearColor(haze));
    let fog = DistanceFog { color: haze, falloff: FogFalloff::Linear { start: 50.0, end: 330.0 }, ..default() };
    commands.spawn((Camera3d::default(), Hdr, Bloom::NATURAL, fog, facing(0.0, 9.0, 17.0)));
    commands.spawn((Text::default(), Node { margin: px(12).all(), ..default() }));
}
