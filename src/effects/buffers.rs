//! An effect's memory on the device.

use bevy::prelude::*;
use bevy_opencl::{ClBuffer, ClSlice};
use bytemuck::Pod;

use super::{
    effect::{Body, ClEffect},
    layout::{ClParticle, TRIGGER_SLOTS, TrailPoint, state},
    room::STEP,
};

/// The living particles of an effect, as ordinary buffers. Their entities stay the same for as long as the effect exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClEffectBuffers {
    /// Survivors are packed from the first of each pair into the second, and then the two are swapped.
    pub(super) particles: [Entity; 2],
    /// For each particle, its own fields and then its triggers.
    pub(super) extras: [Entity; 2],
    pub(super) trails: [Entity; 2],
    /// Whether each particle survives, and then where it goes.
    pub(super) places: Entity,
    pub(super) poses: Entity,
    pub(super) plan: Entity,
    pub(super) state: Entity,
}

/// What each particle has room for. Particles do not outlast a change of it.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Layout {
    pub fields: Vec<(String, String)>,
    pub has_triggers: bool,
    pub trail_points: usize,
    pub has_poses: bool,
    pub limit: u32,
}

impl Layout {
    pub fn of(effect: &ClEffect) -> Self {
        Self {
            fields: effect.fields.clone(),
            // A trail starts where its particle was born.
            has_triggers: !effect.children.is_empty() || effect.trail.is_some(),
            trail_points: effect.trail.map_or(0, |(_, points)| points as usize),
            has_poses: !matches!(effect.body, Body::Billboards | Body::Nothing),
            limit: effect.limit,
        }
    }

    /// The `uint4`s of a particle's extras.
    pub fn stride(&self) -> usize {
        self.fields.len() + if self.has_triggers { TRIGGER_SLOTS } else { 0 }
    }

    /// The most particles, on a device whose buffers have up to so many bytes.
    pub fn limit_within(&self, bytes: u64) -> u64 {
        // Kernels count elements in 32 bits.
        let bytes = bytes.min(size_of::<UVec4>() as u64 * u64::from(u32::MAX));
        let each = size_of::<ClParticle>().max(self.stride() * size_of::<UVec4>());
        (bytes / each.max(self.trail_points * size_of::<TrailPoint>()) as u64).clamp(1, self.limit.into())
    }
}

impl ClEffectBuffers {
    /// The buffer of [`ClParticle`]s. The first [`count`](Self::count) are alive, the earliest born first.
    pub fn particles(&self) -> Entity {
        self.particles[0]
    }

    /// One `u32`.
    pub fn count(&self) -> ClSlice {
        self.word(state::COUNT)
    }

    pub(super) fn word(&self, index: usize) -> ClSlice {
        ClSlice::new(self.state, index..=index)
    }

    pub(super) fn spawn(world: &mut World, name: &Name) -> Self {
        let mut spawn = |buffer: ClBuffer| world.spawn((buffer, name.clone())).id();
        Self {
            particles: [(); 2].map(|()| spawn(ClBuffer::zeroed::<ClParticle>(STEP as usize))),
            extras: [(); 2].map(|()| spawn(ClBuffer::zeroed::<UVec4>(1))),
            trails: [(); 2].map(|()| spawn(ClBuffer::zeroed::<TrailPoint>(1))),
            places: spawn(ClBuffer::zeroed::<u32>(STEP as usize)),
            poses: spawn(ClBuffer::zeroed::<Vec4>(1)),
            plan: spawn(ClBuffer::zeroed::<UVec4>(1)),
            state: spawn(ClBuffer::zeroed::<u32>(state::LAST_ALIVE + 1)),
        }
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> + use<> {
        let pairs = [self.particles, self.extras, self.trails];
        pairs.into_iter().flatten().chain([self.places, self.poses, self.plan, self.state])
    }

    pub(super) fn resize(&self, world: &mut World, capacity: usize, layout: &Layout) {
        for (pair, each) in [(self.particles, 1), (self.extras, layout.stride()), (self.trails, layout.trail_points)] {
            for buffer in pair {
                resize(world, buffer, capacity * each);
            }
        }
        resize(world, self.poses, if layout.has_poses { capacity } else { 0 });
        // Launches are over this, in whole groups.
        resize(world, self.places, capacity.next_multiple_of(STEP as usize));
    }
}

/// No buffer is left empty, since some drivers refuse such an argument. One that cannot grow reports that itself.
fn resize(world: &mut World, buffer: Entity, len: usize) {
    if let Some(mut buffer) = world.get_mut::<ClBuffer>(buffer)
        && buffer.len() != len.max(1)
    {
        _ = buffer.resize(len.max(1));
    }
}

/// Gives a buffer at least `len` elements, and not many times that.
pub(super) fn fit(world: &mut World, buffer: Entity, len: usize) {
    if world.get::<ClBuffer>(buffer).is_some_and(|buffer| !(len..=8 * len).contains(&buffer.len())) {
        resize(world, buffer, 2 * len);
    }
}

/// A buffer that has failed has had its own report, and fails the passes.
pub(super) fn write<T: Pod>(world: &mut World, buffer: Entity, offset: usize, data: &[T]) {
    if let Some(mut buffer) = world.get_mut::<ClBuffer>(buffer).filter(|_| !data.is_empty()) {
        _ = buffer.write(offset, data);
    }
}
