//! The collider component.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bevy::prelude::*;
use bevy_mesh::Mesh;

use super::triangles::{self, Triangle};
use crate::driver::Result;

/// Makes its entity a part of the level that kernels ask with `<bevy_opencl/world.h>`, and that a
/// [`ClFlowField`](crate::ClFlowField) leads round. It follows the entity's transform, and is gone while the entity is
/// disabled. To change it, insert another.
///
/// Each of Bevy's bounded primitives converts into one. Those of 2D are walls that have no end along `z`.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn level(mut commands: Commands) {
///     commands.spawn((ClCollider::from(Cuboid::new(50.0, 1.0, 50.0)), Transform::from_xyz(0.0, -1.0, 0.0)));
///     commands.spawn(ClCollider::from(Sphere::new(2.0)).with_layers(0b10));
/// }
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable)]
#[require(Transform)]
pub struct ClCollider {
    pub(super) source: Source,
    /// Scales the triangles before the entity's transform does, so that all boxes can share them.
    pub(super) stretch: Vec3,
    /// The exact shape, for as long as the transform leaves it round.
    pub(super) capsule: Option<Capsule3d>,
    pub(super) layers: u32,
}

/// Where a collider's triangles come from.
#[derive(Clone, Debug)]
pub(super) enum Source {
    OwnMesh,
    Mesh(Handle<Mesh>),
    Generated(Generator),
}

#[derive(Clone)]
pub(super) struct Generator {
    /// Generators of one name make the same triangles.
    pub name: Arc<str>,
    pub is_flat: bool,
    pub make: Arc<dyn Fn() -> Result<Vec<Triangle>> + Send + Sync>,
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl ClCollider {
    pub(super) fn new(source: Source) -> Self {
        Self { source, stretch: Vec3::ONE, capsule: None, layers: 1 }
    }

    /// The triangles of the entity's `Mesh3d`, or the outline of its `Mesh2d`, once that has loaded. The mesh has to
    /// stay in the main world. Skinning, morph targets and shared vertices are not followed.
    pub fn mesh() -> Self {
        Self::new(Source::OwnMesh)
    }

    /// The triangles of another mesh than the one that is drawn, such as a simpler one.
    pub fn from_mesh(mesh: Handle<Mesh>) -> Self {
        Self::new(Source::Mesh(mesh))
    }

    /// Terrain of `size` along `x` and `z`, round the origin. `heights` has rows of `columns` points, from the lowest
    /// `x` and `z` to the highest. A NaN makes a hole. Clones share their memory.
    pub fn heights(size: Vec2, columns: usize, heights: impl Into<Arc<[f32]>>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (name, heights) = (format!("Heights({})", COUNT.fetch_add(1, Relaxed)).into(), heights.into());
        let make = Arc::new(move || triangles::of_heights(size, columns, &heights));
        Self::new(Source::Generated(Generator { name, is_flat: false, make }))
    }

    /// Sets the layers that it is in, one for each bit; 1 by default. A query sees the colliders that are in any of its
    /// own.
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// The layers that it is in.
    pub fn layers(&self) -> u32 {
        self.layers
    }
}
