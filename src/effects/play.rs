//! One frame of all effects.

use bevy::{camera::visibility::RenderLayers, ecs::entity::EntityHashMap, prelude::*};
use bevy_opencl::prelude::*;

use super::{
    effect::ClEffect,
    emitter::{ClEmitter, ClEmitterFinished},
    passes::FIRST_ORDER,
    pool::Key,
    pools::{ClEffects, Link},
    sources::{Place, place_of},
};

type Emitters =
    QueryState<(Entity, &'static mut ClEmitter, Place, &'static InheritedVisibility, Option<&'static RenderLayers>)>;

pub(super) fn has_effects(
    effects: Res<ClEffects>,
    assets: Res<Assets<ClEffect>>,
    emitters: Query<(), With<ClEmitter>>,
) -> bool {
    !(effects.pools.is_empty() && assets.is_empty() && emitters.is_empty())
}

fn key_of(emitter: &ClEmitter, layers: Option<&RenderLayers>) -> Key {
    (emitter.effect.id(), layers.cloned().unwrap_or_default())
}

pub(super) fn play(
    world: &mut World,
    emitters: &mut Emitters,
    cameras: &mut QueryState<(Entity, &Camera), With<Camera3d>>,
) {
    let _span = tracing::debug_span!("OpenCL effects").entered();
    let seconds = world.get_resource::<Time>().map_or(0.0, Time::delta_secs_f64);
    let cameras = cameras.iter(world).filter(|(_, camera)| camera.is_active);
    let cameras = Vec::from_iter(cameras.map(|(entity, camera)| (entity, camera.order)));
    let (finished, failures) = world.resource_scope(|world, effects: Mut<ClEffects>| {
        let effects = effects.into_inner();
        let keys = emitters.iter(world).map(|(_, emitter, _, _, layers)| key_of(emitter, layers));
        for key in Vec::from_iter(keys.filter(|key| !effects.pools.contains_key(key))) {
            effects.pool(world, &key);
        }
        effects.watch(world);
        effects.refresh(world, &cameras);
        for pool in effects.pools.values_mut() {
            pool.receive(world);
        }
        let links = effects.links();
        let order = effects.order(&links);
        let visited = visit_emitters(effects, world, emitters, seconds);

        // A request sees only the writes before it, and those of parents and events need their children's.
        let mut requests = update_collectors(effects, world, visited.on_events);
        requests.extend(prepare_pools(effects, world, &order, &links, seconds));
        for job in requests {
            if let Some(mut dispatch) = world.get_mut::<ClDispatch>(job) {
                dispatch.request();
            }
        }
        effects.drop_unused(world, &links);
        (visited.finished, std::mem::take(&mut effects.failures))
    });

    for (entity, error) in failures {
        ClFailed::report(entity, error).apply(world);
    }
    for entity in finished {
        world.trigger(ClEmitterFinished { entity });
        world.flush();
        // An observer may have started it again.
        if world.get::<ClEmitter>(entity).is_some_and(|emitter| emitter.despawns && emitter.has_finished) {
            world.despawn(entity);
        }
    }
}

#[derive(Default)]
struct Visited {
    finished: Vec<Entity>,
    /// The enabled emitters that have events, and whether each is hidden.
    on_events: EntityHashMap<bool>,
}

fn visit_emitters(effects: &mut ClEffects, world: &mut World, emitters: &mut Emitters, seconds: f64) -> Visited {
    let mut visited = Visited::default();
    effects.families.begin_visits(|entity| world.get::<ClEmitter>(entity).is_some());
    for (entity, mut emitter, place, visibility, layers) in emitters.iter_mut(world) {
        let emitter = emitter.bypass_change_detection();
        let Some(pool) = effects.pools.get_mut(&key_of(emitter, layers)) else { continue };
        let error = emitter.check().err();
        let had_failed = std::mem::replace(&mut emitter.has_failed, error.is_some());
        if let Some(error) = error {
            effects.failures.extend((!had_failed).then(|| (entity, error.about("`ClEmitter`"))));
        }
        // With no renderer, nothing works out what is visible.
        let (is_hidden, frame) = (effects.has_renderer && !visibility.get(), pool.visit(seconds));
        let flags = effects.families.visit(entity, is_hidden);
        if pool.sources.visit(entity, emitter, place_of(place), flags, frame) && !emitter.has_finished {
            emitter.has_finished = true;
            visited.finished.push(entity);
        }
        if emitter.events.is_some() {
            visited.on_events.insert(entity, is_hidden);
        }
    }
    for (key, pool) in &mut effects.pools {
        let exists = |entity| world.get(entity).is_some_and(|emitter| key_of(emitter, world.get(entity)) == *key);
        pool.sources.end_visits(exists);
    }
    visited
}

/// Returns the jobs to request.
fn update_collectors(effects: &mut ClEffects, world: &mut World, enabled: EntityHashMap<bool>) -> Vec<Entity> {
    for entity in Vec::from_iter(effects.collectors.keys().copied().filter(|entity| !enabled.contains_key(entity))) {
        effects.update_collector(world, entity, false, true);
    }
    let update = |(entity, is_hidden)| effects.update_collector(world, entity, true, is_hidden);
    enabled.into_iter().filter_map(update).collect()
}

/// Returns the jobs to request.
fn prepare_pools(
    effects: &mut ClEffects,
    world: &mut World,
    order: &[(usize, Key)],
    links: &[Link],
    seconds: f64,
) -> Vec<Entity> {
    let (mut requests, families) = (Vec::new(), effects.families.list());
    for (generation, key) in order {
        let pool = effects.pool(world, key);
        let Some(pipeline) = pool.prepare(world, seconds, &families) else { continue };
        let (population, sort_point) = (pool.population(), pool.sort_point());
        for link in links.iter().filter(|link| link.parent == *key) {
            let feed = &mut effects.pool(world, &link.child).feed;
            feed.demand.add(population + 1, link.count);
            feed.sort_point = Some(sort_point);
        }
        let order = ClOrder(FIRST_ORDER + *generation as i32);
        if world.get(pipeline) != Some(&order) {
            world.entity_mut(pipeline).insert(order);
        }
        requests.push(pipeline);
    }
    requests
}
