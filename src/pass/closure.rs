//! A closure as a pass.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use bevy::{ecs::entity::MapEntities, prelude::*};

use super::{
    definition::{ClKernelState, ClPass, Readiness},
    history::History,
    inputs::{Inputs, actual_entity},
    prepare::Prepare,
    record::Record,
};
use crate::{
    driver::{ClError, lock},
    memory::{ClSlice, Uses, clone_with_references},
};

/// A pass that calls a closure for each run. The closure can look up the memory that is named with
/// [`reads`](Self::reads) and [`writes`](Self::writes). An error from it fails the pass. Clones share it,
/// and where its memory is cloned too, a clone's lookups find the copies.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn stamp(commands: &mut Commands, data: Entity) {
///     let fill = ClClosure::new(move |cx| cx.queue().fill(&cx.buffer::<u64>(data)?, &[cx.frame()]).enqueue());
///     commands.spawn(fill.writes(data));
/// }
/// ```
#[derive(Component, Clone)]
#[component(map_entities, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClClosure {
    record: Arc<Mutex<dyn FnMut(&mut Record) -> Result<(), ClError> + Send>>,
    uses: Uses,
    /// Each entity of `uses` with the one that stands for it. It is empty in an original.
    clones: Vec<(Entity, Entity)>,
    history: History<Self>,
}

impl ClClosure {
    /// A pass that does what [`ClPass::record`] would with `record`.
    pub fn new(record: impl FnMut(&mut Record) -> Result<(), ClError> + Send + 'static) -> Self {
        Self { record: Arc::new(Mutex::new(record)), uses: default(), clones: Vec::new(), history: default() }
    }

    /// Declares a buffer or image that it only reads.
    pub fn reads(mut self, memory: impl Into<ClSlice>) -> Self {
        self.uses.read(memory);
        self
    }

    /// Declares a buffer or image that it writes, and may read.
    pub fn writes(mut self, memory: impl Into<ClSlice>) -> Self {
        self.uses.write(memory);
        self
    }

    fn actual(&self, named: Entity) -> Entity {
        actual_entity(&self.clones, named)
    }
}

impl MapEntities for ClClosure {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        self.clones = self.uses.entities().map(|named| (named, mapper.get_mapped(self.actual(named)))).collect();
    }
}

impl Drop for ClClosure {
    fn drop(&mut self) {
        self.history.keep_on_drop(self);
    }
}

impl ClPass for ClClosure {
    type State = ();

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn history(&self) -> Option<&History<Self>> {
        Some(&self.history)
    }

    fn uses(&self, uses: &mut Uses) {
        for (named, access) in self.uses.iter() {
            uses.add(self.actual(named), access);
        }
    }

    fn prepare(&self, _: &mut (), cx: &mut Prepare) -> Result<Readiness, ClError> {
        let found = self.uses.entities().try_for_each(|named| cx.slots.get(self.actual(named).into()).map(drop));
        found.map(|()| Readiness::Ready).map_err(|error| error.about("closure"))
    }

    fn record(&self, _: &mut (), cx: &mut Record) -> Result<(), ClError> {
        let inputs = Inputs { clones: &self.clones, ..cx.inputs };
        let mut cx = Record { inputs, outputs: &mut *cx.outputs, ..*cx };
        lock(&self.record)(&mut cx).map_err(|error| error.about("closure"))
    }
}

impl fmt::Debug for ClClosure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClClosure").field("uses", &self.uses).finish_non_exhaustive()
    }
}
