//! The fields that are interpolated, and the snapshots of them.

use std::sync::LazyLock;

use bevy::{ecs::entity::MapEntities, prelude::*};

use crate::{
    driver::{Arg, Buffer, Context, Result, Scalar},
    gameplay::Mirrored,
    memory::{ClField, ClMatchLen, ClSlice, Slots},
    program::ClProgram,
    render::{
        field::{Field, Role},
        kernels::embedded,
    },
};

pub(super) static PROGRAM: LazyLock<ClProgram> = embedded!("interpolation.cl");

const TELEPORTS: Role = Role { name: "teleports", types: "`u32`", accepts: &[(Scalar::U32, 1)] };
const RECORD_BYTES: usize = size_of::<Vec4>();
/// How far a chain of `ClMatchLen` is followed, since it may be a cycle.
const MAX_LINKS: usize = 16;

/// What the game has asked for.
#[derive(Clone, Copy, Debug, Default, MapEntities)]
pub(crate) struct Interpolation {
    pub is_on: bool,
    #[entities]
    pub teleports: Option<ClField>,
}

/// A component that draws things which move.
pub(crate) trait Moving: Component {
    /// None unless they are interpolated.
    fn motion(&self) -> Option<Motion>;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Motion {
    pub positions: ClField,
    pub rotations: Option<ClField>,
    pub teleports: Option<ClField>,
    pub count: Option<ClSlice>,
    /// Whether motion vectors need the places of the frame before.
    pub needs_previous: bool,
}

impl Motion {
    /// The entities and the rows of the mirror whose order the positions have, if there is one.
    pub(super) fn mirror(&self, world: &World) -> Option<[Entity; 2]> {
        let leader = |buffer: &Entity| world.get::<ClMatchLen>(*buffer)?.equal_leader();
        let mut chain = std::iter::successors(Some(self.positions.source.entity), leader).take(MAX_LINKS);
        chain.find_map(|buffer| world.get::<Mirrored>(buffer)?.companions)
    }
}

/// What is drawn in place of the game's own fields. One that the game has not given is absent.
pub(crate) struct Blended {
    pub positions: Field,
    #[cfg_attr(not(feature = "pbr"), expect(dead_code, reason = "only instances have them"))]
    pub rotations: Field,
    #[cfg_attr(not(feature = "pbr"), expect(dead_code, reason = "only instances have them"))]
    pub previous_positions: Field,
    /// How far they are from the older tick to the newer.
    #[cfg_attr(not(feature = "pbr"), expect(dead_code, reason = "only instances ask"))]
    pub fraction: f32,
}

/// A [`Motion`] as it is on the device now.
pub(super) struct Fields {
    pub positions: Field,
    rotations: Field,
    teleports: Field,
    pub count: Field,
    len: u32,
    /// The records that each element takes.
    stride: u32,
    needs_previous: bool,
}

impl Fields {
    pub fn find(slots: &Slots, motion: &Motion) -> Result<Self> {
        let positions = Field::find(slots, Some(motion.positions), Role::POSITIONS, 0)?;
        Ok(Self {
            rotations: Field::find(slots, motion.rotations, Role::ROTATIONS, positions.len)?,
            teleports: Field::find(slots, motion.teleports, TELEPORTS, positions.len)?,
            count: Field::find(slots, motion.count.map(ClField::from), Role::COUNT, 1)?,
            len: u32::try_from(positions.len).unwrap_or(u32::MAX),
            stride: 1 + u32::from(motion.rotations.is_some()),
            needs_previous: motion.needs_previous,
            positions,
        })
    }

    pub fn bytes(&self) -> usize {
        self.positions.len * self.stride as usize * RECORD_BYTES
    }

    /// The records that each element takes of what is drawn.
    pub fn drawn_stride(&self) -> u32 {
        self.stride + u32::from(self.needs_previous)
    }

    pub fn drawn_bytes(&self) -> usize {
        self.positions.len * self.drawn_stride() as usize * RECORD_BYTES
    }

    /// For a kernel's buffer that it does not read.
    pub fn stand_in(&self) -> Arg<'_> {
        self.positions.args(&self.positions)[0]
    }

    /// The fields among the records of `buffer`.
    pub fn blended(&self, buffer: &Buffer<u8>, fraction: f32) -> Blended {
        let stride = 4 * self.drawn_stride() as usize;
        let field = |record: u32| Field::new(buffer.clone(), [4 * record as usize, stride, 4], self.positions.len);
        Blended {
            positions: field(0),
            rotations: if self.rotations.is_present() { field(1) } else { Field::default() },
            previous_positions: if self.needs_previous { field(self.stride) } else { Field::default() },
            fraction,
        }
    }

    /// `MOVING` in interpolation.cl.
    pub fn args(&self) -> impl Iterator<Item = Arg<'_>> {
        let fields = [&self.positions, &self.rotations, &self.teleports].into_iter();
        fields.flat_map(|field| field.args(&self.positions)).chain([Arg::value(&self.len), Arg::value(&self.stride)])
    }
}

/// Where everything was at the end of a tick.
pub(super) struct Snapshot {
    pub records: Buffer<u8>,
    pub len: u32,
    /// The index in its buffer of the first element.
    pub first: u32,
    /// A mirror's `bcl_rows`.
    pub rows: Option<Buffer<u8>>,
    /// Its entities, if the positions are in a buffer that only follows it. That keeps this order until the next tick.
    pub entities: Option<Buffer<u8>>,
}

/// The snapshots of the last two ticks.
#[derive(Default)]
pub(super) struct Snapshots {
    pub older: Option<Snapshot>,
    pub newer: Option<Snapshot>,
    /// The virtual clock's seconds when the newer was taken, and the length of its tick.
    pub time: (f64, f32),
}

/// A buffer of at least `bytes`: `earlier` if that suits, or else one with room to grow in.
pub(super) fn buffer_for(context: &Context, earlier: Option<Buffer<u8>>, bytes: usize) -> Result<Buffer<u8>> {
    match earlier.filter(|earlier| (bytes..=bytes * 4).contains(&earlier.len())) {
        Some(earlier) => Ok(earlier),
        None => Buffer::uninitialised(context, (bytes + bytes / 8).next_multiple_of(RECORD_BYTES)),
    }
}
