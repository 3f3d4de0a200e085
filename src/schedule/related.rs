//! Runs that are put off, in such a way that those which share memory can be taken out together.

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use smallvec::SmallVec;

type Keys = SmallVec<[Entity; 4]>;

/// Items in order. Two are related if they have an entity in common.
pub(super) struct Related<T> {
    items: Vec<Option<(T, Keys)>>,
    by_entity: EntityHashMap<Vec<usize>>,
}

impl<T> Default for Related<T> {
    fn default() -> Self {
        Self { items: default(), by_entity: default() }
    }
}

impl<T> Related<T> {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn push(&mut self, item: T, entities: impl Iterator<Item = Entity>) {
        let keys = Keys::from_iter(entities);
        for entity in &keys {
            self.by_entity.entry(*entity).or_default().push(self.items.len());
        }
        self.items.push(Some((item, keys)));
    }

    pub fn first_with(&self, entity: Entity) -> Option<&T> {
        self.items[*self.by_entity.get(&entity)?.first()?].as_ref().map(|(item, _)| item)
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter().flatten().map(|(item, _)| item)
    }

    /// Takes those that have any of `entities`, and all that are related to them, in order.
    pub fn take_with(&mut self, entities: impl Iterator<Item = Entity>) -> Vec<T> {
        let (mut found, mut open) = (Vec::new(), Vec::from_iter(entities));
        while let Some(entity) = open.pop() {
            for index in self.by_entity.remove(&entity).unwrap_or_default() {
                if let Some((item, keys)) = self.items[index].take() {
                    open.extend(keys);
                    found.push((index, item));
                }
            }
        }
        found.sort_unstable_by_key(|(index, _)| *index);
        found.into_iter().map(|(_, item)| item).collect()
    }

    pub fn take_all(&mut self) -> Vec<T> {
        std::mem::take(self).items.into_iter().flatten().map(|(item, _)| item).collect()
    }
}
