//! What to draw, and how.

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{VisibilityClass, add_visibility_class},
    },
    ecs::entity::MapEntities,
    prelude::*,
    render::sync_world::SyncToRenderWorld,
};

use crate::{
    memory::{ClField, ClSlice, clone_with_references},
    render::interpolation::{Interpolation, Motion, Moving},
};

/// How a particle's colour meets what is behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClBlend {
    /// Adds its colour times its alpha, in any order: for light, fire and stars.
    #[default]
    Additive,
    /// Covers by its alpha, in the order of the buffer or [by depth](ClParticles::with_depth_sort).
    /// For billboards and ribbons.
    Alpha,
    /// Hides what is behind it, and writes depth. A billboard is cut off where its alpha is below a half.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ParticleForm {
    Billboards,
    /// With the positions of one strip.
    Ribbons(u32),
    Points,
    Canvas,
}

impl ParticleForm {
    /// Whether kernels draw it, pixel by pixel.
    pub fn is_points(self) -> bool {
        matches!(self, Self::Points | Self::Canvas)
    }
}

/// Draws a buffer of positions, which are relative to the entity's `Transform`, for each `Camera2d`
/// and `Camera3d` that sees the entity. Particles cast no shadows.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn setup(mut commands: Commands) {
///     let positions = commands.spawn(ClBuffer::zeroed::<Vec4>(100_000)).id();
///     let colors = commands.spawn(ClBuffer::zeroed::<LinearRgba>(100_000)).id();
///     commands.spawn(ClParticles::billboards(positions).with_colors(colors).with_size(0.05));
/// }
/// ```
#[derive(Component, Clone, Debug, MapEntities)]
#[component(clone_behavior = Custom(clone_with_references::<Self>), on_add = add_visibility_class::<Self>)]
#[require(Transform, Visibility, VisibilityClass, SyncToRenderWorld)]
pub struct ClParticles {
    pub(super) kind: ParticleForm,
    /// A canvas has none.
    #[entities]
    pub(super) positions: Option<ClField>,
    #[entities]
    pub(super) colors: Option<ClField>,
    #[entities]
    pub(super) sizes: Option<ClField>,
    #[entities]
    pub(super) rotations: Option<ClField>,
    #[entities]
    pub(super) velocities: Option<ClField>,
    #[entities]
    pub(super) frames: Option<ClField>,
    #[entities]
    pub(super) count: Option<ClSlice>,
    #[entities]
    pub(super) interpolation: Interpolation,
    pub(super) color: LinearRgba,
    pub(super) size: f32,
    pub(super) stretch_secs: f32,
    /// The flipbook's columns and rows.
    pub(super) grid: UVec2,
    pub(super) texture: Option<Handle<Image>>,
    pub(super) blend: ClBlend,
    pub(super) depth_sort: bool,
    pub(super) sort_point: Vec3,
    pub(super) softness: f32,
    pub(super) lighting: bool,
    pub(super) bounds: Option<Aabb>,
    pub(super) is_drawn: bool,
}

impl ClParticles {
    fn new(kind: ParticleForm, positions: Option<ClField>) -> Self {
        Self {
            kind,
            positions,
            colors: None,
            sizes: None,
            rotations: None,
            velocities: None,
            frames: None,
            count: None,
            interpolation: default(),
            color: LinearRgba::WHITE,
            size: 1.0,
            stretch_secs: 0.0,
            grid: UVec2::ONE,
            texture: None,
            blend: ClBlend::Additive,
            depth_sort: false,
            sort_point: Vec3::ZERO,
            softness: 0.0,
            lighting: false,
            bounds: None,
            is_drawn: false,
        }
    }

    /// Soft discs, or squares of a texture, that face the camera. `positions` are `Vec2`, `Vec3`, or
    /// `Vec4` whose `w` is ignored.
    pub fn billboards(positions: impl Into<ClField>) -> Self {
        Self::new(ParticleForm::Billboards, Some(positions.into()))
    }

