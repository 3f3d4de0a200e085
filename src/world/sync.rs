//! Follows what the game does to its colliders, before each frame's and tick's work.

use bevy::{
    ecs::{
        entity::EntityHashMap,
        message::MessageCursor,
        system::{SystemChangeTick, SystemParam},
    },
    math::Affine3A,
    prelude::*,
};
use bevy_mesh::{Mesh, Mesh2d, Mesh3d};

use super::{
    collider::{ClCollider, Source},
    layout::{MAX_RECORDS, Record},
    level::{ClWorld, Level},
    placement::{self, Placement},
    shapes::ShapeKey,
    triangles::{self, Triangle},
};
use crate::{
    disabling::{DisabledEntities, EvenDisabled, Toggled},
    driver::{ClError, Result, fail},
    gameplay::Patcher,
    memory::ClBuffer,
    schedule::{self, ClContext, Preparation},
};

/// The colliders that observers have seen change.
#[derive(Resource, Default)]
struct Touched(Vec<Entity>);

/// Marks an entity that has had a collider below it, so that no other hierarchy is searched when it moves.
#[derive(Component, Clone)]
struct AboveCollider;

/// A game pays for none of this until it has a collider.
pub(super) fn start_at_first_collider(added: On<Add, ClCollider>, mut commands: Commands) {
    commands.entity(added.observer()).try_despawn();
    commands.queue(|world: &mut World| {
        if world.contains_resource::<Touched>() {
            return;
        }
        world.init_resource::<Touched>();
        world.init_resource::<Patcher>();
        world.add_observer(|it: On<Insert, ClCollider>, mut touched: ResMut<Touched>| touched.0.push(it.entity));
        world.add_observer(|it: On<Remove, (ClCollider, Mesh3d, Mesh2d)>, watch: Watch| watch.touch(it.entity));
        world.add_observer(|it: On<Toggled>, watch: Watch| watch.touch(it.0));
        world.add_observer(count_as_moved);
        schedule::prepare_with(&mut world.into(), Preparation::World, sync);
    });
}

/// An entity that leaves its parent moves, although none of the components that it keeps has changed.
fn count_as_moved(
    orphan: On<Remove, ChildOf>,
    mut transforms: Query<&mut Transform, (Or<(With<ClCollider>, With<AboveCollider>)>, EvenDisabled)>,
) {
    if let Ok(mut transform) = transforms.get_mut(orphan.entity) {
        transform.set_changed();
    }
}

#[derive(SystemParam)]
struct Watch<'w, 's> {
    colliders: Query<'w, 's, (), (With<ClCollider>, EvenDisabled)>,
    touched: ResMut<'w, Touched>,
}

impl Watch<'_, '_> {
    fn touch(mut self, entity: Entity) {
        if self.colliders.contains(entity) {
            self.touched.0.push(entity);
        }
    }
}

type Moved = Or<(Changed<Transform>, Changed<GlobalTransform>, Changed<ChildOf>)>;

#[derive(SystemParam)]
struct Changes<'w, 's> {
    touched: ResMut<'w, Touched>,
    changed: Query<'w, 's, Entity, (With<ClCollider>, Or<(Moved, Changed<Mesh3d>, Changed<Mesh2d>)>)>,
    moved_ancestors: Query<'w, 's, Entity, (With<AboveCollider>, Or<(Changed<Transform>, Changed<ChildOf>)>)>,
    children: Query<'w, 's, &'static Children>,
    colliders: Query<'w, 's, Entity, (With<ClCollider>, EvenDisabled)>,
    mesh_events: Option<Res<'w, Messages<AssetEvent<Mesh>>>>,
    mesh_cursor: Local<'s, MessageCursor<AssetEvent<Mesh>>>,
}

impl Changes<'_, '_> {
    /// The colliders that have to be placed again. The shapes of meshes that have changed are dropped.
    fn take(&mut self, level: &mut Level) -> Vec<Entity> {
        let mut entities = std::mem::take(&mut self.touched.0);
        entities.extend(&self.changed);
        for ancestor in &self.moved_ancestors {
            entities.extend(self.children.iter_descendants(ancestor).filter(|it| self.colliders.contains(*it)));
        }
        let Some(events) = &self.mesh_events else { return entities };
        for event in self.mesh_cursor.read(events) {
            let (AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Removed { id }) = *event else {
                continue;
            };
            for key in [false, true].map(|is_flat| ShapeKey::Mesh { id, is_flat }) {
                // A mesh can be found before the event that it was added.
                let is_known = matches!((event, level.shapes.get(&key)), (AssetEvent::Added { .. }, Some(Ok(Some(_)))));
                if !is_known {
                    entities.extend(level.shapes.remove(&key, &mut level.space));
                }
            }
        }
        entities
    }
}

