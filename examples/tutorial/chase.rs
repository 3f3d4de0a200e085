use bevy::prelude::*;
use bevy_opencl::prelude::*;

use super::{
    Round, SIDE,
    enemies::{Enemies, Enemy},
    hero::Hero,
};

const RADIUS: f32 = 0.35;

pub fn spawn(
    mut commands: Commands,
    assets: Res<AssetServer>,
    round: Res<Round>,
    enemies: Single<Entity, With<Enemies>>,
    heroes: Res<ClMirror<Hero>>,
) {
    let goal = ClField::of(heroes.buffer(), |hero: &Hero| &hero.position);
    let field = ClFlowField::new(goal, Rect::new(0.0, 0.0, SIDE, SIDE), 1.0).on_ground(0.0).with_radius(RADIUS);
    let field = commands.spawn((field, ClPassOf(round.rules))).id();

    let positions = ClField::of(*enemies, |enemy: &Enemy| &enemy.position).on_ground();
    let grid = commands.spawn((ClGrid::of(positions, 2.0 * RADIUS), ClPassOf(round.rules))).id();

    let chase = ClKernel::new(assets.load("chase.cl"), "chase")
        .define("ENEMY_RADIUS", RADIUS)
        .arg("enemies", *enemies)
        .arg("field", field)
        .arg("grid", grid)
        .arg("tick", ClArg::tick())
        .arg("dt", ClArg::delta_secs());
    commands.spawn((chase, ClDispatch::over(*enemies), ClPassOf(round.rules)));
}
