//! Named queues, for work that takes longer than a frame.

use std::{
    borrow::Cow,
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use bevy::prelude::*;

use crate::driver::{Event, Pending, Queue, Result, fail};

/// How long an unused queue is kept, so that a job which is spawned anew every frame finds it there.
const GRACE_FRAMES: u32 = 8;

/// Puts a kernel or pipeline on a queue other than the frame's, so that a long job can run over
/// many frames. Work that shares memory with it waits for it, and so holds up its own queue.
///
/// A job that runs every frame skips those in which its last run is not over. Ticks and requests wait on
/// the host while the queue has as many unfinished frames of work as the main one may. A pass runs on its
/// pipeline's queue. A queue goes soon after the last job that names it.
#[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClQueue {
    name: Cow<'static, str>,
    device: usize,
}

impl ClQueue {
    /// The queue of this name, which is made when first used.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into().into(), device: 0 }
    }

    /// Puts it on another device, by its place in [`Context::devices`](crate::driver::Context::devices).
    pub fn on_device(self, index: usize) -> Self {
        Self { device: index, ..self }
    }
}

struct Named {
    /// Each job that names it has a clone.
    queue: Arc<Queue>,
    /// The end of each frame's work on it that may not be over, by the frame that asked for the work.
    fences: VecDeque<(u64, Event)>,
    unused_frames: u32,
}

impl Named {
    fn unfinished_frames(&mut self) -> usize {
        while self.fences.pop_front_if(|(_, fence)| fence.poll() != Ok(false)).is_some() {}
        self.fences.len()
    }
}

#[derive(Default)]
pub(super) struct NamedQueues {
    by_name: HashMap<ClQueue, u64>,
    /// By their serial numbers.
    queues: HashMap<u64, Named>,
}

impl NamedQueues {
    pub fn open(&mut self, wanted: &ClQueue, main: &Queue) -> Result<Arc<Queue>> {
        if let Some(named) = self.by_name.get(wanted).and_then(|serial| self.queues.get(serial)) {
            return Ok(named.queue.clone());
        }
        let (devices, index) = (main.context().devices(), wanted.device);
        let device = devices.get(index).ok_or_else(|| {
            fail!(Invalid, "queue `{}` is on device {index}, but the context has only {devices:?}", wanted.name)
        })?;
        let queue = Arc::new(Queue::new(main.context(), device, main.options())?);
        self.by_name.insert(wanted.clone(), queue.serial());
        self.queues.insert(queue.serial(), Named { queue: queue.clone(), fences: default(), unused_frames: 0 });
        Ok(queue)
    }

    /// Whether `queue` may be given work of `frame`, if it may have `limit` unfinished frames.
    pub fn has_room(&mut self, queue: &Queue, frame: u64, limit: usize) -> bool {
        self.queues.get_mut(&queue.serial()).is_none_or(|named| {
            let has_room =
                named.fences.back().is_some_and(|(last, _)| *last == frame) || named.unfinished_frames() < limit.max(1);
            // The caller may wait for room within the frame.
            if let (false, Some((_, oldest))) = (has_room, named.fences.front()) {
                oldest.submit();
            }
            has_room
        })
    }

    /// Marks the end of a run that `frame` asked for.
    pub fn fence(&mut self, queue: &Queue, frame: u64) -> Result<Event> {
        let fence = queue.marker().track_unflushed().map(Pending::into_event)?;
        if let Some(named) = self.queues.get_mut(&queue.serial()) {
            if named.fences.pop_back_if(|(last, _)| *last == frame).is_none() {
                named.unfinished_frames();
            }
            named.fences.push_back((frame, fence.clone()));
        }
        Ok(fence)
    }

    pub fn flush(&self) -> Result<()> {
        self.queues.values().try_for_each(|named| named.queue.flush())
    }

    /// Ends a frame.
    pub fn close_unused(&mut self) {
        let before = self.queues.len();
        self.queues.retain(|_, named| {
            let is_unused = Arc::strong_count(&named.queue) == 1 && named.unfinished_frames() == 0;
            named.unused_frames = if is_unused { named.unused_frames + 1 } else { 0 };
            named.unused_frames <= GRACE_FRAMES
        });
        if self.queues.len() < before {
            self.by_name.retain(|_, serial| self.queues.contains_key(serial));
        }
    }
}
