//! What to draw.

use bevy::{ecs::entity::MapEntities, prelude::*, shader::ShaderRef};

use crate::{
    memory::{ClField, ClSlice, clone_with_references},
    render::interpolation::{Interpolation, Motion, Moving},
};

/// Draws a mesh once for each element of a buffer of positions, which are relative to the entity's
/// `Transform`.
///
/// Instances are lit, and cast and receive shadows, as ordinary entities do. They are culled on the
/// device for each view, so the host's cost does not depend on their number.
///
/// The entity is given a `Mesh3d` and a `MeshMaterial3d`. What Bevy lets a mesh entity have, such as `RenderLayers`,
/// `NotShadowCaster`, `MeshTag` or `VisibilityRange`, applies to each of its instances. Skinning, morphing, lightmaps
/// and wide wireframes are refused.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     let positions = commands.spawn(ClBuffer::zeroed::<Vec4>(100_000)).id();
///     let rotations = commands.spawn(ClBuffer::zeroed::<Quat>(100_000)).id();
///     let (mesh, material) = (assets.add(Cuboid::default().into()), assets.add(StandardMaterial::default()));
///     commands.spawn(ClInstances::new(mesh, material, positions).with_rotations(rotations));
/// }
/// ```
#[derive(Component, Clone, Debug, MapEntities)]
#[component(clone_behavior = Custom(clone_with_references::<Self>))]
#[require(Transform, Visibility)]
pub struct ClInstances {
    pub(super) mesh: Handle<Mesh>,
    pub(super) material: AnyMaterial,
    #[entities]
    pub(super) positions: ClField,
    #[entities]
    pub(super) rotations: Option<ClField>,
    #[entities]
    pub(super) scales: Option<ClField>,
    #[entities]
    pub(super) colors: Option<ClField>,
    #[entities]
    pub(super) previous_positions: Option<ClField>,
    #[entities]
    pub(super) count: Option<ClSlice>,
    #[entities]
    pub(super) interpolation: Interpolation,
    pub(super) is_drawn: bool,
}

/// A material of any type, and what depends on that type.
#[derive(Clone, Debug)]
pub(super) struct AnyMaterial {
    pub handle: UntypedHandle,
    /// How often the game has set one. Even the same handle then replaces a `MeshMaterial3d` of the game's own.
    pub changes: u32,
    pub name: ShortName<'static>,
    pub has_vertex_shader: bool,
    /// Inserts its `MeshMaterial3d`.
    pub insert: fn(&mut EntityCommands, UntypedHandle),
    /// Removes its `MeshMaterial3d`.
    pub remove: fn(&mut EntityCommands),
}

impl AnyMaterial {
    fn new<M: Material>(handle: Handle<M>) -> Self {
        let vertex_shaders = [M::vertex_shader(), M::prepass_vertex_shader(), M::deferred_vertex_shader()];
        Self {
            handle: handle.untyped(),
            changes: 0,
            name: ShortName::of::<M>(),
            has_vertex_shader: vertex_shaders.iter().any(|shader| !matches!(shader, ShaderRef::Default)),
            insert: |entity, handle| _ = entity.try_insert(MeshMaterial3d(handle.typed::<M>())),
            remove: |entity| _ = entity.try_remove::<MeshMaterial3d<M>>(),
        }
    }
}

impl ClInstances {
    /// `mesh` at each of `positions`, which are `Vec2`, `Vec3`, or `Vec4` whose `w` is ignored.
    /// `material` is a `StandardMaterial`, or any other that has no vertex shader of its own.
    pub fn new<M: Material>(mesh: Handle<Mesh>, material: Handle<M>, positions: impl Into<ClField>) -> Self {
        Self {
            mesh,
            material: AnyMaterial::new(material),
            positions: positions.into(),
            rotations: None,
            scales: None,
            colors: None,
            previous_positions: None,
            count: None,
            interpolation: default(),
            is_drawn: false,
        }
    }

    /// Gives each instance a rotation, as a `Quat` or `Vec4`. It is normalised, and zero is no rotation.
    pub fn with_rotations(self, rotations: impl Into<ClField>) -> Self {
        Self { rotations: Some(rotations.into()), ..self }
    }

    /// Gives each instance a scale: one `f32` for all axes, a `Vec3`, or a `Vec4` whose `w` is ignored.
    /// An instance whose scale is zero is not drawn.
    pub fn with_scales(self, scales: impl Into<ClField>) -> Self {
        Self { scales: Some(scales.into()), ..self }
    }

    /// Gives each instance a colour, which multiplies the material's as a vertex colour does: linear
    /// `LinearRgba`, `Vec4` or `Vec3`, or sRGB `[u8; 4]`.
    pub fn with_colors(self, colors: impl Into<ClField>) -> Self {
        Self { colors: Some(colors.into()), ..self }
    }

    /// Says where each instance was in the frame before, for motion vectors. Without it, those come from
    /// the camera and the entity alone, because an element may have had another index then. With interpolation, the
    /// places that were drawn then are used instead.
    pub fn with_previous_positions(self, positions: impl Into<ClField>) -> Self {
        Self { previous_positions: Some(positions.into()), ..self }
    }

    /// Draws only the first so many, as the first `u32` of `count` says on the device.
    pub fn with_count(self, count: impl Into<ClSlice>) -> Self {
        Self { count: Some(count.into()), ..self }
    }

    /// Draws each between its places after the last two fixed ticks, so that what a tick moves looks smooth at any
    /// frame rate, one tick late. Rotations are interpolated too.
    pub fn with_interpolation(self, interpolation: bool) -> Self {
        Self { interpolation: Interpolation { is_on: interpolation, ..self.interpolation }, ..self }
    }

    /// Gives each a `u32` that you change when it jumps, or when another takes its place in the buffer. It is not
    /// interpolated across that change.
    pub fn with_teleports(self, teleports: impl Into<ClField>) -> Self {
        Self { interpolation: Interpolation { teleports: Some(teleports.into()), ..self.interpolation }, ..self }
    }

    /// Changes the mesh.
    pub fn set_mesh(&mut self, mesh: Handle<Mesh>) {
        self.mesh = mesh;
    }

    /// Changes the material, to one of any type.
    pub fn set_material<M: Material>(&mut self, material: Handle<M>) {
        self.material = AnyMaterial { changes: self.material.changes.wrapping_add(1), ..AnyMaterial::new(material) };
    }

    /// Whether the last frame handed them to the renderer. It is false while the kernel that does so is
    /// being built, and while they are hidden, empty or broken.
    pub fn is_drawn(&self) -> bool {
        self.is_drawn
    }
}

impl Moving for ClInstances {
    fn motion(&self) -> Option<Motion> {
        let (&Self { positions, rotations, count, .. }, teleports) = (self, self.interpolation.teleports);
        let needs_previous = self.previous_positions.is_some();
        self.interpolation.is_on.then_some(Motion { positions, rotations, teleports, count, needs_previous })
    }
}
