//! The values that a component had earlier in the frame.

use std::{
    fmt,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{driver::lock, memory::SequenceNumber};

/// Lets each request see a pass as it was when the request was made.
///
/// A [`request`](crate::ClDispatch::request) is made on another component, so the pass cannot be copied then.
/// Instead each setter calls [`keep`](Self::keep) first, and [`ClPass::history`](super::ClPass::history) returns this.
/// The plugin empties it when it has turned the requests into commands. A clone is empty.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::pass::History};
/// #[derive(Component, Clone)]
/// struct Blur {
///     radius: u32,
///     history: History<Self>,
/// }
///
/// impl Blur {
///     fn set_radius(&mut self, radius: u32) {
///         self.history.keep(self);
///         self.radius = radius;
///     }
/// }
/// ```
pub struct History<T> {
    created: SequenceNumber,
    /// No request that is yet to become a command has seen the present value, unless it came after this moment.
    since: AtomicU64,
    /// Each with the sequence number at which it was replaced, oldest first.
    earlier: Mutex<Vec<(SequenceNumber, T)>>,
}

impl<T> History<T> {
    /// Keeps a copy of `present`, which is about to change, if a request may have seen it.
    pub fn keep(&self, present: &T)
    where
        T: Clone,
    {
        let now = SequenceNumber::now();
        if self.since.load(Relaxed) < now.0 {
            self.since.store(now.0, Relaxed);
            lock(&self.earlier).push((now, present.clone()));
        }
    }

    /// Calls `look` with the value of `sequence`.
    pub(crate) fn at<R>(&self, sequence: SequenceNumber, present: &T, look: impl FnOnce(&T) -> R) -> R {
        let earlier = lock(&self.earlier);
        match earlier.get(earlier.partition_point(|(replaced, _)| *replaced <= sequence)) {
            Some((_, value)) if sequence >= self.created => look(value),
            _ => look(present),
        }
    }

    /// For when all requests so far have become commands.
    pub(crate) fn clear(&self) {
        self.since.store(SequenceNumber::now().0, Relaxed);
        *lock(&self.earlier) = Vec::new();
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        let created = SequenceNumber::now();
        Self { created, since: created.0.into(), earlier: Mutex::default() }
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> fmt::Debug for History<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}
