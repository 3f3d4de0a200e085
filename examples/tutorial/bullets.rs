use bevy::prelude::*;
use bevy_opencl::{ClTypePlugin, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{Round, enemies::Enemies};

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Bullet {
    position: Vec2,
    heading: Vec2,
    size: f32,
    padding: f32,
}

pub fn plugin(app: &mut App) {
    app.add_plugins(ClTypePlugin::default().declare::<Bullet>());
}

pub fn spawn(
    mut commands: Commands,
    assets: Res<AssetServer>,
    round: Res<Round>,
    enemies: Single<Entity, With<Enemies>>,
    grid: Single<Entity, With<ClGrid>>,
) {
    let bullets = commands.spawn((ClBuffer::zeroed::<Bullet>(256), ChildOf(round.root))).id();
    let shoot = ClKernel::new(assets.load("bullets.cl"), "shoot")
        .arg("bullets", bullets)
        .arg("count", ClArg::len(bullets))
        .arg("enemies", *enemies)
        .arg("grid", *grid)
        .arg("tick", ClArg::tick())
        .arg("dt", ClArg::delta_secs());
    commands.spawn((shoot, ClDispatch::over(bullets), ClPassOf(round.rules)));

    let pellet = assets.add(Mesh::from(Cuboid::from_length(0.25)));
    let glow = assets.add(StandardMaterial { unlit: true, ..Color::srgb(1.0, 0.9, 0.3).into() });
    let positions = ClField::of(bullets, |bullet: &Bullet| &bullet.position).on_ground();
    let sizes = ClField::of(bullets, |bullet: &Bullet| &bullet.size);
    commands.spawn((ClInstances::new(pellet, glow, positions).with_scales(sizes), ChildOf(round.root)));
}
