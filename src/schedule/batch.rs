//! The runs that the game has called for since the last `Enqueue`. `ClOrder` sorts them, but never across a
//! change of their memory.

use bevy::prelude::Entity;

use super::{
    log::Command,
    related::Related,
    step::{Rank, Run},
};
use crate::memory::{SequenceNumber, Uses};

pub(super) struct Call {
    sequence: SequenceNumber,
    pub rank: Rank,
    pub command: Command,
}

#[derive(Default)]
pub(super) struct Batch {
    calls: Related<Call>,
    /// The jobs that read [`Uses::background`], which relates them only to its own changes.
    readers: Vec<Entity>,
    background: Option<Entity>,
}

fn sorted(mut calls: Vec<Call>) -> Vec<Call> {
    calls.sort_by_key(|call| call.rank);
    calls
}

impl Batch {
    pub fn push(&mut self, sequence: SequenceNumber, run: Run) {
        let (rank, job, command) = (run.rank, run.step.entity, Command::run(run));
        // A job's runs keep their order too.
        let uses = command.uses.clone();
        if uses.background.is_some_and(|memory| uses.contains(memory)) {
            self.background = uses.background;
            self.readers.push(job);
        }
        let memory = uses.entities().filter(|entity| Some(*entity) != uses.background);
        self.calls.push(Call { sequence, rank, command }, memory.chain([job]));
    }

    /// Takes the runs that have to come before a change of this memory at `sequence`, in order.
    pub fn take_before(&mut self, sequence: SequenceNumber, uses: &Uses) -> Vec<Call> {
        let changes_background = uses.entities().any(|entity| Some(entity) == self.background);
        let readers = if changes_background { &self.readers[..] } else { &[] };
        let entities = || uses.entities().chain(readers.iter().copied());
        let is_earlier = |entity| self.calls.first_with(entity).is_some_and(|call| call.sequence < sequence);
        if entities().any(is_earlier) { sorted(self.calls.take_with(entities())) } else { Vec::new() }
    }

    pub fn take_all(&mut self) -> Vec<Call> {
        self.readers.clear();
        sorted(self.calls.take_all())
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.calls.iter().map(|call| &call.command)
    }
}
