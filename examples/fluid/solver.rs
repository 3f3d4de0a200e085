//! The fluid's buffers and passes. The kernels are in assets/fluid.cl.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_opencl::prelude::*;

/// More of them leave the fluid less springy.
pub const PRESSURE_ITERATIONS: u32 = 30;

pub struct Solver {
    /// The kernel whose `from`, `to` and `hue` make a stroke through the fluid.
    pub stir: Entity,
    /// The `ClImage` that shows the dye.
    pub canvas: Entity,
}

/// Spawns a fluid of `size` cells, which takes one step each fixed tick.
pub fn spawn(commands: &mut Commands, program: Handle<ClProgram>, size: UVec2) -> Solver {
    let cells = size.element_product() as usize;
    let [velocity, next_velocity] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<Vec2>(cells)).id());
    let [dye, next_dye] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<Vec4>(cells)).id());
    let [pressure, next_pressure] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<f32>(cells)).id());
    let [curl, divergence] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<f32>(cells)).id());
    let canvas = commands.spawn(ClImage::new_2d(size, TextureFormat::Rgba8UnormSrgb)).id();

    let kernel = |name| ClKernel::new(program.clone(), name);
    let on_velocity = |name| kernel(name).arg("velocity", velocity);
    let each_cell = || ClDispatch::grid(size);

    // Passes run in the order in which they join their pipeline.
    let pipeline = commands.spawn(ClPipeline::fixed()).id();
    let mut pass = |kernel: ClKernel, dispatch: ClDispatch| commands.spawn((kernel, dispatch, ClPassOf(pipeline))).id();
    let stir = pass(
        on_velocity("stir").arg("dye", dye).arg("from", Vec2::ZERO).arg("to", Vec2::ZERO).arg("hue", 0f32),
        each_cell(),
    );
    pass(on_velocity("find_curl").arg("curl", curl), each_cell());
    pass(on_velocity("swirl").arg("curl", curl), each_cell());
    pass(on_velocity("find_divergence").arg("divergence", divergence), each_cell());
    pass(
        kernel("relax").arg("divergence", divergence).arg("pressure", pressure).arg("next", next_pressure),
        // The two trade contents after each launch, so `pressure` is always the newer.
        each_cell().repeat(PRESSURE_ITERATIONS).swap_each(pressure, next_pressure),
    );
    pass(on_velocity("project").arg("pressure", pressure), each_cell());
    pass(
        on_velocity("advect").arg("dye", dye).arg("next_velocity", next_velocity).arg("next_dye", next_dye),
        each_cell().swap_each(velocity, next_velocity).swap_each(dye, next_dye),
    );
    pass(kernel("paint").arg("dye", dye).arg("canvas", canvas), each_cell());
    Solver { stir, canvas }
}
