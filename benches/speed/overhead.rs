//! What the scheduler itself costs.

use std::{path::Path, process::Command};

use bevy::prelude::*;
use bevy_opencl::{driver::Context, prelude::*};

use crate::{
    Outcome, Row, Timing,
    compute::{ADD, rounds},
    compute_game::{Game, bare_app},
    compute_stalls::DRIVER_LIST,
    time_ms,
};

pub const ROWS: &[Row] = &[
    Row::new("empty_vs_bare_app", empty_versus_bare_app),
    Row::new("null_driver", null_driver),
    Row::new("idle_vs_none", idle_versus_none),
    Row::new("tenfold_vs_ten_times", tenfold_versus_ten_times),
    Row::new("requests_tenfold_vs_ten_times", requests_tenfold_versus_ten_times),
];

/// A frame with nothing to do, against an `App` without the plugin.
fn empty_versus_bare_app() -> Outcome {
    const FRAMES: usize = 1000;
    let (mut game, mut bare) = (Game::new(ClCache::off())?, bare_app()?);
    bare.finish_plugins();
    Ok(vec![Timing::interleaved(&game.device(), 15, || game.time(FRAMES), || bare.time(FRAMES))?])
}

/// Other rows again, over a driver whose calls do nothing.
fn null_driver() -> Outcome {
    const ROWS: [&str; 2] = ["step_vs_bare_app", "dispatch_vs_raw"];
    let folder = tempfile::tempdir()?;
    let [source, library, results] = ["null.c", "null.so", "results.json"].map(|name| folder.path().join(name));
    std::fs::write(&source, include_str!("null_driver.c"))?;
    let flags = ["-O2", "-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl", "-o"];
    succeed(Command::new("cc").arg(&source).args(flags).arg(&library))?;
    let mut child = Command::new(std::env::current_exe()?);
    child.envs(DRIVER_LIST.iter().map(|list| ("OCL_ICD_FILENAMES", list)));
    // The baselines link the loader, and the plugin opens it by name.
    child.envs(["LD_PRELOAD", "BEVY_OPENCL_LIBRARY"].map(|name| (name, &library)));
    succeed(child.args([Path::new("--json"), &results]).args(ROWS))?;

    let (context, results) = (Context::best()?, std::fs::read_to_string(results)?.parse::<serde_json::Value>()?);
    let timing = |row| {
        let ms = |side| results[row][side].as_f64().ok_or("a figure is missing");
        Ok(Timing::new(context.device(), ms("ours_ms")?, ms("baseline_ms")?).case(row))
    };
    ROWS.into_iter().map(timing).collect()
}

fn succeed(command: &mut Command) -> Outcome<()> {
    let output = command.output()?;
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(format!("{}: {text}", output.status).into()) }
}

fn add(program: &Handle<ClProgram>, data: Entity) -> ClKernel {
    ClKernel::new(program.clone(), "add").arg("data", data).arg("amount", 1u32)
}

/// A game with `count` kernels of one buffer, which run on request.
fn game_with_kernels(count: usize) -> Outcome<(Game, Entity, Vec<Entity>)> {
    let mut game = Game::new(ClCache::off())?;
    let (program, data) = (game.add(ClProgram::from_source("add.cl", ADD)), game.spawn(ClBuffer::zeroed::<u32>(1)));
    let kernels = (0..count).map(|_| game.spawn((add(&program, data), ClDispatch::default().on_request()))).collect();
    game.settle().map(|()| (game, data, kernels))
}

/// Half the jobs are paused and half are spent. On both sides, one buffer is replaced in each frame.
fn idle_versus_none() -> Outcome {
    let start = |jobs| -> Outcome<Game> {
        let (mut game, _, kernels) = game_with_kernels(jobs)?;
        for (index, kernel) in kernels.into_iter().enumerate() {
            let mut dispatch = if index % 2 == 0 { ClDispatch::default() } else { ClDispatch::default().once() };
            dispatch.set_paused(index % 2 == 0);
            game.world_mut().entity_mut(kernel).insert(dispatch);
        }
        game.add_systems(Update, |mut commands: Commands, mut last: Local<Option<Entity>>| {
            let earlier = last.replace(commands.spawn(ClBuffer::zeroed::<u32>(64)).id());
            earlier.inspect(|earlier| commands.entity(*earlier).despawn());
        });
        Ok(game)
    };
    let (mut idle, mut none) = (start(10_000)?, start(0)?);
    let device = idle.device();
    Ok(vec![Timing::interleaved(&device, rounds(&device), || idle.time(100), || none.time(100))?])
}

/// 20,000 of something against ten times the cost of 2,000. A cost that is quadratic gives 10.
fn tenfold_versus_ten_times() -> Outcome {
    fn requests(count: usize) -> Outcome<f64> {
        let (mut game, _, kernels) = game_with_kernels(1)?;
        let mut kernel = game.world_mut().entity_mut(kernels[0]);
        for amount in 0..count as u32 {
            kernel.get_mut::<ClKernel>().ok_or("no kernel")?.set_arg("amount", amount);
            kernel.get_mut::<ClDispatch>().ok_or("no dispatch")?.request();
        }
        game.time(1)
    }
    fn resizes(count: usize) -> Outcome<f64> {
        let mut buffer = ClBuffer::zeroed::<u32>(1);
        time_ms(|| {
            for len in 2..count {
                buffer.resize(len)?;
                [len - 1, 0].into_iter().try_for_each(|at| buffer.write(at, &[1u32]))?;
            }
            Ok(())
        })
    }
    fn despawns(count: usize) -> Outcome<f64> {
        let (mut game, _, kernels) = game_with_kernels(count)?;
        game.time(3)?;
        kernels.into_iter().for_each(|kernel| _ = game.world_mut().despawn(kernel));
        game.time(3)
    }
    let context = Context::best()?;
    let cases: [(_, fn(usize) -> Outcome<f64>); 3] =
        [("requests", requests), ("resizes", resizes), ("despawns", despawns)];
    let timing = |(name, cost): (_, fn(usize) -> Outcome<f64>)| {
        Ok(Timing::interleaved(context.device(), 1, || cost(20_000), || Ok(10.0 * cost(2000)?))?.case(name))
    };
    cases.into_iter().map(timing).collect()
}

/// A frame of 4,000 requests, each on a buffer of its own, against ten times one of 400.
fn requests_tenfold_versus_ten_times() -> Outcome {
    let (mut game, _, kernels) = game_with_kernels(1)?;
    let buffers = Vec::from_iter((0..4000).map(|_| game.spawn(ClBuffer::zeroed::<u32>(1))));
    game.time(1)?;
    let (device, game) = (game.device(), std::cell::RefCell::new(game));
    let frame = |buffers: &[Entity]| {
        game.borrow_mut().time_with(1, |world| {
            let mut job = world.entity_mut(kernels[0]);
            for buffer in buffers {
                if let Ok((mut kernel, mut dispatch)) = job.get_components_mut::<(&mut ClKernel, &mut ClDispatch)>() {
                    kernel.set_arg("data", *buffer);
                    dispatch.request();
                }
            }
        })
    };
    let timing = Timing::interleaved(&device, 9, || frame(&buffers), || buffers.chunks(400).map(frame).sum())?;
    game.into_inner().expect(buffers[2000], &20u32.to_ne_bytes())?;
    Ok(vec![timing])
}
