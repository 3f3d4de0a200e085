//! 100,000 entities that flock: on the device and written back in each frame, against all the CPU's cores,
//! against a mirror that lags, and against a grid with bounds.

use bevy::{math::USizeVec2, prelude::*};
use bevy_opencl::{driver::DeviceType, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::{
    Outcome, Row, Timing,
    builtin::Runner,
    compute_game::{Game, bare_app},
    render::screen::{Engine, Screen},
};

pub const ROWS: &[Row] = &[
    Row::new("flock_vs_par_iter", flock_versus_par_iter),
    Row::new("exact_vs_lagging", exact_versus_lagging),
    Row::new("grid_of_vs_bounded", grid_of_versus_bounded),
];

const COUNT: usize = 100_000;
/// The cells along each edge of the plane. A boid sees as far as a cell is wide, and has about 20 neighbours.
const SIDE: usize = 128;

#[derive(Component, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Boid {
    position: Vec2,
    heading: Vec2,
}

/// The twin of [`fly`].
const SOURCE: &str = "
#include <bevy_opencl/grid.h>
#include <bevy_opencl/types.h>
kernel void fly(global const uint *grid, global const Boid *boids, global Boid *next) {
    uint self = bcl_grid_index(grid, get_global_id(0));
    Boid boid = boids[self];
    float2 steering = 0;
    bcl_neighbours near = bcl_grid_neighbours(grid, (float3)(boid.position, 0), 1);
    while (bcl_next_neighbour(&near)) {
        steering += (1 - near.distance_squared) * (0.01f * boids[near.index].heading - 0.05f * near.offset.xy);
    }
    boid.heading = normalize(boid.heading + steering);
    boid.position += 0.05f * boid.heading;
    boid.position -= SIDE * floor(boid.position / SIDE);
    next[self] = boid;
}";

/// A copy of the boids in the order of their cells, made by a counting sort.
#[derive(Default)]
struct Grid {
    starts: Vec<u32>,
    boids: Vec<Boid>,
}

fn cell_of(boid: &Boid) -> USizeVec2 {
    boid.position.as_usizevec2().min(USizeVec2::splat(SIDE - 1))
}

