//! The renderer's device and queue, with errors in place of wgpu's panics.

use std::{
    ops::Deref,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use bevy::{
    prelude::*,
    render::renderer::{RenderDevice, RenderQueue},
};

use crate::driver::{Device, IS_BROWSER, Result, cannot_wait, fail};

/// It dereferences to the device.
#[derive(Clone)]
pub(crate) struct Renderer {
    pub device: wgpu::Device,
    pub queue: RenderQueue,
}

impl Deref for Renderer {
    type Target = wgpu::Device;

    fn deref(&self) -> &wgpu::Device {
        &self.device
    }
}

impl PartialEq for Renderer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.queue.0, &other.queue.0)
    }
}

impl Renderer {
    pub fn new(device: &RenderDevice, queue: &RenderQueue) -> Self {
        Self { device: device.wgpu_device().clone(), queue: queue.clone() }
    }

    pub fn of(world: &World) -> Option<Self> {
        Some(Self::new(world.get_resource()?, world.get_resource()?))
    }

    /// Whether `device` is the built-in one, on this renderer's own wgpu device.
    pub fn hosts(&self, device: &Device) -> bool {
        device.renderer().is_some_and(|id| std::ptr::addr_eq(Arc::as_ptr(id), Arc::as_ptr(&self.queue.0)))
    }

    pub fn backend(&self) -> wgpu::Backend {
        self.adapter_info().backend
    }

    /// Makes something of the renderer's. Bevy would end the game if that failed uncaught.
    pub fn create<T>(&self, create: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        if IS_BROWSER {
            // Its answer would come too late, so the error is left to Bevy.
            return Ok(create(&self.device));
        }
        let filters = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::OutOfMemory];
        let [outer, inner] = filters.map(|filter| self.push_error_scope(filter));
        let created = create(&self.device);
        match [inner, outer].map(|scope| bevy::tasks::block_on(scope.pop())) {
            [None, None] => Ok(created),
            [Some(_), _] => Err(fail!(OutOfMemory, "the renderer is out of memory")),
            [_, Some(error)] => Err(fail!(Driver, "the renderer refused: {error}")),
        }
    }

    pub fn wait_for(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        self.try_poll(wgpu::PollType::Wait { submission_index: Some(submission), timeout: None })
    }

    /// Runs `work` while `buffer` is mapped. The submissions that use the buffer have to be over.
    pub fn with_mapped<T>(&self, buffer: &wgpu::Buffer, mode: wgpu::MapMode, work: impl FnOnce() -> T) -> Result<T> {
        const PATIENCE: Duration = Duration::from_secs(5);
        if IS_BROWSER {
            return Err(cannot_wait());
        }
        let (sender, mapped) = crossbeam_channel::bounded(1);
        buffer.map_async(mode, .., move |result| _ = sender.send(result));
        self.try_poll(wgpu::PollType::Poll)?;
        // Another thread may be the one that runs the callback.
        if mapped.recv_timeout(PATIENCE) != Ok(Ok(())) {
            return Err(fail!(Driver, "the renderer could not map a buffer"));
        }
        let result = work();
        buffer.unmap();
        Ok(result)
    }

    fn try_poll(&self, how: wgpu::PollType) -> Result<()> {
        // wgpu reports a lost device here by a panic, where Bevy can recover from the loss.
        match catch_unwind(AssertUnwindSafe(|| self.poll(how))) {
            Ok(Ok(_)) => Ok(()),
            _ => Err(fail!(Driver, "the renderer's device has failed")),
        }
    }
}
