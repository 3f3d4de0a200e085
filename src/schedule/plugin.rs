//! Adds the systems, and makes types of pass known.

use std::marker::PhantomData;

use bevy::{
    asset::AssetEventSystems,
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    prelude::*,
};

use super::{
    changes::{observe_settings, register},
    context::ClTick,
    frame,
    pass_type::{Place, Stage},
    preparations::Preparations,
    scheduler::Shared,
    sets::{ClSystems, Submit},
    stall::{Awaited, OwnTicks, fixed_clock_runs},
};
use crate::pass::{ClClosure, ClCopy, ClFill, ClKernel, ClKernelState, ClPass, ClPipeline, ClReadback, ClTypes};

/// Has the [`OpenClPlugin`](crate::OpenClPlugin) run your own [`ClPass`] `P`, and gives its entities a
/// [`ClKernelState`]. Adding it twice does no harm.
pub struct ClPassPlugin<P>(PhantomData<fn(P)>);

impl<P> Default for ClPassPlugin<P> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<P: ClPass> Plugin for ClPassPlugin<P> {
    fn build(&self, app: &mut App) {
        // It fails if `P` requires the state already, or has been spawned without it.
        let _ = app.try_register_required_components::<P, ClKernelState>();
        register::<P>(app, Stage::Compute, Place::Works);
    }

    fn is_unique(&self) -> bool {
        false
    }
}

pub(crate) fn plugin(app: &mut App, tick_schedule: InternedScheduleLabel) {
    app.init_resource::<Shared>()
        .init_resource::<ClTick>()
        .init_resource::<ClTypes>()
        .init_resource::<Preparations>()
        .init_resource::<Awaited>()
        .add_plugins((
            ClPassPlugin::<ClKernel>::default(),
            ClPassPlugin::<ClFill>::default(),
            ClPassPlugin::<ClCopy>::default(),
            ClPassPlugin::<ClClosure>::default(),
            ClPassPlugin::<ClPipeline>::default(),
        ));
    register::<ClReadback>(app, Stage::Compute, Place::Follows);
    observe_settings(app);

    // A pass can be any component and look at any other, so these take the whole world. The sets are
    // what a game orders its own systems by.
    for schedule in [tick_schedule, PostUpdate.intern()] {
        app.configure_sets(schedule, (ClSystems::Prepare, ClSystems::Enqueue).chain_ignore_deferred());
    }
    let fixed = [
        FixedFirst.intern(),
        FixedPreUpdate.intern(),
        FixedUpdate.intern(),
        FixedPostUpdate.intern(),
        FixedLast.intern(),
    ];
    if fixed.contains(&tick_schedule) {
        let look_ahead = frame::look_ahead
            .after(RunFixedMainLoopSystems::BeforeFixedMainLoop)
            .before(RunFixedMainLoopSystems::FixedMainLoop);
        app.add_systems(tick_schedule, frame::enqueue_fixed_tick.in_set(ClSystems::Enqueue).ambiguous_with_all())
            .add_systems(RunFixedMainLoop, look_ahead.ambiguous_with_all())
            .configure_sets(RunFixedMainLoop, RunFixedMainLoopSystems::FixedMainLoop.run_if(fixed_clock_runs));
    } else {
        app.init_resource::<OwnTicks>()
            .add_systems(tick_schedule, frame::enqueue_own_tick.in_set(ClSystems::Enqueue).ambiguous_with_all());
    }
    app.add_systems(PreUpdate, frame::collect.in_set(ClSystems::Collect).after(bevy::asset::AssetTrackingSystems))
        .add_systems(tick_schedule, frame::prepare_tick.in_set(ClSystems::Prepare).ambiguous_with_all())
        .add_systems(PostUpdate, frame::prepare.in_set(ClSystems::Prepare).ambiguous_with_all())
        .add_systems(PostUpdate, frame::enqueue_frame.in_set(ClSystems::Enqueue).ambiguous_with_all())
        .add_systems(PostUpdate, frame::submit.in_set(Submit))
        .configure_sets(PostUpdate, Submit.after_ignore_deferred(ClSystems::Enqueue))
        .configure_sets(PostUpdate, ClSystems::Prepare.after_ignore_deferred(AssetEventSystems))
        .add_systems(Last, frame::clean_up.in_set(ClSystems::Cleanup));
}

/// Runs the passes of a stage that serves the renderer, or `only` those of some entities.
#[cfg(feature = "render")]
pub(crate) fn run_stage(world: &mut World, stage: Stage, only: Option<&[Entity]>) {
    super::scheduler::with_scheduler(world, |scheduler, world| scheduler.run_stage(world, stage, only));
}
