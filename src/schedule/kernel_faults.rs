//! Tells the game of the checks that its kernels fail on the built-in device.

use bevy::{platform::collections::HashSet, prelude::*};

use super::scheduler::report;
use crate::driver::{Context, KernelFault};

/// The faults that have been reported. A kernel that goes wrong once does so in every frame.
#[derive(Default)]
pub(super) struct KernelFaults(HashSet<(Option<Entity>, String)>);

impl KernelFaults {
    /// Reports each new fault of the launches that have ended. `exists` says whether an entity is still there.
    pub fn collect(&mut self, context: &Context, exists: impl Fn(Entity) -> bool, commands: &mut Commands) {
        for KernelFault { owner, place, error } in context.take_faults() {
            let entity = Entity::try_from_bits(owner);
            if self.0.len() == self.0.capacity() {
                self.0.retain(|(entity, _)| entity.is_none_or(&exists));
            }
            if self.0.insert((entity, place)) {
                match entity {
                    Some(entity) => commands.queue(report(entity, error)),
                    None => tracing::error!("{error}"),
                }
            }
        }
    }

    /// A program that was changed may go wrong at the same place for a new reason.
    pub fn forget(&mut self) {
        self.0.clear();
    }
}
