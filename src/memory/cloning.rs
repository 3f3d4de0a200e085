//! Cloning entities: a clone gets a copy of the memory, and references among the clones follow.

use std::any::TypeId;

use bevy::{
    ecs::{
        entity::{ComponentCloneCtx, EntityHashMap, SourceComponent},
        world::DeferredWorld,
    },
    prelude::*,
};

use super::{inbox::Inbox, shared::Owner};

/// Triggered when a component that names memory has been cloned, and again when it is given the clones of that.
#[derive(Event, Clone, Copy)]
pub(crate) struct Cloned {
    pub source: Entity,
    pub clone: Entity,
    pub component: TypeId,
}

pub(super) fn clone_memory<C: Owner>(source: &SourceComponent, ctx: &mut ComponentCloneCtx) {
    let Some(owner) = source.read::<C>() else { return };
    if ctx.moving() {
        return ctx.write_target_component(owner.moved());
    }
    let (blank, source, target) = (owner.blank(), ctx.source(), ctx.target());
    let memory = blank.memory().clone();
    ctx.write_target_component(blank);
    ctx.queue_deferred(move |world, mapper| {
        if let Some(mut inbox) = world.get_resource_mut::<Inbox>() {
            inbox.copy(source, target, memory);
        }
        let waiting = References::of(world, source, mapper).waiting.remove(&source).unwrap_or_default();
        for Reference { cloned, remap } in waiting {
            world.resource_mut::<References>().is_remapping = true;
            remap(world, cloned.clone, mapper);
            world.resource_mut::<References>().is_remapping = false;
            world.trigger(cloned);
        }
    });
}

/// Whether a component is being inserted again only to make it name clones. That is no call of the game's.
pub(crate) fn is_remapping(world: &World) -> bool {
    world.get_resource::<References>().is_some_and(|references| references.is_remapping)
}

/// For when a component has been inserted. If that made a clone, it has [`Cloned`] triggered.
pub(crate) fn announce_clone(world: &mut DeferredWorld, entity: Entity) {
    let Some(mut references) = world.get_resource_mut::<References>() else { return };
    for cloned in Vec::from_iter(references.arriving.extract_if(.., |cloned| cloned.clone == entity)) {
        world.commands().trigger(cloned);
    }
}

/// A component that names memory.
struct Reference {
    cloned: Cloned,
    remap: fn(&mut World, Entity, &mut dyn EntityMapper),
}

/// The references of the latest tree of clones. Bevy maps each entity's as it clones that one, when the
/// memory further down the tree has no clone yet.
#[derive(Resource, Default)]
struct References {
    /// An original and its clone, by which the tree is told from the next.
    witness: Option<(Entity, Entity)>,
    /// By the entity that they refer to.
    waiting: EntityHashMap<Vec<Reference>>,
    is_remapping: bool,
    /// The components of the latest clone. Bevy inserts them only after their clone behaviours have run.
    arriving: Vec<Cloned>,
}

impl References {
    fn of<'w>(world: &'w mut World, source: Entity, mapper: &mut dyn EntityMapper) -> Mut<'w, Self> {
        let mut references = world.get_resource_or_init::<Self>();
        if references.witness.is_none_or(|(original, clone)| mapper.get_mapped(original) != clone) {
            *references = Self { witness: Some((source, mapper.get_mapped(source))), ..default() };
        }
        references
    }
}

/// Lists the entities that it is asked about.
struct Lister(Vec<Entity>);

impl EntityMapper for Lister {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        self.0.push(source);
        source
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// The clone behaviour for a pass that names buffers or images. Where they are cloned with it, on its own
/// entity or anywhere in its tree, the clone names their clones.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::{pass::clone_with_references, prelude::*}};
/// #[derive(Component, Clone)]
/// #[component(clone_behavior = Custom(clone_with_references::<Self>))]
/// struct Blur(#[entities] ClSlice);
/// ```
pub fn clone_with_references<C: Component + Clone>(source: &SourceComponent, ctx: &mut ComponentCloneCtx) {
    fn remap<C: Component + Clone>(world: &mut World, clone: Entity, mut mapper: &mut dyn EntityMapper) {
        if let Some(mut component) = world.get::<C>(clone).cloned() {
            C::map_entities(&mut component, &mut mapper);
            world.entity_mut(clone).insert(component);
        }
    }
    let Some(mut component) = source.read::<C>().cloned() else { return };
    let (mut named, source, clone) = (Lister(Vec::new()), ctx.source(), ctx.target());
    C::map_entities(&mut component, &mut named);
    ctx.write_target_component(component);
    let cloned = Cloned { source, clone, component: TypeId::of::<C>() };
    ctx.queue_deferred(move |world, mapper| {
        let mut references = References::of(world, source, mapper);
        for entity in named.0 {
            references.waiting.entry(entity).or_default().push(Reference { cloned, remap: remap::<C> });
        }
        references.arriving.retain(|earlier| earlier.clone == clone);
        references.arriving.push(cloned);
    });
}
