//! Keeps the game's changes of a `Window` through a pause in the middle of a frame.
//!
//! Bevy sends such changes to the browser in `Last`. But at each event between updates, such as a move of the mouse,
//! it takes the component for what the browser has already. So the changes are out of the component meanwhile.

use bevy::{
    prelude::*,
    reflect::{ReflectMut, ReflectRef},
};

/// A window as it was before some schedules ran, and after them.
struct Change {
    entity: Entity,
    before: Window,
    after: Window,
}

#[derive(Default)]
pub(super) struct WindowChanges(Vec<Change>);

impl WindowChanges {
    /// Runs `schedules`, and takes back what they do to windows.
    pub fn hold_back(&mut self, world: &mut World, schedules: impl FnOnce(&mut World)) {
        let mut windows = world.query::<(Entity, &Window)>();
        let windows = Vec::from_iter(windows.iter(world).map(|(entity, window)| (entity, window.clone())));
        schedules(world);
        for (entity, before) in windows {
            if let Some(mut window) = world.get_mut::<Window>(entity) {
                let after = std::mem::replace(window.bypass_change_detection(), before.clone());
                self.0.push(Change { entity, before, after });
            }
        }
    }

    /// Makes those changes again, and leaves the other fields as the browser has set them since.
    pub fn apply(&mut self, world: &mut World) {
        for Change { entity, before, after } in self.0.drain(..) {
            if let Some(mut window) = world.get_mut::<Window>(entity) {
                // The schedules have marked it as changed already.
                copy_differences(&before, &after, window.bypass_change_detection());
            }
        }
    }
}

fn copy_differences(before: &dyn PartialReflect, after: &dyn PartialReflect, target: &mut dyn PartialReflect) {
    if before.reflect_partial_eq(after) == Some(true) {
        return;
    }
    let (ReflectRef::Struct(before), ReflectRef::Struct(fields), ReflectMut::Struct(target)) =
        (before.reflect_ref(), after.reflect_ref(), target.reflect_mut())
    else {
        return target.apply(after);
    };
    for index in 0..fields.field_len() {
        if let (Some(before), Some(after), Some(target)) =
            (before.field_at(index), fields.field_at(index), target.field_at_mut(index))
        {
            copy_differences(before, after, target);
        }
    }
}
