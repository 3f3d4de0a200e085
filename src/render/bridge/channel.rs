//! The main world's end of a hand-over to the renderer.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{
    pool::{ROW_ALIGNMENT, SlotPool, WORD},
    routes::{Direction, Work},
    sharing::ClSharing,
    slot::StagingSlot,
};
use crate::{
    driver::{Buffer, Result},
    memory::MemoryRef,
};

/// One frame's bytes, on their way to the renderer.
pub(crate) struct Transfer {
    pub(super) source: Source,
    pub(super) bytes: usize,
    pub(super) acknowledgement: Acknowledgement,
}

/// Where a transfer's bytes are.
pub(super) enum Source {
    StagingSlot(StagingSlot),
    /// In the memory that kernels write, on this queue. See [`super::in_place`].
    #[cfg(feature = "builtin")]
    InPlace(Buffer<u8>, crate::driver::Queue),
}

/// Tells the channel if it is dropped before it is given.
pub(super) struct Acknowledgement(Option<Arc<AtomicBool>>);

impl Acknowledgement {
    pub fn give(mut self) {
        self.0 = None;
    }
}

impl Drop for Acknowledgement {
    fn drop(&mut self) {
        if let Some(missed) = &self.0 {
            missed.store(true, Relaxed);
        }
    }
}

/// Carries one object's bytes, frame after frame. It belongs to one [`ClSharing::id`].
#[derive(Default)]
pub(crate) struct Channel {
    slots: SlotPool,
    missed: Arc<AtomicBool>,
}

impl Channel {
    /// Whether a transfer has failed to arrive since the last one was sent.
    pub fn has_missed(&self) -> bool {
        self.missed.load(Relaxed)
    }

    /// Sends `bytes`, a whole number of words, which `fill` writes to the start of a buffer.
    pub fn send(
        &mut self,
        sharing: &ClSharing,
        bytes: usize,
        mut fill: impl FnMut(&Buffer<u8>) -> Result<()>,
    ) -> Result<Transfer> {
        let turn = |slot: &StagingSlot, fill: Work| slot.lend(bytes, fill);
        let slot = self.slots.take(sharing, bytes, Direction::ToRenderer, &mut fill, turn)?;
        Ok(self.wrap(Source::StagingSlot(slot), bytes))
    }

    /// As [`Self::send_memory`], to an asset that has had a transfer in an earlier frame and is as it was then. On
    /// the `direct` route that needs no slot.
    pub(super) fn send_memory_again(&mut self, sharing: &ClSharing, memory: &MemoryRef) -> Result<(Transfer, usize)> {
        #[cfg(feature = "builtin")]
        if sharing.route() == super::ClRoute::Direct
            && let Some((source, pitch)) = super::in_place::bytes_of(memory)
        {
            self.slots = SlotPool::default();
            let bytes = source.len();
            return Ok((self.wrap(Source::InPlace(source, sharing.queue.clone()), bytes), pitch));
        }
        self.send_memory(sharing, memory)
    }

    /// Sends all of `memory`. Returns the transfer and the bytes from one row of an image to the next.
    pub(super) fn send_memory(&mut self, sharing: &ClSharing, memory: &MemoryRef) -> Result<(Transfer, usize)> {
        let (queue, bytes) = (&sharing.queue, memory.bytes());
        match memory {
            // Its asset keeps room for one element, which would show what was there before.
            MemoryRef::Buffer(buffer) if bytes == 0 => {
                let room = buffer.element.size().next_multiple_of(WORD);
                Ok((self.send(sharing, room, |slot| queue.fill(&slot.slice(..room)?, &[0]).enqueue())?, 0))
            }
            MemoryRef::Buffer(buffer) => Ok((self.send_buffer(sharing, &buffer.slice()?)?, 0)),
            MemoryRef::Image(image, _) => {
                let row = image.size()[0] * image.format().pixel_bytes();
                let pitch = row.next_multiple_of(ROW_ALIGNMENT);
                let transfer = self.send(sharing, bytes / row * pitch, |slot| {
                    if pitch == row {
                        return queue.copy(&**image, &slot.slice(..bytes)?).enqueue();
                    }
                    // OpenCL copies an image to a buffer only with its rows end to end.
                    let rows = Buffer::uninitialised(queue.context(), bytes)?;
                    queue.copy(&**image, &rows).enqueue()?;
                    queue.copy_rows((&rows, row), (slot, pitch), [row, bytes / row]).enqueue()
                });
                Ok((transfer?, pitch))
            }
        }
    }

    /// Sends `source`, and zeros up to a whole number of words.
    pub fn send_buffer(&mut self, sharing: &ClSharing, source: &Buffer<u8>) -> Result<Transfer> {
        let (queue, bytes) = (&sharing.queue, source.len());
        if bytes.is_multiple_of(WORD) {
            let turn = |slot: &StagingSlot, _: Work| slot.copy_from(source);
            let slot = self.slots.take(sharing, bytes, Direction::ToRenderer, &mut |_| Ok(()), turn)?;
            return Ok(self.wrap(Source::StagingSlot(slot), bytes));
        }
        let padded = bytes.next_multiple_of(WORD);
        self.send(sharing, padded, |slot| {
            queue.fill(&slot.slice(bytes..padded)?, &[0]).enqueue()?;
            queue.copy(source, &slot.slice(..bytes)?).enqueue()
        })
    }

    fn wrap(&mut self, source: Source, bytes: usize) -> Transfer {
        // A flag of its own, so that the loss of an older transfer no longer counts.
        self.missed = Arc::default();
        Transfer { source, bytes, acknowledgement: Acknowledgement(Some(self.missed.clone())) }
    }
}
