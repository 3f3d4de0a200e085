use bevy::prelude::*;
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{Round, SIDE};

#[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
pub struct Hero {
    pub position: Vec2,
    pub health: i32,
    pub kills: u32,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Controls {
    walk: Vec2,
    aim: Vec2,
}

pub fn plugin(app: &mut App) {
    app.add_plugins((ClMirrorPlugin::<Hero>::default(), ClResourcePlugin::<Controls>::default()))
        .init_resource::<Controls>()
        .add_systems(Update, (read_controls, follow));
}

pub fn spawn(mut commands: Commands, assets: Res<AssetServer>, round: Res<Round>, heroes: Res<ClMirror<Hero>>) {
    commands.spawn((
        Hero { position: Vec2::splat(SIDE / 2.0), health: 500, kills: 0 },
        Mesh3d(assets.add(Mesh::from(Capsule3d::new(0.7, 2.0)))),
        MeshMaterial3d(assets.add(StandardMaterial::from(Color::srgb(0.2, 0.5, 1.0)))),
        ChildOf(round.root),
    ));
    let walk = ClKernel::new(assets.load("hero.cl"), "walk").arg("dt", ClArg::delta_secs());
    commands.spawn((walk, ClDispatch::over(heroes.buffer()), ClPassOf(round.rules)));
}

fn read_controls(mut controls: ResMut<Controls>, keys: Res<ButtonInput<KeyCode>>, window: Single<&Window>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    controls.walk = vec2(axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyW, KeyCode::KeyS)).normalize_or_zero();
    controls.aim = (window.cursor_position().unwrap_or_default() - window.size() / 2.0).normalize_or(Vec2::X);
}

fn follow(hero: Single<(&Hero, &mut Transform)>, mut camera: Single<&mut Transform, (With<Camera>, Without<Hero>)>) {
    let (hero, mut body) = hero.into_inner();
    body.translation = vec3(hero.position.x, 0.0, hero.position.y);
    camera.translation = body.translation + vec3(0.0, 22.0, 16.0);
}
