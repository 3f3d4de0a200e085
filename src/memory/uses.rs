//! The memory that a pass declares.

use std::cmp::Reverse;

use bevy::prelude::*;
use smallvec::SmallVec;

use super::field::ClField;

/// What is done to memory, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// Only its size is looked at.
    Measure,
    Read,
    Write,
    /// The game writes or resizes it.
    Edit,
}

impl Access {
    /// Whether it matters which of the two comes first.
    pub fn conflicts_with(self, other: Self) -> bool {
        matches!((self.min(other), self.max(other)), (_, Self::Edit) | (Self::Read | Self::Write, Self::Write))
    }
}

/// The buffers and images of a [`ClPass`](crate::ClPass). The scheduler keeps work on them in order,
/// and prepares the pass again when one of them changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    all: SmallVec<[(Entity, Access); 4]>,
    /// Whether a kernel's program has not loaded, so that it is taken to use all that a type can bind.
    pub(crate) is_guess: bool,
    /// Memory that any kernel may read and none writes, so that it ties no two runs together.
    pub(crate) background: Option<Entity>,
}

impl Uses {
    /// Declares memory that the pass only reads.
    pub fn read(&mut self, memory: impl Into<ClField>) -> &mut Self {
        self.add(memory.into().source.entity, Access::Read)
    }

    /// Declares memory that the pass writes, and may read.
    pub fn write(&mut self, memory: impl Into<ClField>) -> &mut Self {
        self.add(memory.into().source.entity, Access::Write)
    }

    /// Declares the memory of the pass's own entity as written.
    pub fn write_own(&mut self) -> &mut Self {
        self.add(Entity::PLACEHOLDER, Access::Write)
    }

    /// Declares it as read.
    #[cfg(feature = "render")]
    pub(crate) fn read_own(&mut self) {
        self.add(Entity::PLACEHOLDER, Access::Read);
    }

    /// Says which entity that is.
    pub(crate) fn set_owner(&mut self, owner: Entity) {
        let own = self.all.iter_mut().rev().take_while(|(entity, _)| *entity == Entity::PLACEHOLDER);
        for (entity, _) in own {
            *entity = owner;
        }
    }

    pub(crate) fn add(&mut self, entity: Entity, access: Access) -> &mut Self {
        self.all.push((entity, access));
        self
    }

    pub(crate) fn add_all(&mut self, entities: impl IntoIterator<Item = Entity>, access: Access) {
        self.all.extend(entities.into_iter().map(|entity| (entity, access)));
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.all.extend_from_slice(&other.all);
        self.is_guess |= other.is_guess;
        self.background = self.background.or(other.background);
    }

    /// Leaves each entity once, with the most that is done to it.
    pub(crate) fn merge(&mut self) {
        self.all.sort_unstable_by_key(|&(entity, access)| (entity, Reverse(access)));
        self.all.dedup_by_key(|(entity, _)| *entity);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Entity, Access)> {
        self.all.iter().copied()
    }

    pub(crate) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.iter().map(|(entity, _)| entity)
    }

    /// Those whose contents matter.
    pub(crate) fn touched(&self) -> impl Iterator<Item = Entity> {
        self.iter().filter(|(_, access)| *access != Access::Measure).map(|(entity, _)| entity)
    }

    /// For a merged list.
    pub(crate) fn contains(&self, entity: Entity) -> bool {
        self.all.binary_search_by_key(&entity, |(entity, _)| *entity).is_ok()
    }
}
