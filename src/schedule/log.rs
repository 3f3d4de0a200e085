//! The commands that have to wait, in the order of their calls, and the memory that later ones have to leave alone.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::step::Run;
use crate::memory::{Access, MemoryCommand, Uses};

/// Past either of these, the job that holds the log back fails.
pub(super) const MAX_COMMANDS: usize = 100_000;
pub(super) const MAX_BYTES: usize = 1 << 30;

pub(super) enum Action {
    Run(Run),
    Memory(MemoryCommand),
}

pub(super) struct Command {
    pub action: Action,
    pub uses: Uses,
}

impl Command {
    pub fn run(run: Run) -> Self {
        Self { uses: run.step.uses(), action: Action::Run(run) }
    }

    pub fn memory(command: MemoryCommand) -> Self {
        Self { uses: command.uses(), action: Action::Memory(command) }
    }

    pub fn job(&self) -> Option<Entity> {
        if let Action::Run(run) = &self.action { Some(run.step.entity) } else { None }
    }

    /// Lets go of all that it has of the context.
    pub fn reset(&self) {
        if let Action::Run(run) = &self.action {
            run.step.reset();
        }
    }
}

/// What a command waits for in the end, from the shorter wait to the longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wait {
    /// Room on a named queue.
    Queue,
    Build,
}

/// What the commands in the log do to one entity's memory.
struct Hold {
    /// The most that any does.
    access: Access,
    wait: Wait,
    /// The job of the last one.
    last: Option<Entity>,
}

#[derive(Default)]
pub(super) struct Log {
    commands: Vec<Command>,
    /// The places of those that wait for no other command.
    heads: Vec<usize>,
    held: EntityHashMap<Hold>,
    /// The jobs that have runs here. A job's runs keep their order.
    jobs: EntityHashMap<Wait>,
    bytes: usize,
    longest: Option<Wait>,
}

impl Log {
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub fn is_over_limit(&self) -> bool {
        self.commands.len() > MAX_COMMANDS || self.bytes > MAX_BYTES
    }

    pub fn waits_for_build(&self) -> bool {
        self.longest == Some(Wait::Build)
    }

    pub fn has_run_of(&self, job: Entity) -> bool {
        self.jobs.contains_key(&job)
    }

    /// Whether `access` to the entity's memory would overtake a command.
    pub fn holds(&self, entity: Entity, access: Access) -> bool {
        self.held.get(&entity).is_some_and(|hold| hold.access.conflicts_with(access))
    }

    /// What work with these `uses` would have to wait for, to overtake nothing.
    pub fn obstacle(&self, uses: &Uses, job: Option<Entity>) -> Option<Wait> {
        let held = uses.iter().filter(|(entity, access)| self.holds(*entity, *access));
        let waits = held.map(|(entity, _)| self.held[&entity].wait);
        waits.chain(job.and_then(|job| self.jobs.get(&job).copied())).max()
    }

    /// Whether the last command on all of this memory is a run of `job`.
    pub fn ends_with(&self, uses: &Uses, job: Entity) -> bool {
        uses.entities().all(|entity| self.held.get(&entity).is_some_and(|hold| hold.last == Some(job)))
    }

    /// Adds a command that waits for something other than the commands before it.
    pub fn push_head(&mut self, command: Command, wait: Wait) {
        self.heads.push(self.commands.len());
        self.push(command, wait);
    }

    pub fn push(&mut self, command: Command, wait: Wait) {
        let job = command.job();
        for (entity, access) in command.uses.iter() {
            let hold = self.held.entry(entity).or_insert(Hold { access, wait, last: job });
            *hold = Hold { access: access.max(hold.access), wait: wait.max(hold.wait), last: job };
        }
        match &command.action {
            Action::Run(run) => _ = self.jobs.insert(run.step.entity, wait),
            Action::Memory(command) => self.bytes += command.bytes(),
        }
        self.longest = self.longest.max(Some(wait));
        self.commands.push(command);
    }

    /// The commands that all others wait for.
    pub fn heads(&self) -> impl Iterator<Item = &Command> {
        self.heads.iter().map(|index| &self.commands[*index])
    }

    /// Empties it. The commands that still have to wait are pushed again.
    pub fn take(&mut self) -> Vec<Command> {
        std::mem::take(self).commands
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.commands.iter()
    }

    /// Whether a command that waits for a build writes the entity's memory.
    #[cfg(feature = "render")]
    pub fn awaits_write(&self, entity: Entity) -> bool {
        self.holds(entity, Access::Read) && self.held[&entity].wait == Wait::Build
    }
}
