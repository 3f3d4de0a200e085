//! The table of the memory that each entity stands for, as far as the log has come.

use std::borrow::Cow;

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    allocator::Allocation,
    shared::Memory,
    slice::{ClSlice, Part},
    storage::Contents,
    view::{BufferRef, MemoryRef},
};
use crate::driver::{Buffer, ClError, Result, fail, within};

#[derive(Default)]
struct MemorySlot {
    /// A copy of what its memory has, which passes look up with no lock.
    contents: Contents,
    /// Its buffer and its image. Passes find the first that it has.
    memories: [Option<Memory>; 2],
    /// The epoch in which it last got other memory.
    moved: u64,
}

impl MemorySlot {
    fn memory(&self) -> Option<&Memory> {
        self.memories.iter().flatten().next()
    }

    /// Gives its memory the contents that were put here.
    fn pass_on(&mut self, epoch: u64) {
        self.moved = epoch;
        if let Some(memory) = self.memory() {
            memory.lock().storage.replace(&self.contents);
        }
    }
}

#[derive(Default)]
pub(crate) struct Slots {
    slots: EntityHashMap<MemorySlot>,
    /// Errors use them after a despawn too.
    names: EntityHashMap<Name>,
    /// Counts the times that a slot got other memory.
    epoch: u64,
    /// The entities that were reshaped since the scheduler last took them.
    pub reshaped: Vec<Entity>,
}

impl Slots {
    fn contents(&self, entity: Entity) -> &Contents {
        self.slots.get(&entity).map_or(&Contents::Missing, |slot| &slot.contents)
    }

    pub(super) fn memory(&self, entity: Entity) -> Option<&Memory> {
        self.slots.get(&entity)?.memory()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Entity, &Memory)> {
        self.slots.iter().flat_map(|(entity, slot)| slot.memories.iter().flatten().map(|memory| (*entity, memory)))
    }

    pub fn is_missing(&self, entity: Entity) -> bool {
        matches!(self.contents(entity), Contents::Missing)
    }

    /// The entity as errors name it.
    pub fn label(&self, entity: Entity) -> String {
        label(entity, self.names.get(&entity))
    }

    /// Puts the `Name` of the memory, if it has one, in front of an error about it.
    #[cold]
    pub fn named(&self, entity: Entity, error: ClError) -> ClError {
        if self.names.contains_key(&entity) { error.about(self.label(entity)) } else { error }
    }

    pub fn learn_name(&mut self, world: &World, entity: Entity) {
        match world.get_entity(entity).map(|entity| entity.get::<Name>()) {
            Ok(Some(name)) if self.names.get(&entity) != Some(name) => _ = self.names.insert(entity, name.clone()),
            Ok(None) => self.forget_name(entity),
            _ => {}
        }
    }

    pub fn forget_name(&mut self, entity: Entity) {
        self.names.remove(&entity);
    }

