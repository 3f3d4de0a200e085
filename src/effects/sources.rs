//! The emitters of one effect, as the device knows them. Each has a slot for as long as it or any of its particles exists.

use std::collections::BTreeSet;

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    clock::{Births, Clock, Output, Passing, Timing},
    emitter::ClEmitter,
    layout::{Batch, Brood, Emitter, HIDDEN, MOVED},
};

/// A smaller scale could not be undone, to take local particles along.
const LEAST_SCALE: f32 = 1e-3;
/// Stands for the run of births that are still queued.
const NOT_YET: u32 = u32::MAX;

pub(super) type Place = (&'static Transform, &'static GlobalTransform, Has<ChildOf>);

/// Where an emitter is. The `Transform` of one that has no parent is right in any `App`, and at any time.
pub(super) fn place_of((own, global, has_parent): (&Transform, &GlobalTransform, bool)) -> Transform {
    if !has_parent {
        return *own;
    }
    // A scale of zero leaves no rotation to find.
    if global.affine().matrix3.determinant() == 0.0 {
        return Transform::from_translation(global.translation()).with_scale(global.scale());
    }
    global.compute_transform()
}

#[derive(Default)]
struct SourceSlot {
    /// None once it is gone.
    entity: Option<Entity>,
    is_visited: bool,
    /// Whether it has been disabled since its last visit.
    was_away: bool,
    /// The seconds since the placement that its record has as `from`.
    seconds: f32,
    last_birth: u32,
    has_living: bool,
    /// Its clock at its last visit, if that has put births off. They are due even if it is despawned.
    put_off: Option<(Clock, Timing, Passing)>,
}

/// Births that wait for a run.
struct Queued {
    slot: usize,
    births: Births,
    /// Where and how they start, unless their slot's record will still say that.
    origin: Option<Emitter>,
}

/// One frame of an effect, as its emitters meet it.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub seconds: f64,
    pub is_held: bool,
    pub is_local: bool,
    pub horizon: f64,
}

pub(super) struct Sources {
    by_entity: EntityHashMap<usize>,
    slots: Vec<SourceSlot>,
    records: Vec<Emitter>,
    free: BTreeSet<usize>,
    queued: Vec<Queued>,
    /// What the device had no room for.
    late: Vec<Brood>,
    /// Of both.
    queued_count: u64,
}

/// What a run is given.
pub(super) struct Upload {
    pub emitters: Vec<Emitter>,
    pub batches: Vec<Batch>,
    pub births: u32,
}

impl Default for Sources {
    /// The first slot has the particles that belong to no emitter.
    fn default() -> Self {
        let (by_entity, free, queued, late) = default();
        let records = vec![Emitter::standing_at(Transform::IDENTITY)];
        Self { by_entity, slots: vec![SourceSlot::default()], records, free, queued, late, queued_count: 0 }
    }
}

