//! Finds out whether the adapter's `fma` rounds once, which WGSL leaves open.

use std::sync::Arc;

use super::submit::Queue;
use crate::{
    error::Result,
    gpu::Gpu,
    program::pipeline::{create_bind_group, create_pipeline, storage},
};

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> numbers: array<Float, 4>;
@compute @workgroup_size(1) fn main() { numbers[3] = fma(numbers[0], numbers[1], numbers[2]); }";

pub fn has_fused_fma(gpu: Gpu) -> Result<bool> {
    let has_doubles = gpu.info.features.doubles;
    let queue = Queue::new(Arc::new(gpu));
    // (1 + e)(1 - e) - 1 is -e², unless the product is first rounded to 1.
    let floats = [1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0, 0.0];
    let doubles = [1.0 + f64::EPSILON, 1.0 - f64::EPSILON, -1.0, 0.0];
    Ok(fma(&queue, floats)? != 0.0 && (!has_doubles || fma(&queue, doubles)? != 0.0))
}

fn fma<Float: bytemuck::Pod>(queue: &Queue, numbers: [Float; 4]) -> Result<Float> {
    let wgsl = format!("alias Float = f{};{SHADER}", 8 * size_of::<Float>());
    let (pipeline, layout) = create_pipeline(&queue.gpu, "OpenCL probe", &wgsl, &[storage(false)])?;
    let numbers = queue.stage(bytemuck::bytes_of(&numbers))?;
    let bind_group = create_bind_group(&queue.gpu, &layout, [numbers.raw().as_entire_binding()])?;
    queue.record(0, |batch| batch.dispatch(&pipeline, &bind_group, [1; 3], None))?;
    let result = queue.read(&numbers, 0, numbers.size())?;
    queue.wait(result.event())?;
    Ok(result.to_vec()?[3])
}
