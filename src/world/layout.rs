//! The world's buffer, as `kernels/include/world_search.h` reads it.
//!
//! It is made of records of four words, and an address counts those. The first word of all is the link to the root.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};

pub(super) type Record = UVec4;

/// The most records that a link can address.
pub(super) const MAX_RECORDS: usize = 1 << 28;
pub(super) const HEADER_RECORDS: usize = 4;
pub(super) const NODE_RECORDS: usize = size_of::<Node>() / size_of::<Record>();
pub(super) const COLLIDER_RECORDS: usize = size_of::<Collider>() / size_of::<Record>();

/// With so many colliders their tree has at most 42 levels. Those, a mesh's and one more fit the search's stack.
pub(super) const MAX_COLLIDERS: usize = 1 << 20;
pub(super) const MAX_MESH_DEPTH: u32 = 36;
pub(super) const MAX_LEAF_TRIANGLES: usize = 4;
/// Further out, the areas of boxes would overflow.
pub(super) const MAX_COORDINATE: f32 = 1e15;

/// What a child of a node is. The default is nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Link(u32);

impl Link {
    /// In a mesh's tree, the address counts from its root.
    pub fn node(address: usize) -> Self {
        Self(1 << 30 | address as u32)
    }

    pub fn collider(address: usize) -> Self {
        Self(2 << 30 | address as u32)
    }

    /// Up to [`MAX_LEAF_TRIANGLES`] of a mesh's triangles, each of which is nine floats.
    pub fn triangles(first: usize, count: usize) -> Self {
        Self(3 << 30 | (count as u32 - 1) << 28 | first as u32)
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Child {
    min: Vec3,
    link: Link,
    max: Vec3,
    /// All that the colliders below it have.
    layers: u32,
}

impl Child {
    pub fn new(bounds: Aabb3d, link: Link, layers: u32) -> Self {
        Self { min: bounds.min.into(), link, max: bounds.max.into(), layers }
    }
}

pub(super) type Node = [Child; 2];

pub(super) const IS_FLAT: u32 = 1;
pub(super) const IS_CAPSULE: u32 = 2;

#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Collider {
    pub position: Vec3,
    pub flags: u32,
    /// The low and the high half of its bits.
    pub entity: [u32; 2],
    pub layers: u32,
    pub padding: u32,
    /// The rows of the matrix from the world to the mesh, each with its length. A capsule has its axis and its
    /// radius in the first.
    pub to_mesh: [Vec4; 3],
    /// The rows of its inverse, with the address of the mesh's root, that of its triangles, and the bits of the shear.
    pub to_world: [Row; 3],
}

#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Row(pub Vec3, pub u32);

/// Grows a box by more than a kernel's rounding of what is in it.
pub(super) fn padded(bounds: Aabb3d) -> Aabb3d {
    let margin = 4e-6 * bounds.min.abs().max(bounds.max.abs()).max_element();
    Aabb3d { min: bounds.min - margin, max: bounds.max + margin }
}
