//! The commands of one submission.

use std::{ops::Range, sync::Arc};

use wgpu::COPY_BUFFER_ALIGNMENT;

use super::{
    event::{Event, Readback},
    messages::{MOST_REPORTS, Origin},
    staging::Staging,
};
use crate::{
    error::Result,
    gpu::{Gpu, UPLOAD_BYTES},
    program::pipeline::Pipeline,
};

pub(super) struct Batch {
    pub event: Event,
    /// Open since the last command that was not a dispatch.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: wgpu::CommandEncoder,
    /// What [`Gpu::uploads`] holds while this batch runs.
    uploads: Vec<u8>,
    mapped: Vec<Arc<Staging>>,
    /// The launch of each dispatch that may leave a report.
    pub reporting: Vec<Arc<Origin>>,
    /// The pipeline whose printed text has not been read yet.
    pub printing: Option<Arc<Pipeline>>,
}

/// A batch on the GPU.
pub(super) struct Submitted {
    pub event: Event,
    /// Dropping one of these before the event completes would cancel its mapping, which looks like a lost device.
    _mapped: Vec<Arc<Staging>>,
}

impl Batch {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let descriptor = wgpu::CommandEncoderDescriptor { label: Some("OpenCL") };
        let encoder = gpu.catch(|| gpu.device.create_command_encoder(&descriptor))?;
        let (uploads, mapped, reporting) = Default::default();
        Ok(Self { event: Event::new(gpu), pass: None, encoder, uploads, mapped, reporting, printing: None })
    }

    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        &mut self.encoder
    }

    pub fn has_room(&self, upload_bytes: usize) -> bool {
        (self.next_upload() + upload_bytes) as u64 <= UPLOAD_BYTES && self.reporting.len() < MOST_REPORTS
    }

    /// Returns where the bytes will lie in [`Gpu::uploads`].
    pub fn upload(&mut self, bytes: &[u8]) -> u32 {
        let offset = self.next_upload();
        self.uploads.resize(offset, 0);
        self.uploads.extend_from_slice(bytes);
        offset as u32
    }

    fn next_upload(&self) -> usize {
        let alignment = self.event.gpu().info.limits.min_uniform_buffer_offset_alignment;
        self.uploads.len().next_multiple_of(alignment as usize)
    }

    pub fn dispatch(
        &mut self,
        pipeline: &wgpu::ComputePipeline,
        bind_group: &wgpu::BindGroup,
        [x, y, z]: [u32; 3],
        parameters: Option<&[u8]>,
    ) {
        let offset = parameters.map(|bytes| self.upload(bytes));
        let pass =
            self.pass.get_or_insert_with(|| self.encoder.begin_compute_pass(&Default::default()).forget_lifetime());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bind_group, offset.as_slice());
        pass.dispatch_workgroups(x, y, z);
    }

    /// wgpu copies whole words, so the bytes next to the range come along.
    pub fn read(&mut self, source: &wgpu::Buffer, bytes: Range<u64>) -> Result<Readback> {
        let start = bytes.start - bytes.start % COPY_BUFFER_ALIGNMENT;
        let size = bytes.end.next_multiple_of(COPY_BUFFER_ALIGNMENT) - start;
        let staging = self.mapped_buffer(size.max(COPY_BUFFER_ALIGNMENT))?;
        self.encoder().copy_buffer_to_buffer(source, start, &staging, 0, size);
        let bytes = (bytes.start - start) as usize..(bytes.end - start) as usize;
        Ok(Readback { event: self.event.clone(), staging, bytes })
    }

    /// A buffer that is mapped once this batch has run.
    fn mapped_buffer(&mut self, size: u64) -> Result<Arc<Staging>> {
        let buffer = Staging::new(self.event.gpu(), size)?;
        self.event.map_on_submit(&self.encoder, &buffer);
        self.mapped.push(buffer.clone());
        Ok(buffer)
    }

    pub fn submit(mut self) -> Result<Submitted> {
        // A lost device drops commands with no error, and still says that they are done. It does refuse to map.
        let messages = self.event.gpu().messages.clone();
        self.read(&messages, 0..COPY_BUFFER_ALIGNMENT)?;
        let gpu = self.event.gpu();
        let commands = gpu.catch(|| self.encoder.finish())?;
        let submission = gpu.catch(|| {
            // This write runs after every earlier submission, and before this one.
            gpu.queue.write_buffer(&gpu.uploads, 0, &self.uploads);
            gpu.queue.submit([commands])
        });
        self.event.set_submitted(submission?);
        Ok(Submitted { event: self.event, _mapped: self.mapped })
    }
}
