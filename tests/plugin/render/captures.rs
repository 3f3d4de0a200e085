//! `ClCapture`: depth, images and buffers as kernel input.

use bevy::{
    asset::RenderAssetUsages,
    camera::{Hdr, MainPassResolutionOverride, RenderTarget, Viewport},
    ecs::entity_disabling::Disabled,
    prelude::*,
    render::{
        Extract, RenderApp,
        render_resource::{Extent3d, TextureFormat},
        storage::ShaderBuffer,
        sync_world::RenderEntity,
    },
};
use bevy_opencl::prelude::*;

use super::{
    shares::{painted, painter, quad},
    stage::{SIZE, Stage, Way, run, run_with},
};
use crate::app::TestApp;

on_every_route!(no_captured_frame_is_torn_or_lost, depth_gives_positions, an_image_follows_its_target);

/// Each frame's stamp goes to the renderer and comes back, and a kernel counts what is wrong with it.
fn no_captured_frame_is_torn_or_lost(stage: &mut Stage) {
    const FRAMES: u32 = 1000;
    const LEN: usize = 1 << 18;
    let program = stage.program(
        "kernel void stamp(global uint *data, uint frame) { data[get_global_id(0)] = frame; }
        kernel void check(global const uint *back, global uint *tally, uint frame) {
            // The renderer is pipelined, so a capture is two frames old.
            if (back[get_global_id(0)] != frame - 2) atomic_inc(&tally[1]);
            if (get_global_id(0) == 0) tally[0]++;
        }",
    );
    let asset = stage.world().add_asset(ShaderBuffer::default());
    let data = stage.spawn((ClBuffer::zeroed::<u32>(LEN), ClShared::buffer(asset.clone())));
    let (back, tally) = (stage.spawn(ClCapture::buffer(asset)), stage.spawn(ClBuffer::zeroed::<u32>(2)));
    let kernel = |name| ClKernel::new(program.clone(), name).arg("frame", ClArg::frame());
    stage.spawn((kernel("stamp").arg("data", data), ClDispatch::over(data)));
    stage.spawn((kernel("check").arg("back", back).arg("tally", tally), ClDispatch::over(back)));
    stage.warm_up();
    stage.frames(5);

    assert_eq!(stage.get::<ClBuffer>(back).len(), LEN);
    stage.get::<ClBuffer>(tally).write(0, &[0u32; 2]).unwrap();
    stage.frames(FRAMES as usize - 1);
    assert_eq!(stage.read::<u32>(tally), [FRAMES, 0], "frames, and wrong words");
}

const UNPROJECT: &str = "#include <bevy_opencl/camera.h>
// The position under each pixel, and in `w` how far projecting it again misses the pixel.
kernel void unproject(read_only image2d_t depth, bcl_camera camera, global float4 *positions) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 pixel = convert_float2(at) + 0.5f;
    float3 position = bcl_camera_unproject(camera, pixel, read_imagef(depth, at).x);
    float3 back = bcl_camera_project(camera, position);
    float miss = bcl_camera_sees(camera, back) ? distance(back.xy, pixel) : 1.0f;
    positions[at.y * get_image_width(depth) + at.x] = (float4)(position, miss);
}";

fn depth_gives_positions(stage: &mut Stage) {
    let eye = |x| Transform::from_xyz(x, 6.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y);
    let camera = stage.camera((Camera3d::default(), eye(0.0)));
    let floor = stage.world().add_asset(Mesh::from(Plane3d::new(Vec3::Y, Vec2::splat(100.0))));
    let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
    stage.spawn((Mesh3d(floor), MeshMaterial3d(material), Transform::from_xyz(0.0, -1.0, 0.0)));
    let depth = stage.spawn(ClCapture::depth(camera));
    let positions = stage.spawn(ClBuffer::zeroed::<Vec4>(2 * SIZE.element_product() as usize));
    let kernel = ClKernel::new(stage.program(UNPROJECT), "unproject").arg("positions", positions);
    stage.spawn((kernel.arg("depth", depth).arg("camera", ClArg::camera(depth)), ClDispatch::over(depth)));

    let on_the_floor = |stage: &mut Stage, size: UVec2, error: f32| {
        let all = stage.read::<Vec4>(positions);
        assert_eq!(stage.get::<ClImage>(depth).size(), size.extend(1));
        let mut all = all[..size.element_product() as usize].iter();
        assert_eq!(all.find(|at| !((at.y + 1.0).abs() < error && at.w < 0.01)), None);
    };
    stage.warm_up();
    on_the_floor(stage, SIZE, 0.01);
    // The matrices are those of the capture, not of the camera as it is now.
    for step in 1..5 {
        *stage.get(camera) = eye(step as f32);
        on_the_floor(stage, SIZE, 0.01);
    }

    // A later camera on the same target clears the depth that both have.
    let part = UVec2::new(37, 41);
    stage.get::<Camera>(camera).viewport =
        Some(Viewport { physical_position: UVec2::new(20, 9), physical_size: part, ..default() });
    let sky = Transform::from_xyz(0.0, 5.0, 0.0).looking_to(Vec3::Y, Vec3::X);
    let later = stage.camera((Camera3d::default(), Camera { order: 1, ..default() }, sky));
    stage.warm_up();
    on_the_floor(stage, part, 0.01);
    stage.despawn([later]);

    stage.get::<Camera>(camera).viewport = None;
    stage.world().entity_mut(camera).remove::<Hdr>();
    let (canvas, larger) = (stage.canvas.clone(), UVec2::new(131, 67));
    let size = Extent3d { width: larger.x, height: larger.y, ..default() };
    stage.world().resource_mut::<Assets<Image>>().get_mut(&canvas).unwrap().resize(size);
    ClRestart::default().apply(stage.world());
    stage.warm_up();
    stage.frames(3);
    on_the_floor(stage, larger, 0.01);

    stage.world().entity_mut(camera).insert(Msaa::Sample4);
    if matches!(stage.way, Way::Gl | Way::GlCopy) {
        stage.frames(4);
        let failures = stage.failures();
        assert!(matches!(&failures[..], [(_, error)] if error.to_string().contains("`Msaa::Off`")), "{failures:?}");
        return;
    }
    *stage.get(camera) = eye(-2.0);
    stage.warm_up();
    // A sample is not at its pixel's centre.
    on_the_floor(stage, larger, 0.1);
    stage.despawn([camera]);
    stage.frames(4);
    let failures = stage.failures();
    assert!(matches!(&failures[..], [(_, error)] if error.to_string().contains("`Camera3d`")), "{failures:?}");
}

