//! What one run of a job consists of. A job has one that reads its components, and a command one made of copies.

use std::sync::{Arc, Mutex, atomic::AtomicU64};

use bevy::{platform::time::Instant, prelude::*};
use smallvec::SmallVec;

use super::{
    pass_type::{Copied, PassState, PassType, Place},
    queues::ClQueue,
};
use crate::{
    driver::lock,
    memory::{Access, SequenceNumber, Uses},
    pass::{Clock, Dependencies, DispatchSettings},
};

/// How deeply pipelines may be nested. Running one recurses.
pub(super) const MAX_DEPTH: u8 = 64;

pub(super) struct Pass {
    pub state: Arc<Mutex<PassState>>,
    /// With none, the pass is the component.
    pub copy: Option<Copied>,
    pub kind: Arc<PassType>,
}

/// What one entity does in a run. What each launch needs comes first, so that it takes few cache lines.
#[derive(Default)]
#[repr(C)]
pub(super) struct Work {
    pub passes: SmallVec<[Pass; 1]>,
    /// How many of the passes are repeated. The rest follow.
    pub repeated: usize,
    /// 0 for the work that reads the components.
    pub serial: u64,
    /// How many runs the job has had.
    pub runs: Arc<AtomicU64>,
    pub swaps: Vec<[Entity; 2]>,
    /// None without a `ClDispatch`.
    pub shape: Option<DispatchSettings>,
    pub uses: Uses,
    pub queue: Option<ClQueue>,
    pub is_too_deep: bool,
    /// What its last `prepare` asked for.
    pub dependencies: Mutex<Dependencies>,
}

impl Work {
    /// What its passes and its dispatch use.
    pub fn find_uses(&self, world: &World, entity: Entity) -> Uses {
        let mut uses = Uses::default();
        for pass in &self.passes {
            (pass.kind.uses)(world, entity, pass.copy.as_ref(), &mut uses);
        }
        if let Some(shape) = &self.shape {
            shape.extent.uses(&mut uses);
        }
        uses.add_all(self.swaps.as_flattened().iter().copied(), Access::Write);
        uses.merge();
        uses
    }
}

/// Why a step is part of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Regular,
    /// A pass that is not due. It has to be ready all the same.
    Idle,
    /// The `once` run of the `ClDispatch` that was inserted at this sequence number.
    Once(SequenceNumber),
    Request,
}

impl Cause {
    pub fn is_call(self) -> bool {
        matches!(self, Self::Once(_) | Self::Request)
    }
}

/// An entity's work, and then that of its pipeline's passes.
#[derive(Clone)]
pub(super) struct Step {
    pub entity: Entity,
    pub cause: Cause,
    pub work: Arc<Work>,
    pub children: Option<Arc<Vec<Step>>>,
}

impl Step {
    pub fn children(&self) -> &[Step] {
        self.children.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn set_children(&mut self, children: Vec<Step>) {
        self.children = (!children.is_empty()).then(|| Arc::new(children));
    }

    /// Calls `visit` with it and each step below it.
    pub fn walk(&self, visit: &mut impl FnMut(&Step)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }

    /// What it uses with all its passes.
    pub fn uses(&self) -> Uses {
        let mut uses = Uses::default();
        self.walk(&mut |step| uses.extend(&step.work.uses));
        uses.merge();
        uses
    }

    /// The same, with the guesses made anew for kernels whose programs had not loaded.
    pub fn guess_uses_again(&self, world: &World) -> Uses {
        let mut uses = Uses::default();
        self.walk(&mut |Step { entity, work, .. }| {
            if work.uses.is_guess {
                uses.extend(&work.find_uses(world, *entity));
            } else {
                uses.extend(&work.uses);
            }
        });
        uses.merge();
        uses
    }

    /// Lets go of all that it has of the context.
    pub fn reset(&self) {
        self.walk(&mut |step| {
            *lock(&step.work.dependencies) = default();
            for pass in &step.work.passes {
                let state = &mut *lock(&pass.state);
                state.prepared_for = None;
                state.of.reset();
            }
        });
    }
}

/// Jobs run in this order, and equals in that of their calls or their spawning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub place: Place,
    pub order: i32,
}

/// A run as a command. It owns all that it needs.
pub(super) struct Run {
    pub step: Step,
    pub rank: Rank,
    /// Whether it goes by the clock of the ticks.
    pub is_fixed: bool,
    pub clock: Clock,
    pub made: Instant,
}
