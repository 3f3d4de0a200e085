//! Saving device state, and going back to it.

use std::{collections::VecDeque, fmt};

use bevy::{
    ecs::{entity::MapEntities, lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};

use super::mirror::Mirrored;
use crate::{
    disabling::EvenDisabled,
    driver::{ClError, Result, fail},
    memory::{ClBuffer, ClImage, Inbox, Save, SequenceNumber, Size, SizeHandle, clone_with_references},
    schedule::{self, Preparation},
};

/// A ring of saves of some buffers and images, on the device, with their sizes.
///
/// Saves, restores, writes, requests and ticks take effect in the order of the calls. A clone starts with no saves.
/// Saves outlast a [`ClRestart`](crate::ClRestart), but not a lost device.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn rewind(mut snapshots: Single<&mut ClSnapshots>, mut tick: ResMut<ClTick>) -> Result {
///     tick.0 -= 5;
///     Ok(snapshots.restore(tick.0)?)
/// }
/// ```
#[derive(Component, MapEntities)]
#[component(on_insert = start_saving, on_discard = stop_saving, clone_behavior = Custom(clone_with_references::<Self>))]
pub struct ClSnapshots {
    #[entities]
    sources: Vec<Entity>,
    capacity: usize,
    /// Each key with its place in `saves`, oldest first.
    keys: VecDeque<(u64, usize)>,
    /// A copy of each source in each place. The memory of a save serves the one that replaces it.
    saves: Vec<Vec<Saved>>,
    /// What has not become a command yet, with a save for each source.
    calls: Vec<(SequenceNumber, Call, Vec<Save>)>,
    /// The size that each source shows the game, as of the last `Prepare`.
    sizes: Vec<SizeHandle>,
    /// Why the last calls could not be made.
    failure: Option<ClError>,
}

#[derive(Clone, Copy)]
enum Call {
    Save,
    Restore,
}

#[derive(Default)]
struct Saved {
    save: Save,
    /// The size that the game saw when it saved, for as long as the save is not made.
    size: Option<Size>,
}

impl ClSnapshots {
    /// Keeps the last `capacity` saves of `memory`, which are entities with a [`ClBuffer`] or a [`ClImage`].
    /// A mirror's buffers cannot be saved, since its entities would not follow.
    pub fn of(memory: impl IntoIterator<Item = Entity>, capacity: usize) -> Self {
        let (keys, saves, calls, sizes) = default();
        Self { sources: memory.into_iter().collect(), capacity, keys, saves, calls, sizes, failure: None }
    }

    /// Saves the memory under `key`, as the newest save. It replaces the one that has this key, or else, if
    /// the ring is full, the oldest.
    pub fn save(&mut self, key: u64) {
        if self.capacity == 0 {
            return;
        }
        let is_full = self.keys.len() == self.capacity;
        let replaced = self.keys.iter().position(|(known, _)| *known == key).or(is_full.then_some(0));
        let place = replaced.and_then(|index| self.keys.remove(index)).map_or(self.keys.len(), |(_, place)| place);
        self.keys.push_back((key, place));
        self.saves.resize_with(self.saves.len().max(place + 1), || self.sources.iter().map(|_| default()).collect());
        for (index, saved) in self.saves[place].iter_mut().enumerate() {
            *saved =
                Saved { save: saved.save.next(), size: self.sizes.get(index).and_then(|shown| shown.latest().get()) };
        }
        self.call(Call::Save, place);
    }

    fn call(&mut self, call: Call, place: usize) {
        self.calls.push((
            SequenceNumber::unique(),
            call,
            self.saves[place].iter().map(|saved| saved.save.clone()).collect(),
        ));
    }

    /// Puts back what was saved under `key`, with its sizes, and discards no save.
    pub fn restore(&mut self, key: u64) -> Result<(), ClError> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let Some(&(_, place)) = self.keys.iter().find(|(known, _)| *known == key) else {
            let (kept, capacity) = (Vec::from_iter(self.keys()), self.capacity);
            return Err(fail!(Invalid, "there is no save {key}; the ring keeps the last {capacity}, and has {kept:?}"));
        };
        for (saved, shown) in self.saves[place].iter().zip(&self.sizes) {
            if let Some(size) = saved.save.size().or(saved.size) {
                shown.latest().set(size);
            }
        }
        self.call(Call::Restore, place);
        Ok(())
    }

    /// The keys that can be restored, oldest first.
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.keys.iter().map(|(key, _)| *key)
    }

    fn send(sources: &[Entity], calls: Vec<(SequenceNumber, Call, Vec<Save>)>, inbox: &mut Inbox) {
        for (sequence, call, saves) in calls {
            let saves = sources.iter().copied().zip(saves).collect();
            match call {
                Call::Save => inbox.save(sequence, saves),
                Call::Restore => inbox.restore(sequence, saves),
            }
        }
    }
}

