//! Colliders and flow fields, against the same work on the CPU.

use std::{cell::RefCell, cmp::Reverse, collections::BinaryHeap, f32::consts::SQRT_2};

use bevy::prelude::*;
use bevy_opencl::{ClWorld, prelude::*};
use obvhs::{
    BvhBuildParams,
    cwbvh::builder::build_cwbvh_from_tris,
    ray::{Ray, RayHit},
    triangle::Triangle,
};
use rayon::prelude::*;

use crate::{Outcome, Row, Timing, compute_game::Game, time_ms};

pub const ROWS: &[Row] = &[
    Row::new("rays_vs_obvhs", rays_versus_obvhs),
    Row::new("moved_vs_still", moved_versus_still),
    Row::new("flow_vs_dijkstra", flow_versus_dijkstra),
];

const KERNELS: &str = "#include <bevy_opencl/flow.h>
kernel void cast(global const bcl_world *world, global const float4 *rays, global float *out) {
    uint i = get_global_id(0);
    out[i] = bcl_cast_ray(world, rays[2 * i].xyz, rays[2 * i + 1].xyz, INFINITY).distance;
}
kernel void sample(global const bcl_world *world, global const bcl_flow_field *field, global float *out, uint side) {
    uint i = get_global_id(0);
    out[i] = bcl_sample_flow(field, world, (float3)(i % side + 0.5f, i / side + 0.5f, 0.0f)).distance;
}";

/// An unoptimised build only shows that a row works, so its sides are an eighth as long.
const SHRINK: usize = if cfg!(debug_assertions) { 8 } else { 1 };

fn scatter(random: &mut fastrand::Rng) -> Vec3 {
    vec3(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0
}

/// Fails if more than `allowed` of the numbers in `buffer` are not the baseline's.
fn compare(game: &mut Game, buffer: Entity, baseline: &[f32], allowed: usize) -> Outcome<()> {
    game.spawn(ClReadback::of(buffer).once());
    let ours: Vec<f32> = bytemuck::pod_collect_to_vec(&game.next_result()?);
    let is_same = |a: f32, b: f32| a == b || (a - b).abs() < 1e-3 * a.min(b).max(1.0);
    let wrong = ours.iter().zip(baseline).filter(|(a, b)| !is_same(**a, **b)).count();
    if wrong <= allowed { Ok(()) } else { Err(format!("{wrong} of the two sides' results differ").into()) }
}

/// Rays that start anywhere above hilly terrain, and go in any direction.
fn rays_versus_obvhs() -> Outcome {
    let (side, count, mut random) = (708 / SHRINK, 2_000_000 / SHRINK.pow(2), fastrand::Rng::with_seed(1));
    let point = |x: usize, z: usize| {
        let place = vec2(x as f32, z as f32) - side as f32 / 2.0;
        vec3(place.x, 12.0 * (0.05 * place.x).sin() * (0.07 * place.y).cos() + (0.9 * place.x + place.y).sin(), place.y)
    };
    let quad = |(x, z)| [[0, 0], [0, 1], [1, 0], [1, 1], [1, 0], [0, 1]].map(|[i, j]| point(x + i, z + j));
    let corners = Vec::from_iter((0..side * side).map(|index| (index % side, index / side)).flat_map(quad));
    let reach = vec3(side as f32 / 2.0, 15.0, side as f32 / 2.0);
    let rays = (0..count).map(|_| [scatter(&mut random) * reach + Vec3::Y * 10.0, scatter(&mut random).normalize()]);
    let rays = Vec::from_iter(rays);

    let triangles = corners.as_chunks::<3>().0.iter().map(|corners| corners.map(|corner| corner.to_array().into()));
    let triangles = Vec::from_iter(triangles.map(|[v0, v1, v2]| Triangle { v0, v1, v2 }));
    let tree = build_cwbvh_from_tris(&triangles, BvhBuildParams::medium_build(), &mut default());
    let triangles = Vec::from_iter(tree.primitive_indices.iter().map(|index| triangles[*index as usize]));
    let cast = |[origin, direction]: &[Vec3; 2]| {
        let (ray, mut hit) = (Ray::new_inf(origin.to_array().into(), direction.to_array().into()), RayHit::none());
        tree.ray_traverse(ray, &mut hit, |ray, index| triangles[index].intersect(ray));
        hit.t
    };

    let mut game = Game::new(ClCache::off())?;
    let mesh = Mesh::new(bevy::mesh::PrimitiveTopology::TriangleList, default());
    let mesh = mesh.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners);
    let mesh = game.init_asset::<Mesh>().world_mut().resource_mut::<Assets<Mesh>>().add(mesh);
    game.spawn(ClCollider::from_mesh(mesh));
    let input = game.spawn(ClBuffer::from_slice(&Vec::from_iter(rays.as_flattened().iter().map(|it| it.extend(0.0)))));
    let (out, program) =
        (game.spawn(ClBuffer::zeroed::<f32>(count)), game.add(ClProgram::from_source("world.cl", KERNELS)));
    let job = game
        .spawn((ClKernel::new(program, "cast").arg("rays", input).arg("out", out), ClDispatch::over(out).on_request()));
    let request = |world: &mut World| world.entity_mut(job).get_mut::<ClDispatch>().map_or((), |mut it| it.request());
    let mut distances = Vec::from_par_iter(rays.par_iter().map(cast));
    request(game.world_mut());
    // The baseline's test of a triangle leaks at edges.
    compare(&mut game, out, &distances, count / 10_000)?;

    let device = game.device();
    let baseline = || {
        time_ms(|| {
            rays.par_iter().map(cast).collect_into_vec(&mut distances);
            Ok(())
        })
    };
    let timing = Timing::interleaved(&device, 5, || game.time_with(1, request), baseline)?;
    let buffer = game.world().get::<ClBuffer>(game.world().resource::<ClWorld>().buffer());
    let bytes = buffer.map_or(0, ClBuffer::len) * size_of::<UVec4>() / triangles.len();
    println!("{:.1} million rays a second; {bytes} bytes a triangle", count as f64 / timing.ours_ms / 1e3);
    Ok(vec![timing])
}

