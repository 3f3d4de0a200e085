//! Systems that turn other components into edits of memory, just before those are applied.
//!
//! Each is added when its component is first used, so a game pays for no others.

use std::{any::TypeId, sync::Arc};

use bevy::{ecs::world::DeferredWorld, prelude::*};

/// They run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Preparation {
    #[cfg(feature = "render")]
    Captures,
    #[cfg(feature = "render")]
    Recorders,
    Events,
    Mirrors,
    Snapshots,
    #[cfg(feature = "world")]
    World,
    #[cfg(feature = "render")]
    Canvases,
}

type Step = Arc<dyn Fn(&mut World) + Send + Sync>;

#[derive(Resource, Default)]
pub(crate) struct Preparations(Vec<(Preparation, TypeId, Step)>);

/// Has `system` run at the start of each `ClSystems::Prepare`, unless it does already.
pub(crate) fn prepare_with<M: 'static, S>(world: &mut DeferredWorld, when: Preparation, system: S)
where
    S: IntoSystem<(), (), M> + Copy + Send + Sync + 'static,
{
    let (Some(mut all), id) = (world.get_resource_mut::<Preparations>(), TypeId::of::<S>()) else { return };
    if all.0.iter().all(|(_, known, _)| *known != id) {
        // It fails only if a parameter is missing, and then there is nothing to prepare.
        all.0.push((when, id, Arc::new(move |world| _ = world.run_system_cached(system))));
        all.0.sort_by_key(|(when, ..)| *when);
    }
}

pub(super) fn run_preparations(world: &mut World, is_wanted: impl Fn(Preparation) -> bool) {
    for index in 0..world.resource::<Preparations>().0.len() {
        let (when, _, step) = &world.resource::<Preparations>().0[index];
        if is_wanted(*when) {
            step.clone()(world);
        }
    }
}
