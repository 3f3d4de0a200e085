//! The baseline's scene: the same drifting cloud, by Hanabi.

use bevy::prelude::*;
use bevy_hanabi::prelude::*;

use super::{
    particles::{EXTENT, LIGHT, SPEED, camera},
    screen::{Engine, Screen},
};
use crate::Outcome;

/// `count` squares of `size` pixels, with no texture and no turning to the camera, which is its fastest.
pub fn scene(engine: Engine, count: u32, size: f32) -> Outcome<Screen> {
    let writer = ExprWriter::new();
    let within = |extent: Vec3| {
        ((writer.rand(VectorType::VEC3F) * writer.lit(2.0) - writer.lit(1.0)) * writer.lit(extent)).expr()
    };
    let position = SetAttributeModifier::new(Attribute::POSITION, within(EXTENT));
    let velocity = SetAttributeModifier::new(Attribute::VELOCITY, within(Vec3::splat(SPEED)));
    let effect = EffectAsset::new(count, SpawnerSettings::once((count as f32).into()), writer.finish())
        .with_alpha_mode(bevy_hanabi::AlphaMode::Add)
        .with_simulation_condition(SimulationCondition::Always)
        .init(position)
        .init(velocity)
        .render(SetColorModifier::new(Vec3::splat(LIGHT).extend(1.0)))
        .render(SetSizeModifier { size: Vec3::splat(size).into() });

    let mut screen = Screen::new(engine, HanabiPlugin);
    screen.add_camera(camera());
    let effect = screen.world().add_asset(effect);
    screen.world().spawn(ParticleEffect::new(effect));
    screen.warm_up().map(|()| screen)
}
