//! Bevy's primitives as colliders. Most have the triangles of their default mesh, and so collide as they are drawn.

use std::{fmt::Debug, sync::Arc};

use bevy::prelude::*;
use bevy_mesh::Mesh;

use super::{
    collider::{ClCollider, Generator, Source},
    triangles,
};

fn meshed<P: Into<Mesh> + Clone + Debug + Send + Sync + 'static>(primitive: P, is_flat: bool) -> ClCollider {
    let name = format!("{primitive:?}").into();
    let make = Arc::new(move || triangles::of_mesh(&primitive.clone().into(), is_flat));
    ClCollider::new(Source::Generated(Generator { name, is_flat, make }))
}

macro_rules! from_meshes {
    ($is_flat:literal: $($primitive:ty),*) => {$(
        impl From<$primitive> for ClCollider {
            fn from(primitive: $primitive) -> Self {
                meshed(primitive, $is_flat)
            }
        }
    )*};
}

from_meshes!(false: Cone, ConicalFrustum, Cylinder, Plane3d, Tetrahedron, Torus, Triangle3d);
from_meshes!(true: Annulus, CircularSector, CircularSegment, ConvexPolygon, Ellipse, RegularPolygon);
from_meshes!(true: Rhombus, Segment2d, Triangle2d);

impl From<Polyline2d> for ClCollider {
    fn from(line: Polyline2d) -> Self {
        // Bevy cannot mesh a line that has no vertices. One of a single vertex has no walls either.
        meshed(if line.vertices.is_empty() { Polyline2d::new([Vec2::ZERO]) } else { line }, true)
    }
}

impl<P: Primitive2d> From<Extrusion<P>> for ClCollider
where
    Extrusion<P>: Into<Mesh> + Clone + Debug + Send + Sync + 'static,
{
    fn from(extrusion: Extrusion<P>) -> Self {
        meshed(extrusion, false)
    }
}

/// A box of no thickness is a wall all the same, but its transform needs an inverse.
fn with_thickness(half_size: Vec3) -> Vec3 {
    let least = Vec3::splat(1e-6 * half_size.abs().max_element());
    Vec3::select(half_size.abs().cmplt(least), least, half_size)
}

impl From<Cuboid> for ClCollider {
    fn from(cuboid: Cuboid) -> Self {
        Self { stretch: with_thickness(cuboid.half_size), ..meshed(Cuboid::from_length(2.0), false) }
    }
}

impl From<Rectangle> for ClCollider {
    fn from(rectangle: Rectangle) -> Self {
        Self { stretch: with_thickness(rectangle.half_size.extend(0.0)), ..meshed(Rectangle::from_length(2.0), true) }
    }
}

impl From<Sphere> for ClCollider {
    fn from(sphere: Sphere) -> Self {
        Self { capsule: Some(Capsule3d { radius: sphere.radius, half_length: 0.0 }), ..meshed(sphere, false) }
    }
}

impl From<Circle> for ClCollider {
    fn from(circle: Circle) -> Self {
        Self { capsule: Some(Capsule3d { radius: circle.radius, half_length: 0.0 }), ..meshed(circle, true) }
    }
}

impl From<Capsule3d> for ClCollider {
    fn from(capsule: Capsule3d) -> Self {
        Self { capsule: Some(capsule), ..meshed(capsule, false) }
    }
}

impl From<Capsule2d> for ClCollider {
    fn from(capsule @ Capsule2d { radius, half_length }: Capsule2d) -> Self {
        Self { capsule: Some(Capsule3d { radius, half_length }), ..meshed(capsule, true) }
    }
}
