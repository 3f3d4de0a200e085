//! Telling the game what went wrong.

use bevy::prelude::*;

use crate::{driver::ClError, memory::label};

/// Triggered on an entity, and logged, once for each new failure of it.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClFailed {
    /// The kernel, pass, buffer, image, readback, share or particles that failed.
    pub entity: Entity,
    /// What went wrong.
    pub error: ClError,
}

impl ClFailed {
    /// A command that logs and triggers one, for a plugin of yours that finds a mistake outside a pass.
    pub fn report(entity: Entity, error: ClError) -> impl Command<Out = ()> {
        super::report(entity, error)
    }
}

/// Puts the entity's `Name`, if it has one, in front of its error.
pub(super) fn named(world: &World, entity: Entity, error: ClError) -> ClError {
    match world.get::<Name>(entity) {
        Some(name) => error.about(label(entity, Some(name))),
        None => error,
    }
}

/// The failures that the game has yet to be told of.
#[derive(Default)]
pub(super) struct Failures {
    pub untold: Vec<ClFailed>,
    /// Whether the driver has given an error, which may mean that the device is gone.
    pub must_test_device: bool,
    /// Keeps a thousand copies of one kernel from logging a thousand copies of one error.
    last_logged: Option<ClError>,
}

impl Failures {
    pub fn report(&mut self, entity: Entity, error: ClError) {
        if self.last_logged.replace(error.clone()).as_ref() != Some(&error) {
            tracing::error!("{error}");
        }
        self.must_test_device |= error.code().is_some();
        self.untold.push(ClFailed { entity, error });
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

    /// Takes note of how a call went that belongs to no entity.
    pub fn note(&mut self, result: Result<(), ClError>) {
        if let Err(error) = result {
            tracing::warn!("the frame's OpenCL work failed: {error}");
            self.must_test_device = true;
        }
    }
}
