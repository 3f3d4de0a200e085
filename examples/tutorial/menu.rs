use bevy::{input::common_conditions::input_just_pressed, prelude::*};
use bevy_opencl::prelude::*;

use super::{Round, hero::Hero, start_round};

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn_score)
        .add_systems(Update, (show_score, pause, restart.run_if(input_just_pressed(KeyCode::KeyR))).chain());
}

fn spawn_score(mut commands: Commands) {
    commands.spawn(Text::default());
}

fn show_score(hero: Single<&Hero>, mut text: Single<&mut Text>) {
    text.0 = format!("Health {}   Kills {}", hero.health.max(0), hero.kills);
}

fn pause(
    round: Res<Round>,
    hero: Single<&Hero>,
    keys: Res<ButtonInput<KeyCode>>,
    mut pipelines: Query<&mut ClPipeline>,
) -> Result {
    let mut rules = pipelines.get_mut(round.rules)?;
    if hero.health <= 0 {
        rules.set_paused(true);
    } else if keys.just_pressed(KeyCode::KeyP) {
        let was_paused = rules.is_paused();
        rules.set_paused(!was_paused);
    }
    Ok(())
}

fn restart(mut commands: Commands, round: Res<Round>) {
    commands.entity(round.root).despawn();
    commands.run_system_cached(start_round);
}
