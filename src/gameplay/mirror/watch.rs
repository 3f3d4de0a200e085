//! Finds what the game has done to a mirror's entities.

use std::marker::PhantomData;

use bevy::{
    ecs::{
        change_detection::Tick,
        entity::{ComponentCloneCtx, EntityHashMap, SourceComponent},
        world::DeferredWorld,
    },
    prelude::*,
};

use super::plugin::ClMirror;
use crate::disabling::Toggled;

#[derive(Resource)]
pub(super) struct Touched<T> {
    /// The entities that have gained or lost `T` or a disabling component, and whether it was `T`.
    pub entities: EntityHashMap<bool>,
    /// Originals and their clones, in order.
    pub clones: Vec<[Entity; 2]>,
    /// An original, and its clone whose components are about to be inserted.
    arriving: Option<[Entity; 2]>,
    component: PhantomData<fn(T)>,
}

impl<T> Default for Touched<T> {
    fn default() -> Self {
        Self { entities: default(), clones: default(), arriving: None, component: PhantomData }
    }
}

/// Each mirrored entity has one, which tells when it is cloned.
#[derive(Component)]
#[component(clone_behavior = Custom(note_clone::<T>))]
struct InMirror<T: Component>(PhantomData<fn(T)>);

fn note_clone<T: Component>(_: &SourceComponent, ctx: &mut ComponentCloneCtx) {
    let pair = [ctx.source(), ctx.target()];
    ctx.write_target_component(InMirror::<T>(PhantomData));
    ctx.queue_deferred(move |world, _| world.resource_mut::<Touched<T>>().arriving = Some(pair));
}

/// A clone gets its original's value on the device, and the calls that are on their way to that.
fn note_insert<T: Component>(it: On<Insert, (T, InMirror<T>)>, mut world: DeferredWorld) {
    let (entity, mut touched) = (it.entity, world.resource_mut::<Touched<T>>());
    touched.entities.insert(entity, true);
    let Some([source, _]) = touched.arriving.take_if(|[_, clone]| *clone == entity) else { return };
    if world.get::<T>(entity).is_none() {
        return;
    }
    let mut touched = world.resource_mut::<Touched<T>>();
    if touched.entities.get(&source) != Some(&true) {
        touched.entities.insert(entity, false);
        touched.clones.push([source, entity]);
    }
    if let Some(mut mirror) = world.get_resource_mut::<ClMirror<T>>() {
        let calls = mirror.calls.iter().filter(|(called, _)| *called == source);
        let calls = Vec::from_iter(calls.map(|(_, edit)| (entity, *edit)));
        mirror.calls.extend(calls);
    }
}

pub(super) fn observe<T: Component>(world: &mut World) {
    // It fails if an entity has `T` already. Clones then start from their components.
    let _ = world.try_register_required_components_with::<T, _>(|| InMirror::<T>(PhantomData));
    world.init_resource::<Touched<T>>();
    world.add_observer(note_insert::<T>);
    world.add_observer(|it: On<Remove, T>, mut touched: ResMut<Touched<T>>| {
        _ = touched.entities.insert(it.entity, true)
    });
    world.add_observer(|it: On<Toggled>, mut world: DeferredWorld| {
        if world.get::<T>(it.0).is_some() {
            world.resource_mut::<Touched<T>>().entities.entry(it.0).or_default();
        }
    });
}

/// Finds the entities whose component was written.
pub(super) struct ChangeScan<T: Component> {
    query: QueryState<(Entity, Ref<'static, T>)>,
    last_run: Tick,
}

impl<T: Component> ChangeScan<T> {
    pub fn new(world: &mut World) -> Self {
        Self { query: world.query(), last_run: default() }
    }

    pub fn all(&mut self, world: &World) -> Vec<Entity> {
        self.query.iter(world).map(|(entity, _)| entity).collect()
    }

    /// Forgets the changes so far.
    pub fn skip(&mut self, world: &mut World) {
        self.last_run = world.increment_change_tick();
    }

    /// Those that were written since the last call.
    pub fn changed(&mut self, world: &mut World) -> Vec<Entity> {
        let (now, mut changed) = (world.change_tick().get(), Vec::new());
        let age = now.wrapping_sub(self.last_run.get());
        let is_new = |tick: &Tick| now.wrapping_sub(tick.get()) < age;
        self.skip(world);
        let Ok(tables) = self.query.contiguous_iter(world) else {
            // `T` is stored in a sparse set.
            return self.query.iter(world).filter(|it| is_new(&it.1.last_changed())).map(|it| it.0).collect();
        };
        for (entities, values) in tables {
            for (entities, ticks) in entities.chunks(64).zip(values.changed_ticks_slice().chunks(64)) {
                // Most ticks are old, and a block of them is tested at once.
                if ticks.iter().fold(false, |any, it| any | is_new(it)) {
                    changed
                        .extend(entities.iter().zip(ticks).filter(|(_, tick)| is_new(tick)).map(|(entity, _)| *entity));
                }
            }
        }
        changed
    }
}