fn fly(mut boids: Query<&mut Boid>, mut grid: Local<Grid>) {
    let Grid { starts, boids: sorted } = &mut *grid;
    let index = |boid: &Boid| cell_of(boid).dot(USizeVec2::new(1, SIDE));
    starts.clear();
    starts.resize(SIDE * SIDE + 1, 0);
    sorted.resize(COUNT, default());
    boids.iter().for_each(|boid| starts[index(boid)] += 1);
    (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
    boids.iter().for_each(|boid| {
        starts[index(boid)] -= 1;
        sorted[starts[index(boid)] as usize] = *boid;
    });

    boids.par_iter_mut().for_each(|mut boid| {
        let (cell, mut steering) = (cell_of(&boid), Vec2::ZERO);
        let (low, high) = (cell.saturating_sub(USizeVec2::ONE), (cell + 2).min(USizeVec2::splat(SIDE)));
        for row in (low.y..high.y).map(|y| y * SIDE) {
            for near in &sorted[starts[row + low.x] as usize..starts[row + high.x] as usize] {
                let offset = near.position - boid.position;
                steering += (1.0 - offset.length_squared()).max(0.0) * (0.01 * near.heading - 0.05 * offset);
            }
        }
        let heading = (boid.heading + steering).normalize();
        let position = boid.position + 0.05 * heading;
        *boid = Boid { position: position - SIDE as f32 * (position / SIDE as f32).floor(), heading };
    });
}

/// Spawns the job that moves the boids, and gives their buffer.
fn spawn_step(world: &mut World, has_bounds: bool) -> Entity {
    const CELLS: UVec3 = UVec3::new(SIDE as u32, SIDE as u32, 1);
    let program = world.add_asset(ClProgram::from_source("flock.cl", SOURCE));
    let boids = world.resource::<ClMirror<Boid>>().buffer();
    let next = world.spawn((ClBuffer::zeroed::<Boid>(0), ClMatchLen::of(boids))).id();
    let positions = ClField::of(boids, |boid: &Boid| &boid.position);
    let grid = world.spawn_empty().id();
    if has_bounds {
        let len = ClMatchLen::of(boids).map(|len| ClGrid::buffer_len(len, CELLS));
        world.entity_mut(grid).insert((
            ClGrid::buffer(0, CELLS),
            len,
            ClGrid::new(positions, grid, Vec3::ZERO, 1.0, CELLS),
        ));
    } else {
        world.entity_mut(grid).insert(ClGrid::of(positions, 1.0));
    }
    let fly = ClKernel::new(program, "fly").define("SIDE", SIDE).arg("grid", grid).arg("next", next);
    let fly = world.spawn((fly, ClDispatch::over(boids).swap_each(boids, next))).id();
    world.spawn(ClPipeline::per_frame()).add_related::<ClPassOf>(&[grid, fly]);
    boids
}

fn first_boids() -> Vec<Boid> {
    let mut rng = fastrand::Rng::with_seed(1);
    let hatch = |_| Boid {
        position: Vec2::new(rng.f32(), rng.f32()) * SIDE as f32,
        heading: Vec2::from_angle(rng.f32() * 7.0),
    };
    (0..COUNT).map(hatch).collect()
}

/// Whole frames in which the boids are drawn, and the renderer overlaps the next frame, as in a game.
fn exact_versus_lagging() -> Outcome {
    let start = |mirror: ClMirrorPlugin<Boid>| -> Outcome<Screen> {
        let mut screen = Screen::new(Engine::Game, (OpenClPlugin::default(), mirror));
        let middle = Vec2::splat(SIDE as f32 / 2.0);
        screen.add_camera((Camera2d, Transform::from_translation(middle.extend(0.0)).with_scale(Vec3::splat(0.12))));
        let boids = spawn_step(screen.world(), false);
        let positions = ClField::of(boids, |boid: &Boid| &boid.position);
        screen.world().spawn(ClParticles::billboards(positions).with_size(0.25));
        screen.world().spawn_batch(first_boids());
        screen.warm_up()?;
        if screen.coverage_and_brightness()?[0] < 0.02 {
            return Err("the boids are not drawn".into());
        }
        Ok(screen)
    };
    let (mut exact, mut lagging) = (start(default())?, start(ClMirrorPlugin::default().with_lag())?);
    let device = exact.device()?;
    let frames = if device.device_type() == DeviceType::Cpu { 5 } else { 40 };
    let (ours, baseline) = (|| exact.overlapping_frame_ms(frames), || lagging.overlapping_frame_ms(frames));
    Ok(vec![Timing::interleaved(&device, 5, ours, baseline)?])
}

/// The flock with no renderer, ready to be timed.
pub fn game(on: Runner) -> Outcome<Game> {
    let mut game = Game::with_plugins(ClCache::off(), ClMirrorPlugin::<Boid>::default())?;
    on.apply(game.world_mut())?;
    spawn_step(game.world_mut(), false);
    game.world_mut().spawn_batch(first_boids());
    game.settle().map(|()| game)
}

fn flock_versus_par_iter() -> Outcome {
    let (mut ours, mut baseline) =
        (Game::with_plugins(ClCache::off(), ClMirrorPlugin::<Boid>::default())?, bare_app()?);
    spawn_step(ours.world_mut(), false);
    ours.settle()?;
    baseline.add_systems(Update, fly);
    baseline.finish_plugins();

    let mut after_one_step = Vec::new();
    for game in [&mut ours, &mut baseline] {
        let first = first_boids();
        game.world_mut().spawn_batch(first.clone());
        // The built-in device puts the first step off until it has the pipelines for so many boids.
        let headings = game.until(|world| {
            let boids = Vec::from_iter(world.query::<&Boid>().iter(world).copied());
            (boids[0].position != first[0].position).then(|| Vec::from_iter(boids.iter().map(|boid| boid.heading)))
        })?;
        after_one_step.push(headings);
    }
    if !after_one_step[0].iter().zip(&after_one_step[1]).all(|(a, b)| a.abs_diff_eq(*b, 1e-3)) {
        return Err("the two sides' results differ".into());
    }
    Ok(vec![Timing::interleaved(&ours.device(), 5, || ours.time(20), || baseline.time(20))?])
}

/// Building the grid and searching it, with no readback.
fn grid_of_versus_bounded() -> Outcome {
    let start = |has_bounds| -> Outcome<(Game, Vec<Boid>)> {
        let mut game = Game::with_plugins(ClCache::off(), ClMirrorPlugin::<Boid>::default().without_readback())?;
        let boids = spawn_step(game.world_mut(), has_bounds);
        game.settle()?;
        game.world_mut().spawn_batch(first_boids());
        game.spawn(ClReadback::of(boids).once());
        let after_one_step = bytemuck::pod_collect_to_vec(&game.next_result()?);
        Ok((game, after_one_step))
    };
    let ((mut ours, a), (mut baseline, b)) = (start(false)?, start(true)?);
    if a.len() != COUNT || !a.iter().zip(&b).all(|(a, b)| a.heading.abs_diff_eq(b.heading, 1e-3)) {
        return Err("the two sides' results differ".into());
    }
    let device = ours.device();
    let frames = if device.device_type() == DeviceType::Cpu { 3 } else { 100 };
    Ok(vec![Timing::interleaved(&device, 5, || ours.time(frames), || baseline.time(frames))?])
}
