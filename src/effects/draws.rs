//! The entities that draw an effect.

use bevy::{camera::visibility::RenderLayers, prelude::*};
use bevy_opencl::prelude::*;

use super::{
    buffers::ClEffectBuffers,
    effect::{Body, ClEffect},
    layout::{ClParticle, TrailPoint, state},
};

/// They are kept through changes of the effect, so that it does not blink.
#[derive(Default)]
pub(super) struct Draws {
    body: Option<Entity>,
    meshes: Option<Entity>,
    trails: Option<Entity>,
    sort_point: Vec3,
}

/// Makes `entity` draw `wanted`, or despawns it.
fn show(world: &mut World, entity: &mut Option<Entity>, wanted: Option<impl Bundle>, rest: impl Bundle) {
    match (entity.and_then(|entity| world.get_entity_mut(entity).ok()), wanted) {
        (Some(mut known), Some(wanted)) => _ = known.insert(wanted),
        (None, Some(wanted)) => *entity = Some(world.spawn((wanted, rest)).id()),
        (Some(known), None) => {
            known.despawn();
            *entity = None;
        }
        (None, None) => *entity = None,
    }
}

impl Draws {
    pub fn update(
        &mut self,
        world: &mut World,
        effect: &ClEffect,
        buffers: &ClEffectBuffers,
        rest: (Name, RenderLayers),
    ) {
        let styled = |particles: ClParticles| {
            let particles = particles.with_blend(effect.blend).with_sort_point(self.sort_point);
            particles.with_softness(effect.softness).with_lighting(effect.lighting)
        };
        let (body, trails) = (body(effect, buffers).map(styled), trails(effect, buffers).map(styled));
        show(world, &mut self.body, body, rest.clone());
        show(world, &mut self.trails, trails, rest.clone());
        #[cfg(feature = "pbr")]
        show(world, &mut self.meshes, meshes(effect, buffers), rest);
    }

    /// Sets where the effect counts as being, among other transparent things.
    pub fn set_sort_point(&mut self, world: &mut World, point: Vec3) {
        if std::mem::replace(&mut self.sort_point, point) == point {
            return;
        }
        for entity in [self.body, self.trails].into_iter().flatten() {
            if let Some(mut particles) = world.get_mut::<ClParticles>(entity) {
                particles.set_sort_point(point);
            }
        }
    }

    pub fn sort_point(&self) -> Vec3 {
        self.sort_point
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> + use<> {
        [self.body, self.meshes, self.trails].into_iter().flatten()
    }
}

fn body(effect: &ClEffect, buffers: &ClEffectBuffers) -> Option<ClParticles> {
    let all = buffers.particles();
    let particles = match effect.body {
        Body::Billboards => billboards(effect, all),
        Body::Points => ClParticles::points(buffers.poses),
        _ => return None,
    };
    Some(particles.with_colors(ClField::of(all, |it: &ClParticle| &it.color)).with_count(buffers.count()))
}

fn billboards(effect: &ClEffect, all: Entity) -> ClParticles {
    let mut particles = ClParticles::billboards(ClField::of(all, |it: &ClParticle| &it.position))
        .with_sizes(ClField::of(all, |it: &ClParticle| &it.size))
        .with_depth_sort(true);
    // A disc looks the same at any angle.
    if effect.texture.is_some() && ([effect.angle, effect.spin] != [default(); 2] || effect.kernel.is_some()) {
        particles = particles.with_rotations(ClField::of(all, |it: &ClParticle| &it.angle));
    }
    if effect.stretch != 0.0 {
        particles = particles.with_stretch(ClField::of(all, |it: &ClParticle| &it.velocity), effect.stretch);
    }
    if let Some(grid) = effect.flipbook {
        particles = particles.with_flipbook(grid, ClField::of(all, |it: &ClParticle| &it.frame));
    }
    particles.set_texture(effect.texture.clone());
    particles
}

fn trails(effect: &ClEffect, buffers: &ClEffectBuffers) -> Option<ClParticles> {
    let ((_, points), all) = (effect.trail?, buffers.trails[0]);
    let mut ribbons = ClParticles::ribbons(ClField::of(all, |it: &TrailPoint| &it.position), points)
        .with_sizes(ClField::of(all, |it: &TrailPoint| &it.width))
        .with_colors(ClField::of(all, |it: &TrailPoint| &it.color))
        .with_count(buffers.word(state::TRAIL_COUNT));
    ribbons.set_texture(effect.trail_texture.clone());
    Some(ribbons)
}

#[cfg(feature = "pbr")]
fn meshes(effect: &ClEffect, buffers: &ClEffectBuffers) -> Option<ClInstances> {
    let (Body::Meshes(mesh, material, new), all) = (effect.body.clone(), buffers.particles()) else { return None };
    let instances = new(mesh, material, ClField::of(all, |it: &ClParticle| &it.position))
        .with_scales(ClField::of(all, |it: &ClParticle| &it.size))
        .with_colors(ClField::of(all, |it: &ClParticle| &it.color));
    Some(instances.with_rotations(buffers.poses).with_count(buffers.count()))
}
