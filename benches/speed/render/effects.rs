//! The same emitters, by this crate and by Hanabi.

use bevy::prelude::*;
use bevy_hanabi::prelude::*;
use bevy_opencl::{driver::DeviceType, prelude::*};

use super::{
    hanabi,
    particles::{EXTENT, LIGHT, camera, check_looks},
    screen::{Engine, Screen},
};
use crate::{Outcome, Timing};

const FRAME_SECONDS: f32 = 1.0 / 60.0;
/// In pixels, and pixels a second.
const SIZE: f32 = 1.3;
const SPEED: f32 = 10.0;

#[derive(Clone, Copy)]
struct Scene {
    /// In all, or for bursts, in each frame.
    emitters: u32,
    /// Of each emitter.
    particles: u32,
    is_burst: bool,
    lifetime: f32,
    /// Half the size of the box that an emitter fills.
    reach: Vec3,
}

/// Frames until Hanabi's emitter is despawned, which a game has to time itself.
#[derive(Component)]
struct FramesLeft(u32);

impl Scene {
    /// Spawns the emitters once, or in every frame, at the same places on both sides.
    fn populate<B: Bundle>(self, screen: &mut Screen, emitter: impl Fn() -> B + Send + Sync + 'static) {
        let mut random = fastrand::Rng::with_seed(1);
        let spawn = move |mut commands: Commands| {
            for _ in 0..self.emitters {
                let place = (Vec3::new(random.f32(), random.f32(), 0.5) * 2.0 - 1.0) * (EXTENT - self.reach);
                commands.spawn((emitter(), Transform::from_translation(place)));
            }
        };
        screen.app.add_systems(Update, spawn.run_if(run_once.or_else(move || self.is_burst)));
    }

    fn warm_up(self, screen: &mut Screen) -> Outcome<()> {
        screen.warm_up()?;
        screen.frame_ms((self.lifetime / FRAME_SECONDS) as usize + 10).map(drop)
    }

    fn ours(self, mut screen: Screen) -> Outcome<Screen> {
        screen.add_camera(camera());
        let effect = ClEffect::default()
            .with_lifetime(self.lifetime)
            .with_shape(Cuboid { half_size: self.reach })
            .with_speed(SPEED)
            .with_size(SIZE)
            .with_color(LinearRgba::gray(LIGHT))
            // It makes them squares, as Hanabi's are.
            .with_texture(screen.world().add_asset(Image::default()));
        let effect = screen.world().add_asset(effect);
        screen.warm_up()?;
        self.populate(&mut screen, move || match self.is_burst {
            true => ClEmitter::burst(effect.clone(), self.particles).then_despawn(),
            false => ClEmitter::rate(effect.clone(), self.particles as f32 / self.lifetime),
        });
        self.warm_up(&mut screen).map(|()| screen)
    }

    fn theirs(self) -> Outcome<Screen> {
        // Hanabi ages a particle in the frame of its birth, so it needs that much more to show it for as long.
        let lifetime = self.lifetime + if self.is_burst { FRAME_SECONDS } else { FRAME_SECONDS / 2.0 };
        let writer = ExprWriter::new();
        let within_one = || writer.rand(VectorType::VEC3F) * writer.lit(2.0) - writer.lit(1.0);
        let [position, velocity, age, end] = [
            (Attribute::POSITION, within_one() * writer.lit(self.reach)),
            (Attribute::VELOCITY, within_one().normalized() * writer.lit(SPEED)),
            (Attribute::AGE, writer.lit(0.0)),
            (Attribute::LIFETIME, writer.lit(lifetime)),
        ]
        .map(|(attribute, value)| SetAttributeModifier::new(attribute, value.expr()));
        let (capacity, spawner) = match self.is_burst {
            true => (self.particles, SpawnerSettings::once((self.particles as f32).into())),
            false => (self.particles * 21 / 20, SpawnerSettings::rate((self.particles as f32 / self.lifetime).into())),
        };
        let effect = EffectAsset::new(capacity, spawner, writer.finish()).init(position).init(velocity);
        let effect = hanabi::styled(effect.init(age).init(end), SIZE);

        let mut screen = Screen::new(Engine::Stock, HanabiPlugin);
        screen.add_camera(camera());
        let effect = screen.world().add_asset(effect);
        let frames = if self.is_burst { (lifetime / FRAME_SECONDS) as u32 + 2 } else { u32::MAX };
        let seeds = std::sync::atomic::AtomicU32::new(0);
        self.populate(&mut screen, move || {
            let prng_seed = Some(seeds.fetch_add(0x9E37_79B9, std::sync::atomic::Ordering::Relaxed));
            (ParticleEffect { prng_seed, ..ParticleEffect::new(effect.clone()) }, FramesLeft(frames))
        });
        if self.is_burst {
            screen.app.add_systems(Update, despawn_spent);
        }
        self.warm_up(&mut screen).map(|()| screen)
    }
}

fn despawn_spent(mut commands: Commands, mut emitters: Query<(Entity, &mut FramesLeft)>) {
    for (entity, mut left) in &mut emitters {
        left.0 -= 1;
        if left.0 == 0 {
            commands.entity(entity).despawn();
        }
    }
}

/// The first scene is for a GPU, and the second for a software renderer.
fn versus_hanabi([large, small]: [Scene; 2]) -> Outcome {
    let screen = Screen::new(Engine::Stock, OpenClPlugin::default());
    let device = screen.device()?;
    let (scene, frames) = if device.device_type() == DeviceType::Gpu { (large, 9) } else { (small, 1) };
    let (mut ours, mut theirs) = (scene.ours(screen)?, scene.theirs()?);
    check_looks(&mut ours, &mut theirs)?;
    Ok(vec![Timing::interleaved(&device, 5, || ours.frame_ms(frames), || theirs.frame_ms(frames))?])
}

const TORCHES: Scene =
    Scene { emitters: 1000, particles: 200, is_burst: false, lifetime: 1.0, reach: Vec3::splat(20.0) };

pub fn emitters_versus_hanabi() -> Outcome {
    versus_hanabi([TORCHES, Scene { emitters: 50, ..TORCHES }])
}

pub fn bursts_versus_hanabi() -> Outcome {
    let bursts = Scene { emitters: 100, particles: 100, is_burst: true, lifetime: 14.5 * FRAME_SECONDS, ..TORCHES };
    versus_hanabi([bursts, Scene { emitters: 5, ..bursts }])
}

pub fn effect_versus_hanabi() -> Outcome {
    let cloud = Scene { emitters: 1, particles: 4_000_000, reach: EXTENT, ..TORCHES };
    versus_hanabi([cloud, Scene { particles: 100_000, ..cloud }])
}
