//! The shaders that copy and fill where wgpu's own commands cannot, or are slow.

use std::sync::OnceLock;

use super::submit::Queue;
use crate::{
    error::Result,
    gpu::Gpu,
    memory::buffer::{Buffer, Rows},
    program::pipeline::{PARAMETERS, bind_range, create_bind_group, create_pipeline, storage},
};

/// As in both shaders.
const GROUP: u64 = 128;
/// The bytes that an invocation of copy.wgsl moves.
pub(super) const VECTOR: u64 = 16;

/// A box of `[bytes, rows, slices]` to copy between two allocations.
pub(super) struct Blit<'a> {
    pub source: (&'a Buffer, Rows),
    pub destination: (&'a Buffer, Rows),
    pub size: [u64; 3],
    /// A row of the source repeats after this many bytes.
    pub period: u64,
}

pub(super) struct Blitter {
    boxes: Shader,
    runs: Shader,
}

impl Default for Blitter {
    fn default() -> Self {
        let shader = |wgsl| Shader { wgsl, pipeline: OnceLock::new() };
        Self { boxes: shader(include_str!("blit.wgsl")), runs: shader(include_str!("copy.wgsl")) }
    }
}

/// It takes parameters, a source and a destination.
struct Shader {
    wgsl: &'static str,
    pipeline: OnceLock<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>,
}

impl Shader {
    fn pipeline(&self, gpu: &Gpu) -> Result<&(wgpu::ComputePipeline, wgpu::BindGroupLayout)> {
        if let Some(pipeline) = self.pipeline.get() {
            return Ok(pipeline);
        }
        let pipeline = create_pipeline(gpu, "OpenCL copy", self.wgsl, &[PARAMETERS, storage(true), storage(false)])?;
        Ok(self.pipeline.get_or_init(|| pipeline))
    }
}

impl Queue {
    /// Makes the pipelines that fills, copies and transfers of parts of images use. Otherwise the first of those does.
    pub fn prepare_transfers(&self) -> Result<()> {
        self.blitter.boxes.pipeline(&self.gpu)?;
        self.blitter.runs.pipeline(&self.gpu).map(drop)
    }

    pub(super) fn blit(&self, blit: Blit) -> Result<()> {
        let Blit { source, destination, size: [bytes, rows, slices], period } = blit;
        // A row may start at the last byte of a word.
        let words_per_row = (bytes + 3).div_ceil(4);
        let words = words_per_row * rows * slices;
        let place =
            |(buffer, rows): (&Buffer, Rows)| [buffer.raw_offset() + rows.offset, rows.row_pitch, rows.slice_pitch, 0];
        let parameters = [place(source), place(destination), [bytes, rows, period, words_per_row], [words, 0, 0, 0]];
        self.run_shader(&self.blitter.boxes, parameters, [source.0, destination.0], words)
    }

    /// Copies between two allocations. The offsets and `bytes` are multiples of [`VECTOR`].
    pub(super) fn copy_vectors(&self, source: (&Buffer, u64), destination: (&Buffer, u64), bytes: u64) -> Result<()> {
        let start = |(buffer, offset): (&Buffer, u64)| (buffer.raw_offset() + offset) / VECTOR;
        let parameters = [[start(source), start(destination), bytes / VECTOR, 0]];
        self.run_shader(&self.blitter.runs, parameters, [source.0, destination.0], bytes / VECTOR)
    }

    fn run_shader<const N: usize>(
        &self,
        shader: &Shader,
        parameters: [[u64; 4]; N],
        [source, destination]: [&Buffer; 2],
        invocations: u64,
    ) -> Result<()> {
        let (gpu, parameters) = (&self.gpu, parameters.map(|values| values.map(|value| value as u32)));
        let parameters: &[u8] = bytemuck::cast_slice(&parameters);
        let (pipeline, layout) = shader.pipeline(gpu)?;
        let resources = [
            bind_range(&gpu.uploads, 0, parameters.len() as u64),
            source.raw().as_entire_binding(),
            destination.raw().as_entire_binding(),
        ];
        let bind_group = create_bind_group(gpu, layout, resources)?;

        let groups = invocations.div_ceil(GROUP) as u32;
        let height = groups.div_ceil(gpu.info.limits.max_compute_workgroups_per_dimension);
        let groups = [groups.div_ceil(height), height, 1];
        self.record(parameters.len(), |batch| batch.dispatch(pipeline, &bind_group, groups, Some(parameters)))
    }
}