impl Sources {
    /// How many slots the device needs.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn has_emitters(&self) -> bool {
        !self.by_entity.is_empty()
    }

    pub fn queued_count(&self) -> u64 {
        self.queued_count
    }

    fn slot_of(&mut self, entity: Entity, place: Transform) -> usize {
        *self.by_entity.entry(entity).or_insert_with(|| {
            let index = self.free.pop_first().unwrap_or(self.slots.len());
            if index == self.slots.len() {
                self.slots.push(default());
                self.records.push(self.records[0]);
            }
            self.slots[index] = SourceSlot { entity: Some(entity), ..default() };
            self.records[index] = Emitter { slot: index as u32, ..Emitter::standing_at(place) };
            index
        })
    }

    /// Plays a frame of one emitter. `flags` are those of its family. Returns whether it has no births to come and no particle alive.
    pub fn visit(
        &mut self,
        entity: Entity,
        emitter: &mut ClEmitter,
        place: Transform,
        flags: u32,
        frame: Visit,
    ) -> bool {
        let scale = place.scale * emitter.scale;
        let scale = scale.abs().max(Vec3::splat(LEAST_SCALE)).copysign(scale);
        let place = Transform { scale, rotation: place.rotation.normalize(), ..place };
        if !place.is_finite() {
            if let Some(&index) = self.by_entity.get(&entity) {
                (self.slots[index].is_visited, self.records[index].flags) = (true, flags);
            }
            return false;
        }
        let index = self.slot_of(entity, place);
        let (slot, record) = (&mut self.slots[index], &mut self.records[index]);
        (slot.is_visited, slot.seconds) = (true, slot.seconds + frame.seconds as f32);
        record.to = place.into();
        let has_jumped = std::mem::take(&mut emitter.has_jumped) | std::mem::take(&mut slot.was_away);
        // Particles in local space still have to be taken along from where they were.
        if has_jumped && !frame.is_local {
            record.from = record.to;
        }
        let way = (record.to.translation - record.from.translation).truncate();
        record.path_per_second = if frame.is_local || slot.seconds == 0.0 { 0.0 } else { slot.seconds.recip() };
        record.velocity = way * record.path_per_second * emitter.inherited_velocity;
        record.tint = emitter.tint;
        record.flags = flags | if record.from == record.to { 0 } else { MOVED };
        if emitter.has_failed {
            return false;
        }

        let Visit { seconds, is_held, is_local, horizon } = frame;
        let distance = if has_jumped { 0.0 } else { way.length().into() };
        let passing = Passing { seconds, distance, is_held, horizon };
        // It takes two frames to know a velocity.
        let is_new_burst = matches!(emitter.timing.output, Output::Burst(_)) && !emitter.clock.has_started;
        let waits = has_jumped && is_new_burst && !is_local && emitter.inherited_velocity != 0.0;
        // The emitter may move on before the effect plays.
        let origin = (is_held && !is_local).then_some(Emitter { from: record.to, ..*record });
        if !waits {
            emitter
                .clock
                .advance(&emitter.timing, passing, |births| self.queue(Queued { slot: index, births, origin }));
        }
        let slot = &mut self.slots[index];
        slot.put_off = (is_held || waits).then(|| (emitter.clock.clone(), emitter.timing, passing));
        emitter.clock.is_over(&emitter.timing) && !slot.has_living
    }

    fn queue(&mut self, queued: Queued) {
        if queued.births.count > 0 {
            let slot = &mut self.slots[queued.slot];
            (slot.last_birth, slot.has_living) = (NOT_YET, true);
            self.queued_count = self.queued_count.saturating_add(queued.births.count);
            self.queued.push(queued);
        }
    }

    /// Ends a round of visits. An emitter that has had none is hidden if it `exists`, as a disabled one does.
    pub fn end_visits(&mut self, exists: impl Fn(Entity) -> bool) {
        for index in 1..self.slots.len() {
            let (slot, record) = (&mut self.slots[index], &mut self.records[index]);
            match (std::mem::take(&mut slot.is_visited), slot.entity) {
                (true, _) => {}
                (false, Some(entity)) if exists(entity) => {
                    (record.flags, slot.was_away) = (record.flags | HIDDEN, true)
                }
                (false, Some(entity)) => {
                    self.by_entity.remove(&entity);
                    slot.entity = None;
                    if let Some((clock, timing, passing)) = slot.put_off.take() {
                        clock.finish(&timing, passing, |births| {
                            self.queue(Queued { slot: index, births, origin: None })
                        });
                    }
                }
                (false, None) if !slot.has_living => _ = self.free.insert(index),
                (false, None) => {}
            }
        }
        while self.free.remove(&(self.slots.len() - 1)) {
            self.slots.pop();
            self.records.pop();
        }
    }

    /// The middle of the emitters, if there are any.
    pub fn center(&self) -> Option<Vec3> {
        let sum: Vec4 = self.by_entity.values().map(|index| self.records[*index].to.translation).sum();
        self.has_emitters().then(|| sum.truncate() / self.by_entity.len() as f32)
    }

    /// `last_alive` has, for each slot, the last run up to `run` that one of its particles survived.
    pub fn take_census(&mut self, run: u32, last_alive: &[u32]) {
        for (slot, last_alive) in self.slots.iter_mut().zip(last_alive) {
            slot.has_living &= slot.last_birth > run || *last_alive >= run;
        }
    }

    pub fn add_late(&mut self, broods: &[Brood]) {
        self.late.extend(broods);
        self.queued_count = broods.iter().fold(self.queued_count, |sum, it| sum.saturating_add(it.count.into()));
    }

    /// Forgets the particles that have been born.
    pub fn clear_living(&mut self) {
        for slot in &mut self.slots {
            slot.has_living &= slot.last_birth == NOT_YET;
        }
    }

    /// Forgets the births that wait.
    pub fn clear_queue(&mut self) {
        for queued in self.queued.drain(..) {
            self.slots[queued.slot].last_birth = 0;
        }
        (self.late, self.queued_count) = (Vec::new(), 0);
    }

    /// Gives `run` up to `limit` of the births that wait, and drops the rest.
    pub fn take_upload(&mut self, run: u32, limit: u64, parent_velocity: f32) -> Upload {
        let mut upload = Upload { emitters: self.records.clone(), batches: Vec::new(), births: 0 };
        for queued in &self.queued {
            self.slots[queued.slot].last_birth = run;
        }
        for brood in std::mem::take(&mut self.late) {
            let place =
                Transform { translation: brood.position, rotation: brood.rotation, scale: Vec3::splat(brood.scale) };
            let (tint, velocity, flags) = (brood.tint, brood.velocity * parent_velocity, brood.flags);
            let origin = Some(Emitter { tint, velocity, flags, ..Emitter::standing_at(place) });
            self.queued.push(Queued { slot: 0, births: Births::at_once(brood.count, brood.age.into()), origin });
        }
        for Queued { slot, births: Births { count, age, interval }, origin } in self.queued.drain(..) {
            // The youngest are kept, which have the longest to live.
            let kept = count.min(limit - u64::from(upload.births));
            if kept > 0 {
                let age = (age - (count - kept) as f64 * interval) as f32;
                let index = if origin.is_some() { upload.emitters.len() } else { slot };
                upload.emitters.extend(origin);
                upload.batches.push(Batch {
                    first: upload.births,
                    emitter: index as u32,
                    age,
                    interval: interval as f32,
                });
                upload.births += kept as u32;
            }
        }
        self.queued_count = 0;
        upload
    }

    /// Ends a frame that was played, so that each emitter's next move starts where it is.
    pub fn end_frame(&mut self) {
        for (slot, record) in self.slots.iter_mut().zip(&mut self.records) {
            (record.from, record.flags, slot.seconds) = (record.to, record.flags & !MOVED, 0.0);
        }
    }
}
