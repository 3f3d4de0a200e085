//! Turns what the game has done to buffers and images into commands, each with its sequence number.

use bevy::{
    ecs::{entity::EntityHashMap, lifecycle::HookContext, world::DeferredWorld},
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    buffer::ClBuffer,
    command::{Change, MemoryCommand},
    copies::Save,
    match_len::{ClMatchLen, Followers},
    sequence::SequenceNumber,
    shared::{Memory, Owner},
    shown::Follower,
};

/// Marks memory that the plugin fills from other components. Its edits come before the game's calls of that frame or tick.
#[derive(Component, Clone, Default)]
pub(crate) struct Derived;

#[derive(Resource, Default)]
pub(crate) struct Inbox {
    changes: Vec<(SequenceNumber, Change)>,
    /// The memory that each entity has, by kind, after these changes. It is none if they remove it.
    known: HashMap<(Entity, usize), Option<Memory>>,
    /// When memory was last removed from an entity, among these changes.
    removals: EntityHashMap<SequenceNumber>,
    followers: Followers,
    new_followers: Vec<Entity>,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn save(&mut self, sequence: SequenceNumber, saves: Vec<(Entity, Save)>) {
        self.changes.push((sequence, Change::Save(saves)));
    }

    pub fn restore(&mut self, sequence: SequenceNumber, saves: Vec<(Entity, Save)>) {
        self.changes.push((sequence, Change::Restore(saves)));
    }

    pub(super) fn copy(&mut self, source: Entity, target: Entity, memory: Memory) {
        self.changes.push((SequenceNumber::unique(), Change::Copy { source, target, memory }));
    }

    pub(super) fn link(&mut self, follower: Entity, link: ClMatchLen) {
        self.unlink(follower);
        self.followers.link(follower, link);
        self.new_followers.push(follower);
        self.show_len(follower);
        // Later writes come after the follower has that length.
        SequenceNumber::unique();
    }

    fn unlink(&mut self, follower: Entity) {
        if let Some(leader) = self.followers.link_of(follower).and_then(|link| self.buffer(link.leader)) {
            leader.lock().followers.remove(&follower);
        }
        self.followers.unlink(follower);
    }

    fn buffer(&self, entity: Entity) -> Option<&Memory> {
        self.known.get(&(entity, ClBuffer::KIND))?.as_ref()
    }

    /// Takes the calls that were made on an entity's component, and on one that it was assigned over.
    pub(super) fn take_calls<C: Owner>(&mut self, entity: Entity, owner: &C, is_derived: bool) {
        let (memory, key) = (owner.memory(), (entity, C::KIND));
        let (inserted, has_had_holder) = {
            let state = memory.lock();
            (state.inserted, state.holder.is_some())
        };
        let arrival = match self.known.insert(key, Some(memory.clone())) {
            Some(Some(old)) if old == *memory => None,
            Some(Some(old)) => {
                if old.lock().holder == Some(entity) {
                    old.lock().replaced_by = Some(memory.size_handle());
                }
                Some(inserted.max(self.drain(key, &old, None, is_derived)))
            }
            // An entity's first memory is there for all runs that name it, also those that were spawned before it.
            None if !has_had_holder => Some(SequenceNumber::START),
            _ => Some(inserted),
        };
        self.drain(key, memory, arrival, is_derived);
        if arrival.is_some() {
            memory.lock().replaced_by = None;
            memory.lock().followers.clear();
            for follower in self.followers.of(entity).chain([entity]) {
                self.show_len(follower);
            }
        }
    }

    /// Makes a command of the calls of each sequence number, and gives the last number. `arrival` is when the entity
    /// gets the memory, if it does not have it yet.
    fn drain(
        &mut self,
        key: (Entity, usize),
        memory: &Memory,
        arrival: Option<SequenceNumber>,
        is_derived: bool,
    ) -> SequenceNumber {
        let (state, (entity, kind)) = (&mut *memory.lock(), key);
        let mut groups = Vec::from_iter(arrival.map(|arrival| (arrival.max(state.last_command), Vec::new())));
        for (sequence, edit) in state.calls.drain(..) {
            match groups.last_mut() {
                Some((last, edits)) if is_derived || sequence <= state.inserted.max(*last) => edits.push(edit),
                _ => groups.push((sequence, vec![edit])),
            }
        }
        for (sequence, edits) in groups {
            let earliest = self.removals.get(&entity).copied().unwrap_or(SequenceNumber::START);
            state.last_command = if is_derived { earliest } else { sequence };
            let holder = state.holder.replace(entity);
            let change = Change::Edit { entity, kind, memory: memory.clone(), edits, holder };
            self.changes.push((state.last_command, change));
        }
        state.last_command
    }

