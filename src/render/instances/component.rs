//! What to draw.

use std::ops::Range;

use bevy::{ecs::entity::MapEntities, prelude::*};

use super::material::AnyMaterial;
use crate::{
    memory::{ClField, ClSlice, clone_with_references},
    render::interpolation::{Interpolation, Motion, Moving},
};

/// Draws a mesh or an animated model once for each element of a buffer of positions, which are relative to the
/// entity's `Transform`.
///
/// Instances are lit, and cast and receive shadows, as ordinary entities do. They are culled on the
/// device for each view, so the host's cost does not depend on their number.
///
/// The entity is given a `Mesh3d` and a `MeshMaterial3d`, and a child for each further level and each primitive of a
/// model. What Bevy lets a mesh entity have, such as `RenderLayers`, `NotShadowCaster`, `MeshTag` or `VisibilityRange`,
/// applies to each of its instances. A `SkinnedMesh`, morphing, lightmaps and wide wireframes are refused.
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
    /// One for each level of detail, and at least one.
    pub(super) shapes: Vec<LevelAsset>,
    /// One between each two levels.
    pub(super) margins: Vec<Range<f32>>,
    /// None leaves a model its own.
    pub(super) material: Option<AnyMaterial>,
    /// The names of the clips that poses count, or none for all.
    pub(super) clips: Vec<String>,
    #[entities]
    pub(super) poses: Option<ClField>,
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

/// What one level draws.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum LevelAsset {
    Mesh(Handle<Mesh>),
    #[cfg(feature = "animation")]
    Model(Handle<Gltf>),
}

impl LevelAsset {
    pub fn mesh(&self) -> Option<&Handle<Mesh>> {
        match self {
            Self::Mesh(mesh) => Some(mesh),
            #[cfg(feature = "animation")]
            Self::Model(_) => None,
        }
    }
}

impl ClInstances {
    /// `mesh` at each of `positions`, which are `Vec2`, `Vec3`, or `Vec4` whose `w` is ignored.
    /// `material` is a `StandardMaterial`, or any other that has no vertex shader of its own.
    pub fn new<M: Material>(mesh: Handle<Mesh>, material: Handle<M>, positions: impl Into<ClField>) -> Self {
        Self { material: Some(AnyMaterial::new(material, 0)), ..Self::of(LevelAsset::Mesh(mesh), positions.into()) }
    }

    fn of(shape: LevelAsset, positions: ClField) -> Self {
        Self {
            shapes: vec![shape],
            margins: Vec::new(),
            material: None,
            clips: Vec::new(),
            poses: None,
            positions,
            rotations: None,
            scales: None,
            colors: None,
            previous_positions: None,
            count: None,
            interpolation: default(),
            is_drawn: false,
        }
    }

    /// Adds a level of detail: `mesh` takes over from the level before, and the two fade across the distances of
    /// `margin` as those of a `VisibilityRange` do. Add levels from near to far.
    pub fn with_level(self, margin: Range<f32>, mesh: Handle<Mesh>) -> Self {
        self.with_shape(margin, LevelAsset::Mesh(mesh))
    }

    fn with_shape(mut self, margin: Range<f32>, shape: LevelAsset) -> Self {
        self.margins.push(margin);
        self.shapes.push(shape);
        self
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
    /// frame rate, one tick late. Rotations and poses are interpolated too.
    pub fn with_interpolation(self, interpolation: bool) -> Self {
        Self { interpolation: Interpolation { is_on: interpolation, ..self.interpolation }, ..self }
    }

    /// Gives each a `u32` that you change when it jumps, or when another takes its place in the buffer. It is not
    /// interpolated across that change.
    pub fn with_teleports(self, teleports: impl Into<ClField>) -> Self {
        Self { interpolation: Interpolation { teleports: Some(teleports.into()), ..self.interpolation }, ..self }
    }

    /// Changes the mesh of the first level.
    pub fn set_mesh(&mut self, mesh: Handle<Mesh>) {
        self.shapes[0] = LevelAsset::Mesh(mesh);
    }

    /// Changes the material, to one of any type. It is for all levels, and replaces those of a model.
    pub fn set_material<M: Material>(&mut self, material: Handle<M>) {
        let changes = self.material.as_ref().map_or(0, |old| old.changes.wrapping_add(1));
        self.material = Some(AnyMaterial::new(material, changes));
    }

    /// Whether the last frame handed them to the renderer. It is false while the kernel that does so is
    /// being built or a model is loading, and while they are hidden, empty or broken.
    pub fn is_drawn(&self) -> bool {
        self.is_drawn
    }

    pub(super) fn has_parts(&self) -> bool {
        !matches!(self.shapes[..], [LevelAsset::Mesh(_)])
    }
}

#[cfg(feature = "animation")]
impl ClInstances {
    /// The default scene of a glTF file at each of `positions`, with all its primitives and their materials. It is in
    /// its rest pose, unless it is given [poses](Self::with_poses).
    ///
    /// ```
    /// # use {bevy::prelude::*, bevy_opencl::prelude::*};
    /// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
    ///     let positions = commands.spawn(ClBuffer::zeroed::<Vec4>(10_000)).id();
    ///     let poses = commands.spawn(ClBuffer::zeroed::<ClPose>(10_000)).id();
    ///     let imps = ClInstances::model(assets.load("imp.glb"), positions);
    ///     commands.spawn(imps.with_clips(["walk", "attack"]).with_poses(poses));
    /// }
    /// ```
    pub fn model(model: Handle<Gltf>, positions: impl Into<ClField>) -> Self {
        Self::of(LevelAsset::Model(model), positions.into())
    }

    /// Gives each instance a [`ClPose`](crate::ClPose).
    pub fn with_poses(self, poses: impl Into<ClField>) -> Self {
        Self { poses: Some(poses.into()), ..self }
    }

    /// Names the clips that poses count from 0. Only these are sampled. Without it, poses count all those of the file,
    /// in its order.
    pub fn with_clips(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { clips: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// As [`with_level`](Self::with_level), for a model. It plays the clips of the first model, so its nodes need the
    /// same names, and its file needs no clips.
    pub fn with_model_level(self, margin: Range<f32>, model: Handle<Gltf>) -> Self {
        self.with_shape(margin, LevelAsset::Model(model))
    }

    /// Changes the model of the first level.
    pub fn set_model(&mut self, model: Handle<Gltf>) {
        self.shapes[0] = LevelAsset::Model(model);
    }
}

impl Moving for ClInstances {
    fn motion(&self) -> Option<Motion> {
        let (&Self { positions, rotations, count, .. }, teleports) = (self, self.interpolation.teleports);
        let needs_previous = self.previous_positions.is_some();
        self.interpolation.is_on.then_some(Motion { positions, rotations, teleports, count, needs_previous })
    }
}
