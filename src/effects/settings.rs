//! Turns an effect into numbers for its kernels, so that editing one needs no build.

use bevy::prelude::*;
use bytemuck::Zeroable;

use super::{
    buffers::Layout,
    effect::{Body, ClEffect, Direction},
    layout::Settings,
    pieces::Pieces,
};

/// `values`, and then zeros.
fn padded<T: Zeroable, const N: usize>(mut values: impl Iterator<Item = T>) -> [T; N] {
    std::array::from_fn(|_| values.next().unwrap_or_else(T::zeroed))
}

/// From `BCL__LOCAL` to `BCL__POINTS`, in order.
fn flags(effect: &ClEffect, layout: &Layout) -> u32 {
    let flags = [
        effect.is_local,
        effect.is_flat,
        layout.has_triggers,
        effect.collision.is_some_and(|collision| collision.kills),
        effect.is_on_surface,
        effect.stretch != 0.0,
        matches!(effect.body, Body::Points),
    ];
    flags.into_iter().enumerate().map(|(bit, is_set)| u32::from(is_set) << bit).sum()
}

impl Settings {
    pub fn new(effect: &ClEffect, layout: &Layout, shape: &Pieces) -> Self {
        let (direction, axis, cone_angle) = match effect.direction {
            Direction::Any => (0, Dir3::Y, 0.0),
            Direction::Cone(axis, angle) => (1, axis, angle),
            Direction::Outward => (2, Dir3::Y, 0.0),
            Direction::Around(axis) => (3, axis, 0.0),
        };
        let cells = effect.flipbook.map_or(0.0, |grid| grid.as_vec2().element_product());
        let (first_frame, frames) = effect.frames.unwrap_or((0.0.into(), cells));
        let ranges = [effect.lifetime, effect.speed, effect.size, effect.spin, effect.angle, first_frame];
        let collision = effect.collision.unwrap_or_default();
        let forces = effect.forces.iter().map(|it| [it.position.extend(it.reach), it.swirl.extend(it.pull)]);
        let zones = effect.zones.iter().map(|it| [it.low.extend(it.radius), it.high.extend(it.is_inverted.into())]);
        Self {
            flags: flags(effect, layout),
            shape: shape.kind as u32,
            piece_count: shape.pieces.len() as u32,
            direction,
            stride: layout.stride() as u32,
            field_count: effect.fields.len() as u32,
            force_count: effect.forces.len() as u32,
            zone_count: effect.zones.len() as u32,
            color_count: effect.colors.len() as u32,
            size_count: effect.sizes.len() as u32,
            layers: collision.layers,
            trail_points: layout.trail_points as u32,
            // The last point is always as old as the trail or older, so it has faded out when it is dropped.
            trail_interval: effect.trail.map_or(1.0, |(seconds, points)| seconds / (points - 2) as f32),
            trail_width: effect.trail_width,
            thickness: collision.thickness.unwrap_or(0.0),
            parent_velocity: effect.parent_velocity,
            frames,
            drag: effect.drag,
            bounce: collision.bounce,
            friction: collision.friction,
            turbulence: effect.turbulence,
            turbulence_size: effect.turbulence_size,
            cone_angle,
            unused: 0.0,
            ranges: ranges.map(|range| Vec2::new(range.low, range.high)),
            half_size: shape.half_size.extend(0.0),
            axis: axis.extend(0.0),
            cone_rotation: Quat::from_rotation_arc(Vec3::Y, *axis),
            gravity: effect.gravity.extend(0.0),
            color: effect.color,
            color_keys: padded(effect.colors.iter().map(|key| key.1)),
            color_times: padded(effect.colors.iter().map(|key| key.0)),
            size_keys: padded(effect.sizes.iter().map(|key| key.1)),
            size_times: padded(effect.sizes.iter().map(|key| key.0)),
            forces: padded(forces),
            zones: padded(zones),
            child_counts: padded(effect.children.iter().map(|child| child.count)),
        }
    }
}
