//! Effects that cannot be played.

use std::{f32::consts::PI, fmt::Debug, ops::RangeInclusive};

use bevy::prelude::*;
use bevy_opencl::ClBlend;

use super::{
    Result,
    effect::{Body, ClEffect, Direction},
    invalid,
    layout::{MAX_KEYS, MAX_LISTED},
    shape::Geometry,
    values::ClRange,
};

/// The most particles of one trigger or event. One work-item writes them all.
pub(super) const MAX_BROOD: u32 = 10_000;
const MAX_FIELDS: usize = 16;
/// Leaves room in a `u32` for the sum of the living, the seeds and the births.
const MAX_LIMIT: u32 = 1 << 30;

pub(super) const ANY: RangeInclusive<f32> = f32::MIN..=f32::MAX;
pub(super) const NOT_NEGATIVE: RangeInclusive<f32> = 0.0..=f32::MAX;
pub(super) const POSITIVE: RangeInclusive<f32> = f32::MIN_POSITIVE..=f32::MAX;

/// Refuses any of `values` that is not `allowed`.
pub(super) fn numbers(name: &str, values: &[f32], allowed: RangeInclusive<f32>) -> Result<()> {
    let Some(value) = values.iter().find(|value| !allowed.contains(value)) else { return Ok(()) };
    let wanted = match allowed {
        _ if allowed == ANY => "a finite number".to_owned(),
        _ if allowed == NOT_NEGATIVE => "a finite number of 0 or more".to_owned(),
        _ if *allowed.start() == f32::MIN_POSITIVE => "a number above 0".to_owned(),
        _ => format!("a number from {} to {}", allowed.start(), allowed.end()),
    };
    Err(invalid(format!("{name} has {value}; give {wanted}")))
}

pub(super) fn within<T: PartialOrd + Debug>(name: &str, value: T, allowed: RangeInclusive<T>) -> Result<()> {
    if allowed.contains(&value) {
        return Ok(());
    }
    Err(invalid(format!("{name} is {value:?}, but has to be from {:?} to {:?}", allowed.start(), allowed.end())))
}

fn range(name: &str, ClRange { low, high }: ClRange, allowed: RangeInclusive<f32>) -> Result<()> {
    numbers(name, &[low, high], allowed)?;
    if low <= high { Ok(()) } else { Err(invalid(format!("{name} goes from {low} down to {high}; swap them"))) }
}

fn curve<T>(name: &str, keys: &[(f32, T)]) -> Result<()> {
    let times = Vec::from_iter(keys.iter().map(|key| key.0));
    within(&format!("the number of keys of {name}"), keys.len(), 1..=MAX_KEYS)?;
    numbers(&format!("a time of {name}"), &times, 0.0..=1.0)?;
    if times.is_sorted() {
        Ok(())
    } else {
        Err(invalid(format!("the times of {name} are {times:?}; put them in order")))
    }
}

impl ClEffect {
    /// Finds all mistakes but those in other assets.
    pub(super) fn check(&self) -> Result<()> {
        self.check_birth()?;
        self.check_motion()?;
        self.check_fields()?;
        self.check_look()
    }

    fn check_birth(&self) -> Result<()> {
        range("the lifetime", self.lifetime, NOT_NEGATIVE)?;
        range("the speed", self.speed, ANY)?;
        range("the angle", self.angle, ANY)?;
        range("the spin", self.spin, ANY)?;
        numbers("the parent's velocity", &[self.parent_velocity], ANY)?;
        within("the limit", self.limit, 1..=MAX_LIMIT)?;
        if let Direction::Cone(_, angle) = self.direction {
            numbers("the cone's angle, in radians,", &[angle], 0.0..=PI + 0.01)?;
        }
        match self.shape.0 {
            Geometry::Sphere(radius) | Geometry::Circle(radius) => numbers("the radius", &[radius], NOT_NEGATIVE),
            Geometry::Cuboid(half_size) => numbers("the cuboid", &half_size.to_array(), NOT_NEGATIVE),
            Geometry::Segment(ends) => numbers("the segment", ends.map(|end| end.to_array()).as_flattened(), ANY),
            Geometry::Generated(_) | Geometry::Asset(_) => Ok(()),
        }
    }

