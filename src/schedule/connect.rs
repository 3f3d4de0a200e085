//! The coming and going of a context.

use bevy::prelude::*;

use super::{
    connection::Connection,
    context::{ClContext, ClStatus, Settings},
    scheduler::with_scheduler,
};
use crate::driver::{Context, Result};

/// Makes `context` the world's.
pub(crate) fn install(world: &mut World, context: Context, settings: Settings) {
    let epoch = world.get_resource::<ClContext>().map_or(context.id(), |earlier| earlier.epoch);
    context.defer_releases();
    replace(world, Ok(Connection::new(&context, settings)));
    world.insert_resource(ClStatus::Ready);
    world.insert_resource(ClContext::new(&context, epoch));
}

/// Takes the context away. `status` has the reason.
pub(crate) fn uninstall(world: &mut World, status: ClStatus) {
    if let ClStatus::Unavailable(reason) | ClStatus::Lost(reason) = &status {
        replace(world, Err(reason.clone()));
    }
    world.insert_resource(status);
}

/// Has the components, their jobs and the commands let go of all that they hold of the last context.
fn replace(world: &mut World, connection: Result<Connection>) {
    world.remove_resource::<ClContext>();
    with_scheduler(world, |scheduler, world| {
        scheduler.graph.reset();
        for command in scheduler.log.commands().chain(scheduler.batch.commands()) {
            command.reset();
        }
        scheduler.runner.connect(world, connection);
        scheduler.failures.must_test_device = false;
    });
}

/// Brings the contents of all buffers and images to the host, for the next context.
pub(crate) fn evacuate(world: &mut World) -> Result<()> {
    let mut result = Ok(());
    with_scheduler(world, |scheduler, world| {
        result = scheduler.runner.evacuate(world);
        scheduler.failures.must_test_device |= result.is_err();
    });
    result
}
