//! Turns what the game has done to buffers and images into commands, each with its moment.

use bevy::{
    ecs::{entity::EntityHashMap, lifecycle::HookContext, world::DeferredWorld},
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    command::{Change, MemoryCommand},
    copies::Save,
    match_len::{ClMatchLen, Followers},
    moment::Moment,
    shared::{Memory, Owner},
};

/// Marks memory that the plugin fills from other components. Its edits come before the game's calls of that frame or tick.
#[derive(Component, Clone, Default)]
pub(crate) struct Derived;

#[derive(Resource, Default)]
pub(crate) struct Inbox {
    changes: Vec<(Moment, Change)>,
    /// The memory that each entity has, by kind, after these changes. It is none if they remove it.
    known: HashMap<(Entity, usize), Option<Memory>>,
    /// When memory was last removed from an entity, among these changes.
    removals: EntityHashMap<Moment>,
    followers: Followers,
    new_followers: Vec<Entity>,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn save(&mut self, moment: Moment, saves: Vec<(Entity, Save)>) {
        self.changes.push((moment, Change::Save(saves)));
    }

    pub fn restore(&mut self, moment: Moment, saves: Vec<(Entity, Save)>) {
        self.changes.push((moment, Change::Restore(saves)));
    }

    pub(super) fn copy(&mut self, source: Entity, target: Entity, memory: Memory) {
        self.changes.push((Moment::unique(), Change::Copy { source, target, memory }));
    }

    pub(super) fn link(&mut self, follower: Entity, link: ClMatchLen) {
        self.followers.link(follower, link);
        self.new_followers.push(follower);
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
            Some(Some(old)) => Some(inserted.max(self.drain(key, &old, None, is_derived))),
            // An entity's first memory is there for all runs that name it, also those that were spawned before it.
            None if !has_had_holder => Some(Moment::START),
            _ => Some(inserted),
        };
        self.drain(key, memory, arrival, is_derived);
    }

    /// Makes a command of the calls of each moment, and gives the last moment. `arrival` is when the entity gets the
    /// memory, if it does not have it yet.
    fn drain(&mut self, key: (Entity, usize), memory: &Memory, arrival: Option<Moment>, is_derived: bool) -> Moment {
        let (state, (entity, kind)) = (&mut *memory.lock(), key);
        let mut groups = Vec::from_iter(arrival.map(|arrival| (arrival.max(state.last_command), Vec::new())));
        for (moment, edit) in state.calls.drain(..) {
            match groups.last_mut() {
                Some((last, edits)) if is_derived || moment <= state.inserted.max(*last) => edits.push(edit),
                _ => groups.push((moment, vec![edit])),
            }
        }
        for (moment, edits) in groups {
            let earliest = self.removals.get(&entity).copied().unwrap_or(Moment::START);
            state.last_command = if is_derived { earliest } else { moment };
            let holder = state.holder.replace(entity);
            let change = Change::Edit { entity, kind, memory: memory.clone(), edits, holder };
            self.changes.push((state.last_command, change));
        }
        state.last_command
    }

    /// The commands so far, in order.
    pub(super) fn take_commands(&mut self) -> Vec<(Moment, MemoryCommand)> {
        let mut commands = Vec::new();
        self.removals.clear();
        let mut refits = Vec::from_iter(self.new_followers.drain(..).map(|follower| (Moment::START, follower)));
        for (moment, change) in std::mem::take(&mut self.changes) {
            if let Change::Remove { entity, kind } = change
                && self.known.get(&(entity, kind)).is_some_and(Option::is_none)
            {
                self.known.remove(&(entity, kind));
            }
            let resized = change.resized();
            // A follower that arrives is fitted at once. One that the game resizes may be about to be caught up with.
            let arrives = matches!(change, Change::Edit { entity, holder, .. } if holder != Some(entity));
            let followers = resized.iter().filter(|entity| self.followers.link_of(**entity).is_some());
            refits.extend(followers.map(|entity| (if arrives { moment } else { Moment::END }, *entity)));
            commands.push((moment, MemoryCommand { followers: self.followers.behind(&resized), change }));
        }
        for (moment, follower) in refits {
            let Some(link) = self.followers.link_of(follower) else { continue };
            let mut followers = self.followers.behind(&[follower]);
            followers.insert(0, (follower, link.clone()));
            commands.push((moment, MemoryCommand { change: Change::Follow, followers }));
        }
        commands.sort_by_key(|(moment, _)| *moment);
        for (follower, link) in commands.iter().flat_map(|(_, command)| &command.followers) {
            self.show_len(*follower, link);
        }
        commands
    }

    /// Shows the game the length that a follower will have, however long its command waits.
    fn show_len(&self, follower: Entity, link: &ClMatchLen) {
        let buffer = |entity| self.known.get(&(entity, 0)).and_then(Option::as_ref);
        if let (Some(leader), Some(follower)) = (buffer(link.leader), buffer(follower)) {
            let [len, ..] = leader.lock().size;
            follower.lock().size[0] = link.len_for(len);
        }
    }
}

pub(super) fn memory_inserted<C: Owner>(mut world: DeferredWorld, hook: HookContext) {
    if let Some(owner) = world.get::<C>(hook.entity) {
        owner.memory().lock().inserted = Moment::now();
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
    let moment = Moment::now();
    if let Some(mut inbox) = world.get_resource_mut::<Inbox>() {
        inbox.known.insert((entity, C::KIND), None);
        inbox.removals.insert(entity, moment);
        inbox.changes.push((moment, Change::Remove { entity, kind: C::KIND }));
    }
}

pub(super) fn follower_removed(mut world: DeferredWorld, hook: HookContext) {
    if let Some(mut inbox) = world.get_resource_mut::<Inbox>() {
        inbox.followers.unlink(hook.entity);
    }
}
