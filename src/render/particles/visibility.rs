//! Which cameras see which particles. Bevy decides that, as it does for meshes.

use std::any::TypeId;

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{NoAutoAabb, NoFrustumCulling, VisibilityRange, VisibleEntities},
    },
    ecs::world::EntityRef,
    math::Affine3A,
    prelude::*,
};

use super::component::ClParticles;
use crate::disabling::EvenDisabled;

/// The cameras that can draw particles.
pub(super) type Cameras = Or<(With<Camera2d>, With<Camera3d>)>;

/// One camera's view of one entity.
#[derive(Clone, Copy)]
pub(super) struct CameraView {
    pub camera: Entity,
    pub view_from_model: Mat4,
    pub clip_from_view: Mat4,
    pub size: UVec2,
    /// From 0 to 1 across the margins of a `VisibilityRange`.
    pub fade: f32,
}

impl CameraView {
    /// Into pixels from the top left, and depth.
    pub fn screen_from_model(&self) -> Mat4 {
        let half = self.size.as_vec2() / 2.0;
        let screen_from_clip =
            Mat4::from_translation(half.extend(0.0)) * Mat4::from_scale(Vec3::new(half.x, -half.y, 1.0));
        screen_from_clip * self.clip_from_view * self.view_from_model
    }
}

pub(super) struct ActiveCamera {
    pub entity: Entity,
    position: Vec3,
    view_from_world: Affine3A,
    clip_from_view: Mat4,
    size: UVec2,
}

impl ActiveCamera {
    /// None for a camera that draws nothing.
    pub fn new(entity: Entity, camera: &Camera, transform: &GlobalTransform) -> Option<Self> {
        Some(Self {
            size: camera.physical_viewport_size().filter(|size| camera.is_active && size.min_element() > 0)?,
            entity,
            position: transform.translation(),
            view_from_world: transform.affine().inverse(),
            clip_from_view: camera.clip_from_view(),
        })
    }

    pub fn view_of(&self, transform: &GlobalTransform) -> CameraView {
        CameraView {
            camera: self.entity,
            view_from_model: (self.view_from_world * transform.affine()).into(),
            clip_from_view: self.clip_from_view,
            size: self.size,
            fade: 1.0,
        }
    }

    /// Its view of `particles`, if Bevy has found them visible to it in this frame.
    pub fn look_at(&self, world: &World, particles: EntityRef) -> Option<CameraView> {
        let visible = world.get::<VisibleEntities>(self.entity)?.get(TypeId::of::<ClParticles>());
        visible.binary_search(&particles.id()).ok()?;
        let transform = particles.get::<GlobalTransform>()?;
        let fade = particles.get::<VisibilityRange>().map_or(1.0, |range| {
            let center = particles.get::<Aabb>().filter(|_| range.use_aabb).map_or(Vec3::ZERO, |it| it.center.into());
            fade(range, transform.transform_point(center).distance(self.position))
        });
        Some(CameraView { fade, ..self.view_of(transform) })
    }
}

fn fade(range: &VisibilityRange, distance: f32) -> f32 {
    let across = |margin: &std::ops::Range<f32>| {
        margin.contains(&distance).then(|| (distance - margin.start) / (margin.end - margin.start))
    };
    across(&range.start_margin).unwrap_or(1.0) * (1.0 - across(&range.end_margin).unwrap_or(0.0))
}

/// Has Bevy cull particles by their bounds, and never by those of a mesh or sprite on their entity.
pub(super) fn update_bounds(
    particles: Query<
        (Entity, &ClParticles, Option<&Aabb>, Has<NoFrustumCulling>),
        (Changed<ClParticles>, EvenDisabled),
    >,
    mut commands: Commands,
) {
    for (entity, particles, aabb, is_never_culled) in &particles {
        match particles.bounds {
            Some(bounds) if is_never_culled || aabb != Some(&bounds) => {
                commands.entity(entity).try_insert((bounds, NoAutoAabb)).try_remove::<NoFrustumCulling>();
            }
            None if !is_never_culled => _ = commands.entity(entity).try_insert(NoFrustumCulling),
            _ => {}
        }
    }
}
