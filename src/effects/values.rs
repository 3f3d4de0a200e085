//! The small values that an effect is made of.

use std::ops::RangeInclusive;

use bevy::{
    math::bounding::{Aabb2d, Aabb3d, BoundingCircle, BoundingSphere},
    prelude::*,
};

/// A number that each particle picks evenly: `0.6..=1.2`, or `2.0` for all alike.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClRange {
    pub(super) low: f32,
    pub(super) high: f32,
}

impl From<f32> for ClRange {
    fn from(value: f32) -> Self {
        Self { low: value, high: value }
    }
}

impl From<RangeInclusive<f32>> for ClRange {
    fn from(range: RangeInclusive<f32>) -> Self {
        Self { low: *range.start(), high: *range.end() }
    }
}

/// What makes a particle have [children](crate::ClEffect::with_child).
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub enum ClTrigger {
    /// It is born.
    Birth,
    /// It dies, of any cause.
    Death,
    /// It hits something, at most once a frame. The children's `y` axis is the normal there.
    Collision,
}

/// A part of space, from an `Aabb3d`, `BoundingSphere`, `Aabb2d` or `BoundingCircle`. A box may have no end, and the
/// last two have none along `z`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClZone {
    /// It is all that lies within `radius` of the box from `low` to `high`.
    pub(super) low: Vec3,
    pub(super) high: Vec3,
    pub(super) radius: f32,
    pub(super) is_inverted: bool,
}

impl ClZone {
    /// All that is not in `zone`.
    pub fn outside(zone: impl Into<Self>) -> Self {
        let zone = zone.into();
        Self { is_inverted: !zone.is_inverted, ..zone }
    }

    fn flat(low: Vec2, high: Vec2, radius: f32) -> Self {
        Self { low: low.extend(f32::NEG_INFINITY), high: high.extend(f32::INFINITY), radius, is_inverted: false }
    }
}

impl From<Aabb3d> for ClZone {
    fn from(aabb: Aabb3d) -> Self {
        Self { low: aabb.min.into(), high: aabb.max.into(), radius: 0.0, is_inverted: false }
    }
}

impl From<BoundingSphere> for ClZone {
    fn from(sphere: BoundingSphere) -> Self {
        Self { low: sphere.center.into(), high: sphere.center.into(), radius: sphere.radius(), is_inverted: false }
    }
}

impl From<Aabb2d> for ClZone {
    fn from(aabb: Aabb2d) -> Self {
        Self::flat(aabb.min, aabb.max, 0.0)
    }
}

impl From<BoundingCircle> for ClZone {
    fn from(circle: BoundingCircle) -> Self {
        Self::flat(circle.center, circle.center, circle.radius())
    }
}
