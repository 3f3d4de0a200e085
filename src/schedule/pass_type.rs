//! Passes of any type, and the state that each keeps between runs.

use std::{
    any::{Any, TypeId, type_name},
    sync::{Arc, Mutex},
};

use bevy::prelude::*;

use crate::{
    driver::Result,
    memory::{EventRoom, SequenceNumber, Uses},
    pass::{Assignments, ClKernel, ClPass, Prepare, Readiness, Record},
};

/// The part of a frame that a pass belongs to. An entity has a job for each in which it has passes, so
/// that a kernel's `ClDispatch` does not also pause the `ClShared` beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "render"), expect(dead_code, reason = "the later two need a renderer"))]
pub(crate) enum Stage {
    /// The game's work.
    Compute,
    /// Giving assets to the renderer.
    HandOver,
    /// Preparing particles, once the cameras are known.
    Particles,
}

/// Where a pass comes among those of its job, and a job that has no others among the jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    #[default]
    Works,
    /// Once after all repeats, or after the frame's other jobs.
    Follows,
    /// The same, and after each tick too. It takes results away, so it is never skipped.
    Collects,
    /// After each tick's other jobs, and never in a frame.
    #[cfg(feature = "render")]
    EndsTick,
}

/// A copy of a pass, from [`ClPass::copy`].
pub(super) type Copied = Box<dyn Any + Send + Sync>;

/// What the scheduler knows of a type of pass.
pub(super) struct PassType {
    pub id: TypeId,
    pub name: &'static str,
    pub stage: Stage,
    pub place: Place,
    pub new_state: fn() -> Arc<Mutex<PassState>>,
    /// The entity's pass as it was at a sequence number.
    pub copy: fn(&World, Entity, SequenceNumber) -> Option<Copied>,
    pub uses: fn(&World, Entity, Option<&Copied>, &mut Uses),
    /// Gives the history of the entity's pass the values that were assigned over.
    pub inherit: fn(&World, Entity, &Arc<Assignments>),
}

impl PassType {
    pub fn of<P: ClPass>(stage: Stage, place: Place) -> Self {
        Self {
            id: TypeId::of::<P>(),
            name: type_name::<P>(),
            stage,
            place,
            new_state: || {
                let of = StateOf::<P>(default());
                Arc::new(Mutex::new(PassState { prepared_for: None, epoch: None, pushes: Vec::new(), of }))
            },
            copy: |world, entity, sequence| {
                let pass = world.get::<P>(entity)?;
                let copy = pass.history().map_or_else(|| pass.copy(), |history| history.at(sequence, pass, P::copy))?;
                let mut copy: Copied = Box::new(copy);
                if let Some(kernel) = copy.downcast_mut::<ClKernel>() {
                    kernel.keep_resources(world);
                }
                Some(copy)
            },
            inherit: |world, entity, assignments| {
                if let Some(history) = world.get::<P>(entity).and_then(P::history) {
                    history.inherit(entity, assignments, |_, _| {});
                }
            },
            uses: |world, entity, copy, uses| {
                if let Some(pass) = find::<P>(world, entity, copy) {
                    pass.uses(uses);
                    uses.set_owner(entity);
                    if let Some(kernel) = (pass as &dyn Any).downcast_ref::<ClKernel>() {
                        kernel.uses_by_type(world, uses);
                    }
                }
            },
        }
    }
}

/// The copy if there is one, or else the component.
fn find<'a, P: ClPass>(world: &'a World, entity: Entity, copy: Option<&'a Copied>) -> Option<&'a P> {
    copy.map_or_else(|| world.get(entity), |copy| copy.downcast_ref())
}

/// A job shares this with its runs in the log.
pub(super) struct PassState<S: ?Sized = dyn AnyState> {
    /// The serial number of the work that prepared it last.
    pub prepared_for: Option<u64>,
    /// The epoch of the slots in its last run, unless it was prepared since.
    pub epoch: Option<u64>,
    /// The buffers of messages that have to make room before it runs.
    pub pushes: Vec<(Entity, EventRoom)>,
    pub of: S,
}

pub(super) trait AnyState: Send + Sync {
    fn prepare(&mut self, copy: Option<&Copied>, cx: &mut Prepare) -> Result<Readiness>;
    fn record(&mut self, copy: Option<&Copied>, cx: &mut Record) -> Result<()>;
    fn reset(&mut self);
}

struct StateOf<P: ClPass>(P::State);

// A pass that gives no copy does nothing once its component is gone.
impl<P: ClPass> AnyState for StateOf<P> {
    fn prepare(&mut self, copy: Option<&Copied>, cx: &mut Prepare) -> Result<Readiness> {
        find::<P>(cx.world(), cx.entity(), copy).map_or(Ok(Readiness::Ready), |pass| pass.prepare(&mut self.0, cx))
    }

    fn record(&mut self, copy: Option<&Copied>, cx: &mut Record) -> Result<()> {
        find::<P>(cx.world(), cx.entity(), copy).map_or(Ok(()), |pass| pass.record(&mut self.0, cx))
    }

    fn reset(&mut self) {
        self.0 = default();
    }
}
