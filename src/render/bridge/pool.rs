//! The slots that one object uses in turn.

use std::cell::Cell;

use super::{
    routes::{ClRoute, Direction, Route, Work},
    sharing::ClSharing,
    slot::StagingSlot,
};
use crate::driver::{Result, fail};

/// The renderer copies rows of a texture only from and to multiples of this many bytes.
pub(crate) const ROW_ALIGNMENT: usize = wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize;
/// The renderer copies buffers in whole words.
pub(crate) const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

/// It belongs to one [`ClSharing::id`], and serves one direction.
#[derive(Default)]
pub(crate) struct SlotPool {
    /// The route of all the slots.
    route: Option<ClRoute>,
    /// The least recently used first.
    slots: Vec<StagingSlot>,
}

impl SlotPool {
    /// A slot for the renderer to write `bytes` to.
    pub fn for_renderer(&mut self, sharing: &ClSharing, bytes: usize) -> Result<StagingSlot> {
        self.take(sharing, bytes, Direction::FromRenderer, &mut |_| Ok(()), |_, _| Ok(()))
    }

    /// A free slot with room for `bytes`, on which `turn` has succeeded. If the route fails and `copy` does not,
    /// the link gives way to `copy`. `turn` is passed `work`, whose own errors are no fault of the route.
    pub(super) fn take(
        &mut self,
        sharing: &ClSharing,
        bytes: usize,
        direction: Direction,
        work: Work,
        turn: impl Fn(&StagingSlot, Work) -> Result<()>,
    ) -> Result<StagingSlot> {
        let limit = sharing.renderer.limits().max_buffer_size;
        if bytes as u64 > limit {
            return Err(fail!(OutOfMemory, "{bytes} bytes are more than the renderer's limit of {limit} for a buffer"));
        }
        let (route, work_failed) = (sharing.present_route(), Cell::new(false));
        let mut attempt = |route: &dyn Route| {
            let slot = self.free_slot(sharing, route, bytes, direction)?;
            turn(&slot, &mut |buffer| work(buffer).inspect_err(|_| work_failed.set(true)))?;
            self.slots.push(slot.clone());
            Ok(slot)
        };
        match attempt(&*route) {
            // Running out of memory counts too, because drivers report memory that they cannot pin as that.
            Err(error) if route.name() != ClRoute::Copy && !work_failed.get() => {
                attempt(&*sharing.copy).inspect(|_| sharing.give_way(&error))
            }
            result => result,
        }
    }

    fn free_slot(
        &mut self,
        sharing: &ClSharing,
        route: &dyn Route,
        bytes: usize,
        direction: Direction,
    ) -> Result<StagingSlot> {
        if self.route.replace(route.name()) != Some(route.name()) {
            self.slots.clear();
        }
        // A slot in use may be locked for the length of a copy, so it is looked at once it is free.
        self.slots.retain(|slot| !slot.is_free() || fits(slot.room(), bytes) && !slot.has_failed());
        let is_usable = |slot: &StagingSlot| slot.is_free() && fits(slot.room(), bytes) && !slot.has_failed();
        match self.slots.iter().position(is_usable) {
            Some(index) => Ok(self.slots.remove(index)),
            None => {
                let limit = sharing.renderer.limits().max_buffer_size as usize;
                let room = room_for(bytes).min(limit / WORD * WORD);
                StagingSlot::new(route, &sharing.queue, &sharing.renderer, room, direction)
            }
        }
    }

    /// How many slots are on their way.
    pub fn in_use(&self) -> usize {
        self.slots.iter().filter(|slot| !slot.is_free()).count()
    }
}

/// Up to an eighth more than `bytes`, so that an object that grows by a little keeps its slots.
fn room_for(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(ROW_ALIGNMENT))
}

fn fits(room: usize, bytes: usize) -> bool {
    const ALWAYS_KEPT: usize = 64 << 10;
    bytes <= room && room <= bytes.saturating_mul(4).max(ALWAYS_KEPT)
}
