//! A real hand-over in each direction. Some drivers accept shared memory and then use other memory.

use super::{
    renderer::Renderer,
    routes::{Direction, Route},
    slot::{StagingSlot, Submission},
};
use crate::driver::{Buffer, Queue, Result, fail};

const BYTES: usize = 256;

/// Has OpenCL write a pattern, the renderer copy it from one slot to another, and OpenCL read it again. The
/// second round shows that neither side is served from a copy that was made at the first.
pub(super) fn run(route: &dyn Route, queue: &Queue, renderer: &Renderer) -> Result<()> {
    let new = |direction| StagingSlot::new(route, queue, renderer, BYTES, direction);
    let (there, back) = (new(Direction::ToRenderer)?, new(Direction::FromRenderer)?);
    let result = Buffer::<u8>::uninitialised(queue.context(), BYTES)?;
    let between = renderer.create(|device| {
        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::COPY_SRC;
        let (label, size) = (Some("OpenCL trial"), BYTES as u64);
        device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
    })?;
    for pattern in [b"bevy", b"open"] {
        there.lend(BYTES, &mut |slot| queue.fill(&slot.slice(..BYTES)?, pattern).enqueue())?;
        queue.flush()?;
        let mut submission = Submission::new(renderer);
        submission.add(&there, |encoder, slot| encoder.copy_buffer_to_buffer(slot, 0, &between, 0, BYTES as u64))?;
        submission.add(&back, |encoder, slot| encoder.copy_buffer_to_buffer(&between, 0, slot, 0, BYTES as u64))?;
        submission.submit();
        back.lend(BYTES, &mut |slot| queue.copy(&slot.slice(..BYTES)?, &result).enqueue())?;
        if queue.read(&result).wait()? != pattern.repeat(BYTES / pattern.len()) {
            return Err(fail!(Driver, "OpenCL and the renderer do not see each other's writes"));
        }
    }
    Ok(())
}
