//! Commands that another library enqueues.

use std::fmt;

use crate::driver::{
    context::hazards::UseKind,
    memory::{object::MemObject, view::Memory},
    queue::{
        command::Command,
        handle::Queue,
        operation::{Call, Operation},
    },
    sys::error::Result,
};

/// A buffer or image that [foreign commands](Queue::foreign) use, and how.
#[derive(Clone, Copy)]
pub struct MemoryUse<'a> {
    object: &'a MemObject,
    kind: UseKind,
}

impl<'a> MemoryUse<'a> {
    /// The commands only read `memory`.
    pub fn read(memory: &'a impl Memory) -> Self {
        Self { object: memory.view().object, kind: UseKind::Read }
    }

    /// The commands write `memory`, and may read it too.
    pub fn write(memory: &'a impl Memory) -> Self {
        Self { object: memory.view().object, kind: UseKind::Write }
    }
}

impl fmt::Debug for MemoryUse<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MemoryUse").field(&self.kind).finish_non_exhaustive()
    }
}

impl Queue {
    /// Runs `enqueue`, in which another library puts commands on this queue's [`as_raw`](Self::as_raw), and
    /// gives its result. Those commands keep their order with all others that use the memory in `uses`, on
    /// any queue, and count as the frame's work. That holds too if `enqueue` fails or panics halfway.
    ///
    /// `enqueue` may call this crate as well. It is not run if some of the memory is mapped, not acquired, or
    /// of another context, nor on the built-in device.
    ///
    /// # Safety
    /// The commands have to go to this queue, and of this crate's memory may use only what `uses` declares,
    /// within its bounds. Until this returns, nothing may map that memory, and a command that conflicts with
    /// `uses` may go only to this queue, and only if it runs in order.
    pub unsafe fn foreign<R>(&self, uses: &[MemoryUse<'_>], enqueue: impl FnOnce() -> R) -> Result<R> {
        self.fence(uses)?;
        let mut open = OpenFence { queue: self, uses: Some(uses) };
        let result = enqueue();
        open.close().map(|()| result)
    }

    /// A command that stands for foreign ones. Before them, it holds them back until `uses` may begin. After
    /// them, it is what later commands wait for. On the main queue it seldom needs the driver.
    fn fence(&self, uses: &[MemoryUse<'_>]) -> Result<()> {
        Command::new(self, Ok(Operation::new(uses.iter().map(|it| (it.object, it.kind)), Call::Fence))).enqueue()
    }
}

/// Records foreign commands, also while a panic unwinds.
struct OpenFence<'a> {
    queue: &'a Queue,
    uses: Option<&'a [MemoryUse<'a>]>,
}

impl OpenFence<'_> {
    fn close(&mut self) -> Result<()> {
        let Some(uses) = self.uses.take() else { return Ok(()) };
        // Commands that could not be recorded must not be left running.
        self.queue.fence(uses).inspect_err(|_| self.queue.native.drain())
    }
}

impl Drop for OpenFence<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::warn!("{error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::MemoryUse;
    use crate::driver::{Buffer, Context, Sealed};

    #[test]
    fn the_frame_and_the_renderer_see_foreign_commands() {
        let context = Context::on_driver();
        let [read, written] = [(); 2].map(|()| Buffer::<u8>::uninitialised(&context, 1).unwrap());
        let counts = || (context.commands_issued(), written.view().writes(), read.view().writes());
        let before = counts();
        // SAFETY: the closure enqueues nothing.
        let during = unsafe { context.queue().foreign(&[MemoryUse::read(&read), MemoryUse::write(&written)], counts) };
        // Whoever looked while the closure ran has to see another change after it.
        for (earlier, later) in [(before, during.clone().unwrap()), (during.unwrap(), counts())] {
            assert!(later.0 > earlier.0 && later.1 != earlier.1 && later.2 == earlier.2);
        }
    }
}
