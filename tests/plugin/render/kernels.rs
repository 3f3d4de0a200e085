//! The kernels of the demo, of the smallest examples, and of drawing.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_opencl::prelude::*;

use super::stage::{Stage, Way, run};
use crate::app::{TestApp, app};

#[test]
fn the_step_gives_the_known_answers() {
    let mut app = app();
    let program = app.world().resource::<AssetServer>().load("particles.cl");
    // The second particle is right under the mouse.
    let motion = app.spawn(ClBuffer::from_slice(&[Vec4::new(100.0, 0.0, 0.0, 0.0), Vec4::ZERO]));
    let look = app.spawn(ClBuffer::from_slice(&[Vec4::new(0.0, 0.0, 0.0, 0.5); 2]));
    let kernel = ClKernel::new(program, "advance")
        .arg("motion", motion)
        .arg("look", look)
        .arg("mouse", Vec2::ZERO)
        .arg("mouse_weight", 0f32)
        .arg("mass_factor", 2f32)
        .arg("speed_factor", 2f32)
        .arg("bounds", Vec2::MAX);
    let kernel = app.spawn((kernel, ClDispatch::over(motion).on_request()));
    app.settle();
    let step = |app: &mut App| {
        app.get::<ClDispatch>(kernel).request();
        app.read::<Vec4>(motion)
    };
    for (x, speed) in [(100.0, -0.035), (99.93, -0.0595)] {
        let moved = step(&mut app)[0];
        assert!(moved.abs_diff_eq(Vec4::new(x, 0.0, speed, 0.0), 1e-5), "{moved}");
    }

    app.get::<ClKernel>(kernel).set_arg("mouse_weight", 0.7f32);
    let moved = step(&mut app);
    assert!((moved[0].z - 0.7 * (-0.0595 - 0.0005 * 99.93 - 140.0 / 99.93)).abs() < 1e-4, "{moved:?}");
    assert_eq!(moved[1], Vec4::ZERO);
    // Three steps of 2% toward a blue.
    assert!((app.read::<Vec4>(look)[1].z - (1.0 - 0.98f32.powi(3))).abs() < 1e-5);
}

#[test]
fn oclgrind_the_smallest_examples_do_what_they_say() {
    let mut app = app();
    let [swarm, heat] =
        ["swarm.cl", "heat.cl"].map(|path| app.world().resource::<AssetServer>().load::<ClProgram>(path));
    let [positions, velocities] = [(); 2].map(|()| app.spawn(ClBuffer::zeroed::<Vec4>(8)));
    let [warmth, spread] = [(); 2].map(|()| app.spawn(ClBuffer::zeroed::<f32>(100)));
    let canvas = app.spawn(ClImage::new_2d(UVec2::splat(10), TextureFormat::Rgba8Unorm));
    let advance = ClKernel::new(swarm.clone(), "advance")
        .arg("velocities", velocities)
        .arg("cursor", Vec2::ONE)
        .arg("dt", 0.1f32);
    let passes = [
        (ClKernel::new(swarm, "scatter").arg("positions", positions).arg("seed", 7u32), positions),
        (advance.arg("positions", positions), positions),
        (ClKernel::new(heat.clone(), "stir").arg("heat", warmth).arg("time", 0f32), canvas),
        (ClKernel::new(heat.clone(), "diffuse").arg("src", warmth).arg("dst", spread), canvas),
        (ClKernel::new(heat, "paint").arg("heat", spread).arg("canvas", canvas), canvas),
    ];
    for (kernel, size) in passes {
        app.spawn((kernel, ClDispatch::over(size).once()));
    }
    app.settle();
    assert!(app.read::<Vec4>(positions).iter().all(|position| (position.truncate().length() - 9.0).abs() < 0.5));
    assert!(app.read::<Vec4>(velocities).iter().all(|velocity| velocity.length() > 0.0));
    // The flame starts on cell (8, 5), and a fifth of its heat goes to each neighbour.
    let reds = app.read::<[u8; 4]>(canvas).into_iter().map(|pixel| pixel[0]).enumerate();
    assert_eq!(Vec::from_iter(reds.filter(|(_, red)| *red > 0)), [48, 57, 58, 59, 68].map(|cell| (cell, 102)));
}

/// Every kernel that draws, on so few particles that an interpreter can run them.
fn every_way_of_drawing(stage: &mut Stage) {
    stage.camera(Camera2d);
    // Enough to fill the cache, on 20 rows of 60 pixels. Two lie on each.
    let place =
        |index: u32| Vec3::new((index % 60) as f32 - 29.5, (index / 60 % 20) as f32 + 0.5, (index / 1200) as f32);
    let positions = stage.spawn(ClBuffer::from_slice(&Vec::from_iter((0..2400).map(place))));
    let colors = stage.spawn(ClBuffer::from_slice(&[Vec4::ONE; 2400]));
    let zeros = stage.spawn(ClBuffer::zeroed::<f32>(2400));
    let (points, billboards) = (ClParticles::points(positions), ClParticles::billboards(positions).with_colors(colors));
    let ways = [
        (points.clone(), 2.0),
        (points.clone().with_colors(colors), 2.0),
        (points.with_blend(ClBlend::Opaque), 1.0),
        (billboards.clone().with_blend(ClBlend::Alpha).with_depth_sort(true), 1.0),
        (billboards.with_rotations(zeros).with_flipbook(UVec2::ONE, zeros).with_stretch(positions, 0.0), 2.0),
    ];
    let check = |stage: &mut Stage, light, columns: std::ops::Range<u32>| {
        stage.warm_up();
        stage.shoot().check(0, |x, y| Vec3::splat(light) * f32::from(columns.contains(&x) && (10..30).contains(&y)));
    };
    for (particles, light) in ways {
        let particles = stage.spawn(particles);
        check(stage, light, 20..80);
        stage.despawn([particles]);
    }
    let ribbons = stage.spawn((ClParticles::ribbons(positions, 60), Transform::from_xyz(0.5, 0.0, 0.0)));
    check(stage, 2.0, 21..80);
    stage.despawn([ribbons]);

    let source = "#include <bevy_opencl/canvas.h>
        kernel void splat(global const float *at, global bcl_canvas *canvas) {
            bcl_splat(canvas, vload3(get_global_id(0), at), 1.0f);
        }";
    let canvas = stage.spawn(ClParticles::canvas());
    let kernel = ClKernel::new(stage.program(source), "splat").arg("at", positions).arg("canvas", canvas);
    stage.spawn((kernel, ClDispatch::over(positions)));
    check(stage, 2.0, 20..80);
}

#[test]
fn oclgrind_particles() {
    for way in [Way::VulkanCopy, Way::NoExtensions] {
        run(module_path!(), "oclgrind_particles", way, every_way_of_drawing);
    }
}

#[test]
fn drawing_passes_no_null_buffer() {
    run(module_path!(), "drawing_passes_no_null_buffer", Way::NoNullBuffers, |stage| {
        let positions = stage.spawn(ClBuffer::from_slice(&[Vec3::ZERO; 3]));
        let [plain, counted] = [(); 2].map(|()| stage.world().add_asset(Mesh::from(Triangle3d::default())));
        let count = stage.spawn(ClBuffer::from_slice(&[3u32]));
        stage.spawn((ClBuffer::zeroed::<[f32; 8]>(3), ClShared::mesh(counted).with_count(count)));
        stage.spawn(ClInstances::new(plain, Handle::<StandardMaterial>::default(), positions));
        every_way_of_drawing(stage);
    });
}
