//! What ticks move is drawn between their results.

use std::time::Duration;

use bevy::{prelude::*, time::TimeUpdateStrategy};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::stage::{SIZE, Stage, Way, run_with};
use crate::{app::TestApp, compute::support::TICK};

#[derive(Component, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Runner {
    rotation: Quat,
    position: Vec2,
    jumps: u32,
    padding: u32,
}

/// Each tick moves a runner eight pixels to the right.
const RUN: &str = "
#include <bevy_opencl/types.h>
kernel void run(global Runner *runners) { runners[get_global_id(0)].position.x += 8; }";

fn plugin(app: &mut App) {
    app.add_plugins(ClMirrorPlugin::<Runner>::default())
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
}

/// Runs one frame of so many ticks, which need not be whole.
fn advance(stage: &mut Stage, ticks: f32) {
    stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(TICK.mul_f64(ticks.into())));
    stage.frames(1);
    stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
}

/// The lit pixels of the row of a runner at `y`, as their middle and their number.
fn lanes<const N: usize>(stage: &mut Stage, rows: [i32; N]) -> [Option<(i32, usize)>; N] {
    let picture = stage.shoot();
    rows.map(|y| {
        let lit =
            Vec::from_iter((0..SIZE.x).filter(|x| picture.at(*x, (SIZE.y as i32 / 2 - y) as u32).max_element() > 0.1));
        Some(((lit.first()? + lit.last()? + 1) as i32 / 2 - SIZE.x as i32 / 2, lit.len()))
    })
}

fn places<const N: usize>(stage: &mut Stage, rows: [i32; N]) -> [Option<i32>; N] {
    lanes(stage, rows).map(|lane| lane.map(|(middle, _)| middle))
}

fn runner(stage: &mut Stage, x: f32, y: f32) -> Entity {
    stage.spawn(Runner { position: Vec2::new(x, y), ..default() })
}

/// Spawns the pipeline, and gives the positions and the teleports.
fn start_running(stage: &mut Stage) -> (Entity, [ClField; 2]) {
    let (runners, program) = (stage.world().resource::<ClMirror<Runner>>().buffer(), stage.program(RUN));
    stage.spawn((ClPipeline::fixed(), related!(ClPasses[(ClKernel::new(program, "run"), ClDispatch::over(runners))])));
    (runners, [ClField::of(runners, |it: &Runner| &it.position), ClField::of(runners, |it: &Runner| &it.jumps)])
}

/// What particles and instances have to do alike. Both are drawn four pixels wide.
fn race(stage: &mut Stage) {
    const ROWS: [i32; 4] = [20, 10, 0, -10];
    let [first, second, _] = [(-40.0, 20.0), (-30.0, 10.0), (-20.0, 0.0)].map(|(x, y)| runner(stage, x, y));
    stage.warm_up();
    advance(stage, 2.25);
    stage.shoot_until(|picture| picture.pixels.iter().any(|pixel| pixel.max_element() > 0.1));
    assert_eq!(places(stage, ROWS), [Some(-30), Some(-20), Some(-10), None]);

    // Between two ticks, the last runner takes the row of the first, and a new one that of the last.
    stage.despawn([first]);
    runner(stage, 0.0, -10.0);
    advance(stage, 0.25);
    assert_eq!(places(stage, ROWS), [None, Some(-18), Some(-8), Some(0)]);

    let mut jumper = stage.get::<Runner>(second);
    (jumper.position.x, jumper.jumps) = (20.0, 1);
    advance(stage, 1.0);
    assert_eq!(places(stage, ROWS), [None, Some(28), Some(0), Some(8)]);
    advance(stage, 1.0);
    assert_eq!(places(stage, ROWS), [None, Some(32), Some(8), Some(12)]);

    ClRestart::default().apply(stage.world());
    stage.warm_up();
    advance(stage, 2.0);
    assert_eq!(places(stage, [0, -10]), [Some(24), Some(28)]);
}

