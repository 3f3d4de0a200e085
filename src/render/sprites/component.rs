//! What to draw.

use bevy::{camera::visibility::NoFrustumCulling, ecs::entity::MapEntities, prelude::*};
use bevy_sprite::Sprite;

use crate::{
    memory::{ClField, ClSlice, clone_with_references},
    render::interpolation::{Interpolation, Motion, Moving},
};

/// Draws the entity's `Sprite` once for each element of a buffer of positions, which are relative to its `Transform`,
/// and not at the entity itself.
///
/// The sprite's image, atlas, colour, size, flips and `Anchor` are for all of them. Among other things in 2D, they all
/// take the place of their entity.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     let positions = commands.spawn(ClBuffer::zeroed::<Vec2>(100_000)).id();
///     let frames = commands.spawn(ClBuffer::zeroed::<u32>(100_000)).id();
///     let layout = assets.add(TextureAtlasLayout::from_grid(UVec2::splat(16), 8, 1, None, None));
///     let bat = Sprite::from_atlas_image(assets.load("bat.png"), layout.into());
///     commands.spawn((bat, ClSprites::new(positions).with_indices(frames)));
/// }
/// ```
#[derive(Component, Clone, Debug, MapEntities)]
#[component(clone_behavior = Custom(clone_with_references::<Self>))]
#[require(Sprite, NoFrustumCulling)]
pub struct ClSprites {
    #[entities]
    pub(super) positions: ClField,
    #[entities]
    pub(super) indices: Option<ClField>,
    #[entities]
    pub(super) rotations: Option<ClField>,
    #[entities]
    pub(super) scales: Option<ClField>,
    #[entities]
    pub(super) colors: Option<ClField>,
    #[entities]
    pub(super) count: Option<ClSlice>,
    #[entities]
    pub(super) interpolation: Interpolation,
    pub(super) is_drawn: bool,
}

impl ClSprites {
    /// One at each of `positions`. With `Vec2` they are drawn in the buffer's order. With `Vec3`, or `Vec4` whose `w`
    /// is ignored, the device sorts them by `z`.
    pub fn new(positions: impl Into<ClField>) -> Self {
        Self {
            positions: positions.into(),
            indices: None,
            rotations: None,
            scales: None,
            colors: None,
            count: None,
            interpolation: default(),
            is_drawn: false,
        }
    }

    /// Gives each a `u32` that replaces the index of the sprite's `TextureAtlas`.
    pub fn with_indices(self, indices: impl Into<ClField>) -> Self {
        Self { indices: Some(indices.into()), ..self }
    }

    /// Gives each an angle, as an `f32` in radians, anticlockwise.
    pub fn with_rotations(self, rotations: impl Into<ClField>) -> Self {
        Self { rotations: Some(rotations.into()), ..self }
    }

    /// Gives each a scale: an `f32` or a `Vec2`. A negative one mirrors it.
    pub fn with_scales(self, scales: impl Into<ClField>) -> Self {
        Self { scales: Some(scales.into()), ..self }
    }

    /// Gives each a colour, which multiplies the sprite's: linear `LinearRgba`, `Vec4` or `Vec3`, or sRGB `[u8; 4]`.
    pub fn with_colors(self, colors: impl Into<ClField>) -> Self {
        Self { colors: Some(colors.into()), ..self }
    }

    /// Draws only the first so many, as the first `u32` of `count` says on the device.
    pub fn with_count(self, count: impl Into<ClSlice>) -> Self {
        Self { count: Some(count.into()), ..self }
    }

    /// Draws each between its places after the last two fixed ticks, so that what a tick moves looks smooth at any
    /// frame rate, one tick late.
    pub fn with_interpolation(self, interpolation: bool) -> Self {
        Self { interpolation: Interpolation { is_on: interpolation, ..self.interpolation }, ..self }
    }

    /// Gives each a `u32` that you change when it jumps, or when another takes its place in the buffer. It is not
    /// interpolated across that change.
    pub fn with_teleports(self, teleports: impl Into<ClField>) -> Self {
        Self { interpolation: Interpolation { teleports: Some(teleports.into()), ..self.interpolation }, ..self }
    }

    /// Whether the last frame handed them to the renderer. It is false while their kernel is being built or their
    /// image is loading, and while they are hidden, empty or broken.
    pub fn is_drawn(&self) -> bool {
        self.is_drawn
    }
}

impl Moving for ClSprites {
    fn motion(&self) -> Option<Motion> {
        let (&Self { positions, count, .. }, teleports) = (self, self.interpolation.teleports);
        self.interpolation.is_on.then_some(Motion {
            positions,
            rotations: None,
            teleports,
            count,
            needs_previous: false,
        })
    }
}
