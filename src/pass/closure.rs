//! A closure as a pass.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use bevy::prelude::*;

use super::{
    definition::{ClKernelState, ClPass, Readiness},
    history::History,
    prepare::Prepare,
    record::Record,
};
use crate::{
    driver::{ClError, lock},
    memory::ClSlice,
    memory::Uses,
};

/// A pass that calls a closure for each run. The closure can look up the memory that is named with
/// [`reads`](Self::reads) and [`writes`](Self::writes). An error from it fails the pass. Clones share it,
/// so it goes on naming the same entities.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn stamp(commands: &mut Commands, data: Entity) {
///     let fill = ClClosure::new(move |cx| cx.queue().fill(&cx.buffer::<u64>(data)?, &[cx.frame()]).enqueue());
///     commands.spawn(fill.writes(data));
/// }
/// ```
#[derive(Component, Clone)]
#[require(ClKernelState)]
pub struct ClClosure {
    record: Arc<Mutex<dyn FnMut(&mut Record) -> Result<(), ClError> + Send>>,
    uses: Uses,
    history: History<Self>,
}

impl ClClosure {
    /// A pass that does what [`ClPass::record`] would with `record`.
    pub fn new(record: impl FnMut(&mut Record) -> Result<(), ClError> + Send + 'static) -> Self {
        Self { record: Arc::new(Mutex::new(record)), uses: default(), history: default() }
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
        uses.extend(&self.uses);
    }

    fn prepare(&self, _: &mut (), cx: &mut Prepare) -> Result<Readiness, ClError> {
        let found = self.uses.entities().try_for_each(|entity| cx.slots.get(entity.into()).map(drop));
        found.map(|()| Readiness::Ready).map_err(|error| error.about("closure"))
    }

    fn record(&self, _: &mut (), cx: &mut Record) -> Result<(), ClError> {
        lock(&self.record)(cx).map_err(|error| error.about("closure"))
    }
}

impl fmt::Debug for ClClosure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClClosure").field("uses", &self.uses).finish_non_exhaustive()
    }
}
