//! Telling the game what went wrong.

use bevy::{ecs::system::SystemParam, prelude::*};

use crate::driver::ClError;

/// Triggered on an entity, and logged, once for each new failure of it.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClFailed {
    /// The kernel, pass, buffer, image, readback, share or particles that failed.
    pub entity: Entity,
    /// What went wrong.
    pub error: ClError,
}

/// Keeps a thousand copies of one kernel from logging a thousand copies of one error.
#[derive(Resource, Default)]
pub(super) struct LastLogged(Option<ClError>);

#[derive(SystemParam)]
pub(crate) struct Reporter<'w, 's> {
    pub(crate) commands: Commands<'w, 's>,
}

impl Reporter<'_, '_> {
    pub fn report(&mut self, entity: Entity, error: ClError) {
        self.commands.queue(move |world: &mut World| {
            if world.resource_mut::<LastLogged>().0.replace(error.clone()).as_ref() != Some(&error) {
                tracing::error!("{error}");
            }
            // A driver's error may mean that the device is gone.
            world.resource_mut::<super::frame::Frame>().suspect |= error.code().is_some();
            world.trigger(ClFailed { entity, error });
        });
    }

    /// Reports `error` unless it is `last`, which it then replaces.
    pub fn report_new(&mut self, entity: Entity, error: Option<&ClError>, last: &mut Option<ClError>) {
        if last.as_ref() != error {
            *last = error.cloned();
            if let Some(error) = error {
                self.report(entity, error.clone());
            }
        }
    }
}
