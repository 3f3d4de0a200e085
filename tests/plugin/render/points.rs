//! `ClParticles::points` against the CPU.

use std::mem::offset_of;

use bevy::{camera::Viewport, ecs::entity_disabling::Disabled, prelude::*, render::render_resource::Extent3d};
use bevy_opencl::prelude::*;

use super::{
    reference::{Lens, Particle, Scene},
    stage::{SIZE, Stage, Way, run},
};
use crate::app::TestApp;

on_every_route!(points_match_the_cpu);

#[test]
fn points_match_the_cpu_without_wide_atomics() {
    run(module_path!(), "points_match_the_cpu_without_wide_atomics", Way::NoExtensions, points_match_the_cpu);
}

#[test]
fn points_match_the_cpu_in_two_passes_on_intel() {
    run(module_path!(), "points_match_the_cpu_in_two_passes_on_intel", Way::IntelGpu, |stage| {
        let scene = Scene::new(stage, Lens::Flat);
        let cloud = cloud(&scene, SIZE, 9001);
        let buffer = stage.spawn(ClBuffer::from_slice(&cloud));
        let points = stage.spawn(colored(buffer));
        stage.warm_up();
        // One launch more turns the tallies into texels.
        for (blend, light, passes) in [(ClBlend::Opaque, None, 2), (ClBlend::Additive, OWN_LIGHT, 1)] {
            stage.get::<ClParticles>(points).set_blend(blend);
            stage.warm_up();
            let before = stage.double.calls_of("clEnqueueNDRangeKernel");
            stage.get::<ClBuffer>(buffer).write(0, &cloud).unwrap();
            stage.frames(1);
            assert_eq!(stage.double.calls_of("clEnqueueNDRangeKernel") - before, passes + 1);
            stage.shoot().check(0, expected(&scene, &cloud, light));
        }
    });
}

/// A canvas, and the kernel that splats the `Particle`s of `buffer` into it.
fn canvas_of(stage: &mut Stage, buffer: Entity) -> [Entity; 2] {
    let source = "#include <bevy_opencl/canvas.h>
        typedef struct { float4 size_and_position, color; } Particle;
        kernel void splat(global const Particle *cloud, global bcl_canvas *canvas) {
            Particle particle = cloud[get_global_id(0)];
            bcl_splat(canvas, particle.size_and_position.yzw, particle.color.xyz * particle.color.w);
        }";
    let canvas = stage.spawn(ClParticles::canvas());
    let kernel = ClKernel::new(stage.program(source), "splat").arg("cloud", buffer).arg("canvas", canvas);
    [canvas, stage.spawn((kernel, ClDispatch::over(buffer)))]
}

fn points_of(buffer: Entity) -> ClParticles {
    ClParticles::points(ClField::new::<Vec3>(buffer, offset_of!(Particle, position)))
}

fn colored(buffer: Entity) -> ClParticles {
    points_of(buffer).with_colors(ClField::new::<Vec4>(buffer, offset_of!(Particle, color)))
}

/// Points on and around a picture of `size`. Those of one pixel are on one side of the wall.
fn cloud(scene: &Scene, size: UVec2, count: usize) -> Vec<Particle> {
    let mut random = fastrand::Rng::with_seed(6);
    let mut cloud: Vec<_> = (0..count)
        .map(|_| {
            let pixel = IVec2::new(random.i32(-3..size.x as i32 + 3), random.i32(-3..size.y as i32 + 3));
            let within = Vec2::new(random.f32(), random.f32()) * 0.8 + 0.1;
            scene.particle(&mut random, pixel.as_vec2() + within, (pixel.x + pixel.y) % 3 == 0)
        })
        .collect();
    // Behind the camera, and nowhere.
    cloud[0].position = Vec3::new(0.1, 0.1, 5000.0);
    cloud[1].position = Vec3::NAN;
    cloud[2].position = Vec3::INFINITY;
    cloud
}