    pub fn get(&self, ClSlice { entity, part, cast }: ClSlice) -> Result<MemoryRef<'_>> {
        let refuse = |why| Err(fail!(Invalid, "{} {why}", self.label(entity)));
        match (self.contents(entity), part) {
            (Contents::Buffer(..), Part::Region { .. }) => refuse("is a buffer, which has no regions; use a range"),
            (Contents::Buffer(Allocation { data, bands, .. }, element), _) => {
                let size = element.size();
                let range = match part {
                    Part::Range(start, end) => {
                        within((start, end), data.len() / size).map(|range| range.start * size..range.end * size)?
                    }
                    _ => 0..data.len(),
                };
                let buffer = BufferRef { whole: data, range, element: *element, bands: bands.as_deref() };
                match cast {
                    Some(cast) => buffer.cast(cast.0()).map(MemoryRef::Buffer).map_err(|it| self.named(entity, it)),
                    None => Ok(MemoryRef::Buffer(buffer)),
                }
            }
            (Contents::Image(..), _) if cast.is_some() => {
                refuse("is an image, which cannot be reinterpreted; copy it to a buffer of bytes")
            }
            (Contents::Image(image, format), Part::All) => Ok(MemoryRef::Image(Cow::Borrowed(image), *format)),
            (Contents::Image(image, format), Part::Region { origin, size }) => {
                let [origin, size] = [origin, size].map(|it| it.as_usizevec3().to_array());
                Ok(MemoryRef::Image(Cow::Owned(image.region(origin, size)?), *format))
            }
            (Contents::Image(..), _) => {
                refuse("is an image, which has no ranges; pass the entity, or a `ClSlice::region`")
            }
            (Contents::Failed(error), _) => Err(error.clone().about(format_args!("{} has failed", self.label(entity)))),
            (Contents::Missing, _) => {
                refuse("was despawned, or has no `ClBuffer` or `ClImage`; name an entity that has one")
            }
        }
    }

    pub fn buffer(&self, slice: ClSlice) -> Result<BufferRef<'_>> {
        match self.get(slice)? {
            MemoryRef::Buffer(buffer) => Ok(buffer),
            MemoryRef::Image(..) => {
                Err(fail!(Invalid, "{} is an image, but a buffer is needed", self.label(slice.entity)))
            }
        }
    }

    pub fn has_buffer(&self, entity: Entity, buffer: &Buffer<u8>) -> bool {
        matches!(self.contents(entity), Contents::Buffer(memory, _) if memory.data == *buffer)
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Whether the entity may have other memory than in `epoch`, as after a swap.
    pub fn has_moved_since(&self, entity: Entity, epoch: u64) -> bool {
        self.slots.get(&entity).is_none_or(|slot| slot.moved > epoch)
    }

    /// Makes `memory` the entity's buffer or image, by `kind`.
    pub(super) fn attach(&mut self, entity: Entity, kind: usize, memory: Option<Memory>) {
        self.slots.entry(entity).or_default().memories[kind] = memory;
        self.refresh(entity);
    }

    /// Takes over what the entity's memory now has.
    pub(super) fn refresh(&mut self, entity: Entity) {
        let Some(slot) = self.slots.get_mut(&entity) else { return };
        let contents = slot.memory().map(|memory| memory.lock().contents()).unwrap_or_default();
        if !contents.is(&slot.contents) {
            self.epoch += 1;
            (slot.contents, slot.moved) = (contents, self.epoch);
            self.reshaped.push(entity);
        }
        if slot.memory().is_none() {
            self.slots.remove(&entity);
        }
    }

    pub fn check_swap(&self, [a, b]: [Entity; 2]) -> Result<()> {
        let get = |entity: Entity| self.get(entity.into()).map_err(|error| error.about("`swap_each`"));
        let alike = match (get(a)?, get(b)?) {
            (MemoryRef::Buffer(a), MemoryRef::Buffer(b)) => (a.range, a.element) == (b.range, b.element),
            (MemoryRef::Image(a, _), MemoryRef::Image(b, _)) => {
                (a.image_type(), a.format(), a.size()) == (b.image_type(), b.format(), b.size())
            }
            _ => false,
        };
        if alike && a != b {
            Ok(())
        } else {
            let [a, b] = [a, b].map(|entity| self.label(entity));
            Err(fail!(Invalid, "`swap_each` needs two buffers or images of one type and size, unlike {a} and {b}"))
        }
    }

    /// Trades the memory of a pair that has passed [`Self::check_swap`].
    pub fn swap(&mut self, [a, b]: [Entity; 2]) {
        if a != b
            && let [Some(a), Some(b)] = self.slots.get_disjoint_mut([&a, &b])
        {
            self.epoch += 1;
            std::mem::swap(&mut a.contents, &mut b.contents);
            a.pass_on(self.epoch);
            b.pass_on(self.epoch);
        }
    }

    /// Gives a buffer other memory, which has the same size unless it holds events.
    pub fn replace_buffer(&mut self, entity: Entity, memory: Allocation) {
        if let Some(slot) = self.slots.get_mut(&entity)
            && let Contents::Buffer(old, _) = &mut slot.contents
        {
            self.epoch += 1;
            *old = memory;
            slot.pass_on(self.epoch);
        }
    }
}

/// An entity as errors name it.
pub(crate) fn label(entity: Entity, name: Option<&Name>) -> String {
    name.map_or_else(|| entity.to_string(), |name| format!("`{name}` ({entity})"))
}
