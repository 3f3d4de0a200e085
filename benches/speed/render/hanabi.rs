//! The baseline's scene: the same drifting cloud, by Hanabi.

use bevy::prelude::*;
use bevy_hanabi::prelude::*;

use super::{
    particles::{EXTENT, LIGHT, SPEED, camera},
    screen::{Engine, Screen},
};
use crate::Outcome;

/// Additive squares of `size` pixels, with no turning to the camera, which is its fastest.
pub fn styled(effect: EffectAsset, size: f32) -> EffectAsset {
    effect
        .with_alpha_mode(bevy_hanabi::AlphaMode::Add)
        .with_simulation_condition(SimulationCondition::Always)
        .render(SetColorModifier::new(Vec3::splat(LIGHT).extend(1.0)))
        .render(SetSizeModifier { size: Vec3::splat(size).into() })
}

/// `count` of those.
pub fn scene(engine: Engine, count: u32, size: f32, texture: Option<Image>) -> Outcome<Screen> {
    let writer = ExprWriter::new();
    let within = |extent: Vec3| {
        ((writer.rand(VectorType::VEC3F) * writer.lit(2.0) - writer.lit(1.0)) * writer.lit(extent)).expr()
    };
    let position = SetAttributeModifier::new(Attribute::POSITION, within(EXTENT));
    let velocity = SetAttributeModifier::new(Attribute::VELOCITY, within(Vec3::splat(SPEED)));
    let slot = writer.lit(0u32).expr();
    let mut module = writer.finish();
    if texture.is_some() {
        module.add_texture_slot("color");
    }
    let effect = EffectAsset::new(count, SpawnerSettings::once((count as f32).into()), module);
    let mut effect = styled(effect.init(position).init(velocity), size);
    if texture.is_some() {
        effect = effect.render(ParticleTextureModifier::new(slot));
    }

    let mut screen = Screen::new(engine, HanabiPlugin);
    screen.add_camera(camera());
    let effect = screen.world().add_asset(effect);
    let material = texture.map(|texture| EffectMaterial { images: vec![screen.world().add_asset(texture)] });
    let mut entity = screen.world().spawn(ParticleEffect::new(effect));
    if let Some(material) = material {
        entity.insert(material);
    }
    screen.warm_up().map(|()| screen)
}