/// What `cloud` should look like, where `light` is what a particle adds; or None for opaque ones.
fn expected<'a>(
    scene: &'a Scene,
    cloud: &[Particle],
    light: Option<fn(&Particle) -> Vec3>,
) -> impl Fn(u32, u32) -> Vec3 + 'a {
    let mut by_pixel = std::collections::HashMap::<IVec2, Vec<Particle>>::new();
    for particle in &cloud[3..] {
        by_pixel.entry(scene.pixel_of(particle.position).floor().as_ivec2()).or_default().push(*particle);
    }
    move |x, y| {
        let all = by_pixel.get(&UVec2::new(x, y).as_ivec2()).into_iter().flatten();
        let seen = all.filter(|particle| !scene.is_hidden(x, particle.position.z));
        match light {
            Some(light) => scene.background(x) + seen.map(light).sum::<Vec3>(),
            None => seen
                .max_by(|a, b| a.position.z.total_cmp(&b.position.z))
                .map_or(scene.background(x), |nearest| nearest.color.truncate()),
        }
    }
}

const OWN_LIGHT: Option<fn(&Particle) -> Vec3> = Some(|particle| particle.color.truncate() * particle.color.w);

fn points_match_the_cpu(stage: &mut Stage) {
    for lens in [Lens::Perspective, Lens::Orthographic, Lens::Flat] {
        let scene = Scene::new(stage, lens);
        let cloud = cloud(&scene, SIZE, 9001);
        // The buffer is relative to the entity.
        let place =
            Transform::from_xyz(1.0, 2.0, 0.5).with_rotation(Quat::from_rotation_z(1.0)).with_scale(Vec3::splat(2.0));
        let local = |particle: &Particle| Particle {
            position: place.compute_affine().inverse().transform_point3(particle.position),
            ..*particle
        };
        let buffer = stage.spawn(ClBuffer::from_slice(&Vec::from_iter(cloud.iter().map(local))));
        let count = stage.spawn(ClBuffer::from_slice(&[4000u32]));
        let points = stage.spawn((colored(buffer), place));
        let mut show = |particles: ClParticles| {
            stage.world().entity_mut(points).insert(particles);
            stage.warm_up();
            stage.shoot()
        };
        show(colored(buffer)).check(0, expected(&scene, &cloud, OWN_LIGHT));
        show(colored(buffer).with_blend(ClBlend::Opaque)).check(0, expected(&scene, &cloud, None));
        let plain = points_of(buffer).with_color(LinearRgba::new(4.0, 1.0, 0.0, 0.5)).with_count(count);
        show(plain).check(0, expected(&scene, &cloud[..4000], Some(|_| Vec3::new(2.0, 0.5, 0.0))));
        stage.despawn([points, buffer, count, scene.camera, scene.wall]);
    }

    let mut scene = Scene::new(stage, Lens::Perspective);
    crowds_do_not_wrap(stage, &scene);
    a_wall_within_a_cloud_hides_its_share(stage, &scene);
    a_canvas_shows_each_frame_alone(stage, &mut scene);

    // A resized target, split between two cameras.
    let size = UVec2::new(70, 90);
    let canvas = stage.canvas.clone();
    let extent = Extent3d { width: size.x * 2, height: size.y, ..default() };
    let buffer = stage.spawn(ClBuffer::zeroed::<Particle>(5000));
    let points = stage.spawn(colored(buffer));
    stage.warm_up();
    stage.world().resource_mut::<Assets<Image>>().get_mut(&canvas).unwrap().resize(extent);
    let half = |x| Some(Viewport { physical_position: UVec2::new(x, 0), physical_size: size, ..default() });
    stage.get::<Camera>(scene.camera).viewport = half(0);
    let second = Camera { order: 1, viewport: half(size.x), clear_color: ClearColorConfig::None, ..default() };
    stage.camera((Camera3d::default(), second, Transform::from_xyz(0.0, 0.0, 10.0)));
    scene.measure(stage);
    let cloud = cloud(&scene, size, 5000);
    stage.get::<ClBuffer>(buffer).write(0, &cloud).unwrap();
    stage.warm_up();
    let expected = expected(&scene, &cloud, OWN_LIGHT);
    stage.shoot().check(0, |x, y| expected(x % size.x, y));
    stage.world().entity_mut(points).insert(Visibility::Hidden);
    canvas_of(stage, buffer);
    stage.warm_up();
    stage.shoot().check(0, |x, y| expected(x % size.x, y));

    stage.world().entity_mut(points).insert(colored(buffer).with_blend(ClBlend::Alpha));
    stage.refused(points, &["additive or opaque"]);
}

