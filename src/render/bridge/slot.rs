//! A slot is a route's memory for one frame's bytes. OpenCL and the renderer have it in turn. With a
//! driver, each waits on the host until the other is done.

use std::sync::{Arc, Mutex};

use super::{
    renderer::Renderer,
    routes::{Direction, Route, RouteMemory, Work},
};
use crate::driver::{Buffer, Event, Queue, Result, fail, lock};

/// Clones are the same slot.
#[derive(Clone)]
pub(crate) struct StagingSlot(Arc<Mutex<State>>);

struct State {
    /// The end of OpenCL's last turn. None after a turn that failed, which leaves the memory in no known state.
    /// It is dropped first, because the last of the queue may take a GL context with it.
    released: Option<Event>,
    memory: Box<dyn RouteMemory>,
    queue: Queue,
    renderer: Renderer,
    /// The renderer's last turn, until someone has waited for it.
    submission: Option<wgpu::SubmissionIndex>,
}

impl State {
    fn wait_for_renderer(&mut self) -> Result<()> {
        self.submission.take().map_or(Ok(()), |submission| self.renderer.wait_for(submission))
    }
}

impl StagingSlot {
    pub(super) fn new(
        route: &dyn Route,
        queue: &Queue,
        renderer: &Renderer,
        bytes: usize,
        direction: Direction,
    ) -> Result<Self> {
        let (memory, queue, renderer) = (route.allocate(bytes, direction)?, queue.clone(), renderer.clone());
        let slot = Self(Arc::new(Mutex::new(State { memory, queue, renderer, released: None, submission: None })));
        // The renderer's turn always follows one of OpenCL's.
        if direction == Direction::FromRenderer {
            slot.lend(0, &mut |_| Ok(()))?;
        }
        Ok(slot)
    }

    /// OpenCL's turn: `work` enqueues commands on the first `bytes`.
    pub fn lend(&self, bytes: usize, work: Work) -> Result<()> {
        self.opencl_turn(|memory, queue| memory.lend(queue, bytes, work))
    }

    /// OpenCL's turn: it copies `source` to the start.
    pub(super) fn copy_from(&self, source: &Buffer<u8>) -> Result<()> {
        self.opencl_turn(|memory, queue| memory.copy_from(queue, source))
    }

    fn opencl_turn(&self, turn: impl FnOnce(&mut dyn RouteMemory, &Queue) -> Result<Event>) -> Result<()> {
        let state = &mut *lock(&self.0);
        state.released = None;
        if state.memory.waits_for_renderer() {
            state.wait_for_renderer()?;
        }
        state.released = Some(turn(&mut *state.memory, &state.queue)?);
        Ok(())
    }

    pub(super) fn room(&self) -> usize {
        lock(&self.0).memory.room()
    }

    /// Whether no transfer holds it.
    pub(super) fn is_free(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub(super) fn has_failed(&self) -> bool {
        lock(&self.0).released.is_none()
    }
}

/// The renderer's turn with some slots.
pub(crate) struct Submission<'a> {
    renderer: &'a Renderer,
    /// Before the copies, the copies, and after them.
    encoders: Option<[wgpu::CommandEncoder; 3]>,
    slots: Vec<StagingSlot>,
}

impl<'a> Submission<'a> {
    pub fn new(renderer: &'a Renderer) -> Self {
        Self { renderer, encoders: None, slots: Vec::new() }
    }

    /// Waits until OpenCL is done with `slot`, and lets `record` copy from or to its buffer.
    pub fn add(
        &mut self,
        slot: &StagingSlot,
        record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<()> {
        // Not under the lock, which the main world takes to look for a free slot.
        let (released, is_in_queue_order) = {
            let state = lock(&slot.0);
            (state.released.clone(), state.memory.is_in_queue_order())
        };
        let released = released.ok_or_else(|| fail!(Driver, "OpenCL did not give the memory back"))?;
        if !(is_in_queue_order && released.submit()) {
            released.wait()?;
        }
        let state = &mut *lock(&slot.0);
        if state.renderer != *self.renderer {
            return Err(fail!(Driver, "the renderer has been replaced"));
        }
        if is_in_queue_order {
            state.submission = None;
        }
        let [before, copies, after] = self.encoders();
        let handed = state.wait_for_renderer().and_then(|()| state.memory.hand_to_renderer(before, after));
        handed.inspect_err(|_| state.released = None)?;
        record(copies, state.memory.buffer());
        self.slots.push(slot.clone());
        Ok(())
    }

    fn encoders(&mut self) -> &mut [wgpu::CommandEncoder; 3] {
        let description = wgpu::CommandEncoderDescriptor { label: Some("OpenCL hand-over") };
        self.encoders.get_or_insert_with(|| std::array::from_fn(|_| self.renderer.create_command_encoder(&description)))
    }

    /// Where commands go that have to follow the copies so far.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        &mut self.encoders()[1]
    }

    pub fn submit(self) -> Option<wgpu::SubmissionIndex> {
        let submission = self.renderer.queue.submit(self.encoders?.map(wgpu::CommandEncoder::finish));
        for slot in self.slots {
            lock(&slot.0).submission = Some(submission.clone());
        }
        Some(submission)
    }
}
