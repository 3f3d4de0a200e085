//! The values that a component had earlier in the frame.

use std::{
    fmt,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bevy::prelude::Entity;

use super::assignments::{Assignments, Owner, Replaced};
use crate::{driver::lock, memory::SequenceNumber};

/// Lets each request see a pass as it was when the request was made.
///
/// A [`request`](crate::ClDispatch::request) is made on another component, so the pass cannot be copied then.
/// Instead each setter calls [`keep`](Self::keep) first, and [`ClPass::history`](super::ClPass::history) returns this.
/// The pass's `Drop` calls [`keep_on_drop`](Self::keep_on_drop), which does the same for `*pass = other`.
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
///
/// impl Drop for Blur {
///     fn drop(&mut self) {
///         self.history.keep_on_drop(self);
///     }
/// }
/// ```
pub struct History<T> {
    /// When its component was made, or the first of those that it was assigned over.
    created: AtomicU64,
    /// No request that is yet to become a command has seen the present value, unless it came after this sequence number.
    since: AtomicU64,
    /// Each with the sequence number at which it was replaced, oldest first.
    earlier: Mutex<Vec<(SequenceNumber, T)>>,
    /// None until the plugin has seen it on an entity.
    owner: Mutex<Option<Owner>>,
}

impl<T> History<T> {
    /// Keeps a copy of `present`, which is about to change, if a request may have seen it.
    pub fn keep(&self, present: &T)
    where
        T: Clone,
    {
        self.keep_with(|| present.clone());
    }

    pub(crate) fn keep_with(&self, present: impl FnOnce() -> T) {
        let now = SequenceNumber::now();
        if self.since.load(Relaxed) < now.0 {
            self.since.store(now.0, Relaxed);
            lock(&self.earlier).push((now, present()));
        }
    }

    /// Calls `look` with the value of `sequence`.
    pub(crate) fn at<R>(&self, sequence: SequenceNumber, present: &T, look: impl FnOnce(&T) -> R) -> R {
        let earlier = lock(&self.earlier);
        match earlier.get(earlier.partition_point(|(replaced, _)| *replaced <= sequence)) {
            Some((_, value)) if sequence >= self.created() => look(value),
            _ => look(present),
        }
    }

    /// For when all requests so far have become commands.
    pub(crate) fn clear(&self) {
        self.since.store(SequenceNumber::now().0, Relaxed);
        *lock(&self.earlier) = Vec::new();
    }

    /// Has an assignment over its component, which is the entity's, reported to `assignments`.
    pub(crate) fn attach(&self, entity: Entity, assignments: &Arc<Assignments>) {
        *lock(&self.owner) = Some(assignments.owner(entity, self.address()));
    }

    /// For when its component leaves the entity in a way that Bevy reports.
    pub(crate) fn detach(&self) {
        *lock(&self.owner) = Some(Owner::NOBODY);
    }

    fn created(&self) -> SequenceNumber {
        SequenceNumber(self.created.load(Relaxed))
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl<T: Send + 'static> History<T> {
    /// Keeps a copy of `present`, which is being dropped, if an assignment is replacing it on its entity.
    pub fn keep_on_drop(&self, present: &T)
    where
        T: Clone,
    {
        self.keep_on_drop_with(|| present.clone());
    }

    pub(crate) fn keep_on_drop_with(&self, present: impl FnOnce() -> T) {
        let (address, created) = (self.address(), self.created());
        let known = lock(&self.owner).take();
        let Some(owner) = known.or_else(|| Owner::by_address(address, created)) else { return };
        let Some(assignments) = owner.assignments.upgrade() else { return };
        let (dropped, has_moved) = (SequenceNumber::unique(), address != owner.address);
        let earlier = std::mem::take(&mut *lock(&self.earlier));
        assignments.add(owner, Replaced { created, dropped, address, has_moved, earlier, last: present() });
    }

    /// Takes over the values of the components that its own was assigned over, and says when that was. `visit`
    /// gets the last value of each, and the time at which that component came.
    pub(crate) fn inherit(
        &self,
        entity: Entity,
        assignments: &Arc<Assignments>,
        mut visit: impl FnMut(&mut T, SequenceNumber),
    ) -> Option<SequenceNumber> {
        let mut all = assignments.take::<T>(entity).into_iter().peekable();
        let first_created = all.peek()?.created;
        let (mut values, mut start) = (Vec::new(), SequenceNumber::START);
        while let Some(mut old) = all.next() {
            let mut end = old.dropped;
            // It may have been taken out with `mem::replace` and dropped later. Then the next one's making tells more.
            if old.has_moved && old.address != self.address() {
                end = end.min(all.peek().map_or(self.created(), |next| next.created)).max(start);
            }
            visit(&mut old.last, start);
            for (replaced, value) in old.earlier {
                if replaced > start {
                    values.push((replaced.min(end), value));
                }
            }
            values.push((end, old.last));
            start = end;
        }
        let mut earlier = lock(&self.earlier);
        values.extend(earlier.drain(..).filter(|(replaced, _)| *replaced > start));
        *earlier = values;
        self.created.fetch_min(first_created.0, Relaxed);
        self.attach(entity, assignments);
        Some(start)
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        let created = SequenceNumber::now();
        Self { created: created.0.into(), since: created.0.into(), earlier: Mutex::default(), owner: Mutex::default() }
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