fn crowds_do_not_wrap(stage: &mut Stage, scene: &Scene) {
    // Enough of the brightest to wrap a 32-bit sum fifty times.
    const COUNT: usize = 1 << 22;
    let color = Vec4::new(50.0, 3.0, 20.0, 1.0);
    let position = scene.point_at(Vec2::new(70.5, 20.5), 1.0);
    let buffer = stage.spawn(ClBuffer::from_slice(&vec![Particle { size: 1.0, position, color }; COUNT]));
    let tint = LinearRgba::WHITE.with_alpha(1.0 / COUNT as f32);
    for (particles, light) in [(colored(buffer), color.truncate()), (points_of(buffer), Vec3::ONE)] {
        let points = stage.spawn(particles.with_color(tint));
        stage.warm_up();
        stage.shoot().check(0, |x, y| scene.background(x) + light * f32::from((x, y) == (70, 20)));
        stage.despawn([points]);
    }
    // Enough to wrap it once.
    const SPLATS: usize = 100_003;
    stage.get::<ClBuffer>(buffer).resize(SPLATS).unwrap();
    let [canvas, kernel] = canvas_of(stage, buffer);
    stage.get::<ClParticles>(canvas).set_color(LinearRgba::WHITE.with_alpha(1.0 / SPLATS as f32));
    stage.warm_up();
    stage.shoot().check(0, |x, y| scene.background(x) + color.truncate() * f32::from((x, y) == (70, 20)));
    stage.despawn([kernel, canvas, buffer]);
}

fn a_canvas_shows_each_frame_alone(stage: &mut Stage, scene: &mut Scene) {
    let cloud = cloud(scene, SIZE, 9001);
    let buffer = stage.spawn(ClBuffer::from_slice(&cloud));
    let [canvas, kernel] = canvas_of(stage, buffer);
    let parent = stage.spawn((Transform::default(), Visibility::default()));
    stage.world().entity_mut(canvas).insert(ChildOf(parent));
    stage.warm_up();
    stage.shoot().check(0, expected(scene, &cloud, OWN_LIGHT));

    // The splats of a frame have that frame's transforms.
    for y in [3.0, 0.0] {
        for entity in [scene.camera, parent] {
            stage.get::<Transform>(entity).translation.y = y;
        }
        stage.shoot().check(0, expected(scene, &cloud, OWN_LIGHT));
    }
    // What no frame has shown does not pile up.
    stage.world().entity_mut(parent).insert(Visibility::Hidden);
    stage.shoot().check(0, |x, _| scene.background(x));
    stage.world().entity_mut(parent).insert(Visibility::Visible);
    stage.shoot().check(0, expected(scene, &cloud, OWN_LIGHT));
    stage.world().entity_mut(canvas).insert(Disabled);
    stage.shoot().check(0, |x, _| scene.background(x));
    stage.world().entity_mut(canvas).remove::<Disabled>();
    stage.shoot().check(0, expected(scene, &cloud, OWN_LIGHT));

    ClRestart::default().apply(stage.world());
    stage.warm_up();
    stage.shoot().check(0, expected(scene, &cloud, OWN_LIGHT));
    stage.despawn([kernel]);
    stage.shoot().check(0, |x, _| scene.background(x));
    stage.despawn([parent, buffer]);
}

#[test]
fn a_canvas_refuses_the_fixed_clock() {
    run(module_path!(), "a_canvas_refuses_the_fixed_clock", Way::Vulkan, |stage| {
        let scene = Scene::new(stage, Lens::Perspective);
        let cloud = cloud(&scene, SIZE, 1009);
        let buffer = stage.spawn(ClBuffer::from_slice(&cloud));
        let [canvas, kernel] = canvas_of(stage, buffer);
        let outer = stage.spawn(ClPipeline::per_frame());
        // Only the outermost pipeline's clock counts.
        let inner = stage.spawn((ClPipeline::fixed(), ClPassOf(outer)));
        stage.world().entity_mut(kernel).insert(ClPassOf(inner));
        for _ in 0..2 {
            stage.world().entity_mut(outer).insert(ClPipeline::per_frame());
            stage.warm_up();
            stage.shoot().check(0, expected(&scene, &cloud, OWN_LIGHT));

            stage.world().entity_mut(outer).insert(ClPipeline::fixed());
            stage.shoot().check(0, |x, _| scene.background(x));
            let [(failed, error)] = &stage.failures()[..] else { panic!("there should be one failure") };
            assert_eq!(*failed, kernel);
            assert!(error.to_string().contains(&format!("the canvas {canvas}")), "{error}");
            assert!(matches!(*stage.get(outer), ClKernelState::Failed(_)));
        }
        stage.world().entity_mut(kernel).remove::<ClPassOf>();
        stage.warm_up();
        stage.shoot().check(0, expected(&scene, &cloud, OWN_LIGHT));
        assert_eq!(*stage.get::<ClKernelState>(outer), ClKernelState::Ready);
    });
}

