//! Disabled entities. `Disabled` is only one of the components that can disable: a game or a library may register more.

use bevy::{
    ecs::{
        archetype::Archetype,
        change_detection::Tick,
        component::{ComponentId, Components},
        entity_disabling::DefaultQueryFilters,
        query::{FilteredAccess, QueryEntityError, QueryFilter, WorldQuery},
        storage::{Table, TableRow},
        system::SystemParam,
        world::unsafe_world_cell::UnsafeWorldCell,
    },
    prelude::*,
};

fn disabling_components(world: &World) -> impl Iterator<Item = ComponentId> {
    world.get_resource::<DefaultQueryFilters>().into_iter().flat_map(DefaultQueryFilters::disabling_ids)
}

/// Whether the entity has any disabling component.
pub(crate) fn is_disabled(world: &World, entity: Entity) -> bool {
    world.get_entity(entity).is_ok_and(|entity| disabling_components(world).any(|id| entity.contains_id(id)))
}

/// Triggered when an entity has gained or lost a disabling component.
#[derive(Event)]
pub(crate) struct Toggled(pub Entity);

/// How many disabling components trigger [`Toggled`].
#[derive(Resource, Default)]
struct Watched(usize);

/// Has [`Toggled`] triggered for the components that were registered since the last call, and for the entities that
/// have them.
pub(crate) fn watch_new(world: &mut World) {
    let watched = world.get_resource_or_init::<Watched>().0;
    for id in Vec::from_iter(disabling_components(world).skip(watched)) {
        world.resource_mut::<Watched>().0 += 1;
        let on_add = |it: On<Add>, mut commands: Commands| commands.trigger(Toggled(it.entity));
        let on_remove = |it: On<Remove>, mut commands: Commands| commands.trigger(Toggled(it.entity));
        world.spawn(Observer::new(on_add).with_component(id));
        world.spawn(Observer::new(on_remove).with_component(id));
        let archetypes = world.archetypes().iter().filter(|archetype| archetype.contains(id));
        let disabled: Vec<_> = archetypes.flat_map(Archetype::entities).map(|entity| entity.id()).collect();
        for entity in disabled {
            world.trigger(Toggled(entity));
        }
    }
}

/// [`is_disabled`] for a system.
#[derive(SystemParam)]
pub(crate) struct DisabledEntities<'w, 's> {
    enabled: Query<'w, 's, ()>,
}

impl DisabledEntities<'_, '_> {
    pub fn contains(&self, entity: Entity) -> bool {
        matches!(self.enabled.get(entity), Err(QueryEntityError::QueryDoesNotMatch(..)))
    }
}

/// A query filter that is `Allow` for every disabling component.
pub(crate) struct EvenDisabled;

// SAFETY: it fetches nothing, so it needs no access. It only names archetypes, as `Allow` does.
unsafe impl WorldQuery for EvenDisabled {
    type Fetch<'w> = ();
    type State = Vec<ComponentId>;

    const IS_DENSE: bool = true;

    fn shrink_fetch<'long: 'short, 'short>(_: ()) {}

    unsafe fn init_fetch(_: UnsafeWorldCell, _: &Self::State, _: Tick, _: Tick) {}

    unsafe fn set_archetype(_: &mut (), _: &Self::State, _: &Archetype, _: &Table) {}

    unsafe fn set_table(_: &mut (), _: &Self::State, _: &Table) {}

    fn update_component_access(ids: &Self::State, access: &mut FilteredAccess) {
        for &id in ids {
            access.access_mut().add_archetypal(id);
        }
    }

    // A component that is registered later does not filter a query that exists already.
    fn init_state(world: &mut World) -> Self::State {
        disabling_components(world).collect()
    }

    fn get_state(_: &Components) -> Option<Self::State> {
        None
    }

    fn matches_component_set(_: &Self::State, _: &impl Fn(ComponentId) -> bool) -> bool {
        true
    }
}

// SAFETY: it reads nothing.
unsafe impl QueryFilter for EvenDisabled {
    const IS_ARCHETYPAL: bool = true;

    unsafe fn filter_fetch(_: &Self::State, _: &mut (), _: Entity, _: TableRow) -> bool {
        true
    }
}