impl Clone for ClSnapshots {
    fn clone(&self) -> Self {
        Self::of(self.sources.clone(), self.capacity)
    }
}

impl fmt::Debug for ClSnapshots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClSnapshots").field("of", &self.sources).field("keys", &Vec::from_iter(self.keys())).finish()
    }
}

/// Present once the game has had a ring, and so may roll back.
#[derive(Resource, Default)]
pub(super) struct HasSnapshots;

fn start_saving(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    schedule::prepare_with(&mut world, Preparation::Snapshots, pass_calls_on);
    world.commands().init_resource::<HasSnapshots>();
    let Some(ring) = world.get::<ClSnapshots>(entity) else { return };
    let sizes = ring.sources.iter().map(|source| size_handle(world.get(*source), world.get(*source))).collect();
    if let Some(mut ring) = world.get_mut::<ClSnapshots>(entity) {
        ring.sizes = sizes;
        // Earlier calls count as made now.
        for (sequence, ..) in &mut ring.calls {
            *sequence = SequenceNumber::unique();
        }
    }
}

/// A call that was made is carried out, whatever becomes of the ring.
fn stop_saving(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(mut ring) = world.get_mut::<ClSnapshots>(entity) else { return };
    let (sources, calls) = (ring.sources.clone(), std::mem::take(&mut ring.calls));
    if sources.iter().all(|source| world.get::<Mirrored>(*source).is_none())
        && let Some(mut inbox) = world.get_resource_mut::<Inbox>()
    {
        ClSnapshots::send(&sources, calls, &mut inbox);
    }
}

fn size_handle(buffer: Option<&ClBuffer>, image: Option<&ClImage>) -> SizeHandle {
    buffer.map(ClBuffer::size_handle).or(image.map(ClImage::size_handle)).unwrap_or_default()
}

type Sources<'w, 's> = Query<'w, 's, (AnyOf<(&'static ClBuffer, &'static ClImage)>, Has<Mirrored>), EvenDisabled>;

/// Makes commands of the saves and restores.
fn pass_calls_on(
    mut rings: Query<(Entity, &mut ClSnapshots), EvenDisabled>,
    sources: Sources,
    mut inbox: ResMut<Inbox>,
    mut commands: Commands,
) {
    for (entity, mut ring) in &mut rings {
        let (is_changed, ring) = (ring.is_changed(), ring.bypass_change_detection());
        let handle = |source: &Entity| sources.get(*source).map(|((buffer, image), _)| size_handle(buffer, image));
        ring.sizes.clear();
        ring.sizes.extend(ring.sources.iter().map(|source| handle(source).unwrap_or_default()));
        if !is_changed {
            continue;
        }
        if !ring.sources.iter().any(|source| matches!(sources.get(*source), Ok((_, true)))) {
            ClSnapshots::send(&ring.sources, std::mem::take(&mut ring.calls), &mut inbox);
        }
        let failure = check(&ring.sources, &sources).err().map(|error| error.about("`ClSnapshots`"));
        if let Some(error) = &failure {
            (ring.keys, ring.saves, ring.calls) = default();
            if ring.failure != failure {
                commands.queue(schedule::report(entity, error.clone()));
            }
        }
        ring.failure = failure;
    }
}

fn check(entities: &[Entity], sources: &Sources) -> Result<()> {
    entities.iter().try_for_each(|&entity| match sources.get(entity) {
        Ok((_, false)) => Ok(()),
        Ok(_) => Err(fail!(Invalid, "{entity} is a mirror's buffer, whose entities would not follow; roll back the components of an exact mirror, or keep the state in a plain `ClBuffer`")),
        Err(_) => Err(fail!(Invalid, "{entity} was despawned, or has no `ClBuffer` or `ClImage`")),
    })
}
