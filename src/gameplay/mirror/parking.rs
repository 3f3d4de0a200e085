//! The elements of disabled entities, which wait on the device for their return.

use std::sync::{Arc, Weak};

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{edits::WordEdit, table::Version};
use crate::memory::Backup;

/// So many places may go unused, or else as many as are in use.
const SPARE_PLACES: usize = 1024;

#[derive(Clone)]
pub(super) struct Parked<T> {
    pub backup: Arc<Backup>,
    pub index: u32,
    pub agreed: T,
    /// The last version that uploaded each of its words.
    pub uploaded: Box<[Version]>,
    /// The calls that were made on it since.
    pub calls: Vec<WordEdit>,
}

pub(super) struct Parking<T> {
    pub entities: EntityHashMap<Parked<T>>,
    /// Each backup, with its number of places. One stays whole while any of its entities is parked.
    backups: Vec<(Weak<Backup>, usize)>,
}

impl<T> Parking<T> {
    pub fn new() -> Self {
        Self { entities: default(), backups: default() }
    }

    pub fn add_backup(&mut self, backup: &Arc<Backup>, places: usize) {
        if places > 0 {
            self.backups.push((Arc::downgrade(backup), places));
        }
    }

    /// Whether the backups are mostly empty places.
    pub fn is_wasteful(&mut self) -> bool {
        self.backups.retain(|(backup, _)| backup.strong_count() > 0);
        let places: usize = self.backups.iter().map(|(_, places)| places).sum();
        !self.entities.is_empty() && places > self.entities.len() + self.entities.len().max(SPARE_PLACES)
    }

    /// For when all entities are about to move to a new backup.
    pub fn forget_backups(&mut self) {
        self.backups.clear();
    }
}
