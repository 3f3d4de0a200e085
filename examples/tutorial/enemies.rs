//! Enemies that chase the player.

use bevy::prelude::*;
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

#[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
pub struct Enemy {
    position: Vec2,
    velocity: Vec2,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Player {
    position: Vec2,
}

pub fn plugin(app: &mut App) {
    app.add_plugins((ClMirrorPlugin::<Enemy>::default(), ClResourcePlugin::<Player>::default()))
        .init_resource::<Player>()
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, spawn)
        .add_systems(Update, aim);
}

fn setup(mut commands: Commands, assets: Res<AssetServer>, enemies: Res<ClMirror<Enemy>>) {
    let chase = ClKernel::new(assets.load("enemies.cl"), "chase").arg("dt", ClArg::delta_secs());
    commands.spawn((chase, ClDispatch::over(enemies.buffer())));

    let positions = ClField::of(enemies.buffer(), |enemy: &Enemy| &enemy.position);
    commands.spawn(ClParticles::billboards(positions).with_size(14.0).with_color(LinearRgba::rgb(1.0, 0.2, 0.05)));
}

fn spawn(mut commands: Commands, time: Res<Time>) {
    let direction = Vec2::from_angle(time.elapsed_secs() * 150.0);
    commands.spawn(Enemy { position: 800.0 * direction, velocity: 100.0 * direction.perp() });
}

fn aim(sprite: Single<&Transform, With<Sprite>>, mut player: ResMut<Player>) {
    player.position = sprite.translation.xy();
}
