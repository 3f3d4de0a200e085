//! The trait.

use bevy::prelude::*;

use super::{history::History, prepare::Prepare, record::Record};
use crate::{driver::ClError, memory::Uses};

/// A component that enqueues work. [`ClPassPlugin`](crate::ClPassPlugin) makes a type known, and
/// [the module](crate::pass) has an example.
///
/// A pass runs every frame, or as a [`ClDispatch`](crate::ClDispatch) on its entity says. Several
/// on one entity run in the order in which they were inserted.
pub trait ClPass: Component + Sized {
    /// What it keeps between runs, such as kernels and scratch memory. Each entity has its own, which
    /// outlives changes of the component and is made anew for each context.
    type State: Default + Send + Sync + 'static;

    /// A copy for a run that is requested or has to wait, which so keeps its settings whatever becomes of the
    /// component. Return a clone. With none, such a run looks at the component when its turn comes.
    fn copy(&self) -> Option<Self> {
        None
    }

    /// For a pass that can be changed: its earlier values, so that several requests in one frame each have their own.
    fn history(&self) -> Option<&History<Self>> {
        None
    }

    /// Names the buffers and images that it reads and writes. It can look up no others.
    fn uses(&self, uses: &mut Uses);

    /// Finds all that would stop a run, so that no pipeline stops halfway, and starts any builds.
    ///
    /// It is called before the first run, and again when the component, its `ClDispatch`, the size or
    /// type of its memory, or a program that it asked for has changed. While it is `Pending`, it is
    /// called every frame and tick. It is also called for each run that was requested or has waited.
    fn prepare(&self, state: &mut Self::State, cx: &mut Prepare) -> Result<Readiness, ClError>;

    /// Enqueues one run, without waiting for it. The last `prepare` was `Ready`. Look memory up each
    /// time, because a swap gives an entity other memory.
    fn record(&self, state: &mut Self::State, cx: &mut Record) -> Result<(), ClError>;
}

/// Whether a [`ClPass`] has all that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Readiness {
    /// It can run.
    Ready,
    /// It waits for something, such as a build.
    Pending,
}

/// Whether a kernel, pass or pipeline can run.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClKernelState {
    /// Its program is loading or building.
    #[default]
    Pending,
    /// It runs when it is due.
    Ready,
    /// It does not run, and tries again when the cause changes.
    Failed(ClError),
}

impl ClKernelState {
    pub(crate) fn of(prepared: Result<Readiness, ClError>) -> Self {
        match prepared {
            Ok(Readiness::Ready) => Self::Ready,
            Ok(Readiness::Pending) => Self::Pending,
            Err(error) => Self::Failed(error),
        }
    }

    /// The one that is further from running.
    pub(crate) fn worst(self, other: Self) -> Self {
        match (self, other) {
            (failed @ Self::Failed(_), _) | (_, failed @ Self::Failed(_)) => failed,
            (Self::Ready, other) => other,
            (pending, _) => pending,
        }
    }

    pub(crate) fn error(&self) -> Option<&ClError> {
        if let Self::Failed(error) = self { Some(error) } else { None }
    }
}
