//! What it costs to hand a buffer or an image to the renderer.

use bevy::{
    prelude::*,
    render::{render_resource::TextureFormat, storage::ShaderBuffer},
};
use bevy_opencl::{driver::DeviceType, prelude::*};

use super::screen::{Engine, SIZE, Screen};
use crate::{Outcome, Stop, Timing};

const SOURCE: &str = "
kernel void touch(global float4 *positions) { positions[0].x += 1; }

kernel void paint(write_only image2d_t canvas, float time) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(canvas, at, (float4)(convert_float2(at) / 2048, 0.5f + 0.5f * native_sin(time), 1));
}";

/// Frames in which 2^24 positions have changed, with no camera.
pub fn share_versus_copy() -> Outcome {
    let scene = |plugin| -> Outcome<Screen> {
        let mut screen = Screen::new(Engine::Lean, plugin);
        if screen.device()?.device_type() != DeviceType::Gpu {
            return Err(Stop::Skipped("it is for GPUs".into()));
        }
        let shared = ClShared::buffer(screen.world().add_asset(ShaderBuffer::default()));
        let positions = screen.world().spawn((ClBuffer::zeroed::<Vec4>(1 << 24), shared)).id();
        let kernel = screen.kernel(SOURCE, "touch").arg("positions", positions);
        screen.world().spawn((kernel, ClDispatch::grid(1)));
        screen.warm_up().map(|()| screen)
    };
    let (mut ours, mut copy) =
        (scene(OpenClPlugin::default())?, scene(OpenClPlugin::default().with_route(ClRoute::Copy))?);
    Ok(vec![Timing::interleaved(&ours.device()?, 5, || ours.frame_ms(15), || copy.frame_ms(3))?])
}

/// A sprite that fills the screen, whose texture a kernel writes in every frame, or in none.
pub fn texture_versus_still() -> Outcome {
    let mut screen = Screen::new(Engine::Lean, OpenClPlugin::default());
    let texture = screen.world().add_asset(Image::default());
    let canvas = (ClImage::new_2d(SIZE, TextureFormat::Rgba8Unorm), ClShared::image(texture.clone()));
    let canvas = screen.world().spawn(canvas).id();
    let kernel = screen.kernel(SOURCE, "paint").arg("canvas", canvas).arg("time", ClArg::elapsed_secs());
    screen.world().spawn(Sprite::from_image(texture));
    let kernel = screen.world().spawn((kernel, ClDispatch::over(canvas))).id();
    screen.add_camera(Camera2d);
    screen.warm_up()?;

    let device = screen.device()?;
    let frames = if device.device_type() == DeviceType::Gpu { 21 } else { 3 };
    let screen = std::cell::RefCell::new(screen);
    let time = |is_still| {
        let mut screen = screen.borrow_mut();
        screen.world().get_mut::<ClDispatch>(kernel).ok_or("the kernel is gone")?.set_paused(is_still);
        screen.frame_ms(frames)
    };
    Ok(vec![Timing::interleaved(&device, 7, || time(false), || time(true))?])
}
