//! The runs that the game has called for since the last `Enqueue`. `ClOrder` sorts them, but never across a
//! change of their memory.

use super::{
    log::Command,
    related::Related,
    step::{Rank, Run},
};
use crate::memory::{Moment, Uses};

pub(super) struct Call {
    moment: Moment,
    pub rank: Rank,
    pub command: Command,
}

#[derive(Default)]
pub(super) struct Batch(Related<Call>);

fn sorted(mut calls: Vec<Call>) -> Vec<Call> {
    calls.sort_by_key(|call| call.rank);
    calls
}

impl Batch {
    pub fn push(&mut self, moment: Moment, run: Run) {
        let (rank, job, command) = (run.rank, run.step.entity, Command::run(run));
        // A job's runs keep their order too.
        let uses = command.uses.clone();
        self.0.push(Call { moment, rank, command }, uses.entities().chain([job]));
    }

    /// Takes the runs that have to come before a change of this memory at `moment`, in order.
    pub fn take_before(&mut self, moment: Moment, uses: &Uses) -> Vec<Call> {
        let is_earlier = |entity| self.0.first_with(entity).is_some_and(|call| call.moment < moment);
        if uses.entities().any(is_earlier) { sorted(self.0.take_with(uses.entities())) } else { Vec::new() }
    }

    pub fn take_all(&mut self) -> Vec<Call> {
        sorted(self.0.take_all())
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.0.iter().map(|call| &call.command)
    }
}
