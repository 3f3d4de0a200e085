//! The shader that copies and fills bytes which are not whole words in one run.

use std::sync::OnceLock;

use super::batch::Batch;
use crate::{
    error::Result,
    gpu::Gpu,
    memory::buffer::{Buffer, Rows},
    program::pipeline::{PARAMETERS, bind_range, create_bind_group, create_pipeline, storage},
};

/// As in blit.wgsl.
const GROUP: u64 = 128;
pub(super) const PARAMETER_BYTES: usize = size_of::<[[u32; 4]; 4]>();

/// A box of `[bytes, rows, slices]` to copy between two allocations.
pub(super) struct Blit<'a> {
    pub source: (&'a Buffer, Rows),
    pub destination: (&'a Buffer, Rows),
    pub size: [u64; 3],
    /// A row of the source repeats after this many bytes.
    pub period: u64,
}

#[derive(Default)]
pub(super) struct Blitter(OnceLock<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>);

impl Blitter {
    pub fn pipeline(&self, gpu: &Gpu) -> Result<&(wgpu::ComputePipeline, wgpu::BindGroupLayout)> {
        if let Some(pipeline) = self.0.get() {
            return Ok(pipeline);
        }
        let types = [PARAMETERS, storage(true), storage(false)];
        let pipeline = create_pipeline(gpu, "OpenCL copy", include_str!("blit.wgsl"), &types)?;
        Ok(self.0.get_or_init(|| pipeline))
    }

    /// Does the work that needs no batch, and returns the rest.
    pub fn prepare(&self, gpu: &Gpu, blit: Blit) -> Result<impl FnOnce(&mut Batch)> {
        let Blit { source, destination, size: [bytes, rows, slices], period } = blit;
        let (pipeline, layout) = self.pipeline(gpu)?;
        let resources = [
            bind_range(&gpu.uploads, 0, PARAMETER_BYTES as u64),
            source.0.raw().as_entire_binding(),
            destination.0.raw().as_entire_binding(),
        ];
        let bind_group = create_bind_group(gpu, layout, resources)?;

        // A row may start at the last byte of a word.
        let words_per_row = (bytes + 3).div_ceil(4);
        let words = words_per_row * rows * slices;
        let place =
            |(buffer, rows): (&Buffer, Rows)| [buffer.raw_offset() + rows.offset, rows.row_pitch, rows.slice_pitch, 0];
        let parameters = [place(source), place(destination), [bytes, rows, period, words_per_row], [words, 0, 0, 0]];
        let parameters = parameters.map(|values| values.map(|value| value as u32));

        let groups = words.div_ceil(GROUP) as u32;
        let height = groups.div_ceil(gpu.info.limits.max_compute_workgroups_per_dimension);
        let groups = [groups.div_ceil(height), height, 1];
        Ok(move |batch: &mut Batch| {
            batch.dispatch(pipeline, &bind_group, groups, Some(bytemuck::bytes_of(&parameters)))
        })
    }
}
