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

    /// What it uses, if programs that have loaded since its call make that less.
    pub fn better_guess(&self, world: &World) -> Option<Uses> {
        let Action::Run(run) = &self.action else { return None };
        self.uses.is_guess.then(|| run.step.guess_uses_again(world)).filter(|uses| *uses != self.uses)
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
    /// The picture of a capture, which takes frames.
    Renderer,
    Build,
}

/// What the commands in the log do to one entity's memory.
struct Hold {
    /// The most that any does.
    access: Access,
    wait: Wait,
    /// The job of the last one.
    last: Option<Entity>,
    /// Whether regular runs may overtake them all.
    is_optional: bool,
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
    has_guesses: bool,
}

impl Log {
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// If it is past its limits, the place of the command that holds back the most.
    pub fn culprit(&self) -> Option<usize> {
        if self.commands.len() <= MAX_COMMANDS && self.bytes <= MAX_BYTES {
            return None;
        }
        let (mut head_of, mut weights) = (EntityHashMap::new(), vec![0; self.commands.len()]);
        for (index, command) in self.commands.iter().enumerate() {
            let entities = || command.uses.entities().chain(command.job());
            let is_head = self.heads.binary_search(&index).is_ok();
            let head = entities().find_map(|it| head_of.get(&it).copied()).filter(|_| !is_head).unwrap_or(index);
            head_of.extend(entities().map(|entity| (entity, head)));
            let bytes = if let Action::Memory(command) = &command.action { command.bytes() } else { 0 };
            weights[head] += bytes.max(MAX_BYTES / MAX_COMMANDS);
        }
        self.heads.iter().copied().max_by_key(|head| weights[*head])
    }

    /// Whether a command holds memory that it is now known not to use.
    pub fn has_better_guess(&self, world: &World) -> bool {
        self.has_guesses && self.commands.iter().any(|command| command.better_guess(world).is_some())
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

    /// Whether a regular run of `job` has to wait.
    pub fn stops_regular_run(&self, uses: &Uses, job: Entity) -> bool {
        self.has_run_of(job) || uses.iter().any(|(entity, access)| self.regular_wait(entity, access).is_some())
    }

    /// What a regular run's `access` to the entity's memory would wait for.
    pub fn regular_wait(&self, entity: Entity, access: Access) -> Option<Wait> {
        let hold = self.held.get(&entity)?;
        (hold.access.conflicts_with(access) && !hold.is_optional).then_some(hold.wait)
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
        let is_optional = matches!(&command.action, Action::Memory(edit) if edit.may_be_overtaken());
        for (entity, access) in command.uses.iter() {
            let hold = self.held.entry(entity).or_insert(Hold { access, wait, last: job, is_optional });
            let is_optional = is_optional && hold.is_optional;
            *hold = Hold { access: access.max(hold.access), wait: wait.max(hold.wait), last: job, is_optional };
        }
        match &command.action {
            Action::Run(run) => _ = self.jobs.insert(run.step.entity, wait),
            Action::Memory(command) => self.bytes += command.bytes(),
        }
        self.longest = self.longest.max(Some(wait));
        self.has_guesses |= command.uses.is_guess;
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

    /// Whether a command that waits for a build or a capture writes the entity's memory.
    #[cfg(feature = "render")]
    pub fn awaits_write(&self, entity: Entity) -> bool {
        self.regular_wait(entity, Access::Read) > Some(Wait::Queue)
    }
}
