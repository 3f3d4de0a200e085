//! The buffer that kernels push events to, and how one with no set capacity grows.

use std::{
    mem::offset_of,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{allocator::Allocator, slots::Slots};
use crate::driver::{Buffer, Queue, Result};

/// `bcl_events` in events.h. The buffer is made of these, so that a kernel takes no other buffer for one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct bcl_events {
    pub count: u32,
    pub dropped: u32,
    pub wrong_size: u32,
    pub capacity: u32,
    pub size: u32,
    pub padding: [u32; 27],
}

pub(crate) const HEADER_BYTES: usize = size_of::<bcl_events>();

impl bcl_events {
    /// Leaves room for the work-items that push to a full buffer at once.
    pub const MAX_CAPACITY: usize = 1 << 31;

    /// Writes the capacity in the header of `buffer`, and leaves the events so far.
    pub fn set_capacity(queue: &Queue, buffer: &Buffer<u8>, capacity: u32) -> Result<()> {
        let place = buffer.slice(offset_of!(Self, capacity)..offset_of!(Self, size))?;
        queue.write(&place, capacity.to_ne_bytes()).enqueue()
    }
}

/// The bytes of one event in its entity's buffer.
#[derive(Component, Clone, Copy, Debug)]
pub(crate) struct EventSize(pub usize);

impl EventSize {
    /// How many fit in a buffer of `bytes`.
    pub fn capacity(self, bytes: usize) -> usize {
        bytes.saturating_sub(HEADER_BYTES).checked_div(self.0).unwrap_or(0)
    }
}

/// Makes its entity's buffer of events grow before each launch that may push to it. The capacity is a power of two.
#[derive(Component, Clone, Debug)]
pub(crate) struct EventRoom(Arc<Demand>);

#[derive(Debug)]
struct Demand {
    size: EventSize,
    /// The work-items that could push since the buffer was last emptied.
    work_items: AtomicUsize,
    /// The most events that have been pushed between two such times.
    peak: AtomicUsize,
}

impl EventRoom {
    /// At this capacity and above, the events fill whole headers.
    pub const MIN_CAPACITY: usize = 1024;
    /// The most room that is made for work-items alone. It takes events that were really pushed to go beyond.
    const MAX_BYTES_AHEAD: usize = 64 << 20;

    pub fn new(size: EventSize) -> Self {
        Self(Arc::new(Demand { size, work_items: 0.into(), peak: 0.into() }))
    }

    pub fn note_emptied(&self) {
        self.0.work_items.store(0, Relaxed);
    }

    pub fn note_pushed(&self, events: usize) {
        self.0.peak.fetch_max(events, Relaxed);
    }

    /// The capacity for an event from each work-item so far, and from those of one more launch.
    ///
    /// A launch `over` messages has as many work-items as those have room. It adds only as many as could push those, or
    /// two kernels that push to each other would double their buffers in every tick.
    pub fn add_launch(&self, items: usize, over: Option<&Self>) -> usize {
        let Demand { size, work_items, peak } = &*self.0;
        let running = over.map_or(items, |over| over.0.work_items.load(Relaxed).min(items));
        let so_far = work_items.load(Relaxed).saturating_add(running);
        work_items.store(so_far, Relaxed);
        let ahead = so_far.max(items).min(1 << (Self::MAX_BYTES_AHEAD / size.0).max(1).ilog2());
        ahead.max(peak.load(Relaxed).saturating_mul(2)).min(bcl_events::MAX_CAPACITY).next_power_of_two()
    }

    /// Gives the entity a buffer of at least `capacity`, as far as the device allows, with the events so far.
    pub fn grow(
        &self,
        entity: Entity,
        capacity: usize,
        slots: &mut Slots,
        (allocator, queue): (&Allocator, &Queue),
    ) -> Result<()> {
        let (size, old) = (self.0.size, slots.buffer(entity.into())?.whole);
        let limit = usize::try_from(queue.context().allocation_limit()).unwrap_or(usize::MAX);
        let capacity = capacity.min(1 << size.capacity(limit).max(1).ilog2());
        if capacity <= size.capacity(old.len()) {
            return Ok(());
        }
        // With no memory the run goes on, and the events that do not fit are counted.
        let Ok(new) = allocator.allocate(HEADER_BYTES + capacity * size.0, false) else { return Ok(()) };
        queue.copy(old, &new.data.slice(..old.len())?).enqueue()?;
        bcl_events::set_capacity(queue, &new.data, capacity as u32)?;
        slots.replace_buffer(entity, new);
        Ok(())
    }
}
