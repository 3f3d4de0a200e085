//! What is particular to the `direct` route.

use bevy::{
    prelude::*,
    render::{
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        renderer::RenderDevice,
        storage::ShaderBuffer,
    },
};
use bevy_opencl::{driver::Device, prelude::*};

use super::{
    renderer::Backend,
    shares::{painted, painter, quad},
    stage::{SIZE, Stage, Way, run},
};
use crate::app::TestApp;

/// Rows of a whole number of 256 bytes, which the renderer copies from where they lie.
const ALIGNED: UVec2 = UVec2::new(128, 60);

fn device_bytes(stage: &mut Stage) -> u64 {
    let stats = stage.world().resource::<ClContext>().stats();
    stats.device_bytes + stats.pooled_bytes
}

#[test]
fn a_shared_buffer_takes_no_memory_but_its_own_and_the_asset_s() {
    const BYTES: u64 = 4 << 20;
    run(module_path!(), "a_shared_buffer_takes_no_memory_but_its_own_and_the_asset_s", Way::Direct, |stage| {
        let asset = stage.world().add_asset(ShaderBuffer::default());
        let data = stage.spawn((ClBuffer::zeroed::<u32>(BYTES as usize / 4), ClShared::buffer(asset)));
        let program = stage.program("kernel void count(global uint *data) { data[0]++; }");
        stage.spawn((ClKernel::new(program, "count").arg("data", data), ClDispatch::default()));
        stage.warm_up();
        // The slots of the first frames are released when the queue is idle.
        stage.until(|world| {
            let context = world.resource::<ClContext>();
            context.queue().finish().unwrap();
            context.stats().pooled_bytes == 0
        });
        stage.frames(5);
        assert_eq!(device_bytes(stage), BYTES + crate::app::IDLE_BYTES);
    });
}

/// A frame that waits for the device submits its work while the renderer is still on the frame before.
#[test]
fn each_frame_draws_its_own_state_although_the_next_one_waits_for_the_device() {
    run(
        module_path!(),
        "each_frame_draws_its_own_state_although_the_next_one_waits_for_the_device",
        Way::Direct,
        |stage| {
            stage.camera(Camera2d);
            let (canvas, texture) = painter(stage, ALIGNED);
            quad(stage, texture);
            stage.spawn(ClReadback::of(canvas).blocking());
            stage.warm_up();
            stage.app().add_systems(Last, |mut kernels: Query<&mut ClKernel>| {
                for mut kernel in &mut kernels {
                    kernel.set_arg("blue", 0f32);
                }
            });
            for round in 1..=8 {
                let blue = round as f32 / 8.0;
                stage.get::<ClKernel>(canvas).set_arg("blue", blue);
                let seen = stage.shoot().at(50, 30).z;
                assert!((seen - blue).abs() < 0.01, "{seen} for {blue}");
            }
        },
    );
}

fn lose_device(stage: &mut Stage) {
    let device = stage.world().resource::<RenderDevice>().wgpu_device();
    device.destroy();
    // wgpu tells of a device that was destroyed only when it is polled and idle.
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
}

#[test]
fn the_game_comes_back_with_a_renderer_whose_device_was_lost() {
    run(module_path!(), "the_game_comes_back_with_a_renderer_whose_device_was_lost", Way::Direct, |stage| {
        stage.camera(Camera2d);
        let (_, texture) = painter(stage, SIZE);
        quad(stage, texture);
        stage.warm_up();
        let recover = RenderErrorHandler(|_, _, _| RenderErrorPolicy::Recover(Backend::from_env().open(None)));
        stage.world().insert_resource(recover);
        lose_device(stage);
        // Its memory is gone, and the game has to be able to see that.
        stage.until(|world| matches!(world.resource::<ClStatus>(), ClStatus::Lost(_)));
        stage.until(|world| *world.resource::<ClStatus>() == ClStatus::Ready);
        stage.warm_up();
        stage.failures();
        stage.shoot().check(0, painted(SIZE, 0.0));
    });
}

#[test]
fn a_picture_goes_on_across_the_back_ends() {
    run(module_path!(), "a_picture_goes_on_across_the_back_ends", Way::Direct, |stage| {
        stage.camera(Camera2d);
        let (canvas, texture) = painter(stage, SIZE);
        quad(stage, texture);
        stage.get::<ClKernel>(canvas).set_arg("blue", 0.5f32);
        stage.warm_up();
        stage.get::<ClDispatch>(canvas).set_paused(true);
        for device in [Device::all().unwrap().remove(0), Device::builtin().unwrap()] {
            ClRestart::on([device.clone()]).apply(stage.world());
            assert_eq!(stage.world().resource::<ClSharing>().route() == ClRoute::Direct, device.is_builtin());
            stage.warm_up();
            stage.shoot().check(0, painted(SIZE, 0.5));
        }
    });
}

#[test]
fn dropped_memory_is_released_while_a_shared_buffer_changes_in_every_frame() {
    let name = "dropped_memory_is_released_while_a_shared_buffer_changes_in_every_frame";
    run(module_path!(), name, Way::Direct, |stage| {
        let asset = stage.world().add_asset(ShaderBuffer::default());
        let data = stage.spawn((ClBuffer::zeroed::<u32>(64), ClShared::buffer(asset)));
        let program = stage.program("kernel void count(global uint *data) { data[0]++; }");
        stage.spawn((ClKernel::new(program, "count").arg("data", data), ClDispatch::default()));
        let level = stage.spawn(ClBuffer::zeroed::<u32>(1 << 20));
        stage.warm_up();
        stage.despawn([level]);
        stage.frames(30);
        assert_eq!(stage.world().resource::<ClContext>().stats().pooled_bytes, 0);
    });
}

#[test]
fn a_restart_before_the_renderer_is_back_does_not_end_computing() {
    run(module_path!(), "a_restart_before_the_renderer_is_back_does_not_end_computing", Way::Direct, |stage| {
        stage.camera(Camera2d);
        let (_, texture) = painter(stage, SIZE);
        quad(stage, texture);
        stage.warm_up();
        stage.world().insert_resource(RenderErrorHandler(|_, _, _| RenderErrorPolicy::StopRendering));
        lose_device(stage);
        stage.until(|world| matches!(world.resource::<ClStatus>(), ClStatus::Lost(_)));
        ClRestart::default().apply(stage.world());
        let recover = RenderErrorHandler(|_, _, _| RenderErrorPolicy::Recover(Backend::from_env().open(None)));
        stage.world().insert_resource(recover);
        stage.until(|world| *world.resource::<ClStatus>() == ClStatus::Ready);
        stage.warm_up();
        stage.failures();
        stage.shoot().check(0, painted(SIZE, 0.0));
    });
}
