use bevy::prelude::*;
use bevy_opencl::{ClTypePlugin, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{Round, SIDE};

const COUNT: usize = 50_000;

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
pub struct Enemy {
    pub position: Vec2,
    size: f32,
    is_alive: u32,
}

/// Marks the buffer of enemies.
#[derive(Component)]
pub struct Enemies;

pub fn plugin(app: &mut App) {
    app.add_plugins(ClTypePlugin::default().declare::<Enemy>());
}

pub fn spawn(mut commands: Commands, assets: Res<AssetServer>, round: Res<Round>) {
    let enemies = commands.spawn((ClBuffer::zeroed::<Enemy>(COUNT), Enemies, ChildOf(round.root))).id();
    let grow = ClKernel::new(assets.load("enemies.cl"), "grow")
        .arg("enemies", enemies)
        .arg("side", SIDE)
        .arg("tick", ClArg::tick())
        .arg("dt", ClArg::delta_secs());
    commands.spawn((grow, ClDispatch::over(enemies), ClPassOf(round.rules)));

    let body = assets.add(Mesh::from(Cuboid::new(0.5, 1.2, 0.5)));
    let red = assets.add(StandardMaterial::from(Color::srgb(0.8, 0.2, 0.1)));
    let positions = ClField::of(enemies, |enemy: &Enemy| &enemy.position).on_ground();
    let sizes = ClField::of(enemies, |enemy: &Enemy| &enemy.size);
    commands.spawn((ClInstances::new(body, red, positions).with_scales(sizes), ChildOf(round.root)));
}
