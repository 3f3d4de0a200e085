//! Carrying memory from one context to the next.

use bevy::prelude::*;

use super::{
    buffer::ClBuffer,
    command::Editor,
    image::ClImage,
    shared::{Memory, Owner},
    slots::Slots,
};
use crate::{
    disabling::EvenDisabled,
    driver::{Queue, Result},
};

/// The memory of all components, and of those that are gone but still have commands in the log.
fn all_memory(world: &mut World, slots: &Slots) -> Vec<Memory> {
    let mut all = Vec::from_iter(slots.all().map(|(_, memory)| memory.clone()));
    all.extend(world.query_filtered::<&ClBuffer, EvenDisabled>().iter(world).map(|it| it.memory().clone()));
    all.extend(world.query_filtered::<&ClImage, EvenDisabled>().iter(world).map(|it| it.memory().clone()));
    all.sort_unstable_by_key(Memory::address);
    all.dedup();
    all
}

/// Brings the contents of all buffers and images to the host, where they wait for the next context. If any
/// cannot be read, nothing changes.
pub(crate) fn evacuate(world: &mut World, slots: &Slots, queue: &Queue) -> Result<()> {
    let all = all_memory(world, slots);
    let contents: Vec<_> = all.iter().map(|memory| memory.lock().storage.download(queue)).collect::<Result<_>>()?;
    for (memory, edit) in all.iter().zip(contents) {
        if let Some(edit) = edit {
            memory.lock().storage.upload_first(edit);
        }
    }
    Ok(())
}

/// Lets go of all device memory. It comes back zeroed in the next context, unless it was evacuated.
pub(crate) fn release(world: &mut World, slots: &mut Slots) {
    for memory in all_memory(world, slots) {
        let mut state = memory.lock();
        state.storage.release();
        (state.failure, state.limit) = (None, u64::MAX);
    }
    for entity in Vec::from_iter(slots.all().map(|(entity, _)| entity)) {
        slots.refresh(entity);
    }
}

/// Gives what was released memory in the new context.
pub(crate) fn allocate_again(editor: &mut Editor) {
    for (entity, memory) in Vec::from_iter(editor.slots.all().map(|(entity, memory)| (entity, memory.clone()))) {
        editor.edit(entity, &memory, Ok(Vec::new()));
    }
}
