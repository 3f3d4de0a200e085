//! How a file spells the values of its fields.

use bevy::prelude::*;
use bevy_opencl::ClBlend;
use serde::Deserialize;

use super::File;
use crate::effects::{
    ClEffect, ClRange, ClShape, ClTrigger, ClZone, Result,
    checks::{POSITIVE, numbers},
    invalid,
};

type Vector = [f32; 3];

fn direction(axis: Vector) -> Result<Dir3> {
    Dir3::new(axis.into()).map_err(|_| invalid(format!("the axis {} has no direction", Vec3::from(axis))))
}

fn infinity() -> f32 {
    f32::INFINITY
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a number, or a range as `(low, high)`")]
pub(super) enum RangeValue {
    One(f32),
    Two(f32, f32),
}

impl From<RangeValue> for ClRange {
    fn from(value: RangeValue) -> Self {
        match value {
            RangeValue::One(value) => value.into(),
            RangeValue::Two(low, high) => (low..=high).into(),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "ColorSpelling")]
pub(super) struct ColorValue(LinearRgba);

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a colour as linear `(r, g, b)` or `(r, g, b, a)`, or as sRGB `\"#ff8800\"`")]
enum ColorSpelling {
    Rgb(f32, f32, f32),
    Rgba(f32, f32, f32, f32),
    Hex(String),
}

impl TryFrom<ColorSpelling> for ColorValue {
    type Error = String;

    fn try_from(spelling: ColorSpelling) -> Result<Self, String> {
        Ok(Self(match spelling {
            ColorSpelling::Rgb(red, green, blue) => LinearRgba::rgb(red, green, blue),
            ColorSpelling::Rgba(red, green, blue, alpha) => LinearRgba::new(red, green, blue, alpha),
            ColorSpelling::Hex(hex) => {
                Srgba::hex(&hex).map_err(|error| format!("{hex:?} is no colour: {error}"))?.into()
            }
        }))
    }
}

impl From<ColorValue> for LinearRgba {
    fn from(color: ColorValue) -> Self {
        color.0
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum ShapeValue {
    Sphere { radius: f32 },
    Cuboid { size: Vector },
    Cylinder { radius: f32, height: f32 },
    Cone { radius: f32, height: f32 },
    ConicalFrustum { radius_top: f32, radius_bottom: f32, height: f32 },
    Capsule { radius: f32, length: f32 },
    Torus { minor_radius: f32, major_radius: f32 },
    Plane { size: [f32; 2] },
    Segment { from: Vector, to: Vector },
    Circle { radius: f32 },
    Annulus { inner_radius: f32, outer_radius: f32 },
    Rectangle { size: [f32; 2] },
    Mesh(String),
}

/// A primitive that is meshed only if its `lengths` allow that.
fn meshed(lengths: &[f32], primitive: impl Into<ClShape>) -> Result<ClShape> {
    numbers("a length of the shape", lengths, POSITIVE).map(|()| primitive.into())
}

impl ShapeValue {
    pub fn load(self, file: &mut File) -> Result<ClShape> {
        match self {
            Self::Sphere { radius } => Ok(Sphere { radius }.into()),
            Self::Cuboid { size } => Ok(Cuboid::from_size(size.into()).into()),
            Self::Circle { radius } => Ok(Circle { radius }.into()),
            Self::Segment { from, to } => Ok(Segment3d { vertices: [from.into(), to.into()] }.into()),
            Self::Mesh(path) => Ok(file.load::<Mesh>(&path)?.into()),
            Self::Cylinder { radius, height } => meshed(&[radius, height], Cylinder::new(radius, height)),
            Self::Cone { radius, height } => meshed(&[radius, height], Cone { radius, height }),
            Self::ConicalFrustum { radius_top, radius_bottom, height } => {
                meshed(&[radius_top, radius_bottom, height], ConicalFrustum { radius_top, radius_bottom, height })
            }
            Self::Capsule { radius, length } => meshed(&[radius, length], Capsule3d::new(radius, length)),
            Self::Torus { minor_radius, major_radius } => {
                meshed(&[minor_radius, major_radius], Torus { minor_radius, major_radius })
            }
            Self::Plane { size } => meshed(&size, Plane3d::new(Vec3::Y, Vec2::from(size) / 2.0)),
            Self::Annulus { inner_radius, outer_radius } => {
                meshed(&[inner_radius, outer_radius], Annulus::new(inner_radius, outer_radius))
            }
            Self::Rectangle { size } => meshed(&size, Rectangle::from_size(size.into())),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum DirectionValue {
    Any,
    Cone { axis: Vector, angle: f32 },
    Outward,
    Around { axis: Vector },
}

impl DirectionValue {
    pub fn apply(self, effect: ClEffect) -> Result<ClEffect> {
        Ok(match self {
            Self::Any => effect,
            Self::Cone { axis, angle } => effect.with_cone(direction(axis)?, angle),
            Self::Outward => effect.outward(),
            Self::Around { axis } => effect.around(direction(axis)?),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Turbulence {
    pub strength: f32,
    pub size: f32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum ForceValue {
    Attractor {
        position: Vector,
        strength: f32,
        #[serde(default = "infinity")]
        reach: f32,
    },
    Vortex {
        position: Vector,
        axis: Vector,
        strength: f32,
        #[serde(default = "infinity")]
        reach: f32,
    },
}

impl ForceValue {
    pub fn apply(self, effect: ClEffect) -> Result<ClEffect> {
        Ok(match self {
            Self::Attractor { position, strength, reach } => effect.with_attractor(position.into(), strength, reach),
            Self::Vortex { position, axis, strength, reach } => {
                effect.with_vortex(position.into(), direction(axis)?, strength, reach)
            }
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum ZoneValue {
    Box { min: Vector, max: Vector },
    Sphere { center: Vector, radius: f32 },
    Outside(Box<Self>),
}

impl From<ZoneValue> for ClZone {
    fn from(value: ZoneValue) -> Self {
        let (low, high, radius) = match value {
            ZoneValue::Box { min, max } => (min, max, 0.0),
            ZoneValue::Sphere { center, radius } => (center, center, radius),
            ZoneValue::Outside(zone) => return Self::outside(*zone),
        };
        Self { low: low.into(), high: high.into(), radius, is_inverted: false }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChildValue {
    on: ClTrigger,
    effect: String,
    count: u32,
}

impl ChildValue {
    pub fn apply(self, effect: ClEffect, file: &mut File) -> Result<ClEffect> {
        // Each is loaded at once, so a long list ends here.
        effect.check()?;
        Ok(effect.with_child(self.on, file.load(&self.effect)?, self.count))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum BodyValue {
    Billboards,
    Points,
    Nothing,
    Meshes { mesh: String, material: Option<String> },
}

impl BodyValue {
    pub fn apply(self, effect: ClEffect, file: &mut File) -> Result<ClEffect> {
        match self {
            Self::Billboards => Ok(effect),
            Self::Points => Ok(effect.as_points()),
            Self::Nothing => Ok(effect.as_nothing()),
            Self::Meshes { mesh, material } => as_meshes(effect, file.load(&mesh)?, material, file),
        }
    }
}

#[cfg(feature = "pbr")]
fn as_meshes(effect: ClEffect, mesh: Handle<Mesh>, material: Option<String>, file: &mut File) -> Result<ClEffect> {
    let material = match material {
        Some(path) => file.load(&path)?,
        None => file.context.add_labeled_asset("Material", StandardMaterial::default()),
    };
    Ok(effect.as_meshes(mesh, material))
}

#[cfg(not(feature = "pbr"))]
fn as_meshes(_: ClEffect, _: Handle<Mesh>, _: Option<String>, _: &mut File) -> Result<ClEffect> {
    Err(invalid("meshes need the feature `pbr` of bevy_opencl; enable it in Cargo.toml"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Frames {
    pub first: RangeValue,
    pub per_life: f32,
}

#[derive(Deserialize)]
pub(super) enum Blend {
    Additive,
    Alpha,
    Opaque,
}

impl From<Blend> for ClBlend {
    fn from(blend: Blend) -> Self {
        match blend {
            Blend::Additive => Self::Additive,
            Blend::Alpha => Self::Alpha,
            Blend::Opaque => Self::Opaque,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trail {
    pub seconds: f32,
    pub points: u32,
}
