//! Draws the colliders and the flow fields as kernels have them.

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use bevy_gizmos::prelude::*;

use super::{
    flow::{self, ClFlowField},
    layout::{Collider, IS_CAPSULE, IS_FLAT},
    level::ClWorld,
};
use crate::{
    pass::{ClReadback, ClReadbackComplete},
    schedule::ClSystems,
};

/// Draws each [`ClCollider`](crate::ClCollider) as a wireframe, and each [`ClFlowField`] as a stroke in every cell that
/// has a way. The game needs Bevy's own gizmos. The fields are read back in each frame, so leave it out of a release.
#[derive(Default)]
pub struct ClWorldGizmosPlugin;

/// What [`ClWorldGizmosPlugin`] draws. It is a group of Bevy's `GizmoConfigStore`.
#[derive(Clone, Debug, Reflect)]
#[reflect(Default)]
pub struct ClWorldGizmos {
    /// The colour of the colliders, or none to hide them.
    pub colliders: Option<Color>,
    /// The colour of the flow fields, or none to hide them. A stroke fades in towards where it leads.
    pub flow_fields: Option<Color>,
}

impl Default for ClWorldGizmos {
    fn default() -> Self {
        Self { colliders: Some(Color::srgb(1.0, 0.6, 0.1)), flow_fields: Some(Color::srgb(0.2, 0.8, 1.0)) }
    }
}

impl GizmoConfigGroup for ClWorldGizmos {}

impl Plugin for ClWorldGizmosPlugin {
    fn build(&self, app: &mut App) {
        let systems = (draw_flow_fields.before(ClSystems::Prepare), draw_colliders.after(ClSystems::Prepare));
        app.init_gizmo_group::<ClWorldGizmos>().add_systems(PostUpdate, systems.ambiguous_with_all());
    }
}

fn draw_colliders(mut gizmos: Gizmos<ClWorldGizmos>, world: If<Res<ClWorld>>) {
    let (Some(color), level) = (gizmos.config_ext.colliders.filter(|_| gizmos.config.enabled), &world.level) else {
        return;
    };
    for (entity, present) in &level.present {
        let Collider { position, flags, to_mesh: [capsule, ..], to_world, .. } = present.records;
        let is_flat = flags & IS_FLAT != 0;
        if flags & IS_CAPSULE != 0 {
            let (axis, radius) = (capsule.xyz(), capsule.w);
            let rotation = Quat::from_rotation_arc(Vec3::Y, axis.normalize_or(Vec3::Y));
            let (centre, half_length) = (position + axis / 2.0, axis.length() / 2.0);
            if is_flat {
                let place = Isometry2d::new(centre.xy(), Rot2::radians((-axis.x).atan2(axis.y)));
                gizmos.primitive_2d(&Capsule2d { radius, half_length }, place, color);
            } else {
                gizmos.primitive_3d(&Capsule3d { radius, half_length }, Isometry3d::new(centre, rotation), color);
            }
        } else if let Some(Ok(Some(mesh))) = level.keys.get(entity).and_then(|key| level.shapes.get(key)) {
            for triangle in &mesh.triangles {
                let [a, b, c] = triangle.map(|corner| {
                    let corner = if is_flat { corner.with_z(0.0) } else { corner };
                    position + Vec3::from(to_world.map(|row| row.0.dot(corner)))
                });
                for (start, end) in [(a, b), (b, c), (c, a)] {
                    gizmos.line(start, end, color);
                }
            }
        }
    }
}

/// The last result of the readback on its entity.
#[derive(Component, Default)]
struct Ways(Vec<[Vec3; 2]>);

fn draw_flow_fields(
    mut gizmos: Gizmos<ClWorldGizmos>,
    fields: Query<Entity, With<ClFlowField>>,
    ways: Query<&Ways>,
    mut readers: Local<EntityHashMap<Entity>>,
    mut commands: Commands,
) {
    let color = gizmos.config_ext.flow_fields.filter(|_| gizmos.config.enabled);
    for (_, reader) in readers.extract_if(|field, _| color.is_none() || !fields.contains(*field)) {
        commands.entity(reader).try_despawn();
    }
    let Some(color) = color else { return };
    for field in &fields {
        let reader = *readers.entry(field).or_insert_with(|| commands.spawn(Ways::default()).observe(keep_ways).id());
        // One read at a time, each in the frame that asks for it, so that none finds the field despawned.
        commands.entity(reader).try_insert_if_new(ClReadback::of(field).once());
        for [start, end] in ways.get(reader).into_iter().flat_map(|ways| &ways.0) {
            gizmos.line_gradient(*start, start.lerp(*end, 0.7), color.with_alpha(0.0), color);
        }
    }
}

fn keep_ways(done: On<ClReadbackComplete>, mut commands: Commands) {
    commands.entity(done.entity).try_remove::<ClReadback>().try_insert(Ways(flow::ways(&done.to_vec())));
}
