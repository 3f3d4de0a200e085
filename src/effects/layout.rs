//! The memory of an effect, as kernels/include/effect_data.h has it.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

/// The most keys of a curve.
pub(super) const MAX_KEYS: usize = 16;
/// The most forces, kill zones or children, each.
pub(super) const MAX_LISTED: usize = 8;
/// The `uint4`s in which a particle notes its triggers.
pub(super) const TRIGGER_SLOTS: usize = 7;

/// An element of [`ClEffectBuffers::particles`](crate::ClEffectBuffers::particles). To a kernel it is a
/// `bcl_stored_particle` of `<bevy_opencl/effect_data.h>`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ClParticle {
    /// In the world.
    pub position: Vec3,
    /// Its width, or zero while its emitter is hidden.
    pub size: f32,
    /// In the world.
    pub velocity: Vec3,
    /// In radians.
    pub angle: f32,
    /// As it is drawn.
    pub color: LinearRgba,
    tint: LinearRgba,
    /// In seconds.
    pub age: f32,
    /// The age at which it dies.
    pub lifetime: f32,
    scale: f32,
    /// The cell of the flipbook.
    pub frame: f32,
    /// A random number that stays the same for all of its life.
    pub seed: u32,
    emitter: u32,
    flags: u32,
    spin: f32,
}

impl ClParticle {
    /// Where it is in the world.
    pub fn position(&self) -> Vec3 {
        self.position
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TrailPoint {
    pub position: Vec3,
    pub width: f32,
    pub color: LinearRgba,
}

/// The words of the state.
pub(super) mod state {
    pub const COUNT: usize = 0;
    pub const TRAIL_COUNT: usize = 1;
    pub const STEPPED: usize = 2;
    pub const FROM_DEVICE: usize = 4;
    pub const ALLOWANCE: usize = 5;
    pub const RUN: usize = 6;
    pub const WAS_FULL: usize = 7;
    pub const LAST_ALIVE: usize = 8;
}

/// The flags of an [`Emitter`].
pub(super) const HIDDEN: u32 = 8;
pub(super) const MOVED: u32 = 32;
/// The bits from this one up number the emitter that a particle descends from.
pub(super) const FIRST_FAMILY: u32 = 256;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Placement {
    pub translation: Vec4,
    pub rotation: Quat,
    pub scale: Vec4,
}

impl From<Transform> for Placement {
    fn from(Transform { translation, rotation, scale }: Transform) -> Self {
        Self { translation: translation.extend(0.0), rotation, scale: scale.extend(0.0) }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Emitter {
    pub from: Placement,
    pub to: Placement,
    pub tint: LinearRgba,
    pub velocity: Vec3,
    pub path_per_second: f32,
    pub flags: u32,
    /// The slot that its particles belong to.
    pub slot: u32,
    pub padding: [u32; 2],
}

impl Emitter {
    pub fn standing_at(transform: Transform) -> Self {
        Self { from: transform.into(), to: transform.into(), ..Zeroable::zeroed() }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Batch {
    pub first: u32,
    pub emitter: u32,
    pub age: f32,
    pub interval: f32,
}

/// Children or a burst that the device had no room for.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Brood {
    pub position: Vec3,
    pub age: f32,
    pub velocity: Vec3,
    pub scale: f32,
    pub tint: LinearRgba,
    pub rotation: Quat,
    pub count: u32,
    pub flags: u32,
    pub padding: [u32; 2],
}

#[derive(Clone, Copy, Default)]
pub(super) enum ShapeKind {
    #[default]
    Sphere,
    Cuboid,
    Circle,
    Segments,
    Triangles,
    Boxes,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Piece(pub [Vec4; 3]);

/// The start of `bcl__plan`, which is new in each frame.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Frame {
    pub dt: f32,
    pub run: u32,
    pub seed: u32,
    pub births: u32,
    pub emitters_at: u32,
    pub batches_at: u32,
    pub batch_count: u32,
    pub trail_shifts: u32,
    pub trail_phase: f32,
    pub turbulence_shift: f32,
    pub families_at: u32,
    pub family_count: u32,
}

/// The rest of `bcl__plan`: all the numbers of an effect.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Settings {
    pub flags: u32,
    pub shape: u32,
    pub piece_count: u32,
    pub direction: u32,
    pub stride: u32,
    pub field_count: u32,
    pub force_count: u32,
    pub zone_count: u32,
    pub color_count: u32,
    pub size_count: u32,
    pub layers: u32,
    pub trail_points: u32,
    pub trail_interval: f32,
    pub trail_width: f32,
    pub thickness: f32,
    pub parent_velocity: f32,
    pub frames: f32,
    pub drag: f32,
    pub bounce: f32,
    pub friction: f32,
    pub turbulence: f32,
    pub turbulence_size: f32,
    pub cone_angle: f32,
    pub unused: f32,
    /// Of the lifetime, speed, size, spin, angle and first frame.
    pub ranges: [Vec2; 6],
    pub half_size: Vec4,
    pub axis: Vec4,
    pub cone_rotation: Quat,
    pub gravity: Vec4,
    pub color: [LinearRgba; 2],
    pub color_keys: [LinearRgba; MAX_KEYS],
    pub color_times: [f32; MAX_KEYS],
    pub size_keys: [f32; MAX_KEYS],
    pub size_times: [f32; MAX_KEYS],
    pub forces: [[Vec4; 2]; MAX_LISTED],
    pub zones: [[Vec4; 2]; MAX_LISTED],
    pub child_counts: [u32; MAX_LISTED],
}