    /// The commands so far, in order.
    pub(super) fn take_commands(&mut self) -> Vec<(SequenceNumber, MemoryCommand)> {
        let mut commands = Vec::new();
        self.removals.clear();
        let mut refits = Vec::from_iter(self.new_followers.drain(..).map(|follower| (SequenceNumber::START, follower)));
        for (sequence, change) in std::mem::take(&mut self.changes) {
            if let Change::Remove { entity, kind } = change
                && self.known.get(&(entity, kind)).is_some_and(Option::is_none)
            {
                self.known.remove(&(entity, kind));
            }
            let resized = change.resized();
            // A follower that arrives is fitted at once. One that the game resizes may be about to be caught up with.
            let arrives = matches!(change, Change::Edit { entity, holder, .. } if holder != Some(entity));
            let followers = resized.iter().filter(|entity| self.followers.link_of(**entity).is_some());
            refits.extend(followers.map(|entity| (if arrives { sequence } else { SequenceNumber::END }, *entity)));
            commands.push((sequence, MemoryCommand { followers: self.followers.behind(&resized), change }));
        }
        for (sequence, follower) in refits {
            let Some(link) = self.followers.link_of(follower) else { continue };
            let mut followers = self.followers.behind(&[follower]);
            followers.insert(0, (follower, link.clone()));
            commands.push((sequence, MemoryCommand { change: Change::Follow, followers }));
        }
        commands.sort_by_key(|(sequence, _)| *sequence);
        for (follower, _) in commands.iter().flat_map(|(_, command)| &command.followers) {
            self.show_len(*follower);
        }
        commands
    }

    /// Shows the game the length that a follower will have, now and after each resize of its leader.
    fn show_len(&self, follower: Entity) {
        let Some(link) = self.followers.link_of(follower) else { return };
        if let (Some(leader), Some(memory)) = (self.buffer(link.leader), self.buffer(follower)) {
            leader.lock().followers.insert(follower, Follower { size: memory.size_handle(), link: link.clone() });
            let [len, ..] = leader.lock().size;
            memory.size_handle().set([link.len_for(len), 1, 1]);
        }
    }
}

pub(super) fn memory_inserted<C: Owner>(mut world: DeferredWorld, hook: HookContext) {
    let is_linked = world.get_resource::<Inbox>().is_some_and(|inbox| inbox.followers.contains(hook.entity));
    if let Some(owner) = world.get::<C>(hook.entity) {
        // As a resize does, it comes between the writes of the followers.
        owner.memory().lock().inserted = if is_linked { SequenceNumber::unique() } else { SequenceNumber::now() };
    }
    memory_discarded::<C>(world.reborrow(), hook);
}

pub(super) fn memory_discarded<C: Owner>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let (owner, is_derived) = (world.get::<C>(entity).map(C::moved), world.get::<Derived>(entity).is_some());
    if let (Some(owner), Some(mut inbox)) = (owner, world.get_resource_mut::<Inbox>()) {
        inbox.take_calls(entity, &owner, is_derived);
    }
}

pub(super) fn memory_removed<C: Owner>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let sequence = SequenceNumber::now();
    if let Some(mut inbox) = world.get_resource_mut::<Inbox>() {
        inbox.known.insert((entity, C::KIND), None);
        inbox.removals.insert(entity, sequence);
        inbox.changes.push((sequence, Change::Remove { entity, kind: C::KIND }));
    }
}

pub(super) fn follower_inserted(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let (Some(link), Some(mut inbox)) = (world.get::<ClMatchLen>(entity).cloned(), world.get_resource_mut::<Inbox>())
    {
        inbox.link(entity, link);
    }
}

pub(super) fn follower_removed(mut world: DeferredWorld, hook: HookContext) {
    if let Some(mut inbox) = world.get_resource_mut::<Inbox>() {
        inbox.unlink(hook.entity);
    }
}