#[derive(SystemParam)]
struct Scene<'w, 's> {
    colliders: Query<'w, 's, (&'static ClCollider, Option<&'static Mesh3d>, Option<&'static Mesh2d>), EvenDisabled>,
    globals: Query<'w, 's, Ref<'static, GlobalTransform>, EvenDisabled>,
    locals: Query<'w, 's, (Ref<'static, Transform>, Option<Ref<'static, ChildOf>>, Has<AboveCollider>), EvenDisabled>,
    disabled: DisabledEntities<'w, 's>,
    meshes: Option<Res<'w, Assets<Mesh>>>,
    ticks: SystemChangeTick,
    commands: Commands<'w, 's>,
}

impl Scene<'_, '_> {
    /// The entity's `GlobalTransform`, or what that will be if a `Transform` is newer. Bevy brings it up to date only
    /// once a frame, which is too late for a tick.
    fn transform_of(&mut self, entity: Entity) -> Affine3A {
        let (global, now) = (self.globals.get(entity).ok(), self.ticks.this_run());
        let is_older = |tick| global.as_ref().is_some_and(|global| global.last_changed().is_newer_than(tick, now));
        let (mut product, mut is_current, mut next) = (Affine3A::IDENTITY, true, Some(entity));
        // The bound ends a cycle of parents.
        for _ in 0..u16::MAX {
            let Some((link, Ok((local, parent, is_marked)))) = next.map(|it| (it, self.locals.get(it))) else { break };
            if link != entity && !is_marked {
                self.commands.entity(link).try_insert(AboveCollider);
            }
            product = local.compute_affine() * product;
            is_current &=
                is_older(local.last_changed()) && parent.as_ref().is_none_or(|it| is_older(it.last_changed()));
            next = parent.map(|parent| parent.parent());
        }
        global.filter(|_| is_current).map_or(product, |global| global.affine())
    }

    fn triangles(&self, source: &Source, key: &ShapeKey) -> Result<Vec<Triangle>> {
        match (source, key) {
            (Source::Generated(generator), _) => (generator.make)(),
            (_, &ShapeKey::Mesh { id, is_flat })
                if let Some(mesh) = self.meshes.as_ref().and_then(|all| all.get(id)) =>
            {
                triangles::of_mesh(mesh, is_flat)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Gives the collider its shape, and finds where that is. None if there is nothing to hit.
    fn placement(&mut self, entity: Entity, level: &mut Level, limit: usize) -> Result<Option<Placement>> {
        let transform = self.transform_of(entity);
        let Ok((collider, mesh_3d, mesh_2d)) = self.colliders.get(entity) else {
            level.set_shape(entity, None);
            return Ok(None);
        };
        let (key, is_flat) = match (&collider.source, mesh_3d, mesh_2d) {
            (Source::Generated(generator), ..) => (ShapeKey::Generated(generator.name.clone()), generator.is_flat),
            (Source::Mesh(mesh), ..) | (_, Some(Mesh3d(mesh)), _) => {
                (ShapeKey::Mesh { id: mesh.id(), is_flat: false }, false)
            }
            (_, _, Some(Mesh2d(mesh))) => (ShapeKey::Mesh { id: mesh.id(), is_flat: true }, true),
            _ => {
                level.set_shape(entity, None);
                return Err(fail!(Invalid, "its entity has no `Mesh3d` or `Mesh2d`; add one, or use `from_mesh`"));
            }
        };
        let transform = placement::transform_of(collider, transform, is_flat);
        let placement = if let Some(capsule) = collider.capsule.filter(|_| placement::keeps_shapes(transform)) {
            level.set_shape(entity, None);
            Placement::of_capsule(capsule, transform)
        } else {
            if level.shapes.get(&key).is_none() {
                level.shapes.add(key.clone(), self.triangles(&collider.source, &key), &mut level.space, limit);
            }
            level.set_shape(entity, Some(key.clone()));
            match level.shapes.get(&key) {
                Some(Ok(Some(mesh))) => Placement::of_mesh(mesh, transform),
                Some(Err(error)) => return Err(error.clone()),
                _ => None,
            }
        };
        let placement = placement.filter(|_| !self.disabled.contains(entity));
        Ok(placement.and_then(|placement| placement.finish(entity, collider.layers, is_flat)))
    }
}

fn sync(
    mut world: ResMut<ClWorld>,
    mut changes: Changes,
    mut scene: Scene,
    mut buffers: Query<&mut ClBuffer, EvenDisabled>,
    (context, patcher): (Option<Res<ClContext>>, Res<Patcher>),
    mut epoch: Local<Option<u64>>,
    mut errors: Local<EntityHashMap<ClError>>,
) {
    let (buffer_entity, level) = (world.buffer(), &mut world.level);
    let mut entities = changes.take(level);
    let (Some(context), Ok(mut buffer)) = (context, buffers.get_mut(buffer_entity)) else {
        *epoch = None;
        return;
    };
    // After a lost device or a refused resize, all is sent again.
    if *epoch != Some(context.epoch) || (!entities.is_empty() && buffer.len() != level.buffer_len()) {
        (*level, *epoch) = (default(), Some(context.epoch));
        entities.extend(&changes.colliders);
        errors.retain(|entity, _| changes.colliders.contains(*entity));
    } else if entities.is_empty() {
        return;
    }
    entities.sort_unstable();
    entities.dedup();

    let limit = (context.allocation_limit() / size_of::<Record>() as u64).min(MAX_RECORDS as u64) as usize;
    for entity in entities {
        let placed = scene.placement(entity, level, limit).and_then(|placement| match placement {
            Some(placement) => level.place(entity, placement).map(|()| true),
            None => Ok(false),
        });
        if placed != Ok(true) {
            level.remove(entity);
        }
        match placed {
            Ok(_) => _ = errors.remove(&entity),
            Err(error) if errors.get(&entity) == Some(&error) => {}
            Err(error) => {
                errors.insert(entity, error.clone());
                scene.commands.queue(schedule::report(entity, error.about("collider")));
            }
        }
    }
    if let Err(error) = level.send(&mut buffer, &patcher, limit) {
        scene.commands.queue(schedule::report(buffer_entity, error));
    }
}
