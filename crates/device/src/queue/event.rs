//! Learning that commands have run, and what they read.

use std::{
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use super::staging::Staging;
use crate::{
    error::{Error, Result},
    gpu::Gpu,
};

/// A point in the queue. It completes when the commands before it have run, and the wgpu device has been polled.
#[derive(Clone, Debug)]
pub struct Event(Arc<EventState>);

#[derive(Debug)]
struct EventState {
    gpu: Arc<Gpu>,
    submission: OnceLock<wgpu::SubmissionIndex>,
    /// The buffers that have yet to be mapped.
    unmapped: AtomicUsize,
    has_failed_to_map: AtomicBool,
}

impl Event {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Self {
        let (submission, unmapped, has_failed_to_map) = Default::default();
        Self(Arc::new(EventState { gpu: gpu.clone(), submission, unmapped, has_failed_to_map }))
    }

    /// Whether the commands before it have been flushed.
    pub fn is_submitted(&self) -> bool {
        self.0.submission.get().is_some()
    }

    /// Whether it has completed. Once the device has failed, every event gives that error.
    pub fn is_complete(&self) -> Result<bool> {
        let gpu = &self.0.gpu;
        gpu.check()?;
        if self.submission().is_none() || self.0.unmapped.load(Ordering::Acquire) > 0 {
            return Ok(false);
        }
        if self.0.has_failed_to_map.load(Ordering::Relaxed) {
            return Err(gpu.fail(Error::Lost));
        }
        Ok(true)
    }

    /// Makes it wait for a buffer that the encoder's commands fill.
    pub(super) fn map_on_submit(&self, encoder: &wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        self.0.unmapped.fetch_add(1, Ordering::Relaxed);
        // wgpu keeps the callback, which must not keep the device in turn.
        let state = Arc::downgrade(&self.0);
        encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., move |result| {
            if let Some(state) = state.upgrade() {
                state.has_failed_to_map.fetch_or(result.is_err(), Ordering::Relaxed);
                state.unmapped.fetch_sub(1, Ordering::Release);
            }
        });
    }

    pub(super) fn set_submitted(&self, index: wgpu::SubmissionIndex) {
        self.0.submission.get_or_init(|| index);
    }

    pub(super) fn submission(&self) -> Option<&wgpu::SubmissionIndex> {
        self.0.submission.get()
    }

    pub(super) fn gpu(&self) -> &Arc<Gpu> {
        &self.0.gpu
    }
}

/// Bytes on their way to the host.
#[derive(Debug)]
pub struct Readback {
    pub(super) event: Event,
    pub(super) staging: Arc<Staging>,
    pub(super) bytes: Range<usize>,
}

impl Readback {
    /// Completes when the bytes are here.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Shows the bytes to `read`, with no copy. It fails if they are not here yet.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        if !self.event.is_complete()? {
            return Err(Error::Invalid("the readback has not arrived; wait for its event".into()));
        }
        let view = self.event.gpu().catch_loss(|| self.staging.get_mapped_range(..))?;
        Ok(read(&view[self.bytes.clone()]))
    }

    /// A copy of the bytes. It fails if they are not here yet.
    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        self.with_bytes(bytemuck::pod_collect_to_vec)
    }
}
