//! Finds the buffers and images that the game has changed.

use bevy::{ecs::change_detection::Tick, prelude::*};

use super::{
    buffer::ClBuffer,
    command::MemoryCommand,
    image::ClImage,
    inbox::{Derived, Inbox},
    match_len::ClMatchLen,
    sequence::SequenceNumber,
};
use crate::disabling::EvenDisabled;

type Components =
    (Entity, Option<&'static ClBuffer>, Option<&'static ClImage>, Option<Ref<'static, ClMatchLen>>, Has<Derived>);

pub(crate) struct MemoryScan {
    changed: QueryState<Components, (Or<(Changed<ClBuffer>, Changed<ClImage>, Changed<ClMatchLen>)>, EvenDisabled)>,
    last_run: Tick,
}

impl MemoryScan {
    pub fn new(world: &mut World) -> Self {
        world.init_resource::<Inbox>();
        Self { changed: world.query_filtered(), last_run: default() }
    }

    /// The calls on memory since the last time, in order.
    pub fn take_commands(&mut self, world: &mut World) -> Vec<(SequenceNumber, MemoryCommand)> {
        let mut inbox = std::mem::take(&mut *world.resource_mut::<Inbox>());
        world.last_change_tick_scope(self.last_run, |world| {
            self.changed.iter(world).for_each(|(entity, buffer, image, link, is_derived)| {
                if let Some(buffer) = buffer {
                    inbox.take_calls(entity, buffer, is_derived);
                }
                if let Some(image) = image {
                    inbox.take_calls(entity, image, is_derived);
                }
                if let Some(link) = link.filter(DetectChanges::is_changed) {
                    inbox.link(entity, ClMatchLen::clone(&link));
                }
            });
        });
        self.last_run = world.increment_change_tick();
        let commands = inbox.take_commands();
        *world.resource_mut::<Inbox>() = inbox;
        commands
    }
}
