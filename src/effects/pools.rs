//! The pools of all effects, and what ties them to assets and to each other.

use std::collections::BTreeMap;

use bevy::{
    camera::visibility::RenderLayers,
    ecs::{change_detection::Tick, entity::EntityHashMap, message::MessageCursor},
    prelude::*,
};
use bevy_opencl::prelude::*;

use super::{
    buffers::ClEffectBuffers,
    collectors::Collector,
    effect::ClEffect,
    families::Families,
    loading::MAX_DEPTH,
    passes::{Programs, Recipe},
    pool::{Key, Pool, Status},
    shape::Geometry,
};

/// The particles of each [`ClEffect`].
#[derive(Resource, Default)]
pub struct ClEffects {
    pub(super) pools: BTreeMap<Key, Pool>,
    /// By their emitters.
    pub(super) collectors: EntityHashMap<Collector>,
    pub(super) families: Families,
    /// What the game has yet to be told of.
    pub(super) failures: Vec<(Entity, ClError)>,
    pub(super) has_renderer: bool,
    programs: Option<Programs>,
    /// How many pools there have been.
    made: u32,
    depth_camera: Option<Entity>,
    /// The camera whose depth is captured, and the capture.
    depth: Option<(Entity, Entity)>,
    /// When the context was made.
    context: Option<Tick>,
    effect_events: MessageCursor<AssetEvent<ClEffect>>,
    mesh_events: MessageCursor<AssetEvent<Mesh>>,
}

/// An effect's child.
pub(super) struct Link {
    pub parent: Key,
    pub child: Key,
    pub count: u32,
}

impl ClEffects {
    /// The buffers of an effect, from the end of the frame in which it has loaded or has had an emitter.
    ///
    /// Emitters on other `RenderLayers` than the default have buffers of their own; see [`on_layers`](Self::on_layers).
    pub fn get(&self, effect: impl Into<AssetId<ClEffect>>) -> Option<ClEffectBuffers> {
        self.on_layers(effect, RenderLayers::default())
    }

    /// The same for the emitters that have these `RenderLayers`.
    pub fn on_layers(&self, effect: impl Into<AssetId<ClEffect>>, layers: RenderLayers) -> Option<ClEffectBuffers> {
        self.pools.get(&(effect.into(), layers)).map(|pool| pool.buffers)
    }

    /// Chooses the `Camera3d` for [`ClEffect::with_depth_collision`]. With none, it is the active one whose order is
    /// nearest to 0.
    pub fn set_depth_camera(&mut self, camera: impl Into<Option<Entity>>) {
        self.depth_camera = camera.into();
    }

    pub(super) fn new(has_renderer: bool) -> Self {
        Self { has_renderer, ..default() }
    }

    pub(super) fn programs(&mut self, world: &mut World) -> Programs {
        self.programs.get_or_insert_with(|| Programs::new(world)).clone()
    }

    /// Makes it if there is none.
    pub(super) fn pool(&mut self, world: &mut World, key: &Key) -> &mut Pool {
        self.pools.entry(key.clone()).or_insert_with(|| {
            self.made += 1;
            Pool::new(world, key.0, self.made)
        })
    }

    /// Marks the pools whose assets or context have changed. A new effect gets one, so that it is built ahead.
    pub(super) fn watch(&mut self, world: &mut World) {
        let changed = changed_assets(world, &mut self.effect_events);
        let meshes = changed_assets(world, &mut self.mesh_events);
        let context = world.get_resource_ref::<ClContext>().map(|context| context.last_changed());
        let is_new_context = std::mem::replace(&mut self.context, context) != context;
        for ((id, layers), pool) in &mut self.pools {
            let shape = pool.versions().last().map(|loaded| &loaded.effect.shape.0);
            let has_new_shape = matches!(shape, Some(Geometry::Asset(mesh)) if meshes.contains(&mesh.id()));
            let may_be_fixed = pool.error.is_some() && !(changed.is_empty() && meshes.is_empty());
            // One whose asset has gone plays on until its particles have died.
            let exists = world.resource::<Assets<ClEffect>>().contains(*id);
            pool.is_stale |= exists && (changed.contains(id) || has_new_shape || may_be_fixed);
            if pool.lacks_draw(world) {
                pool.draw(world, layers);
            }
            if is_new_context {
                pool.resend();
            }
        }
        for id in changed {
            if world.resource::<Assets<ClEffect>>().contains(id) {
                self.pool(world, &(id, default()));
            }
        }
    }

