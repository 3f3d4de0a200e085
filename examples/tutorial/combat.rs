//! An enemy that reaches the player bites. One that meets the shield first is a kill.

use bevy::prelude::*;
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::enemies::Enemy;

#[derive(Message, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Touch {
    enemy: ClEntity,
    kills: u32,
    bites: u32,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Shield {
    radius: f32,
    /// The seconds that are left.
    charge: f32,
}

#[derive(Resource, Default)]
struct Score {
    kills: u32,
    bites: u32,
}

pub fn plugin(app: &mut App) {
    app.add_plugins((ClMessagePlugin::<Touch>::default(), ClResourcePlugin::<Shield>::default()))
        .init_resource::<Shield>()
        .init_resource::<Score>()
        .add_systems(Startup, setup)
        .add_systems(Update, (remove_enemies, raise_shield, show_score));
}

fn setup(mut commands: Commands, assets: Res<AssetServer>, enemies: Res<ClMirror<Enemy>>) {
    commands.spawn((ClKernel::new(assets.load("combat.cl"), "touch"), ClDispatch::over(enemies.buffer()), ClOrder(1)));
    commands.spawn(Text::default());
}

fn remove_enemies(mut commands: Commands, mut touches: MessageReader<Touch>, mut score: ResMut<Score>) {
    for touch in touches.read() {
        commands.entity(touch.enemy.get()).try_despawn();
        score.kills += touch.kills;
        score.bites += touch.bites;
    }
}

fn raise_shield(
    mut sprite: Single<&mut Sprite>,
    mut shield: ResMut<Shield>,
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
) {
    let is_held = keys.pressed(KeyCode::Space);
    shield.charge = (shield.charge + if is_held { -time.delta_secs() } else { time.delta_secs() }).clamp(0.0, 2.0);
    let is_up = is_held && shield.charge > 0.0;
    shield.radius = if is_up { 150.0 } else { 0.0 };
    sprite.color = if is_up { Color::srgb(0.2, 1.0, 0.4) } else { Color::WHITE };
}

fn show_score(score: Res<Score>, shield: Res<Shield>, mut text: Single<&mut Text>) {
    text.0 = format!("Kills {}   Bites {}   Shield {:.1} s", score.kills, score.bites, shield.charge);
}