fn an_image_follows_its_target(stage: &mut Stage) {
    // It lacks the usage that a copy needs.
    let target = stage.world().add_asset(Image::new_target_texture(SIZE.x, SIZE.y, TextureFormat::Rgba8Unorm, None));
    let camera = stage.camera(Camera2d);
    stage.world().entity_mut(camera).insert(RenderTarget::from(target.clone()));
    let (paint, texture) = painter(stage, SIZE);
    quad(stage, texture);
    let capture = stage.spawn(ClCapture::image(target));
    let check = |stage: &mut Stage, blue: f32| {
        stage.warm_up();
        let pixel = |[red, green, blue, _]: [u8; 4]| Vec3::new(red.into(), green.into(), blue.into()) / 255.0;
        let pixels = stage.read(capture).into_iter().map(pixel).collect();
        super::stage::Picture { size: SIZE, pixels }.check(0, painted(SIZE, blue));
    };
    check(stage, 0.0);
    stage.get::<ClKernel>(paint).set_arg("blue", 1f32);
    check(stage, 1.0);

    stage.world().entity_mut(capture).insert(Disabled);
    stage.get::<ClKernel>(paint).set_arg("blue", 0.5f32);
    check(stage, 1.0);
    stage.world().entity_mut(capture).remove::<Disabled>();
    check(stage, 0.5);
    // Despawned with captures on their way.
    stage.despawn([capture]);

    let depth = stage.world().add_asset(Image::new_target_texture(4, 4, TextureFormat::Rgb10a2Unorm, None));
    let odd = stage.spawn(ClCapture::image(depth));
    stage.refused(odd, &["Rgb10a2Unorm cannot be captured", "Rgba8Unorm"]);
    let flat = stage.spawn(ClCapture::depth(camera));
    stage.refused(flat, &["`Camera3d`"]);
}

#[test]
fn a_target_that_was_drawn_earlier_keeps_its_picture() {
    run(module_path!(), "a_target_that_was_drawn_earlier_keeps_its_picture", Way::Vulkan, |stage| {
        for asset_usage in [RenderAssetUsages::all(), RenderAssetUsages::RENDER_WORLD] {
            let target = Image { asset_usage, ..Image::new_target_texture(4, 4, TextureFormat::Rgba8Unorm, None) };
            let target = stage.world().add_asset::<Image>(target);
            let red = Camera { clear_color: Color::from(LinearRgba::RED).into(), ..default() };
            let camera = stage.spawn((Camera2d, red, RenderTarget::from(target.clone()), Msaa::Off));
            stage.frames(6);
            stage.despawn([camera]);
            stage.frames(2);
            let capture = stage.spawn(ClCapture::image(target));
            stage.frames(4);
            assert_eq!(stage.read::<[u8; 4]>(capture), [[255, 0, 0, 255]; 16]);
        }
    });
}

#[test]
fn depth_fills_its_capture_under_an_upscaler() {
    fn upscale(cameras: Extract<Query<RenderEntity, With<Camera3d>>>, mut commands: Commands) {
        for camera in &cameras {
            commands.entity(camera).insert(MainPassResolutionOverride(UVec2::new(30, 20)));
        }
    }
    let plugin = |app: &mut App| _ = app.sub_app_mut(RenderApp).add_systems(ExtractSchedule, upscale);
    run_with(module_path!(), "depth_fills_its_capture_under_an_upscaler", Way::Vulkan, plugin, |stage| {
        let size = UVec2::new(60, 40);
        let viewport = Some(Viewport { physical_position: UVec2::new(20, 9), physical_size: size, ..default() });
        let lens = Projection::from(OrthographicProjection::default_3d());
        let camera = stage.camera((Camera3d::default(), Camera { viewport, ..default() }, lens));
        // One unit is a pixel. The wall fills the right half of the view.
        let wall = Mesh3d(stage.world().add_asset(Mesh::from(Rectangle::from_length(100.0))));
        let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
        stage.spawn((wall, MeshMaterial3d(material), Transform::from_xyz(50.0, 0.0, -10.0)));
        let depth = stage.spawn(ClCapture::depth(camera));
        let positions = stage.spawn(ClBuffer::zeroed::<Vec4>(size.element_product() as usize));
        let kernel = ClKernel::new(stage.program(UNPROJECT), "unproject").arg("positions", positions);
        stage.spawn((kernel.arg("depth", depth).arg("camera", ClArg::camera(depth)), ClDispatch::over(depth)));
        stage.warm_up();
        stage.frames(3);
        for (index, position) in (0..).zip(stage.read::<Vec4>(positions)) {
            let (x, y) = ((index % size.x) as f32 - 29.5, 19.5 - (index / size.x) as f32);
            let expected = Vec3::new(x, y, if x > 0.0 { -10.0 } else { -1000.0 });
            assert!(position.xyz().abs_diff_eq(expected, 0.01), "{position} is not {expected}");
        }
    });
}