    /// Strips that face the camera, each through a run of `len` positions. A texture's left edge is at the
    /// first of them. A position that is not finite breaks its strip.
    pub fn ribbons(positions: impl Into<ClField>, len: u32) -> Self {
        Self::new(ParticleForm::Ribbons(len), Some(positions.into()))
    }

    /// Single pixels, which a kernel draws: many times faster than billboards for millions of them.
    /// They are additive or opaque, and have no size or texture.
    ///
    /// Where additive points on one pixel lie both before and behind something, one of them, picked
    /// by chance, decides for all. The brightness is then right on average, but grainy.
    pub fn points(positions: impl Into<ClField>) -> Self {
        Self::new(ParticleForm::Points, Some(positions.into()))
    }

    /// Additive points that your own kernels draw, with `bcl_splat` of `<bevy_opencl/canvas.h>`. Pass this
    /// entity for a `global bcl_canvas *`; it is given a [`ClBuffer`](crate::ClBuffer) for that. Each frame
    /// shows what was splatted during it, so a fixed pipeline cannot use it.
    ///
    /// ```
    /// # use {bevy::prelude::*, bevy_opencl::prelude::*};
    /// fn draw(commands: &mut Commands, program: Handle<ClProgram>, stars: Entity) {
    ///     let canvas = commands.spawn(ClParticles::canvas()).id();
    ///     let orbit = ClKernel::new(program, "orbit").arg("stars", stars).arg("canvas", canvas);
    ///     commands.spawn((orbit, ClDispatch::over(stars)));
    /// }
    /// ```
    pub fn canvas() -> Self {
        Self::new(ParticleForm::Canvas, None)
    }

    /// Sets the colour, which multiplies each particle's own; white by default.
    pub fn with_color(self, color: impl Into<LinearRgba>) -> Self {
        Self { color: color.into(), ..self }
    }

    /// Gives each particle a colour: linear `LinearRgba`, `Vec4` or `Vec3`, or sRGB `[u8; 4]`.
    pub fn with_colors(self, colors: impl Into<ClField>) -> Self {
        Self { colors: Some(colors.into()), ..self }
    }

    /// Sets the width of a billboard or ribbon, which multiplies its own and the entity's largest scale; 1 by
    /// default.
    pub fn with_size(self, size: f32) -> Self {
        Self { size, ..self }
    }

    /// Gives each billboard, or each position of a ribbon, a width, as an `f32`.
    pub fn with_sizes(self, sizes: impl Into<ClField>) -> Self {
        Self { sizes: Some(sizes.into()), ..self }
    }

    /// Turns each billboard anticlockwise, by an `f32` in radians.
    pub fn with_rotations(self, rotations: impl Into<ClField>) -> Self {
        Self { rotations: Some(rotations.into()), ..self }
    }

    /// Points each billboard's top along its velocity, and draws its bottom back to where it was `seconds`
    /// ago. `velocities` have the types of positions.
    pub fn with_stretch(self, velocities: impl Into<ClField>, seconds: f32) -> Self {
        Self { velocities: Some(velocities.into()), stretch_secs: seconds, ..self }
    }

    /// Gives billboards or ribbons a texture, which multiplies their colour.
    pub fn with_texture(self, texture: Handle<Image>) -> Self {
        Self { texture: Some(texture), ..self }
    }

    /// Divides the texture into a `grid` of columns and rows, and shows one cell on each billboard. `frames`
    /// are `f32`, which are rounded down and count row after row from the top left, round and round.
    pub fn with_flipbook(self, grid: UVec2, frames: impl Into<ClField>) -> Self {
        Self { frames: Some(frames.into()), grid, ..self }
    }

    /// Sets the blending; additive by default.
    pub fn with_blend(self, blend: ClBlend) -> Self {
        Self { blend, ..self }
    }

    /// Draws only the first so many, as the first `u32` of `count` says on the device.
    pub fn with_count(self, count: impl Into<ClSlice>) -> Self {
        Self { count: Some(count.into()), ..self }
    }

