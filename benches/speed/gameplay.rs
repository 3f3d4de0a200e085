//! Mirrors and snapshots.

use std::{hint::black_box, time::Instant};

use bevy::prelude::*;
use bevy_opencl::{driver::DeviceType, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::{
    Outcome, Row, Timing,
    compute::{ADD, rounds},
    compute_game::Game,
    time_ms,
};

pub const ROWS: &[Row] = &[
    Row::new("mirror_vs_query", mirror_versus_query),
    Row::new("idle_mirror_vs_scan", idle_mirror_versus_scan),
    Row::new("mirror_tenfold_vs_ten_times", mirror_tenfold_versus_ten_times),
    Row::new("snapshot_vs_copy", snapshot_versus_copy),
];

#[derive(Component, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Enemy {
    position: Vec4,
    rotation: Vec4,
    velocity: Vec4,
}

const WALK: &str = "kernel void walk(global Enemy *enemies) { enemies[get_global_id(0)].position.x += 1; }";

fn spawn_enemies(world: &mut World, count: usize) {
    world.spawn_batch(std::iter::repeat_n(Enemy::default(), count));
}

/// A game in which a kernel changes every enemy in every frame.
fn walking_game() -> Outcome<Game> {
    let mut game = Game::with_plugins(ClCache::off(), ClMirrorPlugin::<Enemy>::default().with_lag())?;
    let program = game.add(ClProgram::from_source("walk.cl", WALK));
    let enemies = game.world().resource::<ClMirror<Enemy>>().buffer();
    game.spawn((ClKernel::new(program, "walk").declare::<Enemy>().arg("enemies", enemies), ClDispatch::over(enemies)));
    game.settle().map(|()| game)
}

fn first_enemy(world: &mut World) -> Outcome<f32> {
    Ok(world.query::<&Enemy>().iter(world).next().ok_or("there is no enemy")?.position.x)
}

/// The time of `ClSystems::Collect`, which writes the last frame's result back.
fn mirror_versus_query() -> Outcome {
    #[derive(Resource)]
    struct Collecting(Instant, f64);

    let timing = |count: usize| {
        let mut game = walking_game()?;
        spawn_enemies(game.world_mut(), count);
        let begin = |mut it: ResMut<Collecting>| it.0 = Instant::now();
        let end = |mut it: ResMut<Collecting>| it.1 = it.0.elapsed().as_secs_f64() * 1e3;
        let timers =
            (begin.after(bevy::asset::AssetTrackingSystems).before(ClSystems::Collect), end.after(ClSystems::Collect));
        game.insert_resource(Collecting(Instant::now(), 0.0)).add_systems(PreUpdate, timers);
        game.time(2)?;

        let (mut plain, results, device) = (World::new(), vec![Enemy::default(); count], game.device());
        spawn_enemies(&mut plain, count);
        let mut query = plain.query::<&mut Enemy>();
        let ours = || {
            let before = first_enemy(game.world_mut())?;
            game.time(1)?;
            if first_enemy(game.world_mut())? == before {
                return Err("nothing was written back".into());
            }
            Ok(game.world().resource::<Collecting>().1)
        };
        let baseline = || {
            time_ms(|| {
                let mut results = black_box(&results).iter();
                query.iter_mut(&mut plain).for_each(|mut enemy| *enemy = results.next().copied().unwrap_or_default());
                Ok(())
            })
        };
        Ok(Timing::interleaved(&device, 31, ours, baseline)?.case(count))
    };
    [100_000, 1_000_000].into_iter().map(timing).collect()
}

/// Whole frames of one tick each, so the mirror looks twice where the baseline looks once.
fn idle_mirror_versus_scan() -> Outcome {
    let mut mirrored = Game::with_plugins(ClCache::off(), ClMirrorPlugin::<Enemy>::default())?;
    let mut scanned = Game::new(ClCache::off())?;
    scanned
        .add_systems(Update, |changed: Query<Entity, Changed<Enemy>>| changed.iter().for_each(|it| _ = black_box(it)));
    for game in [&mut mirrored, &mut scanned] {
        spawn_enemies(game.world_mut(), 1_000_000);
        game.settle()?;
    }
    Ok(vec![Timing::interleaved(&mirrored.device(), 15, || mirrored.time(20), || scanned.time(20))?])
}

/// A million entities against ten times 100,000: the frames that take them in, and then write them back twice.
/// It also prints the memory that each entity takes on the device.
fn mirror_tenfold_versus_ten_times() -> Outcome {
    let cost = |count: usize| {
        let mut game = walking_game()?;
        spawn_enemies(game.world_mut(), count);
        let ms = game.time(1)? + game.time(1)? + game.time(1)?;
        let bytes = game.context().stats().device_bytes;
        Outcome::Ok((ms, bytes as f64 / count as f64))
    };
    println!(
        "bytes on the device for each of 100,000: {:.0}; of a million: {:.0}",
        cost(100_000)?.1,
        cost(1_000_000)?.1
    );
    let device = walking_game()?.device();
    Ok(vec![Timing::interleaved(&device, 3, || Ok(cost(1_000_000)?.0), || Ok(10.0 * cost(100_000)?.0))?])
}

/// A frame that saves a buffer in a ring of four, against a copy by hand into one of four others.
fn snapshot_versus_copy() -> Outcome {
    const RING: usize = 4;
    let (mut game, _, raw) = Game::with_raw(ClProgram::from_source("add.cl", ADD))?;
    let device = game.device();
    let (bytes, frames) = if device.device_type() == DeviceType::Cpu { (16 << 20, RING) } else { (64 << 20, 200) };
    let data = vec![7u8; bytes];
    let source = game.spawn(ClBuffer::from_slice(&data));
    let ring = game.spawn(ClSnapshots::of([source], RING));
    let buffers: Vec<_> = (0..=RING).map(|_| raw.buffer(&data)).collect::<Outcome<_>>()?;
    let mut keys = 0..;
    let mut save = |world: &mut World| {
        world.get_mut::<ClSnapshots>(ring).into_iter().zip(&mut keys).for_each(|(mut ring, key)| ring.save(key));
    };
    let mut places = (0..RING).cycle();
    let mut copy = || raw.copy(&buffers[RING], &buffers[places.next().unwrap_or(0)], bytes).and_then(|()| raw.flush());
    let baseline = || raw.time(frames, &mut copy);
    Ok(vec![Timing::interleaved(&device, rounds(&device), || game.time_with(frames, &mut save), baseline)?])
}