/// One in a hundred of the boxes goes round a circle.
fn moved_versus_still() -> Outcome {
    let (mut game, mut random) = (Game::with_plugins(ClCache::off(), TransformPlugin)?, fastrand::Rng::with_seed(2));
    let boxes = Vec::from_iter((0..10_000 / SHRINK).map(|_| {
        let place = Transform::from_translation(scatter(&mut random) * vec3(200.0, 10.0, 200.0));
        game.spawn((ClCollider::from(Cuboid::from_size(scatter(&mut random) + 2.0)), place))
    }));
    game.settle()?;
    let (device, game, mut angle) = (game.device(), RefCell::new(game), 0.0);
    let mut play = |world: &mut World| {
        angle += 0.02;
        for entity in boxes.iter().step_by(100) {
            if let Some(mut transform) = world.get_mut::<Transform>(*entity) {
                transform.translation += Quat::from_rotation_y(angle) * Vec3::X * 0.1;
            }
        }
    };
    let frames = 200 / SHRINK;
    let moved = || game.borrow_mut().time_with(frames, &mut play);
    Ok(vec![Timing::interleaved(&device, 5, moved, || game.borrow_mut().time(frames))?])
}

fn dijkstra(is_wall: &[bool], side: usize, goal: usize) -> Vec<f32> {
    let (mut distances, mut queue) = (vec![f32::INFINITY; is_wall.len()], BinaryHeap::from([Reverse((0, goal))]));
    distances[goal] = 0.0;
    while let Some(Reverse((bits, cell))) = queue.pop() {
        if bits > distances[cell].to_bits() {
            continue;
        }
        // The map has a wall all round.
        for (x, y) in [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)] {
            let [other, beside, above] =
                [(x, y), (x, 0), (0, y)].map(|(x, y)| cell.wrapping_add_signed(x + y * side as isize));
            let distance = distances[cell] + if x * y == 0 { 1.0 } else { SQRT_2 };
            if distance < distances[other] && !(is_wall[other] || is_wall[beside] || is_wall[above]) {
                distances[other] = distance;
                queue.push(Reverse((distance.to_bits(), other)));
            }
        }
    }
    distances
}

/// Rooms with thick walls, most of which a corridor goes through. Our side also has to find the walls among colliders.
fn flow_versus_dijkstra() -> Outcome {
    const ROOM: u32 = 32;
    let (side, mut random, mut game) = (1024 / SHRINK as u32, fastrand::Rng::with_seed(3), Game::new(ClCache::off())?);
    let mut walls = vec![URect::new(side - 1, 0, side, side), URect::new(0, side - 1, side, side)];
    for room in 0..(side / ROOM).pow(2) {
        let corner = uvec2(room % (side / ROOM), room / (side / ROOM)) * ROOM;
        for (along, across) in [(UVec2::X, UVec2::Y), (UVec2::Y, UVec2::X)] {
            let (door, width) =
                (random.u32(8..ROOM - 4), if corner.dot(across) > 0 && random.u32(..5) > 0 { 3 } else { 0 });
            let stretch = |from, to| URect::from_corners(corner + along * from, corner + along * to + across * 6);
            walls.extend([stretch(0, door), stretch(door + width, ROOM)]);
        }
    }
    let mut is_wall = vec![false; side.pow(2) as usize];
    for wall in walls {
        for y in wall.min.y..wall.max.y {
            is_wall[(y * side + wall.min.x) as usize..(y * side + wall.max.x) as usize].fill(true);
        }
        let (size, centre) = (wall.as_rect().size(), wall.as_rect().center());
        game.spawn((ClCollider::from(Rectangle::from_size(size)), Transform::from_translation(centre.extend(0.0))));
    }
    let goal = side / 2 + ROOM / 2;
    let solve = || dijkstra(&is_wall, side as usize, (goal * side + goal) as usize);

    let goals = game.spawn(ClBuffer::from_slice(&[Vec2::splat(goal as f32 + 0.5)]));
    let field = game.spawn((
        ClFlowField::new(goals, Rect::new(0.0, 0.0, side as f32, side as f32), 1.0),
        ClDispatch::default().on_request(),
    ));
    let request = |world: &mut World| world.entity_mut(field).get_mut::<ClDispatch>().map_or((), |mut it| it.request());
    request(game.world_mut());
    let (out, program) =
        (game.spawn(ClBuffer::zeroed::<f32>(is_wall.len())), game.add(ClProgram::from_source("world.cl", KERNELS)));
    let sample = ClKernel::new(program, "sample").arg("field", field).arg("out", out).arg("side", side);
    game.spawn((sample, ClDispatch::over(out).once()));
    compare(&mut game, out, &solve(), 0)?;

    let (device, baseline) = (game.device(), || time_ms(|| Ok(_ = std::hint::black_box(solve()))));
    Ok(vec![Timing::interleaved(&device, 5, || game.time_with(1, request), baseline)?])
}