#[test]
fn particles_keep_their_paths_through_spawns_despawns_teleports_and_a_restart() {
    let name = "particles_keep_their_paths_through_spawns_despawns_teleports_and_a_restart";
    run_with(module_path!(), name, Way::Vulkan, plugin, |stage| {
        stage.camera(Camera2d);
        let (_, [positions, jumps]) = start_running(stage);
        let plain = ClParticles::billboards(positions).with_size(4.0).with_blend(ClBlend::Opaque);
        let drawn = stage.spawn(plain.clone().with_interpolation(true).with_teleports(jumps));
        race(stage);

        *stage.get(drawn) = plain;
        assert_eq!(places(stage, [0]), [Some(28)]);
        let world = stage.world();
        assert!(world.query::<&Name>().iter(world).all(|name| !name.starts_with("Snapshots")));

        stage.despawn([drawn]);
        sprites_jump_only_at_a_teleport(stage, positions, jumps);
    });
}

fn sprites_jump_only_at_a_teleport(stage: &mut Stage, positions: ClField, jumps: ClField) {
    let sprites = ClSprites::new(positions).with_interpolation(true).with_teleports(jumps);
    stage.spawn((sprites, Sprite::from_color(Color::WHITE, Vec2::splat(4.0))));
    let [jumper, slider] = [20.0, -20.0].map(|y| runner(stage, -40.0, y));
    stage.warm_up();
    advance(stage, 2.0);
    stage.shoot_until(|picture| picture.pixels.iter().any(|pixel| pixel.max_element() > 0.1));
    assert_eq!(places(stage, [20, -20]), [Some(-28); 2]);

    for entity in [jumper, slider] {
        stage.get::<Runner>(entity).position.x = 0.0;
    }
    stage.get::<Runner>(jumper).jumps = 1;
    advance(stage, 1.0);
    // The slider is halfway from -24 to 8.
    assert_eq!(places(stage, [20, -20]), [Some(8), Some(-8)]);
}

#[test]
fn instances_do_so_too_and_turn_the_shorter_way() {
    run_with(module_path!(), "instances_do_so_too_and_turn_the_shorter_way", Way::Vulkan, plugin, |stage| {
        let projection = Projection::from(OrthographicProjection::default_3d());
        stage.camera((Camera3d::default(), projection, Transform::from_xyz(0.0, 0.0, 50.0)));
        let (runners, [positions, jumps]) = start_running(stage);
        let mesh = stage.world().add_asset(Mesh::from(Cuboid::new(4.0, 4.0, 20.0)));
        let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
        let instances = ClInstances::new(mesh, material, positions).with_interpolation(true).with_teleports(jumps);
        stage.spawn(instances.with_rotations(ClField::of(runners, |it: &Runner| &it.rotation)));
        race(stage);

        let turner = runner(stage, -40.0, -20.0);
        advance(stage, 1.0);
        stage.get::<Runner>(turner).rotation = -Quat::from_rotation_y(1.0);
        advance(stage, 1.0);
        // Turned by half a radian, it is 4 cos + 20 sin wide.
        assert!(matches!(lanes(stage, [-20]), [Some((-28, 12..=14))]));
    });
}

#[test]
fn a_buffer_that_follows_a_mirror_keeps_its_order_until_the_next_tick() {
    let name = "a_buffer_that_follows_a_mirror_keeps_its_order_until_the_next_tick";
    run_with(module_path!(), name, Way::Vulkan, plugin, |stage| {
        stage.camera(Camera2d);
        let (runners, [positions, _]) = start_running(stage);
        let copies = stage.spawn((ClBuffer::zeroed::<Vec2>(0), ClMatchLen::of(runners)));
        stage.spawn((ClPipeline::fixed(), ClMap::new("to = from").arg("to", copies).arg("from", positions)));
        stage
            .spawn(ClParticles::billboards(copies).with_size(4.0).with_blend(ClBlend::Opaque).with_interpolation(true));
        let [first, ..] = [(-40.0, 20.0), (-30.0, 10.0), (-20.0, 0.0)].map(|(x, y)| runner(stage, x, y));
        stage.warm_up();
        advance(stage, 2.5);
        stage.shoot_until(|picture| picture.pixels.iter().any(|pixel| pixel.max_element() > 0.1));
        stage.despawn([first]);
        // The buffer has lost its last element, and nothing is on its way from that to the first.
        assert_eq!(places(stage, [20, 10, 0]), [Some(-28), Some(-18), None]);
        advance(stage, 1.0);
        assert_eq!(places(stage, [20, 10, 0]), [None, Some(-10), Some(0)]);
    });
}
