//! What a pass can do when it runs.

use std::{borrow::Cow, ops::Deref};

use bevy::prelude::*;
use smallvec::SmallVec;

use super::{
    downloads::{Download, Origin},
    inputs::Inputs,
};
use crate::{
    driver::{ClError, Event, MemoryUse, Queue},
    memory::{Access, Allocation, Allocator, MemoryRef},
};

/// The time that a run stands for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    pub delta_secs: f32,
    pub elapsed_secs: f64,
    pub frame: u64,
    pub tick: u64,
    pub repeat: u32,
}

pub(crate) struct TimedLaunch {
    pub entity: Entity,
    pub kernel: String,
    pub event: Event,
}

/// What runs leave for the scheduler, besides their commands.
#[derive(Default)]
pub(crate) struct Outputs {
    pub downloads: Vec<Download>,
    /// None unless launches are being timed.
    pub timed: Option<Vec<TimedLaunch>>,
    /// Other memory of the same size for the buffer on the pass's own entity.
    pub replaced: Option<Allocation>,
    /// Failures of other entities' passes, whose work this one did.
    #[cfg(feature = "render")]
    pub blamed: Vec<(Entity, ClError)>,
    /// The entities whose passes their run has changed, so that they are prepared again.
    pub changed: Vec<Entity>,
}

/// What [`ClPass::record`](crate::ClPass::record) works with.
pub struct Record<'a> {
    pub(crate) inputs: Inputs<'a>,
    pub(crate) allocator: &'a Allocator,
    pub(crate) clock: &'a Clock,
    /// How many runs the entity has had.
    pub(crate) run: u64,
    /// Whether its memory or size may be other than in its last run.
    pub(crate) has_moved: bool,
    pub(crate) outputs: &'a mut Outputs,
}

impl<'a> Deref for Record<'a> {
    type Target = Inputs<'a>;

    fn deref(&self) -> &Inputs<'a> {
        &self.inputs
    }
}

impl<'a> Record<'a> {
    /// The queue to enqueue on. The plugin flushes it.
    pub fn queue(&self) -> &'a Queue {
        self.inputs.queue
    }

    /// As [`ClArg::delta_secs`](crate::ClArg::delta_secs).
    pub fn delta_secs(&self) -> f32 {
        self.clock.delta_secs
    }

    /// As [`ClArg::elapsed_secs`](crate::ClArg::elapsed_secs).
    pub fn elapsed_secs(&self) -> f64 {
        self.clock.elapsed_secs
    }

    /// As [`ClArg::frame`](crate::ClArg::frame).
    pub fn frame(&self) -> u64 {
        self.clock.frame
    }

    /// As [`ClArg::tick`](crate::ClArg::tick).
    pub fn tick(&self) -> u64 {
        self.clock.tick
    }

    /// As [`ClArg::repeat_index`](crate::ClArg::repeat_index).
    pub fn repeat_index(&self) -> u32 {
        self.clock.repeat
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin { entity: self.entity, queue: self.queue.serial(), frame: self.frame(), tick: self.tick() }
    }

    /// Lets `enqueue` put another library's commands on [`queue`](Self::queue), in order with all other
    /// work on the memory that the pass has declared. See [`Queue::foreign`].
    ///
    /// # Safety
    /// Of the plugin's memory, the commands may read only what the pass has declared, and write only what
    /// it has declared as written. They have to go to this queue, and to stay within their buffers.
    pub unsafe fn foreign<R>(&self, enqueue: impl FnOnce() -> R) -> Result<R, ClError> {
        let mut uses = SmallVec::<[_; 4]>::new();
        for (entity, access) in self.uses.iter() {
            // Memory that is gone cannot have been looked up.
            uses.push(match (self.slots.get(entity.into()), access) {
                (Err(_) | Ok(MemoryRef::Image(Cow::Owned(_), _)), _) | (_, Access::Measure) => continue,
                (Ok(MemoryRef::Buffer(buffer)), Access::Read) => MemoryUse::read(buffer.whole),
                (Ok(MemoryRef::Buffer(buffer)), _) => MemoryUse::write(buffer.whole),
                (Ok(MemoryRef::Image(Cow::Borrowed(image), _)), Access::Read) => MemoryUse::read(image),
                (Ok(MemoryRef::Image(Cow::Borrowed(image), _)), _) => MemoryUse::write(image),
            });
        }
        // SAFETY: the caller vouches for the commands.
        unsafe { self.queue().foreign(&uses, enqueue) }
    }
}
