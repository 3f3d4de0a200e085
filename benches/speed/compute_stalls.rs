//! What could hold a game up: releasing buffers, and building programs.

use std::{ffi::OsString, process::Command, sync::LazyLock};

use bevy::prelude::*;
use bevy_opencl::{driver::Context, prelude::*};

use crate::{Outcome, Row, Timing, compute::advance, compute_game::Game, time_ms};

pub const ROWS: &[Row] = &[
    Row::new("despawn_vs_steady", despawn_versus_steady),
    Row::new("cached_vs_cold", cached_versus_cold),
    Row::report(FIRST_RESULT, first_result),
];

const FRAMES: usize = 1000;
const BUFFERS: usize = 100;
const WORK_MS: f64 = 10.0;
/// How far the peak of memory in the second half of the frames may lie above that in the first.
const MOST_GROWTH: f64 = 1.25;

const BUSY: &str = "kernel void busy(global uint *state, uint steps) {
    uint x = *state;
    while (steps--) x = (x ^ x >> 15) * 2654435761u + 1;
    *state = x;
}";

/// The bytes that the context held in each frame, pooled ones too.
#[derive(Resource, Default)]
struct Held(Vec<u64>);

/// Between 1 KiB and 1 MiB, as often in each octave.
fn varied_buffer(random: &mut fastrand::Rng) -> ClBuffer {
    ClBuffer::zeroed::<u32>((8.0 + 10.0 * random.f32()).exp2() as usize)
}

/// The mean frame, which unlike the median shows a rare stall.
fn despawn_versus_steady() -> Outcome {
    let mut game = Game::new(ClCache::off())?;
    let (program, state) = (game.add(ClProgram::from_source("busy.cl", BUSY)), game.spawn(ClBuffer::zeroed::<u32>(1)));
    let mut steps = 1u32 << 16;
    let busy =
        game.spawn((ClKernel::new(program, "busy").arg("state", state).arg("steps", steps), ClDispatch::default()));
    let mut random = fastrand::Rng::with_seed(1);
    let mut buffers = [(); BUFFERS].map(|()| game.spawn(varied_buffer(&mut random)));
    game.settle()?;
    game.time(1)?;
    for _ in 0..3 {
        steps = (f64::from(steps) * WORK_MS / game.time(5)?).ceil() as u32;
        game.world_mut().get_mut::<ClKernel>(busy).ok_or("the kernel is gone")?.set_arg("steps", steps);
    }
    let steady = game.time(FRAMES)?;

    let replace = move |mut commands: Commands, context: Res<ClContext>, mut held: ResMut<Held>| {
        let stats = context.stats();
        held.0.push(stats.device_bytes + stats.pooled_bytes);
        for buffer in &mut buffers {
            commands.entity(*buffer).despawn();
            *buffer = commands.spawn(varied_buffer(&mut random)).id();
        }
    };
    game.init_resource::<Held>().add_systems(Update, replace);
    let replacing = game.time(FRAMES)?;

    let (early, late) = game.world().resource::<Held>().0.split_at(FRAMES / 2);
    let [early, late] = [early, late].map(|half| half.iter().copied().max().unwrap_or(0) as f64 / f64::from(1 << 20));
    let memory =
        format!("memory peaked at {early:.1} MiB in the first half of the frames, and {late:.1} in the second");
    if late > early * MOST_GROWTH {
        return Err(memory.into());
    }
    eprintln!("{memory}");
    Ok(vec![Timing::new(&game.device(), replacing, steady)])
}

const FIRST_RESULT: &str = "first_result";
const FIRST_RESULT_LABEL: &str = "milliseconds to the first result: ";

/// From a ready context, through loading and building the demo's program, to the readback of one step.
fn first_result() -> Outcome {
    let mut game = Game::new(ClCache::default())?;
    let [motion, look] = [(); 2].map(|()| game.spawn(ClBuffer::zeroed::<Vec4>(1024)));
    game.time(1)?;
    let ms = time_ms(|| {
        let program = game.world().resource::<AssetServer>().load("particles.cl");
        game.spawn((advance(program, motion, look), ClDispatch::over(motion).once(), ClReadback::of(motion)));
        game.next_result().map(drop)
    })?;
    println!("{FIRST_RESULT_LABEL}{ms}");
    Ok(Vec::new())
}

/// Khronos's loader cuts this list short in the process's own environment, so `main` reads it first.
pub static DRIVER_LIST: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os("OCL_ICD_FILENAMES"));

/// Each start is a new process, since drivers read their settings once and remember builds.
fn cached_versus_cold() -> Outcome {
    const ROUNDS: usize = 3;
    const NO_DRIVER_CACHE: [(&str, &str); 4] = [
        ("CUDA_CACHE_DISABLE", "1"),
        ("POCL_KERNEL_CACHE", "0"),
        ("MESA_SHADER_CACHE_DISABLE", "true"),
        ("NEO_CACHE_PERSISTENT", "0"),
    ];
    let start = |cache: &std::ffi::OsStr| {
        let mut command = Command::new(std::env::current_exe()?);
        command.envs(DRIVER_LIST.iter().map(|list| ("OCL_ICD_FILENAMES", list)));
        let output = command.arg(FIRST_RESULT).envs(NO_DRIVER_CACHE).env("BEVY_OPENCL_CACHE", cache).output()?;
        let text = String::from_utf8(output.stdout)?;
        let ms = text.lines().find_map(|line| line.strip_prefix(FIRST_RESULT_LABEL));
        Ok(ms.ok_or_else(|| format!("a start failed ({}): {text}", output.status))?.parse()?)
    };
    // The round that warms up also fills the cache.
    let (context, folder) = (Context::best()?, tempfile::tempdir()?);
    Ok(vec![Timing::interleaved(context.device(), ROUNDS, || start(folder.path().as_ref()), || start("off".as_ref()))?])
}
