//! Hides the particles that the device has asked for together with the emitter that they descend from.
//!
//! They lie in other effects' buffers, where that emitter has no slot. So each carries its family's number among its
//! flags, and looks it up in a list.

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use bytemuck::pod_collect_to_vec;

use super::layout::{FIRST_FAMILY, HIDDEN};

#[derive(Default)]
pub(super) struct Families {
    by_emitter: EntityHashMap<Family>,
    last_number: u32,
}

struct Family {
    number: u32,
    is_hidden: bool,
    has_been_hidden: bool,
}

impl Family {
    fn flags(&self) -> u32 {
        self.number | if self.is_hidden { HIDDEN } else { 0 }
    }
}

/// The flags of the families that may have hidden particles, in rising order.
pub(super) struct FamilyList {
    pub count: u32,
    /// Four to a slot of an effect's plan, with zeros after the last.
    pub slots: Vec<UVec4>,
}

impl Families {
    /// Forgets the emitters that are gone, whose particles stay as they are. The rest count as hidden until their visit,
    /// which a disabled one does not get.
    pub fn begin_visits(&mut self, exists: impl Fn(Entity) -> bool) {
        self.by_emitter.retain(|entity, _| exists(*entity));
        for family in self.by_emitter.values_mut() {
            family.is_hidden = true;
        }
    }

    /// The flags for the emitter's particles.
    pub fn visit(&mut self, emitter: Entity, is_hidden: bool) -> u32 {
        let family = self.by_emitter.entry(emitter).or_insert_with(|| {
            self.last_number = self.last_number.wrapping_add(FIRST_FAMILY);
            Family { number: self.last_number, is_hidden, has_been_hidden: false }
        });
        family.is_hidden = is_hidden;
        family.flags()
    }

    pub fn list(&mut self) -> FamilyList {
        let mut list = Vec::new();
        for family in self.by_emitter.values_mut() {
            family.has_been_hidden |= family.is_hidden;
            if family.has_been_hidden {
                list.push(family.flags());
            }
        }
        list.sort_unstable();
        FamilyList { count: list.len() as u32, slots: pod_collect_to_vec(&list) }
    }
}
