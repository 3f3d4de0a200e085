//! What comes and goes with a context, and how far the host may run ahead of it.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{context::Settings, failure::Failures, kernel_faults::KernelFaults, queues::NamedQueues};
use crate::{
    driver::{Context, Event, IS_BROWSER, Pending, Result},
    memory::Allocator,
    program::Builder,
};

/// Present while the built-in device is on the renderer's wgpu device. The renderer then submits each frame's work,
/// because a submission waits while a window's next image is being acquired. This has the end of that work.
#[derive(Resource, Default)]
pub(crate) struct RendererSubmits(pub Option<Event>);

pub(super) struct Connection {
    /// The end of each frame in flight, with the main queue's count of commands at that point. They are dropped
    /// before the queue, which may take a GL context with it.
    fences: VecDeque<(Event, u64)>,
    /// It has the main queue.
    pub allocator: Allocator,
    pub queues: NamedQueues,
    pub builder: Builder,
    pub faults: KernelFaults,
    pub frames_in_flight: usize,
    pool_budget: u64,
    submitted: u64,
    done: u64,
}

impl Connection {
    pub fn new(context: &Context, settings: Settings) -> Self {
        let Settings { cache, frames_in_flight, pool_budget, guard_bands, checks } = settings;
        // On the built-in device no write reaches a band, so the checks stand in for them.
        context.set_checks(checks || guard_bands);
        Self {
            fences: default(),
            allocator: Allocator {
                queue: context.queue(),
                guard_bands: guard_bands && !IS_BROWSER,
                backups: default(),
            },
            queues: default(),
            faults: default(),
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

    /// Flushes the frame's work or leaves it to the `renderer`, and waits if too many frames are in flight.
    pub fn submit(&mut self, renderer: Option<&mut RendererSubmits>, failures: &mut Failures) {
        // The renderer may have skipped the last frame.
        if let Some((last, _)) = self.fences.back() {
            last.submit();
        }
        let queue = &self.allocator.queue;
        // Counted first: another thread may enqueue after the marker.
        let issued = queue.context().commands_issued();
        if issued == self.submitted {
            return;
        }
        let _span = tracing::debug_span!("OpenCL submit").entered();
        let marked = if renderer.is_some() { queue.marker().track_unflushed() } else { queue.marker().track() };
        match marked.map(Pending::into_event) {
            Ok(fence) => {
                if let Some(RendererSubmits(work)) = renderer {
                    *work = Some(fence.clone());
                }
                self.submitted = issued + 1;
                self.fences.push_back((fence, issued + 1));
            }
            Err(error) => failures.note(Err(error)),
        }
        if IS_BROWSER {
            // It holds the next frame back by itself while the GPU is behind.
            return self.pass_fences(usize::MAX, failures);
        }
        while self.fences.len() > self.frames_in_flight {
            self.pass_fences(self.frames_in_flight, failures);
        }
    }

    /// Whether the device still works after an error. If that was a flush, commands are left that
    /// would never start, so all queues are flushed again.
    pub fn test(&self) -> Result<()> {
        let queue = &self.allocator.queue;
        let finish = || if IS_BROWSER { queue.marker().track().map(drop) } else { queue.finish() };
        let attempt = || self.queues.flush().and_then(|()| finish());
        let name = queue.device().name();
        attempt().or_else(|_| attempt()).map_err(|error| error.about(format_args!("{name} was lost")))
    }

    pub fn end_frame(&mut self) {
        self.queues.close_unused();
        let context = self.allocator.queue.context();
        context.retire(self.pool_budget);
        context.release_if_idle(self.done);
    }
}
