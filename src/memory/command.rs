//! A call on memory as a command of the log.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    allocator::Allocator,
    copies::Save,
    edit::Edit,
    match_len::ClMatchLen,
    promise::{Promised, redeem},
    shared::Memory,
    slots::Slots,
    storage::Contents,
    uses::{Access, Uses},
};
use crate::driver::{ClError, Result};

pub(super) enum Change {
    /// Makes `memory` the entity's, if it is not yet, and edits it.
    Edit {
        entity: Entity,
        kind: usize,
        memory: Memory,
        edits: Vec<Edit>,
        /// The entity that had the memory before, which may be this one.
        holder: Option<Entity>,
    },
    Remove {
        entity: Entity,
        kind: usize,
    },
    /// Gives a clone the contents of its original.
    Copy {
        source: Entity,
        target: Entity,
        memory: Memory,
    },
    Save(Vec<(Entity, Save)>),
    Restore(Vec<(Entity, Save)>),
    /// Only its followers change.
    Follow,
}

pub(crate) struct MemoryCommand {
    pub(super) change: Change,
    /// The buffers that it brings to the length of their leaders, in order.
    pub(super) followers: Vec<(Entity, ClMatchLen)>,
}

/// What commands have left for the scheduler.
#[derive(Default)]
pub(crate) struct Applied {
    pub failures: Vec<(Entity, ClError)>,
    touched: Vec<(Entity, Memory)>,
}

impl Applied {
    /// Shows the game the sizes and failures, except of the memory that more commands wait for.
    pub fn show(&mut self, has_more: impl Fn(Entity) -> bool) {
        for (entity, memory) in self.touched.drain(..) {
            if !has_more(entity) {
                memory.lock().catch_up();
            }
        }
    }
}

impl Change {
    /// The entities that it may give another length.
    pub(super) fn resized(&self) -> Vec<Entity> {
        match self {
            Self::Edit { entity, edits, holder, .. }
                if *holder != Some(*entity)
                    || edits.iter().any(|edit| matches!(edit, Edit::Resize(_) | Edit::Promised(_))) =>
            {
                vec![*entity]
            }
            Self::Copy { target, .. } => vec![*target],
            Self::Restore(saves) => saves.iter().map(|(entity, _)| *entity).collect(),
            _ => Vec::new(),
        }
    }
}

impl MemoryCommand {
    pub fn uses(&self) -> Uses {
        let mut uses = Uses::default();
        match &self.change {
            Change::Edit { entity, holder, .. } => {
                uses.add(*entity, Access::Edit).add(holder.unwrap_or(*entity), Access::Edit);
            }
            Change::Remove { entity, .. } => _ = uses.add(*entity, Access::Edit),
            Change::Copy { source, target, .. } => _ = uses.read(*source).add(*target, Access::Edit),
            // A save counts as a write, because two saves may share a backup.
            Change::Save(saves) => uses.add_all(saves.iter().map(|(entity, _)| *entity), Access::Write),
            Change::Restore(saves) => uses.add_all(saves.iter().map(|(entity, _)| *entity), Access::Edit),
            Change::Follow => {}
        }
        for (follower, link) in &self.followers {
            uses.add(*follower, Access::Edit).add(link.leader, Access::Measure);
        }
        uses.merge();
        uses
    }

    fn edits(&self) -> &[Edit] {
        if let Change::Edit { edits, .. } = &self.change { edits } else { &[] }
    }

    fn promises(&self) -> impl Iterator<Item = &Promised> {
        self.edits().iter().filter_map(|edit| if let Edit::Promised(promised) = edit { Some(promised) } else { None })
    }

    pub fn is_ready(&self) -> bool {
        !self.awaits_renderer()
            && self.edits().iter().all(|edit| !matches!(edit, Edit::Operation(operation) if !operation.is_ready()))
    }

    pub fn awaits_renderer(&self) -> bool {
        self.promises().any(|promised| !promised.is_settled())
    }

    /// Whether it only brings a newer picture, so that regular runs need not wait for it.
    pub fn may_be_overtaken(&self) -> bool {
        self.promises().next().is_some_and(|promised| promised.has_stand_in)
    }

    /// The bytes that it keeps on the host.
    pub fn bytes(&self) -> usize {
        let bytes = |edit: &Edit| match edit {
            Edit::Write(_, bytes) | Edit::WritePixels { pixels: bytes, .. } => bytes.len(),
            _ => 0,
        };
        self.edits().iter().map(bytes).sum()
    }

    pub fn apply(self, target: &mut Editor) {
        match self.change {
            Change::Edit { entity, kind, memory, mut edits, .. } => {
                redeem(&mut edits);
                target.edit(entity, &memory, Ok(edits));
                target.slots.attach(entity, kind, Some(memory));
            }
            Change::Remove { entity, kind } => target.slots.attach(entity, kind, None),
            Change::Copy { source, target: clone, memory } => {
                let save = Save::default();
                target.save(source, &save);
                target.edit(clone, &memory, save.restore());
            }
            // The ring reports memory that is gone. It is saved and restored whole or not at all.
            Change::Save(saves) | Change::Restore(saves)
                if saves.iter().any(|(entity, _)| target.slots.memory(*entity).is_none()) => {}
            Change::Save(saves) => {
                for (entity, save) in saves {
                    target.save(entity, &save);
                }
            }
            Change::Restore(saves) => {
                for (entity, save) in saves {
                    target.edit_present(entity, save.restore());
                }
            }
            Change::Follow => {}
        }
        for (follower, link) in self.followers {
            target.follow(follower, &link);
        }
    }
}

/// What memory commands work on.
pub(crate) struct Editor<'a> {
    pub slots: &'a mut Slots,
    /// None with no device.
    pub allocator: Option<&'a Allocator>,
    pub applied: &'a mut Applied,
}

impl Editor<'_> {
    pub(super) fn edit(&mut self, entity: Entity, memory: &Memory, edits: Result<Vec<Edit>>) {
        let mut state = memory.lock();
        state.limit = self.allocator.map_or(u64::MAX, |allocator| allocator.queue.context().allocation_limit());
        let result = edits.and_then(|edits| state.apply(edits, self.allocator));
        drop(state);
        // With no device, the jobs have said why nothing works.
        if let (Err(error), Some(_)) = (result, self.allocator) {
            self.applied.failures.push((entity, error));
        }
        self.applied.touched.push((entity, memory.clone()));
        self.slots.refresh(entity);
    }

    fn edit_present(&mut self, entity: Entity, edits: Result<Vec<Edit>>) {
        if let Some(memory) = self.slots.memory(entity).cloned() {
            self.edit(entity, &memory, edits);
        }
    }

    fn save(&mut self, entity: Entity, save: &Save) {
        self.edit_present(entity, Ok(vec![Edit::Operation(Arc::new(save.clone()))]));
    }

    fn follow(&mut self, follower: Entity, link: &ClMatchLen) {
        let (Some(leader), Some(memory)) = (self.slots.memory(link.leader), self.slots.memory(follower)) else {
            return;
        };
        let [len, ..] = leader.lock().storage.size();
        let (size, memory) = ([link.len_for(len), 1, 1], memory.clone());
        let mut state = memory.lock();
        let is_due = state.storage.size() != size && !matches!(state.storage.contents(), Contents::Image(..));
        state.storage.keep_room();
        drop(state);
        self.edit(follower, &memory, Ok(if is_due { vec![Edit::Resize(size)] } else { Vec::new() }));
    }
}
