//! The same work on the built-in device and on a driver.

use bevy::prelude::*;
use bevy_opencl::{
    driver::{Context, Device, DeviceType},
    prelude::*,
};

use crate::{Outcome, Row, Stop, Timing, algorithms, compute::solver, compute_game::Game, flock, maths, median};

pub const ROWS: &[Row] = &[Row::new("builtin_vs_driver", versus_driver), Row::report("builtin_parts", parts)];

/// A back end.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    BuiltIn,
    Driver,
}

impl Runner {
    /// Ours, and the baseline.
    pub const BOTH: [Self; 2] = [Self::BuiltIn, Self::Driver];

    fn context(self) -> Outcome<Context> {
        match self {
            Self::BuiltIn => Ok(Context::new(&[Device::builtin()?])?),
            Self::Driver => crate::context_on("a driver", |device| !device.is_builtin()),
        }
    }

    /// Moves a game that has started to this back end, whatever `BEVY_OPENCL_DEVICE` says.
    pub fn apply(self, world: &mut World) -> Outcome<()> {
        if self == Self::BuiltIn {
            ClRestart::on([Device::builtin()?]).apply(world);
        }
        match world.get_resource::<ClContext>() {
            Some(context) if context.device().is_builtin() == (self == Self::BuiltIn) => Ok(()),
            _ => Err(Stop::Skipped("its back end is not there".into())),
        }
    }
}

fn versus_driver() -> Outcome {
    let (ours, theirs) = (Runner::BuiltIn.context()?, Runner::Driver.context()?);
    let (device, is_gpu) = (ours.device(), ours.device().device_type() == DeviceType::Gpu);
    // A software adapter gets a part of the work.
    let (len, side, runs) = if is_gpu { (1 << 25, 4096, 20) } else { (1 << 20, 256, 2) };
    let mut timings = Vec::new();

    for (case, start) in [("fluid", fluid as fn(Runner, u32) -> Outcome<Game>), ("flock", |on, _| flock::game(on))] {
        let (mut a, mut b) = (start(Runner::BuiltIn, side / 4)?, start(Runner::Driver, side / 4)?);
        timings.push(Timing::interleaved(device, 5, || a.time(runs), || b.time(runs))?.case(case));
    }
    for (case, task) in
        [("sum", algorithms::Task::Sum), ("scan", algorithms::Task::Scan), ("sort", algorithms::Task::Sort)]
    {
        let (mut a, mut b) =
            (algorithms::Bench::new(&ours, task, len)?.0, algorithms::Bench::new(&theirs, task, len)?.0);
        timings.push(Timing::interleaved(device, 5, || a.time(runs), || b.time(runs))?.case(case));
    }
    let shape = UVec3::new(side, side, 1);
    let (mut a, mut b) = (maths::fft_timer(&ours, shape, 1)?, maths::fft_timer(&theirs, shape, 1)?);
    timings.push(Timing::interleaved(device, 5, || a(runs), || b(runs))?.case("fft"));
    let (mut a, mut b) = (maths::matmul_timer(&ours, side as usize)?, maths::matmul_timer(&theirs, side as usize)?);
    timings.push(Timing::interleaved(device, 5, || a(runs), || b(runs))?.case("matmul"));
    Ok(timings)
}

/// Where the time of a sum and of a scan goes. The built-in device starts on neither before the flush.
fn parts() -> Outcome {
    const RUNS: usize = 20;
    for on in Runner::BOTH {
        let context = on.context()?;
        let len = if context.device().device_type() == DeviceType::Gpu { 1 << 25 } else { 1 << 20 };
        for task in [algorithms::Task::Sum, algorithms::Task::Scan] {
            let (mut bench, _) = algorithms::Bench::new(&context, task, len)?;
            let rounds = (0..11).map(|_| bench.time_parts(RUNS)).collect::<Outcome<Vec<_>>>()?;
            let [enqueue, flush, wait] = [0, 1, 2].map(|part| median(rounds.iter().map(|round| round[part]).collect()));
            let device = context.device().name();
            println!("{task:?}: enqueue {enqueue:.4} ms, flush {flush:.4}, wait {wait:.4}  {device}");
        }
    }
    Ok(Vec::new())
}

/// The solver of the example `fluid`, on a square of cells.
fn fluid(on: Runner, side: u32) -> Outcome<Game> {
    let mut game = Game::new(ClCache::off())?;
    on.apply(game.world_mut())?;
    let program = game.add(ClProgram::from_file("assets", "fluid.cl"));
    solver::spawn(&mut game.world_mut().commands(), program, UVec2::splat(side));
    game.world_mut().flush();
    game.settle().map(|()| game)
}
