//! Finds out what wgpu does not tell: how the adapter rounds, and whether it ends long loops.

use std::sync::Arc;

use bevy_opencl_compiler::Features;

use super::submit::Queue;
use crate::{
    error::Result,
    gpu::Gpu,
    program::pipeline::{create_bind_group, create_pipeline, storage},
};

/// More rounds than lavapipe 22 allows a work-item, which is 65,535.
const MANY_ROUNDS: f32 = 100_000.0;

pub fn features(gpu: Gpu) -> Result<Features> {
    let declared = gpu.info.features;
    let queue = Queue::new(Arc::new(gpu));

    // (1 + e)(1 - e) - 1 is -e², unless the product is first rounded to 1.
    let fma = "numbers[3] = fma(numbers[0], numbers[1], numbers[2]);";
    let floats = [1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0, 0.0];
    let doubles = [1.0 + f64::EPSILON, 1.0 - f64::EPSILON, -1.0, 0.0];
    let fused_fma = run(&queue, fma, floats)? != 0.0 && (!declared.doubles || run(&queue, fma, doubles)? != 0.0);

    let denormals = run(&queue, "numbers[3] = numbers[0] * numbers[1];", [f32::MIN_POSITIVE, 0.5, 0.0, 0.0])? != 0.0;

    let count = "var rounds = 0.0; while rounds < numbers[0] { rounds += 1.0; } numbers[3] = rounds;";
    let limited_loops = run(&queue, count, [MANY_ROUNDS; 4])? != MANY_ROUNDS;
    Ok(Features { fused_fma, denormals, limited_loops, ..declared })
}

/// Runs some statements on the array `numbers`, and returns its last element.
fn run<Float: bytemuck::Pod>(queue: &Queue, statements: &str, numbers: [Float; 4]) -> Result<Float> {
    let wgsl = format!(
        "@group(0) @binding(0) var<storage, read_write> numbers: array<f{}, 4>;
        @compute @workgroup_size(1) fn main() {{ {statements} }}",
        8 * size_of::<Float>()
    );
    let (pipeline, layout) = create_pipeline(&queue.gpu, "OpenCL probe", &wgsl, &[storage(false)])?;
    let numbers = queue.stage(bytemuck::bytes_of(&numbers))?;
    let bind_group = create_bind_group(&queue.gpu, &layout, [numbers.raw().as_entire_binding()])?;
    queue.record(0, |batch| batch.dispatch(&pipeline, &bind_group, [1; 3], None))?;
    let result = queue.read(&numbers, 0, numbers.size())?;
    queue.wait(result.event())?;
    Ok(result.to_vec()?[3])
}