    /// Brings each pool's effect and pipeline up to date. `cameras` are the active ones, with their orders.
    pub(super) fn refresh(&mut self, world: &mut World, cameras: &[(Entity, isize)]) {
        let mut has_changed = false;
        for (key, pool) in self.pools.iter_mut().filter(|(_, pool)| pool.is_stale) {
            has_changed = true;
            if let Err(error) = pool.reload(world, key.0)
                && pool.error.replace(error.clone()).as_ref() != Some(&error)
            {
                let error = if pool.loaded.is_some() { error.about("the last good version plays on") } else { error };
                self.failures.push((pool.buffers.particles(), error));
            }
        }
        if self.capture_depth(world, cameras) || has_changed {
            for key in Vec::from_iter(self.pools.keys().cloned()) {
                self.make_pipeline(world, &key);
            }
        }
        for ((_, layers), pool) in &mut self.pools {
            pool.upgrade(world, layers, self.has_renderer);
        }
    }

    fn make_pipeline(&mut self, world: &mut World, key: &Key) {
        let Some(newest) = self.pool(world, key).versions().last() else { return };
        let (effect, layout) = (newest.effect.clone(), newest.layout.clone());
        let children = effect.children.iter().map(|child| (child.effect.id(), key.1.clone()));
        let targets = children.map(|child| self.pool(world, &child).target(world)).collect();
        let (programs, depth) = (self.programs(world), self.depth.map(|(_, capture)| capture));
        self.pool(world, key).follow(world, &programs, Recipe::new(&effect, &layout, depth, targets));
    }

    /// Keeps a capture for as long as an effect needs it. Returns whether that has changed.
    fn capture_depth(&mut self, world: &mut World, cameras: &[(Entity, isize)]) -> bool {
        let mut collisions = self.pools.values().flat_map(Pool::versions).filter_map(|it| it.effect.collision);
        let is_needed = self.has_renderer && collisions.any(|collision| collision.thickness.is_some());
        let candidates = cameras.iter().filter(|it| is_needed && self.depth_camera.is_none_or(|chosen| chosen == it.0));
        let camera = candidates.min_by_key(|(entity, order)| (order.unsigned_abs(), entity.index())).map(|it| it.0);
        if camera == self.depth.map(|(camera, _)| camera) {
            return false;
        }
        let new = camera.map(|camera| (camera, world.spawn(ClCapture::depth(camera)).id()));
        if let Some((_, capture)) = std::mem::replace(&mut self.depth, new) {
            _ = world.try_despawn(capture);
        }
        true
    }

    pub(super) fn links(&self) -> Vec<Link> {
        let mut links = Vec::new();
        for (key, pool) in &self.pools {
            for child in pool.loaded.iter().flat_map(|loaded| &loaded.effect.children) {
                links.push(Link { parent: key.clone(), child: (child.effect.id(), key.1.clone()), count: child.count });
            }
        }
        links
    }

    /// Holds each pool that has a held child. Returns all, each after its parents and with its generation.
    pub(super) fn order(&mut self, links: &[Link]) -> Vec<(usize, Key)> {
        let mut generations = BTreeMap::from_iter(self.pools.keys().map(|key| (key, 0)));
        let mut held =
            Vec::from_iter(self.pools.iter().filter(|it| it.1.status == Status::Held).map(|it| it.0.clone()));
        for Link { parent, child, .. } in std::iter::repeat_n(links, MAX_DEPTH).flatten() {
            let below = generations.get(parent).map_or(0, |generation| generation + 1);
            generations.entry(child).and_modify(|generation| *generation = below.max(*generation));
            if held.contains(child) && !held.contains(parent) {
                held.push(parent.clone());
            }
        }
        let mut order = Vec::from_iter(generations.into_iter().map(|(key, generation)| (generation, key.clone())));
        order.sort();
        for (_, pool) in self.pools.iter_mut().filter(|it| it.1.status == Status::Playing && held.contains(it.0)) {
            pool.status = Status::Held;
        }
        order
    }

    /// Despawns the pools that have no asset, no emitter, no parent and no particle.
    pub(super) fn drop_unused(&mut self, world: &mut World, links: &[Link]) {
        let assets = world.resource::<Assets<ClEffect>>();
        let is_unused = |key: &Key, pool: &mut Pool| {
            let is_fed =
                || links.iter().any(|it| it.child == *key) || self.collectors.values().any(|it| it.key == *key);
            !assets.contains(key.0) && !pool.sources.has_emitters() && !pool.is_busy() && !is_fed()
        };
        for (_, pool) in Vec::from_iter(self.pools.extract_if(.., is_unused)) {
            pool.despawn(world);
        }
    }
}

/// Those that have been added or changed since the last call.
fn changed_assets<A: Asset>(world: &World, cursor: &mut MessageCursor<AssetEvent<A>>) -> Vec<AssetId<A>> {
    let Some(messages) = world.get_resource::<Messages<AssetEvent<A>>>() else { return Vec::new() };
    let id_of = |event: &AssetEvent<A>| match *event {
        AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id),
        _ => None,
    };
    cursor.read(messages).filter_map(id_of).collect()
}
