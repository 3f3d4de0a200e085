//! An entity as kernels have it.

use std::fmt;

use bevy::{ecs::entity::MapEntities, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::{
    driver::Scalar,
    program::{ClType, Description, Numbers},
};

/// An `Entity` as a field or an argument. Kernels have it as a `bcl_entity` of `<bevy_opencl/entity.h>`, which is a
/// `ulong`. The default, which is all zeros, is no entity.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct ClEntity(u64);

impl ClEntity {
    /// The entity, which may have been despawned since. If it is none, that is `Entity::PLACEHOLDER`.
    pub fn get(self) -> Entity {
        Entity::try_from_bits(self.0).unwrap_or(Entity::PLACEHOLDER)
    }

    /// Whether it is no entity, as the default and `BCL_NO_ENTITY` are.
    pub fn is_none(self) -> bool {
        self.get() == Entity::PLACEHOLDER
    }
}

impl From<Entity> for ClEntity {
    fn from(entity: Entity) -> Self {
        Self(if entity == Entity::PLACEHOLDER { 0 } else { entity.to_bits() })
    }
}

impl MapEntities for ClEntity {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        if !self.is_none() {
            *self = mapper.get_mapped(self.get()).into();
        }
    }
}

impl fmt::Debug for ClEntity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.get(), f)
    }
}

impl ClType for ClEntity {
    const NAME: &'static str = "bcl_entity";
    const SIZE: usize = size_of::<u64>();
    const ALIGN: usize = Self::SIZE;

    fn declare(declarations: &mut Vec<String>) {
        declarations.push("#include <bevy_opencl/entity.h>".to_owned());
    }

    fn list_numbers(path: &str, offset: usize, all: &mut Vec<Numbers>) {
        all.push(Numbers { path: path.to_owned(), offset, scalar: Scalar::U64, count: 1 });
    }
}

inventory::submit!(Description::of::<ClEntity>());
