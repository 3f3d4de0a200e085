//! Enemies that chase the player.

use std::mem::offset_of;

use bevy::prelude::*;
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

#[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
pub struct Enemy {
    position: Vec2,
    velocity: Vec2,
}

#[derive(Component)]
struct Chase;

pub fn plugin(app: &mut App) {
    app.add_plugins(ClMirrorPlugin::<Enemy>::default())
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, spawn)
        .add_systems(Update, aim);
}

fn setup(mut commands: Commands, assets: Res<AssetServer>, mirror: Res<ClMirror<Enemy>>) {
    let chase = ClKernel::new(assets.load("enemies.cl"), "chase")
        .declare::<Enemy>()
        .arg("enemies", mirror.buffer())
        .arg("player", Vec2::ZERO)
        .arg("dt", ClArg::delta_secs());
    commands.spawn((chase, ClDispatch::over(mirror.buffer()), Chase));

    let positions = ClField::new::<Vec2>(mirror.buffer(), offset_of!(Enemy, position));
    commands.spawn(ClParticles::billboards(positions).with_size(14.0).with_color(LinearRgba::rgb(1.0, 0.2, 0.05)));
}

fn spawn(mut commands: Commands, time: Res<Time>) {
    let direction = Vec2::from_angle(time.elapsed_secs() * 150.0);
    commands.spawn(Enemy { position: 800.0 * direction, velocity: 100.0 * direction.perp() });
}

fn aim(player: Single<&Transform, With<Sprite>>, mut chase: Single<&mut ClKernel, With<Chase>>) {
    chase.set_arg("player", player.translation.xy());
}
