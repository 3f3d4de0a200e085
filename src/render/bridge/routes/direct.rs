//! The `direct` route: the built-in device is on the renderer's wgpu device, whose one queue keeps their order.

use super::route::{ClRoute, Direction, Route, RouteMemory, Work};
use crate::driver::{Buffer, Context, Event, Queue, Result};

pub(super) struct Direct(pub Context);

impl Route for Direct {
    fn name(&self) -> ClRoute {
        ClRoute::Direct
    }

    fn allocate(&self, bytes: usize, _: Direction) -> Result<Box<dyn RouteMemory>> {
        let memory = Buffer::uninitialised(&self.0, bytes)?;
        Ok(Box::new(OnDevice { buffer: memory.on_wgpu()?.0.clone(), memory }))
    }
}

struct OnDevice {
    memory: Buffer<u8>,
    buffer: wgpu::Buffer,
}

impl RouteMemory for OnDevice {
    fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    fn room(&self) -> usize {
        self.memory.len()
    }

    fn lend(&mut self, queue: &Queue, _: usize, work: Work) -> Result<Event> {
        work(&self.memory)?;
        Ok(queue.marker().track_unflushed()?.into_event())
    }

    fn waits_for_renderer(&self) -> bool {
        false
    }

    fn is_in_queue_order(&self) -> bool {
        true
    }
}
