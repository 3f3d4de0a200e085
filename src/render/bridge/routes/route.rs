//! What every route does.

use std::{fmt, str::FromStr};

use crate::driver::{Buffer, ClError, Event, Queue, Result, fail};

/// How results reach the renderer, and captures OpenCL. It prints and parses as `direct`, `gl`, `external`,
/// `mapped` or `copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClRoute {
    /// The built-in device works on the renderer's own wgpu device, and neither waits for the other on the host.
    Direct,
    /// `cl_khr_gl_sharing`. On Vulkan a hidden GL context imports the renderer's memory. On Bevy's GL back end,
    /// which needs the `gl` feature, OpenCL shares the renderer's own context.
    Gl,
    /// `cl_khr_external_memory`, on memory that Vulkan or DirectX 12 exports from the same device.
    External,
    /// Host memory that both sides use in place, for an OpenCL device that works in host memory.
    Mapped,
    /// Through the host. It works everywhere.
    Copy,
}

impl ClRoute {
    /// The best first.
    pub(crate) const ALL: [Self; 5] = [Self::Direct, Self::External, Self::Mapped, Self::Gl, Self::Copy];
}

impl fmt::Display for ClRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Direct => "direct",
            Self::Gl => "gl",
            Self::External => "external",
            Self::Mapped => "mapped",
            Self::Copy => "copy",
        })
    }
}

impl FromStr for ClRoute {
    type Err = ClError;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|route| route.to_string().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| fail!(Invalid, "`{name}` is no route; the routes are direct, gl, external, mapped and copy"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToRenderer,
    FromRenderer,
}

/// Enqueues the commands that write a buffer for the renderer, or read one that the renderer wrote.
pub(crate) type Work<'a> = &'a mut dyn FnMut(&Buffer<u8>) -> Result<()>;

/// A way between one OpenCL context and one renderer.
pub(crate) trait Route: Send + Sync {
    fn name(&self) -> ClRoute;

    /// Memory for at least `bytes`, which is a whole number of words and not zero.
    fn allocate(&self, bytes: usize, direction: Direction) -> Result<Box<dyn RouteMemory>>;
}

/// Memory that OpenCL and the renderer use in turn.
pub(crate) trait RouteMemory: Send + Sync {
    /// The renderer's view of it.
    fn buffer(&self) -> &wgpu::Buffer;

    /// How many bytes it can carry.
    fn room(&self) -> usize {
        self.buffer().size() as usize
    }

    /// Takes it from the renderer, lets `work` use the first `bytes`, and gives it back. The renderer may use it
    /// once the event is complete.
    fn lend(&mut self, queue: &Queue, bytes: usize, work: Work) -> Result<Event>;

    /// As `lend`, where the work is one copy.
    fn copy_from(&mut self, queue: &Queue, source: &Buffer<u8>) -> Result<Event> {
        self.lend(queue, source.len(), &mut |slot| queue.copy(source, &slot.slice(..source.len())?).enqueue())
    }

    /// Whether `lend` touches the renderer's buffer, so that the renderer has to be done with that.
    fn waits_for_renderer(&self) -> bool {
        true
    }

    /// Whether both sides' commands go to one wgpu queue, so that neither waits for the other to finish.
    fn is_in_queue_order(&self) -> bool {
        false
    }

    /// Readies it for the renderer's copies, once both sides' earlier uses are over. The encoders run before
    /// and after the copies, and take raw commands only.
    fn hand_to_renderer(
        &mut self,
        _before: &mut wgpu::CommandEncoder,
        _after: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        Ok(())
    }
}

/// The description of memory that is used in place, which serves both directions.
pub(super) fn slot_description(bytes: usize) -> wgpu::BufferDescriptor<'static> {
    let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    wgpu::BufferDescriptor { label: Some("OpenCL slot"), size: bytes as u64, usage, mapped_at_creation: false }
}
