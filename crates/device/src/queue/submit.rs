//! The queue itself: recording, submitting and waiting.

use std::{mem, sync::Arc};

use parking_lot::Mutex;

use super::{
    batch::{Batch, Submitted},
    blit::Blitter,
    event::Event,
    messages::Messages,
    timestamp::Clock,
};
use crate::{
    error::{Error, Result},
    gpu::Gpu,
};

/// Runs commands in the order of the calls.
///
/// A command is checked and recorded at once, and reaches the GPU with the next [`flush`](Self::flush). Any thread may
/// record while another flushes. A command that is refused leaves the others as they are.
pub struct Queue {
    pub(super) gpu: Arc<Gpu>,
    pub(super) blitter: Blitter,
    pub(super) messages: Mutex<Messages>,
    pub(super) clock: Mutex<Option<Clock>>,
    /// What has not been submitted. Commands go into the last.
    batches: Mutex<Vec<Batch>>,
    /// Held while submitting, so that two threads' flushes stay in order.
    submitting: Mutex<()>,
    submitted: Mutex<Vec<Submitted>>,
}

impl Queue {
    pub(crate) fn new(gpu: Arc<Gpu>) -> Self {
        let (blitter, messages, clock, batches, submitting, submitted) = Default::default();
        Self { gpu, blitter, messages, clock, batches, submitting, submitted }
    }

    /// Gives `record` a batch with room for this many bytes of uploads.
    pub(super) fn record<T>(&self, upload_bytes: usize, record: impl FnOnce(&mut Batch) -> T) -> Result<T> {
        self.gpu.check()?;
        let mut batches = self.batches.lock();
        if !batches.last().is_some_and(|batch| batch.has_room(upload_bytes)) {
            batches.push(Batch::new(&self.gpu)?);
        }
        let last = batches.len() - 1;
        Ok(record(&mut batches[last]))
    }

    /// Lets `encode` record wgpu's own commands, such as a copy to a texture, in order with all others. If wgpu refuses
    /// one, the device fails.
    pub fn encode(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        self.record(0, |batch| encode(batch.encoder()))
    }

    /// An event for the commands so far. Later commands up to the next flush may complete with it.
    pub fn event(&self) -> Result<Event> {
        self.record(0, |batch| batch.event.clone())
    }

    /// Submits the commands so far. If wgpu refuses them they are lost, so this and every later call fails.
    pub fn flush(&self) -> Result<()> {
        let _order = self.submitting.lock();
        let batches = mem::take(&mut *self.batches.lock());
        for mut batch in batches {
            self.messages.lock().end_batch(&mut batch).map_err(|error| self.gpu.fail(error))?;
            let submitted = batch.submit().map_err(|error| self.gpu.fail(error))?;
            self.submitted.lock().push(submitted);
        }
        self.notice_results()
    }

    /// Completes the events whose commands have run. A renderer's own submissions do that too.
    pub fn poll(&self) -> Result<()> {
        if self.submitted.lock().is_empty() {
            return self.gpu.check();
        }
        self.poll_device(wgpu::PollType::Poll)
    }

    /// Blocks until an event completes, and flushes first if that needs it.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.gpu.check_owns(event.gpu())?;
        if event.submission().is_none() {
            self.flush()?;
        }
        // It takes more than one round when another thread's poll has taken the callbacks, and is yet to call them.
        while !event.is_complete()? {
            self.poll_device(wgpu::PollType::Wait { submission_index: event.submission().cloned(), timeout: None })?;
        }
        Ok(())
    }

    /// Flushes, and blocks until the commands so far have run.
    #[cfg(not(target_family = "wasm"))]
    pub fn finish(&self) -> Result<()> {
        self.wait(&self.event()?)
    }

    fn poll_device(&self, how: wgpu::PollType) -> Result<()> {
        let status = self.gpu.catch_loss(|| self.gpu.device.poll(how))?;
        status.map_err(|error| Error::Wgpu(error.to_string()))?;
        self.notice_results()
    }

    fn notice_results(&self) -> Result<()> {
        self.gpu.collect_late_errors();
        self.submitted.lock().retain(|batch| matches!(batch.event.is_complete(), Ok(false)));
        self.messages.lock().collect()?;
        self.gpu.check()
    }
}

impl std::fmt::Debug for Queue {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Queue").field(&self.gpu).finish()
    }
}