    /// Draws each between its places after the last two fixed ticks, so that what a tick moves looks smooth at any
    /// frame rate, one tick late. A canvas has no positions to interpolate.
    pub fn with_interpolation(self, interpolation: bool) -> Self {
        Self { interpolation: Interpolation { is_on: interpolation, ..self.interpolation }, ..self }
    }

    /// Gives each a `u32` that you change when it jumps, or when another takes its place in the buffer. It is not
    /// interpolated across that change.
    pub fn with_teleports(self, teleports: impl Into<ClField>) -> Self {
        Self { interpolation: Interpolation { teleports: Some(teleports.into()), ..self.interpolation }, ..self }
    }

    /// Draws alpha-blended billboards from far to near, at the cost of a sort for each camera.
    pub fn with_depth_sort(self, depth_sort: bool) -> Self {
        Self { depth_sort, ..self }
    }

    /// Sets the point, relative to the entity, by which all of them are sorted among other transparent things; the
    /// entity's own origin by default.
    pub fn with_sort_point(self, point: Vec3) -> Self {
        Self { sort_point: point, ..self }
    }

    /// Fades billboards and ribbons out over the last `distance` before an opaque surface of a 3D scene, so
    /// that they do not cut into it; 0 by default. Opaque particles do not fade.
    pub fn with_softness(self, distance: f32) -> Self {
        Self { softness: distance, ..self }
    }

    /// Has a 3D scene's lights and shadows fall on a billboard as on a matte ball, and on a ribbon as on a
    /// tube. It needs the feature `pbr`.
    pub fn with_lighting(self, lighting: bool) -> Self {
        Self { lighting, ..self }
    }

    /// Promises that all that is drawn lies within a box, which is relative to the entity and becomes its
    /// `Aabb`. A camera that does not see the box then skips the particles. Without one they are never culled.
    pub fn with_bounds(self, bounds: impl Into<Aabb>) -> Self {
        Self { bounds: Some(bounds.into()), ..self }
    }

    /// As [`with_color`](Self::with_color).
    pub fn set_color(&mut self, color: impl Into<LinearRgba>) {
        self.color = color.into();
    }

    /// As [`with_size`](Self::with_size).
    pub fn set_size(&mut self, size: f32) {
        self.size = size;
    }

    /// Changes the seconds of [`with_stretch`](Self::with_stretch).
    pub fn set_stretch(&mut self, seconds: f32) {
        self.stretch_secs = seconds;
    }

    /// As [`with_texture`](Self::with_texture), or removes it.
    pub fn set_texture(&mut self, texture: impl Into<Option<Handle<Image>>>) {
        self.texture = texture.into();
    }

    /// As [`with_blend`](Self::with_blend).
    pub fn set_blend(&mut self, blend: ClBlend) {
        self.blend = blend;
    }

    /// As [`with_depth_sort`](Self::with_depth_sort).
    pub fn set_depth_sort(&mut self, depth_sort: bool) {
        self.depth_sort = depth_sort;
    }

    /// As [`with_sort_point`](Self::with_sort_point).
    pub fn set_sort_point(&mut self, point: Vec3) {
        self.sort_point = point;
    }

    /// As [`with_softness`](Self::with_softness).
    pub fn set_softness(&mut self, distance: f32) {
        self.softness = distance;
    }

    /// As [`with_lighting`](Self::with_lighting).
    pub fn set_lighting(&mut self, lighting: bool) {
        self.lighting = lighting;
    }

    /// As [`with_bounds`](Self::with_bounds), or removes them.
    pub fn set_bounds(&mut self, bounds: impl Into<Option<Aabb>>) {
        self.bounds = bounds.into();
    }

    /// Whether the last frame handed them to a camera. It is false while the kernels that draw them
    /// are being built, and while they are hidden, culled, empty or broken.
    pub fn is_drawn(&self) -> bool {
        self.is_drawn
    }
}

impl Moving for ClParticles {
    fn motion(&self) -> Option<Motion> {
        let (positions, Interpolation { is_on, teleports }) = (self.positions?, self.interpolation);
        is_on.then_some(Motion { positions, rotations: None, teleports, count: self.count, needs_previous: false })
    }
}
