//! The runs that the game has called for since the last `Enqueue`. `ClOrder` sorts them, but never across a
//! change of their memory.

use bevy::ecs::entity::EntityHashMap;

use super::{
    log::Command,
    step::{Rank, Run},
};
use crate::memory::{Moment, Uses};

#[derive(Default)]
pub(super) struct Batch {
    runs: Vec<(Rank, Command)>,
    /// The moment of the first call on each entity's memory.
    memory: EntityHashMap<Moment>,
}

impl Batch {
    pub fn push(&mut self, moment: Moment, run: Run) {
        let (rank, command) = (run.rank, Command::run(run));
        for entity in command.uses.entities() {
            self.memory.entry(entity).or_insert(moment);
        }
        self.runs.push((rank, command));
    }

    /// Whether a run on any of this memory was called for before `moment`.
    pub fn comes_before(&self, moment: Moment, uses: &Uses) -> bool {
        uses.entities().any(|entity| self.memory.get(&entity).is_some_and(|called| *called < moment))
    }

    /// Empties it, and gives the runs in order.
    pub fn take(&mut self) -> Vec<(Rank, Command)> {
        self.runs.sort_by_key(|(rank, _)| *rank);
        std::mem::take(self).runs
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.runs.iter().map(|(_, command)| command)
    }
}
