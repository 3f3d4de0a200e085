//! A shape at its place in the world: its records and its box.

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

use super::{
    collider::ClCollider,
    layout::{Collider, IS_CAPSULE, IS_FLAT, MAX_COORDINATE, Row, padded},
    shapes::MeshShape,
};

/// How far the box of a 2D collider goes along `z`.
const FLAT_DEPTH: f32 = 1e9;

#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub records: Collider,
    pub bounds: Aabb3d,
}

/// The transform from a collider's triangles to the world. One of 2D keeps only what happens along `x` and `y`.
pub(super) fn transform_of(collider: &ClCollider, entity: Affine3A, is_flat: bool) -> Affine3A {
    let transform = entity * Affine3A::from_scale(collider.stretch);
    if !is_flat {
        return transform;
    }
    let (x, y) = (transform.x_axis.with_z(0.0), transform.y_axis.with_z(0.0));
    Affine3A::from_cols(x, y, Vec3A::Z * x.length().max(y.length()), transform.translation.with_z(0.0))
}

/// Whether it scales all directions alike.
pub(super) fn keeps_shapes(transform: Affine3A) -> bool {
    let products = transform.matrix3.transpose() * transform.matrix3;
    let scale = products.x_axis.x;
    products.abs_diff_eq(Mat3A::from_diagonal(Vec3::splat(scale)), 1e-5 * scale)
}

impl Placement {
    /// For a transform that [`keeps_shapes`]. None if there is nothing to hit.
    pub fn of_capsule(capsule: Capsule3d, transform: Affine3A) -> Option<Self> {
        let [start, end] = [-1.0, 1.0].map(|side| transform.transform_point3a(side * capsule.half_length * Vec3A::Y));
        let radius = capsule.radius * transform.x_axis.length();
        let mut records = Collider { position: start.into(), flags: IS_CAPSULE, ..default() };
        records.to_mesh[0] = (end - start).extend(radius);
        let bounds = Aabb3d { min: start.min(end) - radius, max: start.max(end) + radius };
        (radius > 0.0 && records.to_mesh[0].is_finite()).then_some(Self { records, bounds })
    }

    /// None if the transform has no inverse.
    pub fn of_mesh(mesh: &MeshShape, transform: Affine3A) -> Option<Self> {
        let matrix = Mat3::from(transform.matrix3);
        let to_mesh = matrix.as_dmat3().inverse().as_mat3();
        let lengths = Vec3::from([0, 1, 2].map(|row| to_mesh.row(row).length()));
        if !lengths.is_finite() || lengths.min_element() <= 0.0 {
            return None;
        }
        // A search for the closest point takes the mesh's axes to be at right angles in the world. If they are not,
        // this shortens its estimates by enough, by Gershgorin's bound on the products of the rows.
        let [x, y, z] = [0, 1, 2].map(|row| to_mesh.row(row) / lengths[row]);
        let (xy, yz, zx) = (x.dot(y).abs(), y.dot(z).abs(), z.dot(x).abs());
        let shear = (1.0 + (xy + yz).max(yz + zx).max(zx + xy)).sqrt().recip();

        let extras = [mesh.address as u32, mesh.triangles_address() as u32, shear.to_bits()];
        let records = Collider {
            position: transform.translation.into(),
            to_mesh: [0, 1, 2].map(|row| to_mesh.row(row).extend(lengths[row])),
            to_world: [0, 1, 2].map(|row| Row(matrix.row(row), extras[row])),
            ..default()
        };
        let centre = transform.transform_point3a(mesh.bounds.center());
        let half_size = transform.matrix3.abs() * mesh.bounds.half_size();
        Some(Self { records, bounds: Aabb3d { min: centre - half_size, max: centre + half_size } })
    }

    /// Adds what is the same for any shape. None if it lies where numbers no longer work.
    pub fn finish(mut self, entity: Entity, layers: u32, is_flat: bool) -> Option<Self> {
        let limit = Vec3A::splat(MAX_COORDINATE);
        if !(self.bounds.min.cmpgt(-limit).all() && self.bounds.max.cmplt(limit).all()) {
            return None;
        }
        self.bounds = padded(self.bounds);
        (self.records.entity, self.records.layers) =
            ([entity.to_bits() as u32, (entity.to_bits() >> 32) as u32], layers);
        if is_flat {
            self.records.flags |= IS_FLAT;
            (self.bounds.min.z, self.bounds.max.z) = (-FLAT_DEPTH, FLAT_DEPTH);
        }
        Some(self)
    }
}
