//! `ClGrid::of` against a search of all pairs.

use fastrand::Rng;

use crate::compute::support::*;

const SOURCE: &str = "
#include <bevy_opencl/grid.h>
// How many neighbours a centre has, and the sum of their indices.
kernel void search(global const uint *grid, global const float4 *centres, global uint2 *found) {
    float4 centre = centres[get_global_id(0)];
    uint2 sums = 0;
    bcl_neighbours near = bcl_grid_neighbours(grid, centre.xyz, centre.w);
    while (bcl_next_neighbour(&near)) sums += (uint2)(1, near.index);
    found[get_global_id(0)] = sums;
}";

/// Searches round some of `points`, with radii from less than a cell to more than the world.
#[track_caller]
fn check(app: &mut App, program: &Handle<ClProgram>, grid: Entity, points: &[Vec3]) {
    let places = points.iter().filter(|point| point.is_finite()).take(100).chain([&Vec3::ZERO]);
    let radii = [1.0, 0.5, 2.5, 1.0, 40.0, 1.0, 1e9].into_iter().cycle();
    let centres = Vec::from_iter(places.zip(radii).map(|(place, radius)| place.extend(radius)));
    let (given, found) =
        (app.spawn(ClBuffer::from_slice(&centres)), app.spawn(ClBuffer::zeroed::<UVec2>(centres.len())));
    app.settle();
    let search = ClKernel::new(program.clone(), "search").arg("grid", grid).arg("centres", given).arg("found", found);
    let job = app.spawn((search, ClDispatch::over(given).once()));
    let near = |centre: &Vec4| {
        let indices =
            (0..points.len()).filter(|index| points[*index].distance_squared(centre.xyz()) <= centre.w * centre.w);
        indices.map(|index| UVec2::new(1, index as u32)).sum()
    };
    assert_eq!(app.read::<UVec2>(found), Vec::<UVec2>::from_iter(centres.iter().map(near)), "{} points", points.len());
    app.despawn([job, given, found]);
}

/// On quarters, so that both sides find the same distances.
fn cloud(rng: &mut Rng, len: usize, centre: Vec3, size: Vec3) -> Vec<Vec3> {
    (0..len).map(|_| centre + (4.0 * size * (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5)).round() / 4.0).collect()
}

#[test]
fn it_finds_every_neighbour_once_however_many_points_there_are_and_wherever_they_lie() {
    let (mut app, mut rng) = (app_with(plugin().with_guard_bands(true)), Rng::with_seed(25));
    let (program, positions) = (app.program(SOURCE), app.spawn(ClBuffer::zeroed::<Vec3>(0)));
    let grid = app.spawn(ClGrid::of(positions, 1.0));
    let strays = [Vec3::splat(3e30), Vec3::NAN, Vec3::new(-1e7, 0.0, 0.0), Vec3::NEG_INFINITY];
    for points in [
        Vec::new(),
        vec![Vec3::NAN],
        cloud(&mut rng, 1, Vec3::ONE, Vec3::ZERO),
        cloud(&mut rng, 1031, Vec3::splat(-500.0), Vec3::splat(8.0)),
        cloud(&mut rng, 10_007, Vec3::ZERO, Vec3::new(70.0, 0.0, 70.0)),
        cloud(&mut rng, 3000, Vec3::ZERO, Vec3::splat(40.0)),
        cloud(&mut rng, 250, Vec3::ZERO, Vec3::new(3000.0, 2.0, 0.0)),
        [cloud(&mut rng, 200, Vec3::ZERO, Vec3::splat(6.0)), strays.to_vec()].concat(),
        [cloud(&mut rng, 50, Vec3::X * 1e5, Vec3::ONE), cloud(&mut rng, 5000, Vec3::ZERO, Vec3::splat(15.0))].concat(),
    ] {
        app.insert(positions, ClBuffer::from_slice(&points));
        check(&mut app, &program, grid, &points);
    }
    app.assert_no_failures();
}

#[test]
fn oclgrind_it_takes_a_field_on_the_ground_and_a_count_and_outlasts_a_clone_and_a_restart() {
    let (mut app, mut rng) = (app_with(plugin()), Rng::with_seed(26));
    let (program, points) = (app.program(SOURCE), cloud(&mut rng, 90, Vec3::ZERO, Vec3::new(30.0, 0.0, 9.0)));
    let stored = Vec::from_iter(points.iter().map(|point| [Vec2::NAN, point.xz()]));
    let (buffer, count) = (app.spawn(ClBuffer::from_slice(&stored)), app.buffer(&[70]));
    let positions = ClField::of(ClSlice::new(buffer, 3..), |pair: &[Vec2; 2]| &pair[1]);
    let upright = app.spawn(ClGrid::of(positions, 1.0));
    let grid = app.spawn(ClGrid::of(positions.on_ground(), 1.0).with_count(count));
    check(&mut app, &program, upright, &Vec::from_iter(points[3..].iter().map(|point| point.xzy())));
    check(&mut app, &program, grid, &points[3..73]);

    let clone = app.world_mut().entity_mut(grid).clone_and_spawn();
    app.despawn([grid]);
    app.restart(default());
    app.get::<ClBuffer>(count).write(0, &[20u32]).unwrap();
    check(&mut app, &program, clone, &points[3..23]);
    app.assert_no_failures();
}

#[test]
fn the_last_build_stays_whole_when_points_go() {
    let (mut app, mut rng) = (app_with(plugin()), Rng::with_seed(27));
    let (program, points) = (app.program(SOURCE), cloud(&mut rng, 10_007, Vec3::ZERO, Vec3::splat(20.0)));
    let positions = app.spawn(ClBuffer::from_slice(&points));
    let grid = app.spawn((ClGrid::of(positions, 1.0), ClDispatch::default().once()));
    check(&mut app, &program, grid, &points);
    for len in [10_000, 3] {
        app.get::<ClBuffer>(positions).resize(len).unwrap();
        check(&mut app, &program, grid, &points);
    }
    app.assert_no_failures();
}
