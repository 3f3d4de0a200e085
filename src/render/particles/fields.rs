//! All fields of one entity's particles.

use super::component::ClParticles;
use crate::{
    driver::{Arg, Result, Scalar, fail},
    memory::{ClField, Slots},
    render::field::{Field, FieldStamp, Role},
};

const SIZES: Role = Role { name: "sizes", types: "`f32`", accepts: &[(Scalar::F32, 1)] };
const ROTATIONS: Role = Role { name: "rotations", ..SIZES };
const FRAMES: Role = Role { name: "frames", ..SIZES };
const VELOCITIES: Role = Role { name: "velocities", ..Role::POSITIONS };

pub(super) struct Fields {
    pub positions: Field,
    pub colors: Field,
    pub sizes: Field,
    pub rotations: Field,
    pub velocities: Field,
    pub frames: Field,
    pub count: Field,
    pub capacity: u32,
}

pub(super) type Stamps = [FieldStamp; 7];

impl Fields {
    pub fn find(slots: &Slots, particles: &ClParticles) -> Result<Self> {
        /// Leaves room for a last group's indices.
        const MOST: usize = u32::MAX as usize - (1 << 17);
        let positions = Field::find(slots, particles.positions, Role::POSITIONS, 0)?;
        if positions.len > MOST {
            return Err(fail!(Invalid, "{} particles are more than the limit of {MOST}; split them", positions.len));
        }
        let each = |field, role| Field::find(slots, field, role, positions.len);
        Ok(Self {
            colors: each(particles.colors, Role::COLORS)?,
            sizes: each(particles.sizes.filter(|_| !particles.kind.is_points()), SIZES)?,
            rotations: each(particles.rotations, ROTATIONS)?,
            velocities: each(particles.velocities, VELOCITIES)?,
            frames: each(particles.frames, FRAMES)?,
            count: Field::find(slots, particles.count.map(ClField::from), Role::COUNT, 1)?,
            capacity: positions.len as u32,
            positions,
        })
    }

    pub fn stamps(&self) -> Stamps {
        [&self.positions, &self.colors, &self.sizes, &self.rotations, &self.velocities, &self.frames, &self.count]
            .map(Field::stamp)
    }

    /// `PARTICLES` in fields.cl.
    pub fn args(&self) -> impl Iterator<Item = Arg<'_>> {
        [&self.positions, &self.colors, &self.count]
            .into_iter()
            .flat_map(|field| field.args(&self.positions))
            .chain([Arg::value(&self.capacity)])
    }

    /// A buffer for a parameter that is not read.
    pub fn stand_in(&self) -> Arg<'_> {
        self.positions.args(&self.positions)[0]
    }

    /// `SHAPES` in billboards.cl.
    pub fn shape_args(&self) -> impl Iterator<Item = Arg<'_>> {
        [&self.sizes, &self.rotations, &self.velocities, &self.frames]
            .into_iter()
            .flat_map(|field| field.args(&self.positions))
    }
}
