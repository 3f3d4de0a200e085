//! What comes and goes with a context, and how far the host may run ahead of it.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{context::Settings, failure::Failures, queues::NamedQueues};
use crate::{
    driver::{Context, Event, Pending, Result},
    memory::Allocator,
    program::Builder,
};

pub(super) struct Connection {
    /// The end of each frame in flight, with the main queue's count of commands at that point. They are dropped
    /// before the queue, which may take a GL context with it.
    fences: VecDeque<(Event, u64)>,
    /// It has the main queue.
    pub allocator: Allocator,
    pub queues: NamedQueues,
    pub builder: Builder,
    pub frames_in_flight: usize,
    pool_budget: u64,
    submitted: u64,
    done: u64,
}

impl Connection {
    pub fn new(context: &Context, Settings { cache, frames_in_flight, pool_budget, guard_bands }: Settings) -> Self {
        Self {
            fences: default(),
            allocator: Allocator { queue: context.queue(), guard_bands, backups: default() },
            queues: default(),
            builder: Builder::new(context.clone(), cache),
            frames_in_flight,
            pool_budget,
            submitted: 0,
            done: 0,
        }
    }

    /// Forgets the frames that are over, after waiting until at most `keep` are left.
    fn pass_fences(&mut self, keep: usize, failures: &mut Failures) {
        while let Some((fence, count)) = self.fences.front() {
            let result = if self.fences.len() > keep { fence.wait().map(|()| true) } else { fence.poll() };
            if result == Ok(false) {
                return;
            }
            self.done = *count;
            self.fences.pop_front();
            failures.note(result.map(drop));
        }
    }

    pub fn begin_frame(&mut self, failures: &mut Failures) {
        self.builder.forget_unused();
        // A game that computes every frame is idle here if anywhere.
        if self.allocator.queue.context().stats().pooled_objects > 0 {
            self.pass_fences(usize::MAX, failures);
            self.allocator.queue.context().release_if_idle(self.done);
        }
    }

    /// Flushes the frame's work, and waits if too many frames are in flight.
    pub fn submit(&mut self, failures: &mut Failures) {
        let queue = &self.allocator.queue;
        // Counted first: another thread may enqueue after the marker.
        let issued = queue.context().commands_issued();
        if issued == self.submitted {
            return;
        }
        let _span = tracing::debug_span!("OpenCL submit").entered();
        match queue.marker().track().map(Pending::into_event) {
            Ok(fence) => {
                self.submitted = issued + 1;
                self.fences.push_back((fence, issued + 1));
            }
            Err(error) => failures.note(Err(error)),
        }
        while self.fences.len() > self.frames_in_flight {
            self.pass_fences(self.frames_in_flight, failures);
        }
    }

    /// Whether the device still works after an error. If that was a flush, commands are left that
    /// would never start, so all queues are flushed again.
    pub fn test(&self) -> Result<()> {
        let attempt = || self.queues.flush().and_then(|()| self.allocator.queue.finish());
        let name = self.allocator.queue.device().name();
        attempt().or_else(|_| attempt()).map_err(|error| error.about(format_args!("{name} was lost")))
    }

    pub fn end_frame(&mut self) {
        self.queues.close_unused();
        let context = self.allocator.queue.context();
        context.retire(self.pool_budget);
        context.release_if_idle(self.done);
    }
}
