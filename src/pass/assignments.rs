//! Finds the values that `*component = other` has replaced, which Bevy does not report.
//!
//! An assignment drops the old value where it lies, and its `Drop` leaves it here under its entity. The new value does
//! not know its entity until the plugin next looks, which it does at each scan and whenever Bevy moves components. If
//! it is replaced before that, it is known by lying at the same address.

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bevy::{platform::collections::HashMap, prelude::*};

use crate::{driver::lock, memory::SequenceNumber};

type ByAddress = BTreeMap<usize, (Owner, SequenceNumber)>;

/// The last assignment at each address, until the plugin has seen the new value. A `Drop` has no world at hand.
static RECENT: Mutex<ByAddress> = Mutex::new(BTreeMap::new());
/// Saves every other drop from taking that lock.
static HAS_RECENT: AtomicBool = AtomicBool::new(false);

fn change_recent(change: impl FnOnce(&mut ByAddress)) {
    let mut recent = lock(&RECENT);
    change(&mut recent);
    HAS_RECENT.store(!recent.is_empty(), Relaxed);
}

/// The entity that a value is a component of.
#[derive(Clone)]
pub(super) struct Owner {
    pub assignments: Weak<Assignments>,
    pub entity: Entity,
    /// Where the value lay when it was last seen. It is only compared.
    pub address: usize,
}

impl Owner {
    /// For a component that Bevy removes, and so reports itself.
    pub const NOBODY: Self = Self { assignments: Weak::new(), entity: Entity::PLACEHOLDER, address: 0 };

    /// The owner of a value that the plugin has not seen, if an assignment has put it at `address`.
    pub fn by_address(address: usize, created: SequenceNumber) -> Option<Self> {
        if !Assignments::may_exist() {
            return None;
        }
        let recent = lock(&RECENT);
        let (owner, assigned) = recent.get(&address)?;
        (created < *assigned).then(|| owner.clone())
    }
}

/// A component that was dropped while its entity had it.
pub(super) struct Replaced<T> {
    pub created: SequenceNumber,
    pub dropped: SequenceNumber,
    pub address: usize,
    /// Whether it was dropped elsewhere than where it was last seen.
    pub has_moved: bool,
    /// What its history had kept.
    pub earlier: Vec<(SequenceNumber, T)>,
    pub last: T,
}

/// Each is a `Replaced` of the key's type, oldest first.
type ByComponent = HashMap<(Entity, TypeId), Vec<Box<dyn Any + Send>>>;

/// The components of one world that were replaced since its last scan.
#[derive(Default)]
pub(crate) struct Assignments(Mutex<ByComponent>);

impl Assignments {
    /// Whether any world has some. It takes no lock.
    pub fn may_exist() -> bool {
        HAS_RECENT.load(Relaxed)
    }

    pub fn entities(&self) -> Vec<Entity> {
        lock(&self.0).keys().map(|(entity, _)| *entity).collect()
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub(super) fn add<T: Send + 'static>(&self, owner: Owner, replaced: Replaced<T>) {
        let (key, address, dropped) = ((owner.entity, TypeId::of::<T>()), replaced.address, replaced.dropped);
        lock(&self.0).entry(key).or_default().push(Box::new(replaced));
        change_recent(|recent| {
            recent.insert(address, (owner, dropped));
        });
    }

    pub(super) fn take<T: 'static>(&self, entity: Entity) -> Vec<Replaced<T>> {
        let all = lock(&self.0).remove(&(entity, TypeId::of::<T>())).unwrap_or_default();
        let all = Vec::from_iter(all.into_iter().filter_map(|it| it.downcast::<Replaced<T>>().ok()).map(|it| *it));
        for replaced in &all {
            change_recent(|recent| {
                recent.remove(&replaced.address);
            });
        }
        all
    }

    /// For when all requests so far have become commands.
    pub fn clear(&self) {
        if Self::may_exist() {
            change_recent(|recent| recent.retain(|_, (owner, _)| !std::ptr::eq(owner.assignments.as_ptr(), self)));
        }
        // The values are dropped outside the lock, since their own `Drop` comes here.
        let unclaimed = std::mem::take(&mut *lock(&self.0));
        drop(unclaimed);
    }

    pub(super) fn owner(self: &Arc<Self>, entity: Entity, address: usize) -> Owner {
        Owner { assignments: Arc::downgrade(self), entity, address }
    }
}

impl Drop for Assignments {
    fn drop(&mut self) {
        self.clear();
    }
}
