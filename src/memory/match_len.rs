//! Buffers whose length follows another's.

use std::{fmt, sync::Arc};

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet, MapEntities},
    prelude::*,
};

use super::{
    cloning::clone_with_references,
    inbox::{follower_inserted, follower_removed},
};

/// Resizes its entity's [`ClBuffer`](crate::ClBuffer) in the same command in which another buffer changes length.
/// It is for what goes with a [`ClMirror`](crate::ClMirror), such as the partner of a swap. Its elements do not move
/// with the mirror's, so fill it anew in each step.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn spawn_forces(commands: &mut Commands, enemies: Entity) -> Entity {
///     commands.spawn((ClBuffer::zeroed::<Vec4>(0), ClMatchLen::of(enemies))).id()
/// }
/// ```
#[derive(Component, Clone, MapEntities)]
#[component(on_insert = follower_inserted, on_remove = follower_removed)]
#[component(clone_behavior = Custom(clone_with_references::<Self>))]
pub struct ClMatchLen {
    #[entities]
    pub(super) leader: Entity,
    map: Option<Arc<dyn Fn(usize) -> usize + Send + Sync>>,
}

impl ClMatchLen {
    /// As many elements as `buffer` has, which may itself be matched to another.
    pub fn of(buffer: Entity) -> Self {
        Self { leader: buffer, map: None }
    }

    /// As many as `map` makes of that number.
    pub fn map(self, map: impl Fn(usize) -> usize + Send + Sync + 'static) -> Self {
        Self { map: Some(Arc::new(map)), ..self }
    }

    /// The buffer that it has one element for each of, if it is not mapped.
    #[cfg(feature = "render")]
    pub(crate) fn equal_leader(&self) -> Option<Entity> {
        self.map.is_none().then_some(self.leader)
    }

    pub(super) fn len_for(&self, leader: usize) -> usize {
        self.map.as_ref().map_or(leader, |map| map(leader))
    }
}

impl fmt::Debug for ClMatchLen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ClMatchLen").field(&self.leader).finish_non_exhaustive()
    }
}

/// Which buffers follow which.
#[derive(Default)]
pub(super) struct Followers {
    links: EntityHashMap<ClMatchLen>,
    by_leader: EntityHashMap<EntityHashSet>,
}

impl Followers {
    pub fn link(&mut self, follower: Entity, link: ClMatchLen) {
        self.by_leader.entry(link.leader).or_default().insert(follower);
        self.links.insert(follower, link);
    }

    pub fn unlink(&mut self, follower: Entity) {
        if let Some(link) = self.links.remove(&follower)
            && let Some(followers) = self.by_leader.get_mut(&link.leader)
        {
            followers.remove(&follower);
            if followers.is_empty() {
                self.by_leader.remove(&link.leader);
            }
        }
    }

    pub fn link_of(&self, follower: Entity) -> Option<&ClMatchLen> {
        self.links.get(&follower)
    }

    /// Whether the entity leads or follows.
    pub fn contains(&self, entity: Entity) -> bool {
        self.links.contains_key(&entity) || self.by_leader.contains_key(&entity)
    }

    pub fn of(&self, leader: Entity) -> impl Iterator<Item = Entity> {
        self.by_leader.get(&leader).into_iter().flatten().copied()
    }

    /// All that follow `leaders`, directly or in a chain, each after its own leader.
    pub fn behind(&self, leaders: &[Entity]) -> Vec<(Entity, ClMatchLen)> {
        let mut found = Vec::new();
        for &root in leaders {
            let mut open = vec![root];
            while let Some(leader) = open.pop() {
                // Each buffer has one leader, so a cycle can only come back to its start.
                for follower in self.of(leader).filter(|it| *it != root) {
                    found.push((follower, self.links[&follower].clone()));
                    open.push(follower);
                }
            }
        }
        found
    }
}