#[test]
fn a_canvas_follows_a_pipeline_that_was_gone_for_a_while() {
    run(module_path!(), "a_canvas_follows_a_pipeline_that_was_gone_for_a_while", Way::Vulkan, |stage| {
        let scene = Scene::new(stage, Lens::Perspective);
        let cloud = cloud(&scene, SIZE, 1009);
        let buffer = stage.spawn(ClBuffer::from_slice(&cloud));
        let [_, kernel] = canvas_of(stage, buffer);
        stage.warm_up();
        let pipeline = stage.spawn(ClPipeline::fixed());
        stage.world().entity_mut(kernel).insert(ClPassOf(pipeline));
        stage.frames(2);
        assert_eq!(stage.failures().len(), 1);

        stage.world().entity_mut(pipeline).remove::<ClPipeline>();
        stage.frames(2);
        stage.world().entity_mut(pipeline).insert(ClPipeline::per_frame());
        stage.frames(2);
        assert_eq!(*stage.get::<ClKernelState>(pipeline), ClKernelState::Ready);
        stage.shoot().check(0, expected(&scene, &cloud, OWN_LIGHT));
    });
}

#[test]
fn a_canvas_refuses_the_calls_of_a_fixed_pipeline() {
    run(module_path!(), "a_canvas_refuses_the_calls_of_a_fixed_pipeline", Way::Vulkan, |stage| {
        let scene = Scene::new(stage, Lens::Perspective);
        let cloud = cloud(&scene, SIZE, 1009);
        let buffer = stage.spawn(ClBuffer::from_slice(&cloud));
        let [_, kernel] = canvas_of(stage, buffer);
        stage.warm_up();
        let pipeline = stage.spawn((ClPipeline::fixed(), ClDispatch::default().on_request()));
        stage.world().entity_mut(kernel).insert(ClPassOf(pipeline));
        stage.frames(2);
        assert_eq!(stage.failures().len(), 1);

        stage.get::<ClDispatch>(pipeline).request();
        stage.shoot().check(0, |x, _| scene.background(x));
        stage.world().entity_mut(pipeline).insert(ClDispatch::default().once());
        stage.shoot().check(0, |x, _| scene.background(x));
        // A `once` run waits for the fix.
        stage.world().entity_mut(pipeline).insert(ClPipeline::per_frame());
        stage.shoot().check(0, expected(&scene, &cloud, OWN_LIGHT));
    });
}

fn a_wall_within_a_cloud_hides_its_share(stage: &mut Stage, scene: &Scene) {
    // On each pixel of the wall, the first of four points is before it.
    let pixels = SIZE.x / 2 * SIZE.y;
    let point = |index: u32| {
        let pixel = UVec2::new(index % pixels / SIZE.y, index % SIZE.y).as_vec2() + 0.5;
        scene.point_at(pixel, if index < pixels { 1.0 } else { -1.0 })
    };
    let particle = |index| Particle { size: 1.0, position: point(index), color: Vec4::ONE };
    let buffer = stage.spawn(ClBuffer::from_slice(&Vec::from_iter((0..4 * pixels).map(particle))));
    let check = |stage: &mut Stage| {
        stage.warm_up();
        let mean = stage.shoot().pixels.iter().map(|pixel| pixel.x).sum::<f32>() / pixels as f32;
        assert!((mean - 1.0).abs() < 0.1, "a mean of {mean} points a pixel is seen");
    };
    let points = stage.spawn(points_of(buffer));
    check(stage);
    stage.despawn([points]);
    let [canvas, kernel] = canvas_of(stage, buffer);
    check(stage);
    stage.despawn([kernel, canvas, buffer]);
}
