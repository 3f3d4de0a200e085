//! The per-frame runs that one `Enqueue` has skipped. Later ones that share memory with them are skipped too, and
//! a run that must not be skipped takes them into the log before it.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::graph::JobId;
use crate::memory::{Access, Uses};

#[derive(Default)]
pub(super) struct Skipped {
    runs: Vec<Option<(JobId, Uses)>>,
    by_memory: EntityHashMap<Vec<usize>>,
}

fn touched(uses: &Uses) -> impl Iterator<Item = Entity> {
    uses.iter().filter(|(_, access)| *access != Access::Measure).map(|(entity, _)| entity)
}

impl Skipped {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn shares(&self, uses: &Uses) -> bool {
        touched(uses).any(|entity| self.by_memory.contains_key(&entity))
    }

    pub fn add(&mut self, job: JobId, uses: Uses) {
        for entity in touched(&uses) {
            self.by_memory.entry(entity).or_default().push(self.runs.len());
        }
        self.runs.push(Some((job, uses)));
    }

    /// Takes those that share memory with `uses`, directly or through each other, in order.
    pub fn take_before(&mut self, uses: &Uses) -> Vec<JobId> {
        let (mut found, mut open) = (Vec::new(), Vec::from_iter(touched(uses)));
        while let Some(entity) = open.pop() {
            for index in self.by_memory.remove(&entity).unwrap_or_default() {
                if let Some((job, uses)) = self.runs[index].take() {
                    open.extend(touched(&uses));
                    found.push((index, job));
                }
            }
        }
        found.sort_unstable();
        found.into_iter().map(|(_, job)| job).collect()
    }
}