    fn check_motion(&self) -> Result<()> {
        numbers("the gravity", &self.gravity.to_array(), ANY)?;
        numbers("the drag", &[self.drag], NOT_NEGATIVE)?;
        numbers("the turbulence's strength", &[self.turbulence], ANY)?;
        numbers("the turbulence's size", &[self.turbulence_size], POSITIVE)?;
        within("the number of attractors and vortices", self.forces.len(), 0..=MAX_LISTED)?;
        for force in &self.forces {
            numbers("a force's position", &force.position.to_array(), ANY)?;
            numbers("a force's strength", &force.swirl.extend(force.pull).to_array(), ANY)?;
            numbers("a force's reach", &[force.reach], f32::MIN_POSITIVE..=f32::INFINITY)?;
        }
        within("the number of kill zones", self.zones.len(), 0..=MAX_LISTED)?;
        for zone in &self.zones {
            numbers("a kill zone's radius", &[zone.radius], NOT_NEGATIVE)?;
            if !zone.low.cmple(zone.high).all() {
                return Err(invalid(format!(
                    "a kill zone goes from {} to {}; put the lower first",
                    zone.low, zone.high
                )));
            }
        }
        within("the number of children", self.children.len(), 0..=MAX_LISTED)?;
        for child in &self.children {
            within("a child's count", child.count, 0..=MAX_BROOD)?;
        }
        let collision = self.collision.unwrap_or_default();
        numbers("the bounce", &[collision.bounce], NOT_NEGATIVE)?;
        numbers("the friction", &[collision.friction], NOT_NEGATIVE)?;
        numbers("the depth's thickness", collision.thickness.as_slice(), POSITIVE)
    }

    /// They become a part of a program.
    fn check_fields(&self) -> Result<()> {
        within("the number of fields", self.fields.len(), 0..=MAX_FIELDS)?;
        for (index, (c_type, name)) in self.fields.iter().enumerate() {
            if !matches!(c_type.strip_suffix(['2', '3', '4']).unwrap_or(c_type), "float" | "int" | "uint") {
                return Err(invalid(format!("a field's type is {c_type:?}; give `float`, `int`, `uint` or a vector")));
            }
            let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            if !is_name || self.fields[..index].iter().any(|earlier| earlier.1 == *name) {
                return Err(invalid(format!(
                    "a field is called {name:?}; give each a name of its own, as C spells them"
                )));
            }
        }
        Ok(())
    }

    fn check_look(&self) -> Result<()> {
        range("the size", self.size, NOT_NEGATIVE)?;
        curve("the sizes", &self.sizes)?;
        curve("the colours", &self.colors)?;
        for (_, size) in &self.sizes {
            numbers("a key of the sizes", &[*size], NOT_NEGATIVE)?;
        }
        for color in self.colors.iter().map(|key| &key.1).chain(&self.color) {
            numbers("a colour", &color.to_f32_array(), ANY)?;
        }
        for side in self.flipbook.unwrap_or(UVec2::ONE).to_array() {
            within("a side of the flipbook", side, 1..=2048)?;
        }
        if let Some((first, per_life)) = self.frames {
            range("the first frame", first, ANY)?;
            numbers("the frames in a life", &[per_life], ANY)?;
        }
        if let Some((seconds, points)) = self.trail {
            numbers("the trail's time", &[seconds], POSITIVE)?;
            within("the trail's number of points", points, 3..=256)?;
        }
        numbers("the trail's width", &[self.trail_width], NOT_NEGATIVE)?;
        numbers("the stretch", &[self.stretch], ANY)?;
        numbers("the softness", &[self.softness], NOT_NEGATIVE)?;
        if matches!(self.body, Body::Points) && (self.blend == ClBlend::Alpha || self.lighting || self.softness > 0.0) {
            return Err(invalid("points are not lit, soft or blended by alpha; use billboards"));
        }
        Ok(())
    }
}
