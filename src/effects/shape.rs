//! Where particles are born.

use std::sync::Arc;

use bevy::prelude::*;
use bevy_mesh::Mesh;

/// Where particles are born, relative to their emitter: one of Bevy's primitives, or a `Handle<Mesh>`.
///
/// A `Sphere`, `Cuboid`, `Circle` or segment is exact. Other primitives are Bevy's default meshes of them.
#[derive(Clone, Debug)]
pub struct ClShape(pub(super) Geometry);

#[derive(Clone, Debug)]
pub(super) enum Geometry {
    Sphere(f32),
    /// With half its size.
    Cuboid(Vec3),
    Circle(f32),
    Segment([Vec3; 2]),
    Generated(Arc<Mesh>),
    Asset(Handle<Mesh>),
}

impl From<Sphere> for ClShape {
    fn from(sphere: Sphere) -> Self {
        Self(Geometry::Sphere(sphere.radius))
    }
}

impl From<Cuboid> for ClShape {
    fn from(cuboid: Cuboid) -> Self {
        Self(Geometry::Cuboid(cuboid.half_size))
    }
}

impl From<Circle> for ClShape {
    fn from(circle: Circle) -> Self {
        Self(Geometry::Circle(circle.radius))
    }
}

impl From<Segment3d> for ClShape {
    fn from(segment: Segment3d) -> Self {
        Self(Geometry::Segment(segment.vertices))
    }
}

impl From<Segment2d> for ClShape {
    fn from(segment: Segment2d) -> Self {
        Self(Geometry::Segment(segment.vertices.map(|end| end.extend(0.0))))
    }
}

impl From<Handle<Mesh>> for ClShape {
    fn from(mesh: Handle<Mesh>) -> Self {
        Self(Geometry::Asset(mesh))
    }
}

macro_rules! from_meshes {
    ($($primitive:ty),*) => {$(
        impl From<$primitive> for ClShape {
            fn from(primitive: $primitive) -> Self {
                Self(Geometry::Generated(Arc::new(primitive.into())))
            }
        }
    )*};
}

from_meshes!(Capsule3d, Cone, ConicalFrustum, Cylinder, Plane3d, Tetrahedron, Torus, Triangle3d);
from_meshes!(Annulus, Capsule2d, CircularSector, CircularSegment, ConvexPolygon, Ellipse, Rectangle);
from_meshes!(RegularPolygon, Rhombus, Triangle2d);

impl<P: Primitive2d> From<Extrusion<P>> for ClShape
where
    Extrusion<P>: Into<Mesh>,
{
    fn from(extrusion: Extrusion<P>) -> Self {
        Self(Geometry::Generated(Arc::new(extrusion.into())))
    }
}
